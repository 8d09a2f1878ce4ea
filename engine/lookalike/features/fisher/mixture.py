"""A mixture of Gaussians, and Fisher vectors under it (Perronnin, Sanchez and Mensink, 2010)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lookalike.features.projection import principal_axes, unit
from lookalike_indexes import Matrix, Vector

ITERATIONS = 12
VARIANCE_FLOOR = 0.02  # as a share of the variance of all the points
EVENNESS = 0.75  # at 1 each Gaussian has the same say, however few of a picture's patches it holds


@dataclass(frozen=True)
class Mixture:
    """Gaussians with diagonal covariances, one a row, along the principal axes of some descriptors."""

    axes: Matrix
    centre: Vector
    shares: Matrix
    means: Matrix
    variances: Matrix  # each its own, since dull colours are common and vivid ones rare

    @classmethod
    def fit(cls, descriptors: Matrix, dimensions: int, gaussians: int, seed: int) -> Self:
        """Expectation-maximisation from random points. scikit-learn's takes longer than a whole build."""
        centre = descriptors.mean(axis=0)
        centred = descriptors - centre
        axes = principal_axes(centred, dimensions).T.copy()
        points = centred @ axes.T
        spread = points.var(axis=0)
        floor = VARIANCE_FLOOR * spread + 1e-4  # blank pictures have no spread at all
        shares = np.full((gaussians, 1), 1 / gaussians, np.float32)
        # Plain backgrounds repeat one point, and Gaussians that start alike stay alike.
        starts = np.random.default_rng(seed).permutation(
            points[np.unique(points[:, 0], return_index=True)[1]]
        )
        means = np.resize(starts, (gaussians, dimensions))
        mixture = cls(axes, axes @ centre, shares, means, np.tile(spread / 2 + floor, (gaussians, 1)))
        for _ in range(ITERATIONS):
            mass, sums, squares = _split(mixture.moments(descriptors, np.ones(len(points), np.float32)))
            mass = mass + 1e-3
            means = sums / mass
            variances = np.maximum(squares / mass - means**2, 0) + floor
            mixture = replace(mixture, shares=mass / mass.sum(), means=means, variances=variances)
        return mixture

    def fisher_vectors(self, moments: Matrix) -> Matrix:
        """For each of a stack of `moments`: how the means and variances must move to fit, at unit length."""
        mass, sums, squares = _split(moments)
        shift = sums - mass * self.means
        stretch = (squares - self.means * (sums + shift)) / self.variances - mass
        rows = np.concatenate([shift / np.sqrt(self.variances), stretch * 0.5**0.5], axis=-1)
        rows /= np.sqrt(self.shares)
        # Both steps keep a pattern that repeats, such as sky or grass, from drowning the rest.
        sizes = abs(rows)
        lengths = np.sqrt(sizes.sum(axis=-1, keepdims=True))
        rows = np.copysign(np.sqrt(sizes, out=sizes), rows, out=rows)
        rows /= (lengths + 1e-6) ** EVENNESS
        return unit(np.asarray(rows, np.float32).reshape(len(rows), -1))

    def moments(self, descriptors: Matrix, weights: Vector) -> Matrix:
        """Each Gaussian's part of the weights, of the weighted points, and of their weighted squares."""
        # Points are columns here: NumPy is several times faster along a thousand of them than across.
        size = len(self.axes)
        powers = np.empty((1 + 2 * size, len(weights)), np.float32)
        powers[0] = 1
        points = np.subtract(self.axes @ descriptors.T, self.centre[:, None], out=powers[1 : 1 + size])
        np.square(points, out=powers[1 + size :])
        odds = self._log2_density @ powers
        odds -= odds.max(axis=0)
        np.exp2(odds.clip(-40, 0, out=odds), out=odds)  # clipped because subnormal numbers are slow
        powers *= weights / odds.sum(axis=0)
        return np.asarray(odds @ powers.T)

    @cached_property
    def _log2_density(self) -> Matrix:
        """Each Gaussian's coefficients of 1, x and x squared."""
        offset = (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1, keepdims=True)
        terms = [np.log(self.shares) - offset / 2, self.means / self.variances, -0.5 / self.variances]
        return np.asarray(np.hstack(terms) / np.log(2), np.float32)


def _split(moments: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    middle = moments.shape[-1] // 2 + 1
    return moments[..., :1], moments[..., 1:middle], moments[..., middle:]
