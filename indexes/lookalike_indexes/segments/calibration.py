"""Finding the least effort at which a large segment still returns nearly all true neighbours."""

import faiss
import numpy as np

from lookalike_indexes.arrays import Ids, Matrix
from lookalike_indexes.distances import FARTHEST
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cell_search import CellSearch
from lookalike_indexes.segments.file import chunks
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.store.manifest import Effort
from lookalike_indexes.threads import in_threads

_PROBES = 300
_NEIGHBOURS = 11  # a row finds itself first
# The shares of neighbours that may be missed. The promise is 0.01, and new queries are harder than own rows.
_MISSED_OF_OWN = 0.003
_MISSED_OF_MIRRORED = 0.01
_MARGIN = 1.07  # on the reach: so few misses are a rough guide
# Rows in tight clumps need no effort at all. Queries between the clumps, filters and long lists need this.
_LEAST_REACH = 0.7
_LEAST_L1_REACH = 1.1
_LEAST_L1_STRETCH = 1.25


def calibrate(segment: Segment, search: CellSearch) -> Effort:
    cells, sketcher = search.cells, search.cells.sketcher
    rows = np.random.default_rng(0).choice(len(segment.ids), _PROBES, replace=False)
    own = segment.rows[rows]
    # A row with near-copies finds its neighbours too easily. Its mirror image in its cell's centre has none.
    offsets = sketcher.sketch(own) - cells.centres[cells.of_row[rows]]
    mirrored = own - 2 * offsets @ (sketcher.axes.T / sketcher.scale) / sketcher.scale
    own_needs, mirrored_needs = _needs(segment, search, own), _needs(segment, search, mirrored)

    causes = 2 if segment.metric is Metric.L1 else 1  # L1 can miss a row as well as a cell
    reach, stretch = np.maximum(
        np.quantile(own_needs, 1 - _MISSED_OF_OWN / causes, axis=0),
        np.quantile(mirrored_needs, 1 - _MISSED_OF_MIRRORED / causes, axis=0),
    ).tolist()
    reach = max(reach * _MARGIN, _LEAST_REACH)
    if segment.metric is Metric.L1:
        reach, stretch = max(reach, _LEAST_L1_REACH), max(stretch, _LEAST_L1_STRETCH)
        return Effort(reach, stretch, float(np.mean((own_needs <= [reach, stretch]).all(axis=1))))
    return Effort(reach, None, float(np.mean(own_needs[:, 0] <= reach)))


def _needs(segment: Segment, search: CellSearch, probes: Matrix) -> Matrix:
    """A row for each true neighbour of each probe: the reach and the stretch that it takes to find it."""
    cells, everything = search.cells, Allowed(np.ones(len(segment.ids), bool))
    reaches, stretches = [], []
    for probe, neighbours in zip(probes, _true_neighbours(segment, probes, everything), strict=True):
        plan = search.plan(probe, everything, _NEIGHBOURS)
        by_cell = plan.efforts[plan.order.argsort()]
        offsets = cells.sketcher.sketch(segment.rows[neighbours[1:]]) - plan.sketch
        reaches.append(by_cell[cells.of_row[neighbours[1:]]])
        stretches.append(np.linalg.norm(offsets, axis=1) / plan.sketch_radius)
    return np.column_stack([np.concatenate(reaches), np.concatenate(stretches)])


def _true_neighbours(segment: Segment, probes: Matrix, everything: Allowed) -> Ids:
    if segment.metric is Metric.L1:  # a chunk at a time, so that the probes share one pass over memory
        best = faiss.ResultHeap(len(probes), _NEIGHBOURS)
        for part in chunks(len(segment.ids), 16 * segment.rows.shape[1]):
            measured, rows = faiss.knn(probes, segment.rows[part], _NEIGHBOURS, faiss.METRIC_L1)
            best.add_result(measured, rows + part.start)
        best.finalize()
        return np.asarray(best.I)
    found = in_threads(
        lambda one: segment.search(one, everything, _NEIGHBOURS, FARTHEST, exact=True), list(probes)
    )
    return np.array([rows[measured.argsort()[:_NEIGHBOURS]] for rows, measured in found])
