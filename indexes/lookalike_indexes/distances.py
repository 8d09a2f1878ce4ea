"""The distances that users see, and the one place where they are converted to FAISS's."""

import math
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.errors import REPAIR, IndexDamagedError, InvalidInputError
from lookalike_indexes.metric import Metric
from lookalike_indexes.threads import OneThread

MAX_WIDTH = 65_536
FARTHEST = float(np.finfo(np.float32).max)
_LARGEST_VALUE = 1e15  # sums of squares must stay within float32
_SHORTEST_LENGTH = 1e-15  # that float32 can work out: the squares of smaller values vanish
_NO_DIRECTION = "a vector of zeros has no direction, so its cosine distance is undefined"
_ROUNDING = 1e-4
_CACHED_VALUES = 1 << 16


def checked_vectors(vectors: NDArray[Any], metric: Metric, width: int | None) -> Matrix:
    """Vectors as they are stored and compared."""
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiub":
        raise InvalidInputError(
            f"vectors must be rows of numbers, not {vectors.dtype} of shape {vectors.shape}"
        )
    if not 0 < vectors.shape[1] <= MAX_WIDTH:
        raise InvalidInputError(f"a vector must have 1 to {MAX_WIDTH:,} values, not {vectors.shape[1]:,}")
    if width not in (None, vectors.shape[1]):
        raise InvalidInputError(
            f"the index holds vectors of {width} values, and these have {vectors.shape[1]}"
        )
    # FAISS accepts NaN, and then never returns the row.
    if vectors.size and not -_LARGEST_VALUE < float(vectors.min()) <= float(vectors.max()) < _LARGEST_VALUE:
        raise InvalidInputError(f"a vector holds NaN, infinity or a value beyond {_LARGEST_VALUE:g}")
    matrix = np.ascontiguousarray(vectors, np.float32)
    if metric is Metric.COSINE:
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
        if lengths.min(initial=1) < _SHORTEST_LENGTH:
            lengths = np.linalg.norm(matrix.astype(np.float64), axis=1, keepdims=True)
            if not lengths.all():
                raise InvalidInputError(_NO_DIRECTION)
        # Leave unit vectors alone, so that a stored vector is at distance 0 from itself.
        lengths[np.abs(lengths - 1) < 1e-6] = 1
        matrix = np.divide(matrix, lengths, dtype=np.float32)
    return matrix


def distances(metric: Metric, query: Vector, matrix: Matrix, rows: Ids) -> Vector:
    """To some rows of a matrix. Every reported distance comes from here, whichever path found the row."""
    if not len(rows):
        return np.zeros(0, np.float32)
    rows = np.ascontiguousarray(rows, np.int64)
    if np.maximum.reduce(rows.view(np.uint64)) >= len(matrix):  # FAISS would not check
        raise IndexDamagedError(f"a segment has changed since it was written. {REPAIR}")
    if metric is Metric.L1:
        return _manhattan(query, matrix, rows)
    pointer, result = faiss.swig_ptr, np.empty(len(rows), np.float32)
    with OneThread():
        faiss.fvec_L2sqr_by_idx(
            pointer(result), pointer(query), pointer(matrix), pointer(rows), len(query), 1, len(rows)
        )
    if metric is Metric.L2:
        np.sqrt(result, out=result)
    else:
        result /= 2
    return result


def _manhattan(query: Vector, matrix: Matrix, rows: Ids) -> Vector:
    """FAISS has no L1 kernel for scattered rows, so copy as many at a time as stay in the cache."""
    step = max(1, _CACHED_VALUES // len(query))
    parts = (matrix.take(rows[start : start + step], axis=0) for start in range(0, len(rows), step))
    return np.concatenate([faiss.pairwise_distances(query[None], part, faiss.METRIC_L1)[0] for part in parts])


def kth(values: Vector, k: int) -> float:
    """The k-th smallest, counting from one."""
    return float(np.partition(values, k - 1)[k - 1])


def euclidean(metric: Metric, distance: float) -> float:
    """The L2 distance that an L2 or cosine distance stands for."""
    return math.sqrt(2 * distance) if metric is Metric.COSINE else distance


def faiss_radius(metric: Metric, distance: float) -> float:
    """A radius that surely takes in every row up to this distance. FAISS's is strict, and squared for L2."""
    radius = distance if metric is Metric.L1 else distance * (distance if metric is Metric.L2 else 2)
    return min(radius * (1 + _ROUNDING) + 1e-30, FARTHEST)
