"""Spatial verification (Philbin and others, 2007) of many candidates at once, without randomness.

Each of a candidate's best correspondences proposes a similarity transform from its two frames. The one with
the most support is refined to an affine transform. Points are complex numbers, so that is a z + b z* + shift.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.features.objects.local_features import Complex, Frames
from lookalike.images.picture import Size
from lookalike_indexes import Ids, Matrix, Vector

Box: TypeAlias = tuple[int, int, int, int]  # x, y, width, height
Transform: TypeAlias = NDArray[np.floating[Any]]  # affine, 3 x 3, in the units of `Frames`

MOST_CORRESPONDENCES = 128  # of one candidate
PROPOSALS = 16
PROPOSAL_SLACK = 0.018  # of the candidate's longer side
PROPOSAL_DRIFT = 0.25  # more slack for each unit of distance from the proposing feature
POSE_SLACK = 0.6  # in radians, and in the logarithm of size
FIT_SLACK = 0.005
FIT_DRIFT = 0.12  # more slack for each unit of the inliers' spread: things are not flat, nor views affine
TIGHTENING = (2.0, 1.3, 1.0)  # the slack of each refit
STIFFNESS = 0.01  # pulls a fit towards its proposal, where the inliers are few or in a line
MOST_SHEAR = 0.5  # |b| / |a|, at which one axis is squeezed to a third
PLACES = 64  # along the longer side. Inliers in one place count once


@dataclass(frozen=True)
class Correspondences:
    candidate: Ids
    weight: Vector
    source: Frames  # in the query
    target: Frames  # in the candidate


@dataclass(frozen=True)
class Fits:
    """For each candidate, a transform from the query, and the evidence for it."""

    a: Complex
    b: Complex
    shift: Complex
    inliers: Ids  # distinct places
    support: Vector  # the inliers' total weight
    breadth: Vector  # their standard deviation across their main axis, over that along it

    def matrix(self, number: int) -> Transform:
        a, b = self.a[number], self.b[number]
        columns = np.array([a + b, 1j * (a - b), self.shift[number]])
        return np.array([columns.real, columns.imag, [0, 0, 1]], np.float64)


def outline_of(transform: Transform, extent: complex) -> Complex:
    """Where the corners of a query of this extent lie in the candidate."""
    return mapped(transform, np.array([0, extent.real, extent, 1j * extent.imag]))


def box_of(outline: Complex, size: Size) -> Box:
    """The bounds of an outline, within a candidate of this size in pixels."""
    corners = outline * max(size)
    points = np.array([corners.real, corners.imag])
    start = np.clip(np.floor(points.min(axis=1)), 0, np.subtract(size, 1))
    end = np.clip(np.ceil(points.max(axis=1)), start + 1, size)
    return int(start[0]), int(start[1]), int(end[0] - start[0]), int(end[1] - start[1])


def mapped(transform: Transform, points: Complex) -> Complex:
    across, down, shift = transform[0] + 1j * transform[1]
    return np.asarray(across * points.real + down * points.imag + shift, np.complex64)


def carried(transform: Transform, frames: Frames) -> Frames:
    """As they lie after the transform."""
    across, down, _ = transform[0] + 1j * transform[1]
    return Frames(
        mapped(transform, frames.position), frames.pose * complex(across - 1j * down) / 2, frames.colour
    )


def fit_transforms(pairs: Correspondences, candidates: int) -> Fits:
    """Candidates are numbered from 0. One without correspondences gets no support."""
    weight, source, target, turn = _tables(pairs, candidates)
    say = np.sqrt(weight)
    proposal, inliers = _best_proposals(say, source, target, turn)
    for tightness in TIGHTENING:
        share = say * inliers + 1e-9
        share /= _total(share)
        source_mean, target_mean = _total(share * source), _total(share * target)
        here, there = source - source_mean, target - target_mean
        a, b = _least_squares(share, here, there, proposal)
        variance = _total(share * np.abs(there) ** 2)
        slack = tightness * (FIT_SLACK + FIT_DRIFT * np.sqrt(variance))
        inliers = (np.abs(there - a * here - b * here.conj()) < slack) & _agree(turn, a) & (weight > 0)
    inliers &= np.abs(b) < MOST_SHEAR * np.abs(a)
    elongation = np.minimum(np.abs(_total(share * there**2)), variance)
    breadth = np.sqrt((variance - elongation) / (variance + elongation + 1e-12))
    shift = target_mean - a * source_mean - b * source_mean.conj()
    places = _count_places(target, inliers)
    return Fits(a[:, 0], b[:, 0], shift[:, 0], places, (weight * inliers).sum(axis=1), breadth[:, 0])


def _tables(pairs: Correspondences, candidates: int) -> tuple[Matrix, Complex, Complex, Complex]:
    """Weight, source, target and change of pose: a row for each candidate, heaviest first, padded with 0."""
    # Stable, or the order of equal weights would depend on the other candidates, and so on ids.
    order = np.argsort(pairs.candidate - pairs.weight / (1.0 + pairs.weight), kind="stable")
    counts = np.bincount(pairs.candidate, minlength=candidates)
    rows = pairs.candidate[order]
    columns = np.arange(len(order)) - (np.cumsum(counts) - counts)[rows]
    kept = columns < MOST_CORRESPONDENCES
    order, cells = order[kept], (rows[kept], columns[kept])

    def table(values: NDArray[Any], dtype: type[np.generic] = np.complex64) -> NDArray[Any]:
        padded = np.zeros((candidates, columns[kept].max(initial=0) + 1), dtype)
        padded[cells] = values[order]
        return padded

    turn = pairs.target.pose / pairs.source.pose
    return (
        table(pairs.weight, np.float32),
        table(pairs.source.position),
        table(pairs.target.position),
        table(turn),
    )


def _best_proposals(
    say: Matrix, source: Complex, target: Complex, turn: Complex
) -> tuple[Complex, NDArray[np.bool_]]:
    proposed = turn[:, :PROPOSALS, None]
    here, there = (points[:, None] - points[:, :PROPOSALS, None] for points in (source, target))
    inliers = np.abs(there - proposed * here) < PROPOSAL_SLACK + PROPOSAL_DRIFT * np.abs(there)
    inliers &= _agree(turn[:, None], proposed)
    best = np.arange(len(say)), (inliers @ say[:, :, None])[..., 0].argmax(axis=1)
    return proposed[best], inliers[best]


def _least_squares(
    share: Matrix, here: Complex, there: Complex, proposal: Complex
) -> tuple[Complex, Complex]:
    """The a and b for which a here + b here* is nearest to `there`. Both sets of points are centred."""
    weighted = share * here
    variance, skew = _total(weighted * here.conj()).real, _total(weighted * here)
    pull = STIFFNESS * variance + 1e-5
    direct, mirrored = _total(there * weighted.conj()) + pull * proposal, _total(there * weighted)
    variance = variance + pull
    determinant = variance**2 - np.abs(skew) ** 2
    a, b = variance * direct - skew.conj() * mirrored, variance * mirrored - skew * direct
    return a / determinant, b / determinant


def _agree(turn: Complex, other: Complex) -> NDArray[np.bool_]:
    return np.asarray(np.abs(turn - other) ** 2 < POSE_SLACK**2 * np.abs(turn) * np.abs(other))


def _count_places(points: Complex, inliers: NDArray[np.bool_]) -> Ids:
    cells = np.floor(points.real * PLACES) * PLACES + np.floor(points.imag * PLACES)
    return np.asarray(np.count_nonzero(np.diff(np.sort(np.where(inliers, cells, -1)), prepend=-1), axis=1))


def _total(table: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(table.sum(axis=1, keepdims=True))
