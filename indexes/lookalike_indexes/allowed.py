"""The rows of one segment that a search may return, in the forms that FAISS takes."""

from functools import cached_property
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask


class Allowed:
    def __init__(self, mask: Mask) -> None:
        self.size = len(mask)
        self.count = int(np.count_nonzero(mask))
        self._bits = np.packbits(mask, bitorder="little")
        self._selector = None if self.count == self.size else faiss.IDSelectorBitmap(self._bits)
        self._samples: dict[int, Ids] = {}
        self._by_cell: Ids | None = None
        self.in_flat_index = faiss.SearchParameters(sel=self._selector)

    @cached_property
    def rows(self) -> Ids:
        return np.flatnonzero(self._mask())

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
            self._samples[halvings] = np.flatnonzero(self._mask())[:: 1 << halvings].copy()
        return self._samples[halvings]

    def by_cell(self, cell_of_row: NDArray[np.uint16], sizes: Ids) -> Ids:
        """How many are in each cell."""
        if self._selector is None:
            return sizes
        if self._by_cell is None:
            mostly = 2 * self.count > self.size
            rarer = np.bincount(cell_of_row[np.flatnonzero(self._mask() != mostly)], minlength=len(sizes))
            self._by_cell = sizes - rarer if mostly else rarer
        return self._by_cell

    def _mask(self) -> Mask:
        return np.unpackbits(self._bits, count=self.size, bitorder="little").view(bool)
