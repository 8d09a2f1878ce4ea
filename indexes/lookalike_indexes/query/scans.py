"""One field of every row, in memory, and the passes over it that answer a filter."""

from bisect import bisect_left, bisect_right
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Mask
from lookalike_indexes.query.snapshot import Snapshot

ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
# Ranking a column costs a sort, which a commit that soon gives way to the next would never earn back.
_PASSES_BEFORE_RANKING = 32
_FEW_VALUES = 16  # up to here, a pass for each is quicker than looking every row up in a table


class Scan:
    """Rows that lack the field get any answer. Once it is in demand, it reads narrow ranks for the values."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values
        self._passes = 0
        self._ranked: tuple[NDArray[Any], NDArray[Any]] | None = None

    def ordered(self, comparison: str, value: Any) -> Mask:
        if (ranked := self._ranks(passes=1)) is None:
            return np.asarray(ORDERINGS[comparison](self._values, value))
        distinct, ranks = ranked
        cut = int(distinct.searchsorted(value, "left" if comparison in ("<", ">=") else "right"))
        return np.asarray(ranks < cut if "<" in comparison else ranks >= cut)

    def among(self, values: list[Any]) -> Mask:
        column, wanted = self._values, np.array(values, self._values.dtype)
        if (ranked := self._ranks(passes=len(wanted))) is not None:
            distinct, column = ranked
            at = distinct.searchsorted(wanted).clip(max=len(distinct) - 1)
            wanted = at[distinct[at] == wanted].astype(column.dtype)
            if len(wanted) > _FEW_VALUES:
                table = np.zeros(len(distinct), bool)
                table[wanted] = True
                return np.asarray(table[column])
        mask = np.zeros(len(column), bool)
        for value in wanted:
            mask |= column == value
        return mask

    def _ranks(self, passes: int) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """The distinct values in order, and each row's place among them: as a rule in one or two bytes."""
        self._passes += passes
        if self._ranked is None and self._passes > _PASSES_BEFORE_RANKING and len(self._values):
            distinct, ranks = np.unique(self._values, return_inverse=True)
            self._ranked = distinct, ranks.astype(np.min_scalar_type(len(distinct)))
        return self._ranked


class Decimals:
    """The distinct values of a decimal field, in order. Their places compare exactly as they do."""

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        texts = dict(snapshot.texts(name))  # in the order of their codes
        values = list(map(Decimal, texts.values()))
        self._in_order = sorted(set(values))
        place = {value: at for at, value in enumerate(self._in_order)}
        places = np.array([*map(place.get, values), 0], np.float64)  # one more, for rows without a value
        self.places = places[np.array(list(texts), np.uint64).searchsorted(snapshot.field(name)[0])]
        self.scan = Scan(self.places)

    @classmethod
    def of(cls, snapshot: Snapshot, name: str) -> "Decimals":
        return snapshot.keep(("decimals", name), lambda: cls(snapshot, name))

    def place(self, value: Decimal) -> float:
        """Halfway between its neighbours, if the field does not have it."""
        return (bisect_left(self._in_order, value) + bisect_right(self._in_order, value) - 1) / 2
