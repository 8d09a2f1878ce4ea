"""A flat FAISS index over some of the rows of a space. A large one has cells as well."""

import math
import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Vector
from lookalike_indexes.distances import distances, faiss_radius, kth
from lookalike_indexes.errors import REPAIR, IndexDamagedError
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cell_search import CellSearch
from lookalike_indexes.segments.cells import Cells, Reader, cell_sections
from lookalike_indexes.segments.file import Section, chunks, map_sections
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.store.manifest import Effort, SegmentInfo
from lookalike_indexes.threads import OneThread

_GATHER_FROM = 4096  # rows


class Segment:
    def __init__(self, metric: Metric, width: int, ids: Ids, flat: NDArray[np.uint8]) -> None:
        """`ids` ascend, and `flat` is a serialised flat index of their vectors. Neither is copied."""
        self.metric = metric
        self.ids = ids
        self.rows: Matrix = flat[-len(ids) * width * 4 :].view(np.float32).reshape(len(ids), width)
        self.cell_search: CellSearch | None = None
        self.effort: Effort | None = None
        if flat[: -self.rows.nbytes].tobytes() != _flat_header(metric, *self.rows.shape).tobytes():
            raise ValueError("FAISS would trust this header, and read past the end")
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(flat), flat.size))

    @classmethod
    def open(cls, folder: Path, info: SegmentInfo, metric: Metric, width: int) -> "Segment":
        sections = map_sections(folder, info)
        try:
            segment = cls(metric, width, sections["ids"].view(np.int64), sections["flat"])
            if "lists" in sections:
                segment.cell_search = CellSearch(metric, segment.rows, Cells(sections))
                segment.effort = info.effort
        except ValueError as error:
            raise IndexDamagedError(f"{folder / info.file} is damaged. {REPAIR}") from error
        return segment

    @classmethod
    def in_memory(cls, metric: Metric, ids: Ids, rows: Matrix) -> "Segment":
        header = _flat_header(metric, *rows.shape)
        padding = np.zeros(-header.size % 16, np.uint8)
        flat = np.concatenate([padding, header, rows.reshape(-1).view(np.uint8)])[padding.size :]
        return cls(metric, rows.shape[1], ids, flat)

    def locate(self, ids: Ids) -> tuple[Ids, Mask]:
        """The rows of these ids, and which of them are here."""
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return rows, self.ids[rows] == ids

    def search(
        self, query: Vector, allowed: Allowed, k: int | None, radius: float, *, exact: bool
    ) -> tuple[Ids, Vector]:
        """Unordered rows and their distances. Among them are the `k` nearest of those within the radius."""
        if k is not None and k >= allowed.count:
            k = None
        rows = allowed.rows if self._gathers(allowed) else None
        if rows is None and self.cell_search is not None:
            if k is None:
                rows = self.cell_search.within(query, allowed, radius)
            else:
                rows = self.cell_search.nearest(query, allowed, k, radius, None if exact else self.effort)
        if rows is None:
            rows = self._scan(query, allowed, k, radius)
        measured = distances(self.metric, query, self.rows, rows)
        if k is not None and k < len(rows):
            radius = min(radius, kth(measured, k))
        kept = (measured <= radius).nonzero()[0]
        return rows[kept], measured[kept]

    def _gathers(self, allowed: Allowed) -> bool:
        """A selector tests every row. Fetching a row costs five such tests, and one for every ten values."""
        cost = allowed.count * (5 + self.rows.shape[1] / 10)
        return allowed.size >= _GATHER_FROM and cost <= allowed.size

    def _scan(self, query: Vector, allowed: Allowed, k: int | None, radius: float) -> Ids:
        if k is not None:
            # The k-th distance in a sample is at least the true one, so the range query misses nothing.
            sample = allowed.sample(math.isqrt(allowed.count * k))
            radius = min(radius, kth(distances(self.metric, query, self.rows, sample), k))
        with OneThread():
            _, rough, rows = self._index.range_search(
                query[None], faiss_radius(self.metric, radius), params=allowed.in_flat_index
            )
        if k is not None and k < len(rows):
            rows = rows[rough <= faiss_radius(Metric.L1, kth(rough, k))]
        return np.asarray(rows)


def segment_sections(
    folder: Path, metric: Metric, width: int, ids: Ids, read: Reader, *, with_cells: bool, with_codes: bool
) -> Iterator[Section]:
    """The file for these ascending ids. No more than a chunk of their vectors is held at a time."""
    yield "ids", [ids]
    vectors = (read(ids[part]) for part in chunks(len(ids), width))
    yield "flat", chain([_flat_header(metric, len(ids), width)], vectors)
    if with_cells:
        yield from cell_sections(folder, width, ids, read, with_codes=with_codes)


def _flat_header(metric: Metric, rows: int, width: int) -> NDArray[np.uint8]:
    """What FAISS writes ahead of a flat index's vectors. Its own writer needs them all in memory."""
    common = struct.pack("<iqqq?", width, rows, 1 << 20, 1 << 20, True)
    if metric is Metric.L1:
        header = b"IxFl" + common + struct.pack("<if", faiss.METRIC_L1, 0)
    else:
        header = b"IxF2" + common + struct.pack("<i", faiss.METRIC_L2)
    return np.frombuffer(header + struct.pack("<Q", rows * width), np.uint8)
