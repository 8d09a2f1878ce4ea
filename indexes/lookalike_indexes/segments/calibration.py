"""Finding the least effort at which a large segment still returns nearly all true neighbours."""

from dataclasses import replace
from typing import NamedTuple

import faiss
import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Vector
from lookalike_indexes.distances import distances
from lookalike_indexes.metric import Metric
from lookalike_indexes.segments.cell_search import CellSearch
from lookalike_indexes.segments.direction import suits_direction
from lookalike_indexes.segments.file import chunks
from lookalike_indexes.segments.probing import Probes
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.segments.selection import Allowed
from lookalike_indexes.segments.shortlist import DEEPEST_SHARE, shortlisted
from lookalike_indexes.store.manifest import Effort, Shortlist
from lookalike_indexes.threads import OneThread

_TRIALS = 300
_NEIGHBOURS = 11  # a row finds itself first
# The shares of neighbours that may be missed. The promise is 0.01, and new queries are harder than own rows.
_MISSED_OF_OWN = 0.003
_MISSED_OF_MIRRORED = 0.01
_MARGIN = 1.07  # on the reach: so few misses are a rough guide
# Rows in tight clumps need no effort at all. Queries between the clumps, filters and long lists need this.
_LEAST_REACH = 0.7
_LEAST_L1_REACH = 1.1
_LEAST_L1_STRETCH = 1.25
_SHORTEST_LIST = 100
_LONGEST_LIST = 400  # scoring more costs what the scan has saved
_FIRST_TRY_SHARE = 0.75  # of the queries, for which the first shortlist should do
_MOST_UNDECIDED = 0.1  # of the queries, which then pay for both kinds of search
_MISSED_BY_CODES = 0.005  # of own rows' neighbours
# Factors on the sketches' reach and on the list's length, cheapest first. The reach can start lower, since
# the rows that set it have tiny radii, and a search by codes guesses a usual one.
_STEPS = ((0.85, 1), (1, 1.5), (1.15, 2.25))


class _Trial(NamedTuple):
    probes: Probes
    neighbours: Ids


def calibrate(segment: Segment, search: CellSearch) -> Effort:
    cells, sketcher = search.cells, search.cells.sketcher
    rows = np.random.default_rng(0).choice(len(segment.ids), _TRIALS, replace=False)
    own = segment.rows[rows]
    # A row with near-copies finds its neighbours too easily. Its mirror image in its cell's centre has none.
    offsets = sketcher.sketch(own) - cells.centres[cells.of_row[rows]]
    queries = np.vstack([own, own - 2 * offsets @ (sketcher.axes.T / sketcher.scale) / sketcher.scale])
    everything = Allowed(np.ones(len(segment.ids), bool))
    trials = [
        _Trial(Probes(cells, query, everything, _NEIGHBOURS), neighbours[1:])
        for query, neighbours in zip(queries, _true_neighbours(segment, queries), strict=True)
    ]
    with OneThread():
        effort = _by_sketches(search, trials[:_TRIALS], trials[_TRIALS:])
        effort = replace(effort, by_direction=suits_direction(segment.metric, segment.rows, cells))
        return _by_codes(search, effort, trials[:_TRIALS], trials[_TRIALS:]) or effort


def _by_sketches(search: CellSearch, own: list[_Trial], mirrored: list[_Trial]) -> Effort:
    own_needs, mirrored_needs = (
        np.vstack([_needs(search, each) for each in some]) for some in (own, mirrored)
    )
    causes = 2 if search.metric is Metric.L1 else 1  # L1 can miss a row as well as a cell
    reach, stretch = np.maximum(
        np.quantile(own_needs, 1 - _MISSED_OF_OWN / causes, axis=0),
        np.quantile(mirrored_needs, 1 - _MISSED_OF_MIRRORED / causes, axis=0),
    ).tolist()
    reach = max(reach * _MARGIN, _LEAST_REACH)
    if search.metric is Metric.L1:
        reach, stretch = max(reach, _LEAST_L1_REACH), max(stretch, _LEAST_L1_STRETCH)
        return Effort(reach, stretch, float(np.mean((own_needs <= [reach, stretch]).all(axis=1))))
    return Effort(reach, None, float(np.mean(own_needs[:, 0] <= reach)))


