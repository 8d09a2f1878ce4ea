"""Sketches: a few bytes for each row, whose distances bound the true L2 distances from below.

A sketch is a vector's leading principal components, clipped and rounded. Projecting and clipping can
only shorten a distance, and rounding changes it by a known amount. So a row whose sketch is far enough
from the query's cannot be among the results, whatever the data.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import faiss
import numpy as np

from lookalike_indexes.arrays import Matrix, Vector

_BEYOND_ANY_SKETCH = 1e5
_FLOAT_ERROR = 1e-4  # a generous bound on the relative error of sums in float32
_LANES = 16  # FAISS's byte kernels want a multiple of this
_MAX_WIDTH = 512  # sums of products of bytes stay exact in float32
_KEPT_SHARE = 0.8  # of the squared distance between neighbours; the rest is left to re-scoring
_UNCLIPPED_SHARE = 0.999
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True)
class Sketcher:
    mean: Vector
    axes: Matrix  # orthonormal columns, times `scale`
    scale: float  # sketch units in one unit of distance

    @classmethod
    def fit(cls, sample: Matrix) -> "Sketcher":
        mean = np.median(sample[:: len(sample) // 1024 + 1], axis=0)
        centred = sample - mean
        axes = _leading_axes(centred / (float(np.abs(centred).max()) or 1))
        # Spread the first component over all the bytes. It would otherwise set a coarse step for the rest.
        axes = axes @ _cosine_basis(math.ceil(axes.shape[1] / _LANES) * _LANES)[: axes.shape[1]]
        extent = float(np.quantile(np.abs(centred @ axes).max(axis=1), _UNCLIPPED_SHARE))
        scale = float(np.float32(127 / extent if extent > 1e-12 else 1))
        return cls(mean, (axes * scale).astype(np.float32), scale)

    @cached_property
    def _dither(self) -> Vector:
        """Each byte rounds at other places, so that their errors do not add up in one direction."""
        return (np.arange(self.width) * _GOLDEN_RATIO % 1 - 0.5).astype(np.float32)

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def sketch(self, vectors: Matrix) -> Matrix:
        """Whole numbers from -127 to 127."""
        sketches = (vectors - self.mean) @ self.axes
        sketches += self._dither
        return np.rint(np.maximum(np.minimum(sketches, 127, out=sketches), -127, out=sketches), out=sketches)

    def far_along(self, query: Vector) -> Vector:
        """A point so far in the query's direction that the sketches nearest to it have the most of that."""
        direction = query @ self.axes
        direction /= np.abs(direction).max() or 1
        return direction * np.float32(_BEYOND_ANY_SKETCH)

    def blur(self, query: Vector) -> float:
        """How far float32 arithmetic may move the sketch of this query, or of a row near it."""
        return _FLOAT_ERROR * self._from_mean(query)

    def left_out(self, query: Vector, sketch: Vector) -> float:
        """The length of the part of a query that its sketch does not show, in sketch units."""
        return math.sqrt(max(0, self._from_mean(query) ** 2 - float(sketch @ sketch)))

    def left_out_of_each(self, vectors: Matrix, sketches: Matrix) -> Vector:
        centred = vectors - self.mean
        squares = np.vecdot(centred, centred) * np.float32(self.scale) ** 2 - np.vecdot(sketches, sketches)
        return np.asarray(np.sqrt(squares.clip(min=0)))

    def radius(self, distance: float, blur: float, *, certain: bool = True) -> float:
        """How far from the query's sketch are those of the rows within an L2 distance of it."""
        radius = min(distance * self.scale * (1 + _FLOAT_ERROR) + blur, _BEYOND_ANY_SKETCH)
        if certain:
            return radius + math.sqrt(self.width)
        # Rounding errors lie almost at right angles to the distance. Their part along it deviates by 0.41.
        return math.sqrt(radius * radius + self.width / 6) + 1.5

    def _from_mean(self, query: Vector) -> float:
        centred = query - self.mean
        return math.sqrt(centred @ centred) * self.scale


def _leading_axes(centred: Matrix) -> Matrix:
    """As many principal axes as it takes to tell a row's neighbours from the other rows."""
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    limit = float(np.quantile(lengths, 0.99)) or 1
    tamed = centred / np.maximum(lengths, limit)  # a few outliers must not claim the axes
    if len(tamed) >= tamed.shape[1]:
        axes = np.linalg.eigh((tamed.T @ tamed).astype(np.float64))[1][:, ::-1]
    else:
        axes = np.linalg.svd(tamed.astype(np.float64), full_matrices=False)[2].T
    probes = tamed[:: len(tamed) // 256 + 1]
    steps = probes - tamed[faiss.knn(probes, tamed, 8)[1][:, -1]]
    steps = steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-30)
    kept = np.cumsum(((steps @ axes) ** 2).sum(axis=0))
    needed = int(np.searchsorted(kept, _KEPT_SHARE * kept[-1])) + 1
    if needed > len(kept) / 2:  # few directions stand out, so each one left out lets many rows through
        needed = len(kept)
    return np.asarray(axes[:, : min(math.ceil(needed / _LANES) * _LANES, _MAX_WIDTH)])


def _cosine_basis(size: int) -> Matrix:
    """An orthonormal matrix whose first rows are spread evenly."""
    basis = np.cos(np.outer(np.arange(size), np.arange(size) + 0.5) * np.pi / size)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True))
