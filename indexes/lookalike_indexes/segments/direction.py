"""Search by codes among equally long rows, for a query that is far from them all, as words are from images.

Sketches leave out a part of each row's length, and that error drowns what little tells such distances apart.
Among rows of one length, the nearest have the greatest inner product, in which the length plays no part.
"""

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.probing import Probes
from lookalike_indexes.segments.shortlist import scaled_length, score_head

_FIRST_LENGTH = 1000  # for ten hits
_LONGEST_SHARE = 1 / 16  # of the rows. Beyond it, a flat scan is as quick
_LATE_SHARE = 0  # lower than for other queries, since no calibration stands behind this search
_LENGTH_TOLERANCE = 0.01  # rows that were normalised at half precision count too


def by_direction(metric: Metric, vectors: Matrix, cells: Cells, probes: Probes) -> Ids | None:
    """Rows that nearly always include the `k` nearest. None where the codes cannot tell."""
    assert cells.codes
    beacon = cells.sketcher.far_along(probes.query)
    order = cells.scores(beacon).argsort()
    visited, length = len(order) // 2, scaled_length(_FIRST_LENGTH, probes)
    while length <= _LONGEST_SHARE * probes.allowed.size:
        rows = cells.codes.nearest(beacon, order[:visited], probes.allowed.always_tested, 2 * length)
        if len(rows) < length:
            return None
        nearest, _, length, is_settled = score_head(metric, vectors, probes, rows, length, _LATE_SHARE)
        if visited < len(order) and order.argsort()[cells.of_row[nearest]].max() >= visited // 2:
            visited = len(order)  # hits in the last cells that were visited foretell some in the next
        elif is_settled:
            # Their sketches leave out too much to rank them.
            return np.union1d(nearest, cells.outliers[probes.allowed.has(cells.outliers)])
        length *= 1 if is_settled else 2
    return None


def suits_direction(metric: Metric, vectors: Matrix, cells: Cells) -> bool:
    if metric is Metric.L1 or len(cells.outliers) > _LONGEST_SHARE * len(vectors):
        return False
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return bool(lengths.max() <= (1 + _LENGTH_TOLERANCE) * lengths.min())
