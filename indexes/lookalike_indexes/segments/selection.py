"""The rows that a search may return: by id, and for each segment in the forms that FAISS takes."""

from collections.abc import Hashable
from copy import copy
from functools import cached_property
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask


class Bits:
    """A set of numbers below `size`. It outlives the query, so it takes one bit for each."""

    def __init__(self, mask: Mask) -> None:
        self.size = len(mask)
        self.count = int(np.count_nonzero(mask))
        self._bits = np.packbits(mask, bitorder="little")

    def mask(self) -> Mask:
        return np.unpackbits(self._bits, count=self.size, bitorder="little").view(bool)

    def has(self, numbers: Ids) -> Mask:
        return np.asarray(self._bits[numbers >> 3] >> (numbers & 7) & 1, bool)

    def count_among(self, numbers: Ids) -> int:
        return int(np.count_nonzero(self.has(numbers))) if len(numbers) else 0


class Selection(Bits):
    """A large set of ids, with the ID selectors made from it so far."""

    def __init__(self, name: Hashable, mask: Mask, files: Bits | None = None) -> None:
        super().__init__(mask)
        self.name = name
        self.files = files  # that these rows are parts of; None where each row is a file
        self._allowed: dict[Hashable, Allowed] = {}

    def allowed_in(self, segment: Hashable, ids: Ids) -> "Allowed":
        """`ids` are those of the segment's rows, in ascending order."""
        if segment not in self._allowed:
            without_gaps = ids[-1] - ids[0] < len(ids)
            self._allowed[segment] = Allowed(self.mask()[slice(ids[0], ids[-1] + 1) if without_gaps else ids])
        return self._allowed[segment]


class Allowed(Bits):
    """Some rows of one segment."""

    _by_cell: Ids | None = None

    def __init__(self, mask: Mask) -> None:
        super().__init__(mask)
        self._samples: dict[int, Ids] = {}

    @cached_property
    def _selector(self) -> Any:
        return None if self.count == self.size else faiss.IDSelectorBitmap(self._bits)

    @cached_property
    def in_flat_index(self) -> Any:
        return faiss.SearchParameters(sel=self._selector)

    @cached_property
    def rows(self) -> Ids:
        return np.flatnonzero(self.mask())

    @cached_property
    def always_tested(self) -> "Allowed":
        """The same rows, with a selector even if that is all of them. It keeps out the filling of lists."""
        tested = copy(self)
        tested._selector = faiss.IDSelectorBitmap(self._bits)
        return tested

    def in_cells(self, count: int) -> Any:
        """Parameters for a search of that many cells."""
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = count
        if self._selector is not None:
            parameters.sel = self._selector
        return parameters

    def sample(self, size: int) -> Ids:
        """At least that many rows, if there are, evenly spread."""
        halvings = max(0, (self.count // size).bit_length() - 1)
        if halvings not in self._samples:
            self._samples[halvings] = np.flatnonzero(self.mask())[:: 1 << halvings].copy()
        return self._samples[halvings]

    def by_cell(self, cell_of_row: NDArray[np.uint16], sizes: Ids) -> Ids:
        """How many are in each cell."""
        if self._selector is None:
            return sizes
        if self._by_cell is None:
            mostly = 2 * self.count > self.size
            rarer = np.bincount(cell_of_row[np.flatnonzero(self.mask() != mostly)], minlength=len(sizes))
            self._by_cell = sizes - rarer if mostly else rarer
        return self._by_cell


class Listed(Allowed):
    """Rows given as a list. Nothing of the segment's size is made unless the segment asks for a selector."""

    def __init__(self, rows: Ids, size: int) -> None:
        self.rows = np.unique(rows)
        self.size, self.count = size, len(self.rows)

    @cached_property
    def _bits(self) -> NDArray[np.uint8]:  # type: ignore[override]
        mask = np.zeros(self.size, bool)
        mask[self.rows] = True
        return np.packbits(mask, bitorder="little")

    def sample(self, size: int) -> Ids:
        return self.rows[:: max(1, self.count // size)]
