"""Candidates whose rows lie in several shards.

Every stage of a method goes to all shards, and the next starts from the merged result. So a shortlist, an
anchor or a weight is that of the whole, and an exact search gives what one index would.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Vector
from lookalike_indexes.distances import FARTHEST
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.candidates import NO_DISTANCES, NO_IDS, NO_MATCHES, Candidates, Keyed, in_order
from lookalike_indexes.query.groups import Groups
from lookalike_indexes.query.predicates import Predicate
from lookalike_indexes.records import Matches
from lookalike_indexes.shards import stages
from lookalike_indexes.shards.snapshot import Carried, ShardedSnapshot
from lookalike_indexes.shards.stages import Found, Label, Plan, Space
from lookalike_indexes.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


class ScatteredGroups(Groups):
    """They may span shards. Only the labels of rows that a search has met are known here."""

    def __init__(self, snapshot: ShardedSnapshot, field: str | None) -> None:
        if field is not None and field not in snapshot.manifest.fields:
            raise InvalidInputError(f"there is no field '{field}' to group by")
        self.field = field
        self._snapshot = snapshot
        self._known: dict[int, Label] = {}

    def learn(self, ids: Ids, labels: Sequence[Label]) -> None:
        self._known.update(zip(ids.tolist(), labels, strict=True))

    def labels(self, ids: Ids) -> list[Label]:
        if unknown := [id_ for id_ in ids.tolist() if id_ not in self._known]:
            for found in Scattered(self._snapshot, np.array(unknown))._scatter(stages.labels, self.field):
                self.learn(*found)
        return [self._known[id_] for id_ in ids.tolist()]

    def firsts(self, ids: Ids) -> Ids:
        first: dict[Label, int] = {}
        for position, label in enumerate(self.labels(ids)):
            first.setdefault(label, position)
        return np.fromiter(first.values(), np.int64)


class Scattered(Candidates):
    """A list of rows that is held here."""

    snapshot: ShardedSnapshot

    def matches(self, feature: Keyed, words: Ids, codes: NDArray[np.uint64], radius: int) -> Matches:
        found = self._rows()._scatter(stages.matches, Space(feature.key), words, codes, radius)
        return Matches(*map(np.concatenate, zip(NO_MATCHES, *found, strict=True)))

    def sample(self, feature: Keyed, size: int) -> Candidates:
        drawn = self._scatter(stages.sample, Space(feature.key), size)
        return self._listed(np.concatenate([NO_IDS, *drawn]))._by_lot(feature, size)

    def map(
        self, function: Callable[[Item], Result], queries: Sequence[Item], features: Iterable[Keyed]
    ) -> list[Result]:
        return in_threads(function, queries)

    @property
    def _plan(self) -> Plan:
        return ((stages.listed, [self.ids]),)

    def _scatter(self, stage: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self.snapshot.scatter(stages.run, self._plan, stage, *arguments)

    def _listed(self, ids: Ids, distances: Vector = NO_DISTANCES) -> "Scattered":
        return Scattered(self.snapshot, ids, distances)

    def _groups_of(self, field: str | None) -> ScatteredGroups:
        return ScatteredGroups(self.snapshot, field)

    def _closest(self, name: str, query: Vector, k: int | None, radius: float) -> tuple[Ids, Vector]:
        carry = k is not None and self.snapshot.is_worth_carrying(k)
        found = self._scatter(stages.closest, name, query, k, radius, carry)
        return in_order(*self._joined(name, found, carry), k, FARTHEST)

    def _closest_groups(self, groups: Groups, name: str, query: Vector, k: int) -> Candidates:
        assert isinstance(groups, ScatteredGroups)
        carry = self.snapshot.is_worth_carrying(k)
        answers = self._scatter(stages.closest_groups, groups.field, name, query, k, carry)
        for found, labels in answers:
            groups.learn(found.ids, labels)
        rows = in_order(*self._joined(name, [found for found, _ in answers], carry), None, FARTHEST)
        return self._listed(*rows)._one_of_each(groups, self).take(slice(k))

    def _joined(self, name: str, found: Sequence[Found], carry: bool) -> tuple[Ids, Vector]:
        ids = np.concatenate([NO_IDS, *(each.ids for each in found)])
        if carry and found:
            vectors = [each.vectors for each in found if each.vectors is not None]
            self.snapshot.carried = Carried(
                name,
                dict(zip(ids.tolist(), count())),
                [key for each in found for key in each.keys],
                np.concatenate(vectors) if len(vectors) == len(found) else None,
            )
        return ids, np.concatenate([NO_DISTANCES, *(each.distances for each in found)])

    def _rows(self) -> "Scattered":
        groups, source = self._groups, self._source
        if not (isinstance(groups, ScatteredGroups) and isinstance(source, Scattered)):
            return self
        step = stages.in_groups, [groups.field, set(groups.labels(self.ids))]
        return ScatteredPool(self.snapshot, (*source._plan, step), None)


class ScatteredPool(Scattered):
    """A set that stays in the shards, such as every file that passes some filters."""

    _is_uncut = True

    def __init__(self, snapshot: ShardedSnapshot, plan: Plan, groups: Groups | None) -> None:
        self.snapshot = snapshot
        self.distances = NO_DISTANCES
        self._steps = plan
        self._groups = groups

    @classmethod
    def of(
        cls, snapshot: ShardedSnapshot, conditions: Sequence[Predicate] = (), *, exact: bool = False
    ) -> "ScatteredPool":
        groups = ScatteredGroups(snapshot, None) if snapshot.manifest.parts else None
        pool = cls(snapshot, ((stages.pool, [conditions, exact]),), groups)
        pool._sizes = snapshot.keep_recent(("sizes", *conditions), lambda: pool._sizes)
        return pool

    @cached_property
    def ids(self) -> Ids:  # type: ignore[override]
        return np.sort(np.concatenate([NO_IDS, *self._scatter(stages.ids)]))

    def __len__(self) -> int:
        return self._sizes[0]

    @property
    def row_count(self) -> int:
        return self._sizes[1]

    def among(self, feature: Keyed, values: Iterable[float]) -> Candidates:
        return self._then(stages.among, Space(feature.key), list(values))

    def grouped_by(self, field: str) -> Candidates:
        grouped = ScatteredPool(self.snapshot, self._plan, self._groups_of(field))
        grouped._sizes = self._sizes
        return grouped

    @property
    def _plan(self) -> Plan:
        return self._steps

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        found = self._scatter(stages.sizes)
        return sum(files for files, _ in found), sum(rows for _, rows in found)

    def _without_rows(self, ids: Ids, *, once: bool = False) -> Candidates:
        return self._then(stages.without, ids)

    def _then(self, step: Callable[..., Candidates], *arguments: Any) -> "ScatteredPool":
        return ScatteredPool(self.snapshot, (*self._plan, (step, arguments)), self._groups)
