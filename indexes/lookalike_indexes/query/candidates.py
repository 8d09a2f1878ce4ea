"""Candidates: an immutable set of rows on one snapshot. Methods are written in its terms."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import xxhash

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import FARTHEST, checked_vectors
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.segments.selection import Allowed, Listed, Selection
from lookalike_indexes.store.fields import Condition
from lookalike_indexes.threads import in_threads

_NO_IDS = np.zeros(0, np.int64)
_NO_DISTANCES = np.zeros(0, np.float32)
_WORTH_THREADS = 8192  # rows
_FEW_EXCLUDED = 256  # up to here, asking for that many more hits is cheaper than a new selector


class Keyed(Protocol):
    """Anything that names a space, such as a feature."""

    @property
    def key(self) -> str: ...


class Candidates:
    """A list of rows. Those from `nearest` and `within` are ordered by (distance, id) and carry distances."""

    _excluded = _NO_IDS
    _exact = True

    def __init__(self, snapshot: Snapshot, ids: Ids, distances: Vector = _NO_DISTANCES) -> None:
        self.snapshot = snapshot
        self.ids = ids
        self.distances = distances

    def __len__(self) -> int:
        return len(self.ids)

    def nearest(self, feature: Keyed, query: Mapping[str, Vector], k: int) -> "Candidates":
        return self._search(feature.key, query[feature.key], k, FARTHEST)

    def nearest_many(
        self, feature: Keyed, queries: Sequence[Mapping[str, Vector]], k: int
    ) -> list["Candidates"]:
        return [self.nearest(feature, query, k) for query in queries]

    def within(self, feature: Keyed, query: Mapping[str, Vector], radius: float) -> "Candidates":
        """Every member at the radius or closer. This is never approximate."""
        return self._search(feature.key, query[feature.key], None, radius)

    def same(self, feature: Keyed, other: "Candidates") -> "Candidates":
        """The members that share a cluster, the first value of this feature, with a member of `other`."""
        return self.among(feature, other.vectors(feature)[:, :1].ravel().tolist())

    def among(self, feature: Keyed, values: Iterable[float]) -> "Candidates":
        """The members whose first value of this feature is one of these."""
        vectors, found = self.snapshot.vectors(feature.key, self.ids)
        return self.take(np.flatnonzero(found & np.isin(vectors[:, :1], list(values)).any(axis=1)))

    def vectors(self, feature: Keyed) -> Matrix:
        return self.snapshot.vectors(feature.key, self.ids)[0]

    def sample(self, feature: Keyed, size: int) -> "Candidates":
        """About that many of the members that have this feature, evenly spread."""
        ids = [_NO_IDS]
        for segment in self.snapshot.segments(feature.key):
            allowed = self._allowed_in(segment)
            ids.append(segment.ids[allowed.sample(size * allowed.count // max(1, len(self)) + 1)])
        return Candidates(self.snapshot, np.concatenate(ids)).without(self._excluded)

    def take(self, positions: Ids | slice) -> "Candidates":
        """Some members, in a new order."""
        ranked = len(self.distances) == len(self.ids)
        return Candidates(
            self.snapshot, self.ids[positions], self.distances[positions] if ranked else _NO_DISTANCES
        )

    def without(self, ids: Ids | Sequence[int]) -> "Candidates":
        return self.take(np.flatnonzero(~np.isin(self.ids, ids)))

    def _search(self, name: str, query: Vector, k: int | None, radius: float) -> "Candidates":
        space = self.snapshot.manifest.spaces[name]
        query = checked_vectors(np.asarray(query)[None], space.metric, space.width)[0]
        if space.width is None or k == 0 or radius < 0:
            return Candidates(self.snapshot, _NO_IDS)
        return Candidates(self.snapshot, *self._closest(name, query, k, min(radius, FARTHEST)))

    def _closest(self, name: str, query: Vector, k: int | None, radius: float) -> tuple[Ids, Vector]:
        ids, measured = _NO_IDS, _NO_DISTANCES
        wanted = None if k is None else k + len(self._excluded)
        for segment in self.snapshot.segments(name):
            allowed = self._allowed_in(segment)
            if allowed.count:
                rows, new = segment.search(query, allowed, wanted, radius, exact=self._exact)
                new_ids = segment.ids[rows]
                if len(self._excluded):
                    kept = self._excluded.take(self._excluded.searchsorted(new_ids), mode="clip") != new_ids
                    new_ids, new = new_ids[kept], new[kept]
                ids, measured = np.concatenate([ids, new_ids]), np.concatenate([measured, new])
                ids, measured = _ranked(ids, measured, k, radius)
                if len(ids) == k:
                    radius = float(measured[-1])
        return ids, measured

    def _allowed_in(self, segment: Segment) -> Allowed:
        rows, here = segment.locate(self.ids)
        return Listed(rows[here], len(segment.ids))


class Pool(Candidates):
    """The rows that pass some filters. Their ID selectors are kept from one search to the next."""

    def __init__(self, snapshot: Snapshot, selection: Selection, excluded: Ids, exact: bool) -> None:
        self.snapshot = snapshot
        self.distances = _NO_DISTANCES
        self._selection = selection
        self._excluded = excluded  # kept apart, so that leaving out a query needs no new selector
        self._exact = exact

    @classmethod
    def of(cls, snapshot: Snapshot, conditions: Sequence[Condition] = (), *, exact: bool = False) -> "Pool":
        name = tuple(conditions)
        selection = snapshot.keep_recent(name, lambda: Selection(name, snapshot.matching(conditions)))
        return cls(snapshot, selection, _NO_IDS, exact)

    @cached_property
    def ids(self) -> Ids:  # type: ignore[override]
        return np.setdiff1d(np.flatnonzero(self._selection.mask()), self._excluded, assume_unique=True)

    def __len__(self) -> int:
        return self._selection.count - self._selection.count_among(self._excluded)

    def among(self, feature: Keyed, values: Iterable[float]) -> "Candidates":
        wanted = tuple(sorted(set(values)))
        name = (self._selection.name, feature.key, wanted)

        def select() -> Selection:
            mask = np.zeros(self._selection.size, bool)
            for segment in self.snapshot.segments(feature.key):
                mask[segment.ids] = np.isin(segment.rows[:, 0], wanted)
            return Selection(name, mask & self._selection.mask())

        return Pool(self.snapshot, self.snapshot.keep_recent(name, select), self._excluded, self._exact)

    def nearest_many(
        self, feature: Keyed, queries: Sequence[Mapping[str, Vector]], k: int
    ) -> list[Candidates]:
        """Each query has a radius and cells of its own, so they go to FAISS singly, from several threads."""
        if self._selection.count < _WORTH_THREADS:
            return super().nearest_many(feature, queries, k)
        self.snapshot.segments(feature.key)  # reads from LMDB now: its transaction is for one thread
        return in_threads(lambda query: self.nearest(feature, query, k), queries)

    def without(self, ids: Ids | Sequence[int]) -> "Candidates":
        excluded = np.union1d(self._excluded, np.asarray(ids, np.int64))
        if len(excluded) <= _FEW_EXCLUDED:
            return Pool(self.snapshot, self._selection, excluded, self._exact)
        name = (self._selection.name, xxhash.xxh3_128_digest(excluded.data))

        def select() -> Selection:
            mask = self._selection.mask()
            mask[excluded] = False
            return Selection(name, mask)

        return Pool(self.snapshot, self.snapshot.keep_recent(name, select), _NO_IDS, self._exact)

    def _allowed_in(self, segment: Segment) -> Allowed:
        return self._selection.allowed_in(segment, segment.ids)


def _ranked(ids: Ids, measured: Vector, k: int | None, radius: float) -> tuple[Ids, Vector]:
    order = np.lexsort((ids, measured))[:k]
    order = order[measured[order] <= radius]
    return ids[order], measured[order]
