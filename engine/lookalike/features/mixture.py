"""A mixture of Gaussians, and Fisher vectors under it (Perronnin, Sanchez and Mensink, 2010)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lookalike_indexes import Matrix, Vector

ITERATIONS = 15


@dataclass(frozen=True)
class Mixture:
    """A row for each Gaussian. Points are columns."""

    shares: Matrix
    means: Matrix
    variances: Matrix

    @classmethod
    def fit(cls, points: Matrix, count: int, seed: int) -> Self:
        """Expectation-maximisation from randomly chosen points."""
        spread = points.var(axis=1) + 1e-3
        means = points.T[np.random.default_rng(seed).integers(points.shape[1], size=count)]
        mixture = cls(np.full((count, 1), 1 / count, np.float32), means, np.tile(spread, (count, 1)))
        for _ in range(ITERATIONS):
            mass, sums, squares = mixture._moments(points, np.ones(points.shape[1], np.float32))
            mass = mass + 1e-3
            means = sums / mass
            mixture = cls(mass / mass.sum(), means, np.maximum(squares / mass - means**2, 0) + 0.05 * spread)
        return mixture

    def fisher_vector(self, points: Matrix, weights: Vector) -> Vector:
        """How the means and the variances would have to move to fit these points, at unit length."""
        mass, sums, squares = self._moments(points, weights)
        shift = sums - mass * self.means
        stretch = (squares - self.means * (sums + shift)) / self.variances - mass
        rows = np.hstack([shift / np.sqrt(self.variances), stretch * 0.5**0.5]) / np.sqrt(self.shares)
        rows = np.copysign(np.sqrt(abs(rows)), rows)
        rows /= np.sqrt(np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
        return np.asarray(rows.ravel() / (np.linalg.norm(rows) + 1e-9))

    def _moments(self, points: Matrix, weights: Vector) -> list[Matrix]:
        powers = np.vstack([np.ones_like(weights), points, points * points])
        odds = self._log_density @ powers
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, -30, out=odds), out=odds)  # subnormal numbers are slow
        odds *= weights / odds.sum(axis=0)
        return np.hsplit(odds @ powers.T, [1, 1 + len(points)])

    @cached_property
    def _log_density(self) -> Matrix:
        """The coefficients of 1, x and x squared."""
        offset = (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1, keepdims=True)
        return np.hstack(
            [np.log(self.shares) - offset / 2, self.means / self.variances, -0.5 / self.variances]
        )