def _needs(search: CellSearch, trial: _Trial) -> Matrix:
    """A row for each true neighbour: the reach and the stretch that it takes to find it."""
    cells, (probes, neighbours) = search.cells, trial
    radius = search.radii(probes).sketched
    by_cell = probes.efforts(radius)[probes.order.argsort()]
    offsets = cells.sketcher.sketch(search.rows[neighbours]) - probes.sketch
    return np.column_stack([by_cell[cells.of_row[neighbours]], np.linalg.norm(offsets, axis=1) / radius])


def _by_codes(search: CellSearch, effort: Effort, own: list[_Trial], mirrored: list[_Trial]) -> Effort | None:
    """The effort with a shortlist, if a short one finds what the sketches would."""
    nearness, depths = np.array([_shape_of_list(search, effort, trial) for trial in mirrored]).T
    length = max(_SHORTEST_LIST, int(np.quantile(depths, _FIRST_TRY_SHARE) / DEEPEST_SHARE))
    for wider, longer in _STEPS:
        if longer * length > _LONGEST_LIST:
            break
        start = Shortlist(round(longer * length), wider * effort.reach, float(np.median(nearness)))
        tried = replace(effort, shortlist=start)
        missed_of_own = _mean_missed(search, tried, own)
        if missed_of_own <= _MISSED_BY_CODES and _mean_missed(search, tried, mirrored) <= _MISSED_OF_MIRRORED:
            return replace(tried, recall=1 - missed_of_own)
    return None


def _mean_missed(search: CellSearch, effort: Effort, trials: list[_Trial]) -> float:
    shares = [share for trial in trials if (share := _share_missed(search, effort, trial)) is not None]
    return float(np.mean(shares)) if len(shares) >= (1 - _MOST_UNDECIDED) * len(trials) else 1


def _shape_of_list(search: CellSearch, effort: Effort, trial: _Trial) -> tuple[float, int]:
    """The trial's `Shortlist.nearness`, and how far down its shortlist the last neighbour is."""
    cells, (probes, neighbours) = search.cells, trial
    assert cells.codes
    apart = float(np.linalg.norm(search.rows[neighbours] - probes.query, axis=1).max())
    radius = max(1, apart * cells.sketcher.scale)
    rows = cells.codes.nearest(
        probes.sketch, probes.reached(radius, effort.reach), probes.allowed, _LONGEST_LIST
    )
    places = np.flatnonzero(np.isin(rows, neighbours))
    depth = int(places[-1]) if len(places) == len(neighbours) else _LONGEST_LIST
    return radius / probes.to_nearest_centre, depth


def _share_missed(search: CellSearch, effort: Effort, trial: _Trial) -> float | None:
    """By distance, so that equal rows stand in for each other. None where the codes cannot tell."""
    query = trial.probes.query
    assert effort.shortlist
    rows = shortlisted(search.metric, search.rows, search.cells, trial.probes, effort.shortlist)
    if rows is None:
        return None
    found = np.sort(distances(search.metric, query, search.rows, rows))[1:_NEIGHBOURS]
    return float(np.mean(found > distances(search.metric, query, search.rows, trial.neighbours).max()))


def _true_neighbours(segment: Segment, queries: Matrix) -> list[Ids]:
    """A chunk at a time, so that the queries share one pass over memory."""
    metric = faiss.METRIC_L1 if segment.metric is Metric.L1 else faiss.METRIC_L2
    best = faiss.ResultHeap(len(queries), 3 * _NEIGHBOURS)  # batched L2 distances are rough
    centre: Vector = queries.mean(axis=0)  # and the rougher, the further from the origin
    for part in chunks(len(segment.ids), segment.rows.shape[1] * (16 if segment.metric is Metric.L1 else 1)):
        measured, rows = faiss.knn(queries - centre, segment.rows[part] - centre, best.k, metric)
        best.add_result(measured, rows + part.start)
    best.finalize()
    return [
        rows[distances(segment.metric, query, segment.rows, rows).argsort()[:_NEIGHBOURS]]
        for query, rows in zip(queries, best.I, strict=True)
    ]
