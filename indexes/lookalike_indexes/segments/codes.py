"""The sketches once more, by product quantisation at four bits a part (André and others, 2015).

FAISS scans these several times faster than bytes. They bound nothing, so they only make shortlists.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.segments.file import Section, chunks
from lookalike_indexes.segments.lists import lists_header, mapped_lists, nearest_in_lists
from lookalike_indexes.segments.selection import Allowed

_BITS = 4
_BLOCK = 32  # rows whose codes FAISS interleaves
_MOST_PARTS = 144
_TRAINING_ROWS = 4096
_BY_RESERVOIR = 11  # of FAISS's ways to scan: one query at a time, and no heap


class Codes:
    """An inverted file with the same cells as the sketches."""

    def __init__(self, sections: Mapping[str, NDArray[np.uint8]], cells: Any, sizes: Ids) -> None:
        """`cells` is the FAISS index of their centres."""
        parts = _count_parts(cells.d)
        self._bytes = sections["codes"]
        self._lists = mapped_lists(self._bytes, _padded(sizes), parts // 2)
        self.index = faiss.IndexIVFPQFastScan(cells, cells.d, len(sizes), parts, _BITS)
        faiss.copy_array_to_vector(
            sections["codebook"].view(np.float32).reshape(cells.d << _BITS), self.index.pq.centroids
        )
        self.index.replace_invlists(self._lists, False)
        self.index.by_residual, self.index.implem = False, _BY_RESERVOIR
        self.index.is_trained, self.index.ntotal = True, int(sizes.sum())

    def nearest(self, sketch: Vector, cells: Ids, allowed: Allowed, count: int) -> Ids:
        """Up to that many allowed rows of these cells, roughly the nearest first."""
        rows = nearest_in_lists(self.index, sketch, cells, allowed, count)
        return rows[rows >= 0]


def code_sections(sketches: NDArray[np.uint8], rows_by_cell: list[Ids]) -> Iterator[Section]:
    """What `Codes` reads. `sketches` are in row order, as stored: 128 above their values."""
    width = sketches.shape[1]
    packer = faiss.IndexPQFastScan(width, _count_parts(width), _BITS)
    packer.pq.cp.niter, packer.pq.cp.min_points_per_centroid = 8, 1
    packer.train(_values(sketches[:: len(sketches) // _TRAINING_ROWS + 1]))
    codebook = faiss.vector_to_array(packer.pq.centroids)
    # Lists are filled up to whole blocks with a row that is far from every query, under the id -1.
    words = codebook.reshape(packer.M, 1 << _BITS, -1)
    filler = words[np.arange(packer.M), np.square(words).sum(axis=2).argmax(axis=1)].reshape(1, width)

    def lists() -> Iterator[NDArray[Any]]:
        sizes = _padded(np.array(list(map(len, rows_by_cell))))
        yield lists_header(sizes, packer.M // 2)
        for rows, size in zip(rows_by_cell, sizes.tolist(), strict=True):
            packer.reset()
            for part in chunks(len(rows), width):
                packer.add(_values(sketches.take(rows[part], axis=0)))
            packer.add(filler.repeat(size - len(rows), axis=0))
            yield faiss.AlignedTable_to_array(packer.codes)[: size * packer.M // 2]
            yield np.pad(rows, (0, size - len(rows)), constant_values=-1)

    yield "codes", lists()
    yield "codebook", [codebook]


def _values(sketches: NDArray[np.uint8]) -> Matrix:
    return np.subtract(sketches, 128, dtype=np.float32)


def _count_parts(width: int) -> int:
    return next(width // span for span in (1, 2, 3, 4) if width % span == 0 and width <= span * _MOST_PARTS)


def _padded(sizes: Ids) -> Ids:
    return sizes + -sizes % _BLOCK
