"""The quickest search in a segment with cells, for data on which calibration has found it sound.

One scan of the codes gives a shortlist, whose rows are scored on their true vectors. Those scores show
whether more cells or a longer list are needed.
"""

import math
from typing import NamedTuple

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.probing import STEADY_K, Probes
from lookalike_indexes.store.manifest import Shortlist

DEEPEST_SHARE = 0.6  # of the list. With a neighbour further down, others are likely to lie beyond its end
# How many times the first length each scan lists. Listing a row costs far less than scoring it.
_RESERVES = (2, 16, 16)
_RUNNERS_UP = 3  # times k: the best rows, whose places in the list show how well codes rank
_LATE_SHARE = 0.07  # of those may be in the list's second half
_LONG = 8  # times the first length
_WIDER = 1.3
_LEAST_CONTRAST = 1.12  # how many times as far as its neighbours a query's usual row must be
_USUAL_ROWS = 15
_MOST_LEFT_OUT = 0.65  # of the radius. A neighbour that shares such a part of the query is far down the list
_TOLERATED_RADIUS = 1.2  # times the guessed one


class Scored(NamedTuple):
    """The head of a shortlist."""

    nearest: Ids
    farthest: float  # of those
    length: int
    is_settled: bool  # the rest of the list is unlikely to have a nearer row


def scaled_length(for_ten_hits: int, probes: Probes) -> int:
    return math.ceil(for_ten_hits * float((probes.steady_k / STEADY_K) ** 0.7)) + probes.steady_k


def score_head(
    metric: Metric, vectors: Matrix, probes: Probes, rows: Ids, length: int, late: float
) -> Scored:
    """Score `length` rows, and twice as many each time that too many of the best come late in the list."""
    k, measured = probes.steady_k, distances(metric, probes.query, vectors, rows[:length])
    while True:
        best = measured.argsort()[: _RUNNERS_UP * k]
        farthest = float(measured[best[k - 1]])
        near = (measured <= farthest).nonzero()[0]
        latecomers = np.count_nonzero(best >= length // 2)
        is_settled = near[-1] < DEEPEST_SHARE * length and latecomers <= late * len(best)
        if is_settled or length >= len(rows):
            return Scored(rows[near], farthest, length, bool(is_settled))
        more = distances(metric, probes.query, vectors, rows[length : 2 * length])
        measured, length = np.concatenate([measured, more]), 2 * length


def shortlisted(
    metric: Metric, vectors: Matrix, cells: Cells, probes: Probes, start: Shortlist
) -> Ids | None:
    """Rows that nearly always include the `k` nearest. None where the codes cannot tell."""
    assert cells.codes
    if probes.is_central:
        return None
    # A mean of several rows lies near a centre, where no row does. Its neighbours are no nearer for that.
    guess = start.nearness * max(probes.to_nearest_centre, probes.cell_radius)
    visited = probes.reached(guess, start.reach)
    length = first = scaled_length(start.length, probes)
    for reserve in _RESERVES:
        rows = cells.codes.nearest(probes.sketch, visited, probes.allowed, reserve * first)
        if len(rows) < probes.steady_k:
            return None
        nearest, farthest, length, is_settled = score_head(metric, vectors, probes, rows, length, _LATE_SHARE)
        if metric is Metric.L1:
            apart = float(np.linalg.norm(vectors[nearest] - probes.query, axis=1).max())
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
        if length >= _LONG * first:  # where rows are so hard to tell apart, cells are too
            radius *= _WIDER
        if radius > guess * (1 if is_sparse else _TOLERATED_RADIUS):
            guess, visited = radius, probes.reached(radius, start.reach)
        elif is_settled:
            return nearest
        elif length >= _RESERVES[-1] * first:
            return None
    return None


def _lacks_contrast(metric: Metric, vectors: Matrix, probes: Probes, farthest: float) -> bool:
    """Words are about as far from every image, and the errors of codes drown what tells those apart."""
    some = np.arange(0, len(vectors), len(vectors) // _USUAL_ROWS)
    usual = kth(distances(metric, probes.query, vectors, some), _USUAL_ROWS // 2)
    return euclidean(metric, usual) < _LEAST_CONTRAST * euclidean(metric, farthest)
