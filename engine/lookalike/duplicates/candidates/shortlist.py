"""From matching landmarks to the few images that are worth decoding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.candidates.codebook import MOST_FLIPS, Matches
from lookalike.features.landmarks.codes import (
    RELATIVE_POSE,
    THUMBNAIL,
    LandmarkRows,
    Points,
    Spots,
    posed,
    posed_squares,
)
from lookalike_indexes import Ids, Mask, Matrix

LEAST_AGREEMENT = 0.6  # of two thumbnails' slopes, from -1 to 1
_LEAST_INSIDE = 0.74
_WIDEST_ZOOM = 3.0
_MOST_OVERHANG = 0.3  # a crop may have a bar on one side
_SIDE = THUMBNAIL // 2
_STEPS = (np.arange(_SIDE) + 0.5) / _SIDE - 0.5
_GRID = (_STEPS + 1j * _STEPS[:, None]).ravel()
_ATLAS_ROWS = 2000  # OpenCV's remap takes fewer than 2**15 rows of pixels


@dataclass(frozen=True)
class Shortlist:
    """Pairs of a query and an indexed image. Each query's pairs are together, the most promising first."""

    query: Ids
    id: Ids
    place: Ids  # from 0, among the query's pairs


@dataclass(frozen=True)
class _Placements:
    """Where a query lies in an image: at `zoom * posed(point) + shift`, or stretched over all of it."""

    query: Ids
    row: Ids
    pose: Ids
    zoom: Points
    shift: Points
    stretched: Mask
    votes: NDArray[Any]

    def part(self, kept: slice | Mask) -> "_Placements":
        return _Placements(*(column[kept] for column in vars(self).values()))


def shortlist(
    queries: LandmarkRows, matches: Matches, read: Callable[[Ids], LandmarkRows], votes: int
) -> Shortlist:
    """The images with that many landmarks in the query's arrangement, and a thumbnail that agrees with it."""
    whole = (matches.query_slot == 0) & (matches.slot == 0)
    kept = whole | ((matches.query_slot > 0) & (matches.slot > 0))
    _, pair, counts = np.unique(matches.query << 40 | matches.id, return_inverse=True, return_counts=True)
    kept &= whole | (counts[pair] >= votes)
    matches = matches.where(kept)
    ids, rows = np.unique(matches.id, return_inverse=True)
    if not len(ids):
        return Shortlist(ids, ids, ids)
    images = read(ids)
    placed = _place(queries, images, matches, rows, votes)
    chunks = [placed.part(slice(at, at + _ATLAS_ROWS)) for at in range(0, len(placed.row), _ATLAS_ROWS)]
    promise = np.concatenate([np.zeros(0), *(_promise(queries, images, chunk) for chunk in chunks)])
    # Votes and likeness as wholes do not compare, so the best by each take turns.
    kind = 2 * placed.query + placed.stretched
    order = np.lexsort((-promise, kind))
    order = order[promise[order] > 0]
    order = order[np.lexsort((_places(kind[order]), placed.query[order]))]
    order = order[np.sort(np.unique((placed.query << 40 | placed.row)[order], return_index=True)[1])]
    return Shortlist(placed.query[order], ids[placed.row[order]], _places(placed.query[order]))


def _places(ascending: Ids) -> Ids:
    """How many equal values come before each."""
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)


def _promise(queries: LandmarkRows, images: LandmarkRows, placed: _Placements) -> NDArray[np.float64]:
    """Higher is likelier, and 0 is ruled out."""
    thumbnails = queries.thumbnails(placed.query), images.thumbnails(placed.row)
    extents = queries.extents(placed.query)[:, None], images.extents(placed.row)[:, None]
    agreement, whole = _agreement(thumbnails, extents, placed), placed.stretched
    promise = placed.votes * agreement**2
    difference = posed_squares(thumbnails[0][whole], placed.pose[whole]) - thumbnails[1][whole]
    promise[whole] = 1 / (1 + np.abs(difference).mean(axis=1))
    return np.where(agreement >= LEAST_AGREEMENT, promise, 0)


