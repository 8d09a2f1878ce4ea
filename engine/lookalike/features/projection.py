"""A projection to a few dimensions, learnt without labels, that draws neighbours together.

Neighbours mostly show the same kind of thing, so the directions along which they differ stand for accidents
of pose, light and background. Shrinking those also weighs colour against texture for each collection.
"""

import numpy as np
from numpy.typing import NDArray

from lookalike.runtime.blas import side_by_side
from lookalike_indexes import Matrix

SUBSPACE = 384  # dimensions in which the shrinking is learnt
NEIGHBOURS = 5
ROUNDS = 2  # the second finds better neighbours, with the first one's projection
RIDGE = 1.5  # a direction is halved where neighbours differ along it this many times as much as usual
SMALL_SAMPLE = 100

_SHARES = 4
_BLOCK = 500  # rows whose neighbours are found at once


def fit_projection(centred: Matrix, dimensions: int, seed: int) -> Matrix:
    """The matrix by which to multiply rows such as these."""
    subspace = _leading_subspace(centred, seed)
    rows = projected = unit(_product(centred, subspace))
    for _ in range(ROUNDS):
        scatter = _neighbour_scatter(rows, projected)
        # The smaller the sample, the less its neighbours have in common, and the less they are trusted.
        ridge = scatter.trace() / min(rows.shape) * (RIDGE + SMALL_SAMPLE / len(rows)) + 1e-9
        shrink = np.linalg.inv(np.eye(SUBSPACE, dtype=np.float32) + scatter / ridge)
        shrink = shrink @ principal_axes(rows @ shrink, dimensions)
        projected = unit(rows @ shrink)
    return subspace @ shrink


def principal_axes(centred: Matrix, count: int) -> Matrix:
    """One a column, the strongest first."""
    return np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :count].copy()


def unit(rows: Matrix) -> Matrix:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12))


def _leading_subspace(centred: Matrix, seed: int) -> Matrix:
    """By subspace iteration. Axes that a small sample leaves open stay random, to tell later images apart."""
    axes = unit(np.random.default_rng(seed).standard_normal((SUBSPACE, centred.shape[1]), np.float32)).T
    for _ in range(2):
        axes = _orthonormal(_product(centred.T, _product(centred, axes)) + 1e-3 * axes)
    return axes


def _orthonormal(columns: Matrix) -> Matrix:
    """QR by Cholesky's method, which is all matrix products and so several times faster than LAPACK's."""
    precise = columns.astype(np.float64)
    gram = precise.T @ precise
    gram[np.diag_indices(len(gram))] *= 1 + 1e-13  # or rounding may leave it not quite positive
    return np.asarray(_product(precise, np.linalg.inv(np.linalg.cholesky(gram)).T), np.float32)


def _product(left: NDArray[np.floating], right: NDArray[np.floating]) -> Matrix:
    """On several cores, in fixed shares of the rows: BLAS's own threads would round by their number."""
    return np.vstack(side_by_side(lambda rows: rows @ right, np.array_split(left, _SHARES)))


def _neighbour_scatter(rows: Matrix, projected: Matrix) -> Matrix:
    """The sum of outer products of the steps from each row to those that are nearest after projection."""
    count = min(NEIGHBOURS + 1, len(rows))  # each row finds itself too, which adds nothing
    scatter = np.zeros((SUBSPACE, SUBSPACE), np.float32)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        nearest = np.argpartition(projected[block] @ projected.T, -count)[:, -count:]
        steps = (rows[nearest] - rows[block, None]).reshape(-1, SUBSPACE)
        scatter += steps.T @ steps
    return scatter
