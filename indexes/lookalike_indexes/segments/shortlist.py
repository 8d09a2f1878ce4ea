"""The quickest search in a segment with cells, for data on which calibration has found it sound.

One scan of the codes gives a shortlist, whose rows are scored on their true vectors. Those scores show
whether more cells or a longer list are needed.
"""

import math

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.probing import STEADY_K, Probes
from lookalike_indexes.store.manifest import Shortlist

DEEPEST_SHARE = 0.6  # of the list. With a neighbour further down, others are likely to lie beyond its end
# For each scan: by how many standard deviations the list's second half must lie beyond the neighbours.
# A longer list has more rows just past its end.
_CLEARANCES = (2.2, 2.6, 3.0, 3.0)
_LONGER = 3
_LEAST_CONTRAST = 1.12  # how many times as far as its neighbours a query's usual row must be
_USUAL_ROWS = 15
_MOST_LEFT_OUT = 0.65  # of the radius. A neighbour that shares such a part of the query is far down the list
_TOLERATED_RADIUS = 1.2  # times the guessed one


def shortlisted(
    metric: Metric, vectors: Matrix, cells: Cells, probes: Probes, start: Shortlist
) -> Ids | None:
    """Rows that nearly always include the `k` nearest. None where the codes cannot tell."""
    assert cells.codes
    # A mean of several rows lies near a centre, where no row does. Its neighbours are no nearer for that.
    guess = start.nearness * max(probes.to_nearest_centre, probes.cell_radius)
    visited = probes.reached(guess, start.reach)
    length = math.ceil(start.length * (probes.steady_k / STEADY_K) ** 0.7) + probes.steady_k
    for least_clearance in _CLEARANCES:
        rows = cells.codes.nearest(probes.sketch, visited, probes.allowed, length)
        if len(rows) < probes.steady_k:
            return None
        measured = distances(metric, probes.query, vectors, rows)
        farthest = kth(measured, probes.steady_k)
        near = (measured <= farthest).nonzero()[0]
        if metric is Metric.L1:
            apart = float(np.linalg.norm(vectors[rows[near]] - probes.query, axis=1).max())
        else:
            apart = euclidean(metric, farthest)
        radius = apart * cells.sketcher.scale
        sparseness = probes.sparseness(radius)
        is_sparse = sparseness > 1  # calibration has seen few such queries, so they are trusted less
        if is_sparse and (
            metric is Metric.L1
            or cells.sketcher.left_out(probes.query, probes.sketch) > _MOST_LEFT_OUT * radius
            or _lacks_contrast(metric, vectors, probes, farthest)
        ):
            return None
        are_early = near[-1] < DEEPEST_SHARE * length / sparseness**2
        is_long_enough = are_early and _ends_clear(measured, farthest, least_clearance)
        if radius > guess * (1 if is_sparse else _TOLERATED_RADIUS):
            guess, visited = radius, probes.reached(radius, start.reach)
        elif is_long_enough:
            return rows[near]
        length *= 1 if is_long_enough else _LONGER
    return None


def _ends_clear(measured: Vector, farthest: float, deviations: float) -> bool:
    """Codes put the list's last rows about equally far, so their true distances show how much codes err."""
    excess = measured[len(measured) // 2 :] - farthest
    mean, mean_square = float(excess.sum()) / len(excess), float(excess @ excess) / len(excess)
    return mean * mean >= deviations**2 * (mean_square - mean * mean)


def _lacks_contrast(metric: Metric, vectors: Matrix, probes: Probes, farthest: float) -> bool:
    """Words are about as far from every image, and the errors of codes drown what tells those apart."""
    some = np.arange(0, len(vectors), len(vectors) // _USUAL_ROWS)
    usual = kth(distances(metric, probes.query, vectors, some), _USUAL_ROWS // 2)
    return euclidean(metric, usual) < _LEAST_CONTRAST * euclidean(metric, farthest)
