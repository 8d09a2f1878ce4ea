"""The sketches of a large segment, grouped into cells by k-means: a FAISS inverted file of bytes."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.segments.codes import Codes, code_sections
from lookalike_indexes.segments.file import Section, chunks
from lookalike_indexes.segments.lists import lists_header, mapped_lists, nearest_in_lists
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.segments.sketch import Sketcher
from lookalike_indexes.threads import in_threads, thread_count

Reader: TypeAlias = Callable[[Ids], Matrix]

_SAMPLE_PER_CELL = 40
_SAMPLE_VALUES = 1 << 22
_ROWS_A_THREAD = 100_000  # fewer are scanned in about the time that it takes to start one
_OUTLYING = 2.5  # times what a sketch usually leaves out of its row
_NEGLIGIBLE_SHARE = 0.1  # of a cell's radius
_BLOCK = 256  # rows whose scores against every centre fit in the cache


class Cells:
    """Every sketch is in the cell of its nearest centre. The bounds in `distances_to` rest on that."""

    def __init__(self, sections: Mapping[str, NDArray[np.uint8]]) -> None:
        def floats(name: str) -> Vector:
            return sections[name].view(np.float32)

        mean = floats("mean")
        self.sketcher = Sketcher(mean, floats("axes").reshape(len(mean), -1), float(floats("scale")[0]))
        self.centres = floats("centres").reshape(-1, self.sketcher.width)
        self.of_row = sections["cells"].view(np.uint16)
        self.sizes = sections["sizes"].view(np.int64)
        self.spreads = floats("spreads")  # each cell's mean squared distance from its centre
        self.usual_spread = float(np.quantile(self.spreads, 0.5, weights=self.sizes, method="inverted_cdf"))
        self._half_norms = _half_norms(self.centres)
        self._inverse_gaps = floats("inverse_gaps").reshape(len(self.centres), -1)
        self._bytes = sections["lists"]
        self._lists = mapped_lists(self._bytes, self.sizes, self.sketcher.width)
        self.index = faiss.IndexIVFScalarQuantizer(
            faiss.IndexFlatL2(self.sketcher.width),
            self.sketcher.width,
            len(self.centres),
            faiss.ScalarQuantizer.QT_8bit_direct_signed,
            faiss.METRIC_L2,
            False,
        )
        self.index.quantizer.add(self.centres)
        self.index.replace_invlists(self._lists, False)
        self.index.is_trained, self.index.ntotal = True, len(self.of_row)
        self.codes = Codes(sections, self.index.quantizer, self.sizes) if "codes" in sections else None
        self.outliers = sections["outliers"].view(np.int64) if self.codes else np.zeros(0, np.int64)

    def scores(self, sketch: Vector) -> Vector:
        """Half the squared distance to each centre, less a constant."""
        return self._half_norms - self.centres @ sketch

    def distances_to(self, scores: Vector, anchors: Ids) -> Vector:
        """A lower bound for each cell: the distance to the plane that parts it from an anchor's cell."""
        beyond = scores - scores[anchors][:, None]
        beyond *= self._inverse_gaps[anchors]
        bounds: Vector = beyond.max(axis=0)
        return bounds

    def nearest(self, sketch: Vector, cells: Ids, allowed: Allowed, count: int) -> Ids:
        """The allowed rows of these cells that have the nearest sketches. There must be that many."""
        return nearest_in_lists(self.index, sketch, cells, allowed, count)

    def within(self, sketch: Vector, cells: Ids, allowed: Allowed, radius: float) -> tuple[Ids, Vector]:
        """The allowed rows of these cells with sketches within the radius, and their squared distances."""
        shares = min(thread_count(), len(cells) * len(self.of_row) // len(self.sizes) // _ROWS_A_THREAD)
        if shares < 2:
            return self._within(sketch, cells, allowed, radius)
        parts = [cells[number::shares].copy() for number in range(shares)]
        found = in_threads(lambda part: self._within(sketch, part, allowed, radius), parts)
        rows, squares = zip(*found, strict=True)
        return np.concatenate(rows), np.concatenate(squares)

    def _within(self, sketch: Vector, cells: Ids, allowed: Allowed, radius: float) -> tuple[Ids, Vector]:
        pointer, result = faiss.swig_ptr, faiss.RangeSearchResult(1)
        result.buffer_size = 4096  # the default costs a system call a query
        unused = np.zeros(len(cells), np.float32)
        self.index.range_search_preassigned_c(
            1,
            pointer(sketch),
            radius * radius + 1,
            pointer(cells),
            pointer(unused),
            result,
            False,
            allowed.in_cells(len(cells)),
        )
        count = int(faiss.rev_swig_ptr(result.lims, 2)[1])
        if not count:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        rows, squares = (faiss.rev_swig_ptr(array, count) for array in (result.labels, result.distances))
        return rows.copy(), squares.copy()


def cell_sections(folder: Path, width: int, ids: Ids, read: Reader, *, with_codes: bool) -> Iterator[Section]:
    """What `Cells` reads. The sketches wait in a temporary file until they are written in cell order."""
    count = math.isqrt(len(ids))
    size = min(len(ids), count * _SAMPLE_PER_CELL)
    sample = ids[np.sort(np.random.default_rng(0).choice(len(ids), size, replace=False))]
    sketcher = Sketcher.fit(read(sample[:: math.ceil(size * width / _SAMPLE_VALUES)]))
    kmeans = faiss.Kmeans(sketcher.width, count, niter=6, min_points_per_centroid=1)
    kmeans.train(np.vstack([sketcher.sketch(read(sample[part])) for part in chunks(size, width)]))
    centres = np.unique(np.rint(kmeans.centroids), axis=0)  # whole numbers make every score exact

    of_row, squares = np.empty(len(ids), np.uint16), np.zeros(len(centres))
    left_out = np.empty(len(ids), np.float32)
    with tempfile.TemporaryFile(dir=folder) as file:
        for part in chunks(len(ids), width):
            sketches = sketcher.sketch(vectors := read(ids[part]))
            if with_codes:
                left_out[part] = sketcher.left_out_of_each(vectors, sketches)
            cells = of_row[part] = _assign(sketches, centres)
            file.write((sketches + 128).astype(np.uint8).data)
            squares += np.bincount(cells, 2 * _half_norms(sketches - centres[cells]), len(centres))
        file.flush()
        sizes = np.bincount(of_row, minlength=len(centres))
        stored = np.memmap(file, np.uint8, "r", shape=(len(ids), sketcher.width))
        rows_by_cell = np.split(np.argsort(of_row, kind="stable"), np.cumsum(sizes)[:-1])
        yield "lists", _inverted_lists(stored, rows_by_cell, sizes)
        if with_codes:
            yield from code_sections(stored, rows_by_cell)
            usual = max(float(np.median(left_out)), _NEGLIGIBLE_SHARE * math.sqrt(squares.sum() / len(ids)))
            yield "outliers", [np.flatnonzero(left_out > _OUTLYING * usual)]

    gaps = np.sqrt(np.maximum(faiss.pairwise_distances(centres, centres), 1))
    arrays: dict[str, NDArray[Any]] = {
        "cells": of_row,
        "sizes": sizes,
        "centres": centres,
        "inverse_gaps": 1 / gaps,
        "spreads": (squares / np.maximum(sizes, 1)).astype(np.float32),
        "mean": sketcher.mean,
        "axes": sketcher.axes,
        "scale": np.array([sketcher.scale], np.float32),
    }
    yield from ((name, [array]) for name, array in arrays.items())


def _assign(sketches: Matrix, centres: Matrix) -> Ids:
    # One more column folds the centres' lengths into the product.
    weights = np.vstack([centres.T, -_half_norms(centres)])
    padded = np.hstack([sketches, np.ones((len(sketches), 1), np.float32)])
    blocks = range(0, len(padded), _BLOCK)
    return np.concatenate([(padded[start : start + _BLOCK] @ weights).argmax(axis=1) for start in blocks])


def _half_norms(rows: Matrix) -> Vector:
    return np.asarray(np.einsum("ij,ij->i", rows, rows) / 2)


def _inverted_lists(
    sketches: NDArray[np.uint8], rows_by_cell: list[Ids], sizes: Ids
) -> Iterator[NDArray[Any]]:
    yield lists_header(sizes, sketches.shape[1])
    for rows in rows_by_cell:
        for part in chunks(len(rows), sketches.shape[1]):
            yield sketches.take(rows[part], axis=0)
        yield rows
