"""Which results are right for a query: those of its own class."""

from collections.abc import Sequence

import numpy as np

from lookalike.errors import InvalidInputError
from lookalike_indexes.arrays import Ids, Mask

_UNLABELLED = -1


class Truth:
    def __init__(
        self, ids: Ids, labels: Sequence[str | None], positions: Ids | slice, count_query: bool
    ) -> None:
        """`positions` says which of the labels each id has."""
        self.classes = sorted(filter(None, set(labels)))
        numbers: dict[str | None, int] = {label: number for number, label in enumerate(self.classes)}
        self._class_by_id = np.full(int(ids.max(initial=0)) + 1, _UNLABELLED)
        by_label = np.array([numbers.get(label, _UNLABELLED) for label in labels], int)
        self._class_by_id[ids] = by_label[positions]

        labelled = np.flatnonzero(self._class_by_id != _UNLABELLED)
        self.unlabelled = len(ids) - len(labelled)
        self._relevant = np.bincount(self._class_by_id[labelled]) - (not count_query)
        self.queries: Ids = labelled[self._relevant[self._class_by_id[labelled]] > 0]

        advice = "Put each class in a folder of its own, or give a label file"
        if not len(ids):
            raise InvalidInputError("the index holds no images to evaluate")
        if not self.classes:
            raise InvalidInputError(f"no indexed image has a label. {advice}")
        if len(self.classes) == 1 and not self.unlabelled:
            raise InvalidInputError(
                f"every image is of the class {self.classes[0]!r}, so no result could be wrong. {advice}"
            )
        if not len(self.queries):
            raise InvalidInputError(f"no two images share a class, so there is nothing to find. {advice}")

    def label(self, query: int) -> str:
        return self.classes[int(self._class_by_id[query])]

    def relevant(self, query: int) -> int:
        """How many right results there are."""
        return int(self._relevant[self._class_by_id[query]])

    def correct(self, query: int, results: Ids) -> Mask:
        return np.asarray(self._class_by_id[results] == self._class_by_id[query])
