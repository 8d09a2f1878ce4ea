"""Which cells of a segment matter to a query, and in what order."""

import math

import numpy as np

from lookalike_indexes.arrays import Ids, Vector
from lookalike_indexes.segments.cells import Cells
from lookalike_indexes.segments.selection import Allowed

STEADY_K = 10  # the distance of fewer neighbours says too little about where the next ones are
FIRST_CELLS = 4
_FIRST_ROWS = 2000
_FAR = 1.5  # in cell radii
_WIDEST_USUAL_RADIUS = 1.5  # in cell radii. Even in Gaussian noise, neighbours are nearer than this


class Probes:
    """The cells that have allowed rows, nearest centre first. There must be more than `k` such rows.

    All lengths are in the units of sketches.
    """

    def __init__(self, cells: Cells, query: Vector, allowed: Allowed, k: int) -> None:
        self.query, self.allowed, self.k = query, allowed, k
        self.steady_k = min(max(k, STEADY_K), allowed.count)
        self._sketcher, self._usual_radius = cells.sketcher, math.sqrt(cells.usual_spread)
        self.sketch = cells.sketcher.sketch(query)
        self.scores = cells.scores(self.sketch)
        counts, order = allowed.by_cell(cells.of_row, cells.sizes), self.scores.argsort()
        self.displaced = False  # a filter has taken away the query's surroundings, far more than the rest
        if allowed.count < allowed.size:
            around, share = order[:FIRST_CELLS], allowed.count / allowed.size
            self.displaced = 2 * counts[around].sum() < cells.sizes[around].sum() * share
            order = order[counts[order] > 0]
        passed = counts[order].cumsum(dtype=np.float32)
        self.order = order
        self.first = order[: max(FIRST_CELLS, int(passed.searchsorted(np.float32(_FIRST_ROWS + 8 * k))) + 1)]

        # The last of the first cells are the anchors: a filter may have left little in the very nearest.
        self.bounds = cells.distances_to(self.scores, self.first[-FIRST_CELLS:])[order]
        self.bounds[: len(self.first)] = 0
        # A cell matters less the further it is, and the more rows come before it. The powers are empirical.
        self._remoteness = np.sqrt(np.sqrt(passed, out=passed), out=passed)
        self._remoteness *= self.bounds
        rows = math.sqrt(self.steady_k / STEADY_K * allowed.count * allowed.size)
        self._usual = (FIRST_CELLS / len(self.scores) * rows) ** 0.25
        self.cell_radius = math.sqrt(max(1, min(cells.usual_spread, float(cells.spreads[order[0]]))))

    @property
    def to_nearest_centre(self) -> float:
        return math.sqrt(max(1, 2 * float(self.scores[self.order[0]]) + float(self.sketch @ self.sketch)))

    @property
    def is_far(self) -> bool:
        """From every row: the query's sketch leaves out more of it than neighbours are ever apart."""
        return self._sketcher.left_out(self.query, self.sketch) > _FAR * self._usual_radius

    @property
    def is_central(self) -> bool:
        """Nearer to the middle of all rows than to any cell's centre, as a mean of unrelated rows is."""
        return bool(self.scores[self.order[0]] > 0)

    def sparseness(self, radius: float) -> float:
        """Calibration speaks for the bulk of the rows. Above 1, the query's neighbours are far sparser."""
        return max(1, radius / (_WIDEST_USUAL_RADIUS * self.cell_radius))

    def efforts(self, radius: float) -> Vector:
        """In order: the reach at which each cell is visited, if the neighbours lie within this radius."""
        return np.asarray(self._remoteness / (radius * self._usual * self.sparseness(radius)))

    def reached(self, radius: float, reach: float) -> Ids:
        return self.order[self.efforts(radius) <= reach]
