"""Rows that count as one hit: the parts of a file, or the files that share a value of a field."""

from functools import cached_property

import numpy as np

from lookalike_indexes.arrays import Ids
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.scans import Decimals
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import runs


class Groups:
    def __init__(self, labels: Ids) -> None:
        """`labels` has, by id, the least id of the row's group."""
        self._labels = labels
        self._sizes = np.bincount(labels)
        # The size of a typical row's group, which is what a search meets.
        self.usual_size = int(np.median(self._sizes[labels])) if len(labels) else 1

    @classmethod
    def of(cls, snapshot: Snapshot, field: str | None) -> "Groups":
        """By file, or by a field. A file that lacks the field is a group of its own."""
        if field is not None and field not in snapshot.manifest.fields:
            raise InvalidInputError(f"there is no field '{field}' to group by")

        def labelled() -> Groups:
            labels = np.arange(snapshot.manifest.next_id)
            if field is not None:
                stored, found = snapshot.field(field)
                if snapshot.manifest.fields[field].kind == "decimal":  # 1.5 and 1.50 are stored apart
                    stored = Decimals.of(snapshot, field).places
                _, first, value = np.unique(stored[found], return_index=True, return_inverse=True)
                labels[found] = labels[found][first][value]
            return cls(labels[snapshot.file_by_id])

        return snapshot.keep(("groups", field), labelled)

    def firsts(self, ids: Ids) -> Ids:
        """The position of the first of these ids in each group, in ascending order."""
        return np.sort(np.unique(self._labels[ids], return_index=True)[1])

    def members(self, ids: Ids) -> Ids:
        """Every row of these ids' groups."""
        labels = np.unique(self._labels[ids])
        return self._by_group[runs(self._starts[labels], self._sizes[labels])]

    @cached_property
    def _by_group(self) -> Ids:
        return np.argsort(self._labels, kind="stable")

    @cached_property
    def _starts(self) -> Ids:
        return np.asarray(self._sizes.cumsum() - self._sizes)
