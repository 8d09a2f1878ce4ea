"""Search in a segment that has cells. Without an `Effort` it misses nothing.

1. The nearest few cells give `k` rows, and so a radius that the results lie within.
2. A range query over the sketches, in the cells that the radius reaches, gives the rows that may do.
3. The segment scores those on their true vectors.
"""

import math
from dataclasses import dataclass

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.store.manifest import Effort

_STEADY_K = 10  # the distance of fewer neighbours says too little about where the next ones are
_FIRST_ROWS = 2000
_FIRST_CELLS = 4
_FEW_SURVIVORS = 400
_WIDEST_USUAL_RADIUS = 1.5  # in cell radii. Even in Gaussian noise, neighbours are nearer than this
_LEAST_SKETCHED_SHARE = 0.8  # of the distance to a neighbour


@dataclass(slots=True)
class ProbePlan:
    """Which cells to probe for a query, and how far: what its nearest cells tell."""

    sketch: Vector
    blur: float
    scores: Vector
    order: Ids  # the cells that have allowed rows, nearest centre first
    bounds: Vector  # in that order: no sketch of the cell is nearer than this
    efforts: Vector  # in that order: the reach at which the cell is visited
    radius: float  # there are k rows within this true distance
    sketch_radius: float  # how far off the neighbours' sketches are
    displaced: bool  # a filter has taken away the query's surroundings, far more than the rest


class CellSearch:
    def __init__(self, metric: Metric, rows: Matrix, cells: Cells) -> None:
        self.metric = metric
        self.rows = rows
        self.cells = cells

    def nearest(
        self, query: Vector, allowed: Allowed, k: int, radius: float, effort: Effort | None
    ) -> Ids | None:
        """Rows that include the `k` nearest within the radius. None where a flat scan is the better way."""
        if self.metric is Metric.L1 and effort is None:
            return None  # sketches bound L2 distances, which are far below L1's
        plan = self.plan(query, allowed, k)
        if effort and plan.displaced:
            effort = None  # the calibration has seen nothing like it
            if self.metric is Metric.L1:
                return None
        if effort and effort.stretch:
            limit = plan.sketch_radius * effort.stretch
        else:
            limit = self._limit(min(radius, plan.radius), plan.blur, effort)
        wanted = plan.bounds <= limit
        if effort:
            wanted &= plan.efforts <= effort.reach
        visited = plan.order[wanted]
        if self._is_quicker_flat(plan.sketch, plan.scores, visited, allowed, limit):
            return None
        rows, squares = self.cells.within(plan.sketch, visited, allowed, limit)
        if effort and len(rows) < k and (effort.stretch or plan.radius <= radius):
            return None  # never shorten the list
        if self.metric is not Metric.L1 and len(rows) > _FEW_SURVIVORS + 4 * k:
            # The most promising of them give a tighter radius.
            best = squares.argpartition(3 * k)[: 3 * k]
            radius = kth(distances(self.metric, query, self.rows, rows[best]), k)
            limit = self._limit(radius, plan.blur, effort)
            rows = rows[squares <= max(limit * limit, float(squares[best].max()))]
        return rows

    def within(self, query: Vector, allowed: Allowed, radius: float) -> Ids | None:
        """Rows that include all within the radius. None where a flat scan is the better way."""
        sketch = self.cells.sketcher.sketch(query)
        scores = self.cells.scores(sketch)
        limit = self._limit(radius, self.cells.sketcher.blur(query))
        visited = np.flatnonzero(self.cells.distances_to(scores, scores.argsort()[:_FIRST_CELLS]) <= limit)
        if self._is_quicker_flat(sketch, scores, visited, allowed, limit):
            return None
        return self.cells.within(sketch, visited, allowed, limit)[0]

    def plan(self, query: Vector, allowed: Allowed, k: int) -> ProbePlan:
        """There must be more than `k` allowed rows."""
        cells, counts = self.cells, allowed.by_cell(self.cells.of_row, self.cells.sizes)
        sketch, blur = cells.sketcher.sketch(query), cells.sketcher.blur(query)
        scores = cells.scores(sketch)
        order = scores.argsort()
        displaced = False
        if allowed.count < allowed.size:
            around = order[:_FIRST_CELLS]
            displaced = 2 * counts[around].sum() < cells.sizes[around].sum() * (allowed.count / allowed.size)
            order = order[counts[order] > 0]
        passed = counts[order].cumsum(dtype=np.float32)
        first = max(_FIRST_CELLS, int(passed.searchsorted(np.float32(_FIRST_ROWS + 8 * k))) + 1)

        steady = min(max(k, _STEADY_K), allowed.count)
        rows = cells.nearest(sketch, order[:first], allowed, min(3 * steady, allowed.count))
        measured = distances(self.metric, query, self.rows, rows)
        radius = kth(measured, k)
        steady_radius = radius if k == steady else kth(measured, steady)
        if self.metric is Metric.L1:
            # Convert at the rate that holds between the query and the neighbours found so far.
            near = measured <= steady_radius
            steady_radius *= self._apart(query, sketch, rows[near]) / (float(measured[near].sum()) or 1)
        sketch_radius = self._limit(steady_radius, blur)

        # The last of the first cells are the anchors: a filter may have left little in the very nearest.
        bounds = cells.distances_to(scores, order[:first][-_FIRST_CELLS:])[order]
        bounds[:first] = 0
        # A cell matters less the further it is, and the more rows come before it. The powers are empirical.
        usual = _FIRST_CELLS / len(scores) * math.sqrt(steady / _STEADY_K * allowed.count * allowed.size)
        efforts = np.sqrt(np.sqrt(passed, out=passed), out=passed)
        efforts *= bounds
        # Calibration speaks for the bulk of the rows. Where they are far sparser, it takes more cells.
        cell_radius = math.sqrt(max(1, min(cells.usual_spread, float(cells.spreads[order[0]]))))
        sparseness = max(1, sketch_radius / (_WIDEST_USUAL_RADIUS * cell_radius))
        efforts /= sketch_radius * usual**0.25 * sparseness
        return ProbePlan(sketch, blur, scores, order, bounds, efforts, radius, sketch_radius, displaced)

    def _apart(self, query: Vector, sketch: Vector, rows: Ids) -> float:
        """The sum of the L2 distances to these rows, as far as the sketches of rows like them may show it."""
        sketcher, vectors = self.cells.sketcher, self.rows[rows]
        sketched = np.linalg.norm(sketcher.sketch(vectors) - sketch, axis=1).sum() / sketcher.scale
        # The axes suit the bulk of the rows. Elsewhere, a true neighbour's sketch can be much further off.
        return float(max(sketched, _LEAST_SKETCHED_SHARE * np.linalg.norm(vectors - query, axis=1).sum()))

    def _limit(self, distance: float, blur: float, effort: Effort | None = None) -> float:
        return self.cells.sketcher.radius(euclidean(self.metric, distance), blur, certain=effort is None)

    def _is_quicker_flat(
        self, sketch: Vector, scores: Vector, visited: Ids, allowed: Allowed, limit: float
    ) -> bool:
        """Fetching a row costs as much as scanning four, or as testing 25 against the selector."""
        if 8 * len(visited) <= len(scores):
            return False
        typical = 2 * scores[visited] + (sketch @ sketch) + self.cells.spreads[visited]
        counts = allowed.by_cell(self.cells.of_row, self.cells.sizes)
        return bool(counts[visited[typical < limit * limit]].sum() > allowed.count / 4 + allowed.size / 25)
