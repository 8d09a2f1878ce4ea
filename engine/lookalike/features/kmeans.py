"""Centres of k-means, and the assignment of points to them."""

import warnings

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes import Matrix

ITERATIONS = 10


def fit_centres(points: Matrix, count: int, seed: int) -> Matrix:
    """`count` centres, or one for each point if there are fewer. Call it through `Sample.run`."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # k-means++ would take longer than all the iterations, and it spends centres on outliers.
    kmeans = KMeans(min(count, len(points)), init="random", n_init=1, max_iter=ITERATIONS, random_state=seed)
    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # blank pictures repeat points
        return np.asarray(kmeans.fit(points).cluster_centers_, np.float32)


def nearest_centres(points: Matrix, centres: Matrix) -> NDArray[np.intp]:
    """For each row of `points`, the row of `centres` at the least Euclidean distance."""
    closeness = points @ centres.T
    closeness -= np.einsum("ij,ij->i", centres, centres) / 2
    return np.asarray(closeness.argmax(axis=1))
