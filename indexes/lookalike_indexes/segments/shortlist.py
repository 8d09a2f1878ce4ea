"""The quickest search in a segment with cells, for data on which calibration has found it sound.

One scan of the codes gives a shortlist, whose rows are scored on their true vectors. Those scores show
whether more cells or a longer list are needed.
"""

import math

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.probing import STEADY_K, Probes
from lookalike_indexes.store.manifest import Shortlist

DEEPEST_SHARE = 0.6  # of the list. With a neighbour further down, others are likely to lie beyond its end
_LONGER = 3
_TRIES = 4
_LEAST_CONTRAST = 1.12  # how many times as far as its neighbours a query's usual row must be
_USUAL_ROWS = 15
_MOST_LEFT_OUT = 0.65  # of the radius. A neighbour that shares such a part of the query is far down the list
_TOLERATED_RADIUS = 1.2  # times the guessed one


def shortlisted(
    metric: Metric, vectors: Matrix, cells: Cells, probes: Probes, start: Shortlist
) -> Ids | None:
    """Rows that nearly always include the `k` nearest. None where the codes cannot tell."""
    assert cells.codes
    guess = start.nearness * probes.to_nearest_centre
    visited = probes.reached(guess, start.reach)
    length = math.ceil(start.length * (probes.steady_k / STEADY_K) ** 0.7) + probes.steady_k
    for _ in range(_TRIES):
        rows = cells.codes.nearest(probes.sketch, visited, probes.allowed, length)
        if len(rows) < probes.steady_k:
            return None
        measured = distances(metric, probes.query, vectors, rows)
        farthest = kth(measured, probes.steady_k)
        near = (measured <= farthest).nonzero()[0]
        radius = euclidean(metric, farthest) * cells.sketcher.scale
        if metric is Metric.L1:
            radius = (
                float(np.linalg.norm(vectors[rows[near]] - probes.query, axis=1).max()) * cells.sketcher.scale
            )
        sparseness = probes.sparseness(radius)
        is_sparse = sparseness > 1  # calibration has seen few such queries, so they are trusted less
        if is_sparse and (
            metric is Metric.L1
            or cells.sketcher.left_out(probes.query, probes.sketch) > _MOST_LEFT_OUT * radius
            or _lacks_contrast(metric, vectors, probes, farthest)
        ):
            return None
        is_long_enough = near[-1] < DEEPEST_SHARE * length / sparseness**2
        if radius > guess * (1 if is_sparse else _TOLERATED_RADIUS):
            guess, visited = radius, probes.reached(radius, start.reach)
        elif is_long_enough:
            return rows[near]
        length *= 1 if is_long_enough else _LONGER
    return None


def _lacks_contrast(metric: Metric, vectors: Matrix, probes: Probes, farthest: float) -> bool:
    """Words are about as far from every image, and the errors of codes drown what tells those apart."""
    some = np.arange(0, len(vectors), len(vectors) // _USUAL_ROWS)
    usual = kth(distances(metric, probes.query, vectors, some), _USUAL_ROWS // 2)
    return euclidean(metric, usual) < _LEAST_CONTRAST * euclidean(metric, farthest)
