"""How one picture may lie in another: guessed from their landmarks, and refined on their pixels."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.evidence.alignment import Transform, homogeneous, refined
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.features.landmarks.codes import POSES, RELATIVE_POSE, LandmarkRows, Points, posed

_MOST_FLIPS = 11  # of 48
_INLIER_DISTANCE = 0.015  # in a picture scaled to an area of 1
_WIDEST_ZOOM = 3.3
_STEEPEST_TILT = 0.4  # as a tangent
_ROW = np.zeros(1, np.int64)


def alignments(first: LoadedImage, second: LoadedImage) -> Iterator[Transform]:
    """From the first picture's unit square to the second's, the likeliest first."""

    def fitted(guess: Transform) -> Transform | None:
        rough = refined(first.working, second.working, guess, slack=2)
        return None if rough is None else refined(first.working, second.working, rough, slack=0)

    for guess in _by_landmarks(first.landmarks, second.landmarks):
        if (transform := fitted(guess)) is not None:
            yield transform
    if (frame := _frame_to_frame(first.landmarks, second.landmarks)) is not None:
        yield frame if (transform := fitted(frame)) is None else transform


def _by_landmarks(first: LandmarkRows, second: LandmarkRows) -> list[Transform]:
    """The likeliest first. There is a second one where a picture is nearly symmetric."""
    counts = [np.count_nonzero(rows.weak_bits()) for rows in (first, second)]
    if not all(counts):
        return []
    flips = np.bitwise_count(first.codes()[0, 1 : counts[0], None] ^ second.codes()[0, 1 : counts[1]])
    own = np.flatnonzero(flips.min(axis=1) <= _MOST_FLIPS)
    rows = np.zeros_like(own)
    here, there = first.spots(rows, own + 1), second.spots(rows, flips[own].argmin(axis=1) + 1)
    poses = RELATIVE_POSE[here.pose, there.pose]
    votes, fits = np.bincount(poses, minlength=len(POSES)), []
    for pose in np.flatnonzero(votes >= max(2, votes.max() / 3)).tolist():
        source, target = (
            _pairs(posed(here.position[poses == pose], pose)),
            _pairs(there.position[poses == pose]),
        )
        fit, inliers = cv2.estimateAffinePartial2D(
            source, target, ransacReprojThreshold=_INLIER_DISTANCE, maxIters=300
        )
        if fit is None or not 1 / _WIDEST_ZOOM < fit[0, 0] < _WIDEST_ZOOM:
            continue
        if abs(fit[1, 0]) < _STEEPEST_TILT * fit[0, 0]:
            fits.append((int(inliers.sum()), homogeneous(fit) @ homogeneous(POSES[pose])))
    fits.sort(key=lambda fit: -fit[0])
    extents = first.extents(_ROW)[0], second.extents(_ROW)[0]
    return [_between(*extents, fit) for count, fit in fits[:2] if 2 * count > fits[0][0]]


def _frame_to_frame(first: LandmarkRows, second: LandmarkRows) -> Transform | None:
    """Corner on corner, if the pictures look alike as wholes. It needs no landmarks in common."""
    if not first.weak_bits().any() or not second.weak_bits().any():
        return None
    if np.bitwise_count(first.codes()[0, 0] ^ second.codes()[0, 0]) > _MOST_FLIPS:
        return None
    pose = RELATIVE_POSE[first.poses(_ROW, _ROW)[0], second.poses(_ROW, _ROW)[0]]
    return _between(1 + 1j, 1 + 1j, homogeneous(POSES[pose]))


def _between(own: complex, other: complex, fit: Transform) -> Transform:
    """From a fit between centred pictures of these extents to one between unit squares."""
    source, target = (
        homogeneous(np.array([[size.real, 0, -size.real / 2], [0, size.imag, -size.imag / 2]]))
        for size in (own, other)
    )
    return np.linalg.inv(target) @ fit @ source


def _pairs(points: Points) -> NDArray[np.float32]:
    return np.column_stack([points.real, points.imag]).astype(np.float32)
