"""A flat FAISS index over some of the rows of a space, and exact search in it."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Vector
from lookalike_indexes.distances import distances, faiss_radius
from lookalike_indexes.manifest import SegmentInfo
from lookalike_indexes.metric import Metric
from lookalike_indexes.segment_file import map_sections, write_sections

_CHUNK_BYTES = 8 << 20


class Allowed:
    """The rows of one segment that a search may return, as an ID selector."""

    def __init__(self, mask: Mask) -> None:
        self.count = int(np.count_nonzero(mask))
        self.rows = None if self.count == len(mask) else np.flatnonzero(mask)
        self.parameters = None
        if self.rows is not None:
            self._bits = np.packbits(mask, bitorder="little")
            self.parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(self._bits))

    def sample(self, size: int) -> Ids:
        positions = np.arange(0, self.count, max(1, self.count // size))
        return positions if self.rows is None else self.rows[positions]


class Segment:
    def __init__(self, metric: Metric, width: int, ids: Ids, flat: NDArray[np.uint8]) -> None:
        """`ids` ascend, and `flat` is a serialised flat index of their vectors. Neither is copied."""
        self.metric = metric
        self.ids = ids
        self.rows: Matrix = flat[-len(ids) * width * 4 :].view(np.float32).reshape(len(ids), width)
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(flat), flat.size))

    @classmethod
    def open(cls, folder: Path, info: SegmentInfo, metric: Metric, width: int) -> "Segment":
        sections = map_sections(folder, info)
        return cls(metric, width, sections["ids"].view(np.int64), sections["flat"])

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

    def search(self, query: Vector, allowed: Allowed, k: int | None, radius: float) -> tuple[Ids, Vector]:
        """Unordered rows within about the radius, among them the `k` nearest."""
        if k is not None and k < allowed.count:
            # The k-th distance in a sample is at least the true one, so the range query misses nothing.
            sample = allowed.sample(math.isqrt(allowed.count * k))
            sampled = distances(self.metric, query, self.rows[sample])
            radius = min(radius, float(np.partition(sampled, k - 1)[k - 1]))
        _, rough, rows = self._index.range_search(
            query[None], faiss_radius(self.metric, radius), params=allowed.parameters
        )
        if k is not None and k < len(rows):
            rows = rows[rough <= faiss_radius(Metric.L1, float(np.partition(rough, k - 1)[k - 1]))]
        return self.ids[rows], distances(self.metric, query, self.rows[rows])


def write_segment(
    folder: Path, metric: Metric, width: int, ids: Ids, read: Callable[[Ids], Matrix]
) -> SegmentInfo:
    """Write the vectors of these ascending ids, without ever holding more than a chunk of them."""

    def flat() -> Iterator[NDArray[Any]]:
        yield _flat_header(metric, len(ids), width)
        step = max(1, _CHUNK_BYTES // (4 * width))
        for start in range(0, len(ids), step):
            yield read(ids[start : start + step])

    return write_sections(folder, len(ids), {"ids": [ids], "flat": flat()})


def _flat_header(metric: Metric, rows: int, width: int) -> NDArray[np.uint8]:
    """What FAISS writes ahead of a flat index's vectors. Its own writer needs them all in memory."""
    empty = faiss.IndexFlat(width, faiss.METRIC_L1 if metric is Metric.L1 else faiss.METRIC_L2)
    empty.ntotal = rows
    header: NDArray[np.uint8] = faiss.serialize_index(empty)
    header[-8:] = np.array([rows * width], "<u8").view(np.uint8)
    return header
