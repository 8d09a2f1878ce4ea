"""Search in a segment that has cells. Its only approximation is to leave out cells that hardly matter.

1. The nearest few cells give `k` rows, and so a radius that the results lie within.
2. A range query over the sketches, in the cells that the radius reaches, gives the rows that may do.
3. Those are scored on their true vectors.
"""

import math
from dataclasses import dataclass

import numpy as np

from lookalike_indexes.allowed import Allowed
from lookalike_indexes.arrays import Ids, Vector
from lookalike_indexes.cells import Cells
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.manifest import Effort
from lookalike_indexes.metric import Metric

STEADY_K = 10  # the distance of fewer neighbours says too little about where the next ones are
_FIRST_ROWS = 2000
_FIRST_CELLS = 4
_WORTH_A_SCAN = 1 / 8  # when the sketches let this share of the rows through, a flat scan is quicker


@dataclass(slots=True)
class Outlook:
    """What the nearest cells tell about a query. Distances are between sketches, but for `radius`."""

    sketch: Vector
    scores: Vector
    first_cells: Ids
    radius: float  # there are k rows within it
    horizon: float  # how far off the neighbours are


class CellSearch:
    def __init__(self, metric: Metric, rows: Vector, cells: Cells) -> None:
        self.metric = metric
        self.rows = rows
        self.cells = cells

    def shortlist(
        self, query: Vector, allowed: Allowed, k: int | None, radius: float, effort: Effort
    ) -> Ids | None:
        """Rows that include the `k` nearest within the radius, or None where a flat scan is the better way."""
        if self.metric is Metric.L1 and effort.stretch is None:
            return None  # sketches bound L2 distances, which are far below L1's
        cells, counts = self.cells, allowed.by_cell(self.cells.of_row, self.cells.sizes)
        if k is None:
            sketch = cells.sketcher.sketch(query)
            scores = cells.scores(sketch)
            first_cells, horizon = scores.argsort()[:_FIRST_CELLS], math.inf
        else:
            outlook = self.look(query, allowed, k)
            sketch, scores, first_cells = outlook.sketch, outlook.scores, outlook.first_cells
            radius, horizon = min(radius, outlook.radius), outlook.horizon
        if effort.stretch is None:
            limit = cells.sketcher.radius(euclidean(self.metric, radius), query)
        else:
            limit = horizon * effort.stretch
        reached = cells.distances_to(scores, first_cells) <= min(limit, horizon * effort.reach)
        if effort.reach < 1 or effort.stretch is not None:
            reached[first_cells] = True
        visited = reached.nonzero()[0]
        if 8 * len(visited) > len(counts):
            typical = 2 * scores + (sketch @ sketch) + cells.spreads
            if counts @ (reached & (typical < limit * limit)) > _WORTH_A_SCAN * allowed.size:
                return None
        return cells.within(sketch, visited, allowed, limit)

    def look(self, query: Vector, allowed: Allowed, k: int) -> Outlook:
        cells, counts = self.cells, allowed.by_cell(self.cells.of_row, self.cells.sizes)
        sketch = cells.sketcher.sketch(query)
        scores = cells.scores(sketch)
        order = scores.argsort()
        order = order[counts[order] > 0]
        enough = int(counts[order].cumsum().searchsorted(_FIRST_ROWS + 8 * k)) + 1
        first_cells = order[: max(_FIRST_CELLS, enough)]
        steady = min(max(k, STEADY_K), allowed.count)
        rows = cells.nearest(sketch, first_cells, allowed, min(3 * steady, allowed.count))
        measured = distances(self.metric, query, self.rows, rows)
        if self.metric is Metric.L1:
            offsets = cells.sketcher.sketch(self.rows[rows[measured.argsort()[:steady]]]) - sketch
            horizon = math.sqrt(np.vdot(offsets, offsets) / steady) + math.sqrt(cells.sketcher.width)
        else:
            horizon = cells.sketcher.radius(euclidean(self.metric, kth(measured, steady)), query)
        return Outlook(sketch, scores, first_cells, kth(measured, k), horizon)
