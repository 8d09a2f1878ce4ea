"""Search in a segment that has cells. Without an `Effort` it misses nothing.

1. The nearest few cells give `k` rows, and so a radius that the results lie within.
2. A range query over the sketches, in the cells that the radius reaches, gives the rows that may do.
3. The segment scores those on their true vectors.
"""

from typing import NamedTuple

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import distances, euclidean, kth
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.direction import by_direction
from lookalike_indexes.segments.probing import FIRST_CELLS, Probes
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.segments.shortlist import shortlisted
from lookalike_indexes.store.manifest import Effort

_FEW_SURVIVORS = 400
_FIRST_SCORED = 6000
_USUAL_SPARSENESS = 1.5  # beyond it, L1 neighbours can lie behind any number of nearer sketches
_LEAST_SKETCHED_SHARE = 0.8  # of the distance to a neighbour


class Radii(NamedTuple):
    """What a query's nearest cells tell."""

    true: float  # there are k rows within this distance
    sketched: float  # how far off the neighbours' sketches are
    blur: float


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
        probes = Probes(self.cells, query, allowed, k)
        if effort and probes.displaced:
            effort = None  # the calibration has seen nothing like it
            if self.metric is Metric.L1:
                return None
        if effort and (listed := self._by_codes(probes, effort)) is not None:
            return listed
        if effort and effort.by_direction and probes.is_central:
            effort = None  # every cell is about equally near
        radii = self.radii(probes)
        if effort and effort.stretch:
            limit = radii.sketched * effort.stretch
        else:
            limit = self._limit(min(radius, radii.true), radii.blur, effort)
        wanted = probes.bounds <= limit
        if effort:
            wanted &= probes.efforts(radii.sketched) <= effort.reach
        visited = probes.order[wanted]
        if self._is_quicker_flat(probes.sketch, probes.scores, visited, allowed, limit):
            return None
        rows, squares = self.cells.within(probes.sketch, visited, allowed, limit)
        if effort and len(rows) < k and (effort.stretch or radii.true <= radius):
            return None  # never shorten the list
        if self.metric is Metric.L1:
            is_usual = probes.sparseness(radii.sketched) < _USUAL_SPARSENESS
            return self._until_they_dry_up(query, rows, squares, k) if is_usual else rows
        if len(rows) > _FEW_SURVIVORS + 4 * k:
            # The most promising of them give a tighter radius.
            best = squares.argpartition(3 * k)[: 3 * k]
            radius = kth(distances(self.metric, query, self.rows, rows[best]), k)
            limit = self._limit(radius, radii.blur, effort)
            rows = rows[squares <= max(limit * limit, float(squares[best].max()))]
        return rows

    def within(self, query: Vector, allowed: Allowed, radius: float) -> Ids | None:
        """Rows that include all within the radius. None where a flat scan is the better way."""
        sketch = self.cells.sketcher.sketch(query)
        scores = self.cells.scores(sketch)
        limit = self._limit(radius, self.cells.sketcher.blur(query))
        visited = np.flatnonzero(self.cells.distances_to(scores, scores.argsort()[:FIRST_CELLS]) <= limit)
        if self._is_quicker_flat(sketch, scores, visited, allowed, limit):
            return None
        return self.cells.within(sketch, visited, allowed, limit)[0]

    def radii(self, probes: Probes) -> Radii:
        query, sketch, allowed, steady = probes.query, probes.sketch, probes.allowed, probes.steady_k
        rows = self.cells.nearest(sketch, probes.first, allowed, min(3 * steady, allowed.count))
        measured = distances(self.metric, query, self.rows, rows)
        radius = kth(measured, probes.k)
        steady_radius = radius if probes.k == steady else kth(measured, steady)
        if self.metric is Metric.L1:
            # Convert at the rate that holds between the query and the neighbours found so far.
            near = measured <= steady_radius
            steady_radius *= self._apart(query, sketch, rows[near]) / (float(measured[near].sum()) or 1)
        blur = self.cells.sketcher.blur(query)
        return Radii(radius, self._limit(steady_radius, blur), blur)

    def _by_codes(self, probes: Probes, effort: Effort) -> Ids | None:
        if effort.by_direction and probes.is_far:
            return by_direction(self.metric, self.rows, self.cells, probes)
        if not effort.shortlist:
            return None
        listed = shortlisted(self.metric, self.rows, self.cells, probes, effort.shortlist)
        if listed is None and effort.by_direction:
            return by_direction(self.metric, self.rows, self.cells, probes)
        return listed

    def _until_they_dry_up(self, query: Vector, rows: Ids, squares: Vector, k: int) -> Ids:
        """Score twice as many of the nearest sketches each time, until the last half adds almost no hit."""
        count = _FIRST_SCORED + 16 * k
        if len(rows) <= count:
            return rows
        rows, measured = rows[squares.argsort()], np.zeros(0, np.float32)
        while True:
            more = distances(self.metric, query, self.rows, rows[len(measured) : count])
            measured = np.concatenate([measured, more])
            hits = np.flatnonzero(measured <= kth(measured, k))
            if count >= len(rows) or np.count_nonzero(hits >= count // 2) <= k // 100:
                return rows[hits]
            count *= 2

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
