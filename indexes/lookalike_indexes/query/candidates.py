"""Candidates: an immutable set of rows on one snapshot. Methods are written in its terms."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Record, Vector
from lookalike_indexes.distances import FARTHEST, checked_vectors
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.groups import Groups
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.records import WORDS, Matches
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.segments.selection import Allowed, Listed
from lookalike_indexes.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
Outlines: TypeAlias = Mapping[int, NDArray[np.complex64]]  # by verified row: where in it the query lies

NO_IDS = np.zeros(0, np.int64)
NO_DISTANCES = np.zeros(0, np.float32)
NO_MATCHES = Matches(NO_IDS, NO_IDS, np.zeros(0, np.uint8), np.zeros(0, np.uint32))
_WORTH_THREADS = 8192  # rows
_SCRAMBLE = np.uint32(2_654_435_761)  # Knuth's multiplier
_MOST_ROWS_A_GROUP = 16  # that a first search allows for. Larger groups are cheaper to leave out once found


class Keyed(Protocol):
    """Anything that names a space, such as a feature."""

    @property
    def key(self) -> str: ...


class Candidates:
    """A list of rows. Those from `nearest` and `within` are ordered by (distance, id) and carry distances.

    Where rows are grouped, by file or by a field, the list has the best row of each group. A later stage
    sees the other rows of those groups too, since another one may be the best by its feature.
    """

    is_plain = False  # one search, uncut and unmoved before or since: a smaller k would give its head
    outlines: Outlines | None = None  # None unless the ranking verifies its hits
    _is_uncut = False
    _excluded = NO_IDS
    _exact = True
    _groups: Groups | None = None
    _source: "Candidates | None" = None  # the rows that the groups were drawn from

    def __init__(self, snapshot: Snapshot, ids: Ids, distances: Vector = NO_DISTANCES) -> None:
        self.snapshot = snapshot
        self.ids = ids
        self.distances = distances

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def files(self) -> Ids:
        """The id of each member's file."""
        return self.snapshot.files_of(self.ids)

    def nearest(
        self, feature: Keyed, query: Mapping[str, Vector], k: int, *, group_by: str | None = None
    ) -> "Candidates":
        """The `k` nearest files, or with `group_by` the nearest row for each of `k` values of that field."""
        members = self if group_by is None else self.grouped_by(group_by)
        return members._search(feature.key, query[feature.key], k, FARTHEST)

    def within(self, feature: Keyed, query: Mapping[str, Vector], radius: float) -> "Candidates":
        """Every member at the radius or closer. This is never approximate."""
        return self._search(feature.key, query[feature.key], None, radius)

    def same(self, feature: Keyed, other: "Candidates") -> "Candidates":
        """The members that share a cluster, the first value of this feature, with a member of `other`."""
        return self.among(feature, other.vectors(feature)[:, :1].ravel().tolist())

    def among(self, feature: Keyed, values: Iterable[float]) -> "Candidates":
        """The members whose first value of this feature is one of these."""
        rows = self._rows()
        vectors, found = self.snapshot.vectors(feature.key, rows.ids)
        rows = rows.take(np.flatnonzero(found & np.isin(vectors[:, :1], list(values)).any(axis=1)))
        return rows._one_of_each(self._groups, rows)

    def matches(self, feature: Keyed, words: Ids, codes: NDArray[np.uint64], radius: int) -> Matches:
        """For each word and code, the members' postings of that word within `radius` bits of that code."""
        words, codes = np.ascontiguousarray(words, np.int64), np.ascontiguousarray(codes, np.uint64)
        if words.ndim != 1 or words.shape != codes.shape or (words.view(np.uint64) >= WORDS).any():
            raise InvalidInputError(f"each probe needs a code, and a word from 0 to {WORDS - 1:,}")
        found, rows = [NO_MATCHES], self._rows()
        for segment in self.snapshot.inverted_segments(feature.key) if len(words) else ():
            matches = segment.matches(words, codes, radius)
            allowed = rows._has(matches.id)
            found.append(matches if allowed.all() else matches.where(np.flatnonzero(allowed)))
        return found[1] if len(found) == 2 else Matches(*map(np.concatenate, zip(*found, strict=True)))

    def ranked(self, ids: Ids, distances: Vector, outlines: Outlines | None = None) -> "Candidates":
        """Some of the rows in an order of the caller's, of which each group keeps its first."""
        ranked = self._listed(ids, distances)
        ranked.outlines = outlines
        return ranked._one_of_each(self._groups, self._rows())

    def grouped_by(self, field: str) -> "Candidates":
        """The same rows, of which every later search gives one for each value of this field."""
        rows = self._rows()
        return rows._one_of_each(self._groups_of(field), rows)

    def vectors(self, feature: Keyed) -> Matrix:
        return self.snapshot.vectors(feature.key, self.ids)[0]

    def records(self, feature: Keyed) -> list[Record]:
        return self.snapshot.records(feature.key, self.ids)

    def sample(self, feature: Keyed, size: int) -> "Candidates":
        """About that many of the rows that have this feature.

        Where search is exact, their vectors draw lots, so that neither ids nor segments have a say.
        """
        segments, ids = self.snapshot.segments(feature.key), [NO_IDS]
        by_lot = self._exact or not any(segment.effort for segment in segments)
        for segment in segments:
            allowed = self._allowed_in(segment)
            if by_lot:
                lots = self.snapshot.keep(("lots", segment), partial(_lots, segment.rows))
                rows = np.flatnonzero(allowed.mask())
                rows = rows[_least(lots[rows], size + len(self._excluded))]
            else:
                rows = allowed.sample(size * allowed.count // max(1, self.row_count) + 1)
            ids.append(segment.ids[rows])
        drawn = self._listed(np.concatenate(ids))._without_rows(self._excluded)
        return drawn._by_lot(feature, size) if by_lot else drawn

    def take(self, positions: Ids | slice) -> "Candidates":
        """Some members, in a new order."""
        ranked = len(self.distances) == len(self.ids)
        taken = self._listed(self.ids[positions], self.distances[positions] if ranked else NO_DISTANCES)
        taken.outlines = self.outlines
        if self._groups is not None:
            taken._groups, taken._source = self._groups, self if self._source is None else self._source
        return taken

    def without(self, ids: Ids | Sequence[int]) -> "Candidates":
        """Without these files."""
        return self._without_rows(self.snapshot.rows_of(np.asarray(ids, np.int64)))

    def map(
        self, function: Callable[[Item], Result], queries: Sequence[Item], features: Iterable[Keyed]
    ) -> list[Result]:
        """Search these features for each query: from several threads, where that pays."""
        if self.row_count < _WORTH_THREADS:
            return list(map(function, queries))
        for feature in features:
            self.snapshot.segments(feature.key)  # reads from LMDB now: its transaction is for one thread
        return in_threads(function, queries)

    def _listed(self, ids: Ids, distances: Vector = NO_DISTANCES) -> "Candidates":
        return Candidates(self.snapshot, ids, distances)

    def _groups_of(self, field: str | None) -> Groups:
        return Groups.of(self.snapshot, field)

    def _by_lot(self, feature: Keyed, size: int) -> "Candidates":
        return self.take(_least(_lots(self.vectors(feature)), size))

    def _search(self, name: str, query: Vector, k: int | None, radius: float) -> "Candidates":
        space = self.snapshot.manifest.spaces[name]
        query = checked_vectors(np.asarray(query)[None], space.metric, space.width)[0]
        if space.width is None or k == 0 or radius < 0:
            return self._listed(NO_IDS)
        if self._groups is None:
            found = self._listed(*self._closest(name, query, k, min(radius, FARTHEST)))
        elif k is None:
            rows = self._listed(*self._rows()._closest(name, query, k, min(radius, FARTHEST)))
            found = rows._one_of_each(self._groups, rows)
        else:
            found = self._rows()._closest_groups(self._groups, name, query, k)
        found.is_plain, found._is_uncut = self._is_uncut, self._is_uncut and k is None
        return found

    def _closest(self, name: str, query: Vector, k: int | None, radius: float) -> tuple[Ids, Vector]:
        ids, measured = NO_IDS, NO_DISTANCES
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
                ids, measured = in_order(ids, measured, k, radius)
                if len(ids) == k:
                    radius = float(measured[-1])
        return ids, measured

    def _closest_groups(self, groups: Groups, name: str, query: Vector, k: int) -> "Candidates":
        """Widen until there are `k` groups. Each round leaves out the groups that the last one found."""
        ids, measured, rest = NO_IDS, NO_DISTANCES, self
        wanted = math.ceil(k * self._rows_a_group(groups, name))
        while True:
            new_ids, new = rest._closest(name, query, wanted, FARTHEST)
            firsts = groups.firsts(new_ids)
            ids, measured = np.concatenate([ids, new_ids[firsts]]), np.concatenate([measured, new[firsts]])
            if len(ids) >= k or len(new_ids) < wanted:
                return self._listed(*in_order(ids, measured, k, FARTHEST))._one_of_each(groups, self)
            rest, wanted = rest._without_rows(groups.members(new_ids), once=True), 2 * wanted

    def _rows_a_group(self, groups: Groups, name: str) -> float:
        """How many rows a first search asks for, for each group that is wanted."""
        return min(groups.usual_size, _MOST_ROWS_A_GROUP)

    def _one_of_each(self, groups: Groups | None, source: "Candidates") -> "Candidates":
        if groups is None:
            return self
        firsts = self.take(groups.firsts(self.ids))
        firsts._groups, firsts._source = groups, source
        return firsts

    def _rows(self) -> "Candidates":
        """All that a search of these members looks at."""
        if self._groups is None or self._source is None:
            return self
        members = self._groups.members(self.ids)
        return self._source._only(members)

    def _only(self, ids: Ids) -> "Candidates":
        return self.take(np.flatnonzero(np.isin(self.ids, ids)))

    def _has(self, ids: Ids) -> Mask:
        return np.isin(ids, self.ids)

    def _without_rows(self, ids: Ids, *, once: bool = False) -> "Candidates":
        kept = self.take(np.flatnonzero(~np.isin(self.ids, ids)))
        if self._source is not None:
            kept._source = self._source._without_rows(ids, once=once)
        return kept

    @property
    def row_count(self) -> int:
        return len(self.ids)

    def _allowed_in(self, segment: Segment) -> Allowed:
        rows, here = segment.locate(self.ids)
        return Listed(rows[here], len(segment.ids))


def _lots(vectors: Matrix) -> NDArray[np.uint32]:
    """A number for each vector that says nothing of where it lies."""
    return np.asarray(vectors.view(np.uint32).sum(axis=1, dtype=np.uint32) * _SCRAMBLE)


def _least(values: NDArray[np.uint32], count: int) -> Ids:
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))


def in_order(ids: Ids, measured: Vector, k: int | None, radius: float) -> tuple[Ids, Vector]:
    order = np.lexsort((ids, measured))[:k]
    order = order[measured[order] <= radius]
    return ids[order], measured[order]
