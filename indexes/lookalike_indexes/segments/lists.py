"""FAISS's inverted lists, used in place. Serialised, they are a header, then each list's codes and ids.

They are written piece by piece, because FAISS's own writer needs them all in memory.
"""

import struct
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Vector
from lookalike_indexes.segments.selection import Allowed


def lists_header(sizes: Ids, code_bytes: int) -> NDArray[np.uint8]:
    head = struct.pack("<4sQQ4sQ", b"ilar", len(sizes), code_bytes, b"full", len(sizes))
    return np.frombuffer(head + sizes.tobytes(), np.uint8)


def mapped_lists(content: NDArray[np.uint8], sizes: Ids, code_bytes: int) -> Any:
    """Nothing is copied, so the caller keeps `content` alive."""
    header = lists_header(sizes, code_bytes)
    fits = sizes.min() >= 0 and len(header) + (code_bytes + 8) * sum(sizes.tolist()) == len(content)
    if not (fits and np.array_equal(content[: len(header)], header)):
        raise ValueError("FAISS would trust this header, and read past the end")
    return faiss.read_InvertedLists(faiss.ZeroCopyIOReader(faiss.swig_ptr(content), content.size))


def nearest_in_lists(index: Any, query: Vector, lists: Ids, allowed: Allowed, count: int) -> Ids:
    """That many allowed rows of these lists of an inverted file, nearest first. -1 stands for none."""
    pointer, rows = faiss.swig_ptr, np.empty(count, np.int64)
    squares, unused = np.empty(count, np.float32), np.zeros(len(lists), np.float32)
    index.search_preassigned_c(
        1,
        pointer(query),
        count,
        pointer(lists),
        pointer(unused),
        pointer(squares),
        pointer(rows),
        False,
        allowed.in_cells(len(lists)),
    )
    return rows
