"""The distances that users see, and the one place where they are converted to FAISS's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Matrix, Vector
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.metric import Metric

MAX_WIDTH = 65_536
_LARGEST_VALUE = 1e15  # sums of squares must stay within float32
_ROUNDING = 1e-4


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
        if not lengths.all():
            raise InvalidInputError("a vector of zeros has no direction, so its cosine distance is undefined")
        # Leave unit vectors alone, so that a stored vector is at distance 0 from itself.
        lengths[np.abs(lengths - 1) < 1e-6] = 1
        matrix = np.divide(matrix, lengths, dtype=np.float32)
    return matrix


def distances(metric: Metric, query: Vector, rows: Matrix) -> Vector:
    """Every reported distance comes from here, so it does not depend on the path that found the row."""
    difference = rows - query
    if metric is Metric.L1:
        result = np.abs(difference, out=difference).sum(axis=1)
    else:
        squared = np.einsum("ij,ij->i", difference, difference)
        result = np.sqrt(squared) if metric is Metric.L2 else squared / 2
    return np.asarray(result)


def faiss_radius(metric: Metric, distance: float) -> float:
    """A radius that surely takes in every row up to this distance. FAISS's is strict, and squared for L2."""
    radius = {Metric.L1: distance, Metric.L2: distance * distance, Metric.COSINE: 2 * distance}[metric]
    return min(radius * (1 + _ROUNDING) + 1e-30, float(np.finfo(np.float32).max))