def _place(
    queries: LandmarkRows, images: LandmarkRows, matches: Matches, rows: Ids, votes: int
) -> _Placements:
    """One placement for each pair and pose: the best match, refined by those that agree with it."""
    here, there = queries.spots(matches.query, matches.query_slot), images.spots(rows, matches.slot)
    pose, whole = RELATIVE_POSE[here.pose, there.pose], matches.slot == 0
    hypothesis = ((matches.query << 32 | rows) * 8 + pose) * 2 + whole
    order = np.lexsort((-there.size, matches.flips, hypothesis))
    starts = np.flatnonzero(np.diff(hypothesis[order], prepend=-1))
    group = np.searchsorted(hypothesis[order][starts], hypothesis)
    best = order[starts]
    source, ratio = posed(here.position, pose), there.size / here.size
    agrees = _agree(source, there, ratio, best[group])

    def total(values: NDArray[Any]) -> Points:
        return np.add.reduceat((values * agrees)[order], starts).astype(np.complex128)

    count = total(np.ones(len(group))).real
    centre, target = total(source) / count, total(there.position) / count
    spread, stiffness = source - centre[group], 0.004  # the sizes set the zoom until the positions can
    zoom = total(spread.conj() * (there.position - target[group]) + stiffness * ratio)
    zoom /= total(np.abs(spread) ** 2 + stiffness)
    weight = total(MOST_FLIPS + 2 - matches.flips).real
    zoom = np.where(whole[best], 1, zoom)
    shift, extent = target - zoom * centre, posed(queries.extents(matches.query[best]), pose[best])
    overhang = _overhang(np.abs(zoom), shift, extent, images.extents(rows[best]))
    kept = whole[best] | ((count >= votes) & (overhang < _MOST_OVERHANG))
    return _Placements(matches.query[best], rows[best], pose[best], zoom, shift, whole[best], weight).part(
        kept
    )


def _overhang(zoom: NDArray[Any], shift: Points, own: Points, other: Points) -> NDArray[Any]:
    """How far the narrower view sticks out of the wider one. Crops that only overlap are no copies."""
    room = np.sign(1 - zoom) * (other - zoom * (np.abs(own.real) + 1j * np.abs(own.imag))) / 2
    beyond = np.maximum(np.abs(shift.real) - room.real, np.abs(shift.imag) - room.imag) / np.maximum(zoom, 1)
    return np.where((zoom < _WIDEST_ZOOM) & (zoom * _WIDEST_ZOOM > 1), beyond, np.inf)


def _agree(source: Points, there: Spots, ratio: NDArray[np.float64], best: Ids) -> Mask:
    expected = ratio[best] * (source - source[best])
    near = np.abs(there.position - there.position[best] - expected) <= 0.01 + 0.25 * np.abs(expected)
    return np.asarray(near & (np.abs(np.log(ratio / ratio[best])) < 0.27))


def _agreement(
    thumbnails: tuple[Matrix, Matrix], extents: tuple[Points, Points], placed: _Placements
) -> NDArray[np.float64]:
    """How far two thumbnails slope the same way, over the narrower view. A caption costs only its share."""
    zoom, shift, pose = placed.zoom[:, None], placed.shift[:, None], placed.pose[:, None]
    own, other = extents
    undo = RELATIVE_POSE[0, pose]
    query_inside = np.abs(zoom) <= 1
    there = np.where(query_inside, _shares(zoom * posed(_points(own), pose) + shift, other), _GRID)
    here = np.where(query_inside, _GRID, _shares(posed((_points(other) - shift) / zoom, undo), own))
    there[placed.stretched] = posed(here[placed.stretched], pose[placed.stretched])
    inside = np.abs([here.real, here.imag, there.real, there.imag]).max(axis=0) < 0.5
    first = _slopes(thumbnails[0], here, inside)
    second = _slopes(thumbnails[1], there, inside)
    weight = np.sqrt(np.minimum(np.abs(first), np.abs(second)))
    agreement = (np.sign(first * second) * weight).sum(axis=1) / (weight.sum(axis=1) + 1)
    return np.where(inside.mean(axis=1) >= _LEAST_INSIDE, agreement, -1)


def _points(extent: Points) -> Points:
    return np.asarray(_GRID.real * extent.real + 1j * _GRID.imag * extent.imag)


def _shares(points: Points, extent: Points) -> Points:
    return np.asarray(points.real / extent.real + 1j * points.imag / extent.imag)


def _slopes(thumbnails: Matrix, at: Points, inside: Mask) -> NDArray[np.float32]:
    x, y = (np.clip((part + 0.5) * THUMBNAIL - 0.5, 0, THUMBNAIL - 1) for part in (at.real, at.imag))
    y += THUMBNAIL * np.arange(len(at))[:, None]
    atlas = thumbnails.reshape(-1, THUMBNAIL)
    levels = cv2.remap(atlas, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    grid = np.where(inside, levels, np.nan).reshape(-1, _SIDE, _SIDE)
    slopes: Matrix = np.hstack([np.diff(grid, axis=axis).reshape(len(at), -1) for axis in (1, 2)])
    slopes[np.isnan(slopes)] = 0
    return slopes
