"""FAISS's serialised `ArrayInvertedLists`: a header, then each list's codes and ids.

They are written here piece by piece, because FAISS's own writer needs them all in memory.
"""

import struct
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids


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
