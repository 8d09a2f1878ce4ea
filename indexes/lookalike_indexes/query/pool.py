"""The candidates that a search starts from: every file that passes its filters."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np
import xxhash

from lookalike_indexes.arrays import Ids, Mask
from lookalike_indexes.distances import FARTHEST
from lookalike_indexes.query.candidates import NO_DISTANCES, NO_IDS, Candidates, Keyed
from lookalike_indexes.query.groups import Groups
from lookalike_indexes.query.predicates import Predicate, matching
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.segments.selection import Allowed, Bits, Selection

_FEW_EXCLUDED = 256  # up to here, asking for that many more hits is cheaper than a new selector

# Once a commit, some stored rows are searched for, to see how many neighbours it takes to meet ten groups.
_PROBES = 8
_PROBED_GROUPS = 10
_MARGIN = 1.4


class Pool(Candidates):
    """The files that pass some filters. A search sees all their parts, through ID selectors that are kept."""

    _is_uncut = True

    def __init__(
        self, snapshot: Snapshot, selection: Selection, excluded: Ids, exact: bool, groups: Groups | None
    ) -> None:
        self.snapshot = snapshot
        self.distances = NO_DISTANCES
        self._selection = selection
        self._excluded = excluded  # kept apart, so that leaving out a query needs no new selector
        self._exact = exact
        self._groups = groups

    @classmethod
    def of(cls, snapshot: Snapshot, conditions: Sequence[Predicate] = (), *, exact: bool = False) -> "Pool":
        name = tuple(conditions)

        def select() -> Selection:
            files = matching(snapshot, conditions)
            return _selection(
                snapshot, name, files[snapshot.file_by_id] if snapshot.manifest.parts else files
            )

        groups = Groups.of(snapshot, None) if snapshot.manifest.parts else None
        return cls(snapshot, snapshot.keep_recent(name, select), NO_IDS, exact, groups)

    @cached_property
    def ids(self) -> Ids:  # type: ignore[override]
        files = self._selection.files or self._selection
        return np.setdiff1d(np.flatnonzero(files.mask()), self._excluded, assume_unique=True)

    def __len__(self) -> int:
        files = self._selection.files or self._selection
        return files.count - files.count_among(self._excluded)

    def files_among(self, ids: Ids) -> Ids:
        """Those of these ids that are in `self.ids`, without listing all of those."""
        files = self._selection.files or self._selection
        return ids[files.has(ids) & ~np.isin(ids, self._excluded)]

    def among(self, feature: Keyed, values: Iterable[float]) -> "Candidates":
        wanted = tuple(sorted(set(values)))
        name = (self._selection.name, feature.key, wanted)

        def select() -> Selection:
            mask = np.zeros(self._selection.size, bool)
            for segment in self.snapshot.segments(feature.key):
                mask[segment.ids] = np.isin(segment.rows[:, 0], wanted)
            return _selection(self.snapshot, name, mask & self._selection.mask())

        selection = self.snapshot.keep_recent(name, select)
        return Pool(self.snapshot, selection, self._excluded, self._exact, self._groups)

    def grouped_by(self, field: str) -> "Candidates":
        groups = Groups.of(self.snapshot, field)
        return Pool(self.snapshot, self._selection, self._excluded, self._exact, groups)

    def _rows_a_group(self, groups: Groups, name: str) -> float:
        """Where a group's rows are not each other's neighbours, far fewer will do than it has."""
        most = super()._rows_a_group(groups, name)

        def measured() -> float:
            everything, segments = Pool.of(self.snapshot), self.snapshot.segments(name)
            rows, needed = max((segment.rows for segment in segments), key=len), 0
            for row in np.linspace(0, len(rows) - 1, _PROBES, dtype=int):
                ids, _ = everything._closest(name, rows[row], int(most * _PROBED_GROUPS), FARTHEST)
                firsts = groups.firsts(ids)
                needed = max(needed, firsts[_PROBED_GROUPS] if len(firsts) > _PROBED_GROUPS else len(ids))
            return min(most, max(1, _MARGIN * needed / _PROBED_GROUPS))

        if most == 1 or not self.snapshot.segments(name):
            return most
        return self.snapshot.keep(("rows a group", groups, name), measured)

    def _only(self, ids: Ids) -> "Candidates":
        return Candidates(self.snapshot, ids[self._has(ids)])

    def _has(self, ids: Ids) -> Mask:
        return self._selection.has(ids) & ~np.isin(ids, self._excluded)

    def _without_rows(self, ids: Ids, *, once: bool = False) -> "Candidates":
        """A selection that serves only `once` must not push the filters out of the cache."""
        excluded = np.union1d(self._excluded, ids)
        if len(excluded) <= _FEW_EXCLUDED:
            return Pool(self.snapshot, self._selection, excluded, self._exact, self._groups)
        name = (self._selection.name, xxhash.xxh3_128_digest(excluded.data))

        def select() -> Selection:
            mask = self._selection.mask()
            mask[excluded] = False
            return _selection(self.snapshot, name, mask)

        selection = select() if once else self.snapshot.keep_recent(name, select)
        return Pool(self.snapshot, selection, NO_IDS, self._exact, self._groups)

    @property
    def row_count(self) -> int:
        return self._selection.count - self._selection.count_among(self._excluded)

    def _allowed_in(self, segment: Segment) -> Allowed:
        return self._selection.allowed_in(segment, segment.ids)


def _selection(snapshot: Snapshot, name: Hashable, rows: Mask) -> Selection:
    if not snapshot.manifest.parts:
        return Selection(name, rows)
    files = np.zeros_like(rows)
    files[snapshot.file_by_id[rows]] = True
    return Selection(name, rows, Bits(files))
