"""RootSIFT descriptors (Lowe, 2004; Arandjelović and Zisserman, 2012), for all keypoints at once.

Patches are laid out as samples x keypoints, so that every step runs over long contiguous rows.
"""

import cv2
import numpy as np

from lookalike.features.objects.scale_space import Keypoints, vertex
from lookalike_indexes import Ids, Matrix, Vector

CELLS = 4  # along each side of a patch
DIRECTIONS = 8
LENGTH = DIRECTIONS * CELLS * CELLS
PATCH_SAMPLES = 16  # along each side
PATCH_REACH = 7.0  # half a side, in sigmas
STRONGEST_BIN = 0.2  # of a unit descriptor: glare must not outweigh the shape

ANGLE_BINS = 36
ANGLE_SAMPLES = 10
ANGLE_REACH = 4.0
ANGLE_BLUR = 1.6  # bins
RIVAL_ANGLE = 0.75  # a peak with this share of the highest one gets a descriptor too


def _centres(count: int) -> Vector:
    """Of that many equal parts of -1 to 1."""
    return ((2 * np.arange(count) + 1) / count - 1).astype(np.float32)


def _cell_weights() -> Matrix:
    samples = _centres(PATCH_SAMPLES)
    tents = np.maximum(0, 1 - np.abs(samples - _centres(CELLS)[:, None]) * CELLS / 2)
    tents *= np.exp(-0.4 * samples**2)
    return np.asarray(np.kron(tents, tents), np.float32)


def _circular_blur() -> Matrix:
    apart = np.abs(np.arange(ANGLE_BINS)[:, None] - np.arange(ANGLE_BINS))
    return np.asarray(np.exp(-((np.minimum(apart, ANGLE_BINS - apart) / ANGLE_BLUR) ** 2) / 2), np.float32)


_CELL_WEIGHTS = _cell_weights()
_CIRCULAR_BLUR = _circular_blur()
_ANGLE_WINDOW = np.exp(-2.5 * np.add.outer(*2 * [_centres(ANGLE_SAMPLES) ** 2])).reshape(-1, 1)


def dominant_angles(keypoints: Keypoints) -> tuple[Ids, Vector]:
    """Numbers of keypoints, ascending and with repeats, and an angle of the gradient for each."""
    count = len(keypoints.x)
    upright = np.zeros(count, np.float32)
    strength, angle = _gradients(keypoints.atlas, keypoints.in_atlas, upright, ANGLE_SAMPLES, ANGLE_REACH)
    bins = np.minimum((angle * (ANGLE_BINS / (2 * np.pi))).astype(np.intp), ANGLE_BINS - 1)
    bins += ANGLE_BINS * np.arange(count)
    votes = np.bincount(bins.ravel(), (strength * _ANGLE_WINDOW).ravel(), count * ANGLE_BINS)
    votes32 = votes.reshape(count, ANGLE_BINS).astype(np.float32) @ _CIRCULAR_BLUR
    before, after = np.roll(votes32, 1, axis=1), np.roll(votes32, -1, axis=1)
    least = RIVAL_ANGLE * votes32.max(axis=1, keepdims=True)
    peaks = np.nonzero((votes32 > before) & (votes32 >= after) & (votes32 > least))
    between = peaks[1] + 0.5 + vertex(before[peaks], votes32[peaks], after[peaks])
    return peaks[0], (between * (2 * np.pi / ANGLE_BINS)).astype(np.float32)


def root_sift(keypoints: Keypoints, numbers: Ids, angles: Vector) -> Matrix:
    """A unit row for each of these keypoints, seen at these angles."""
    places = keypoints.in_atlas[numbers]
    strength, direction = _gradients(keypoints.atlas, places, angles, PATCH_SAMPLES, PATCH_REACH)
    direction *= DIRECTIONS / (2 * np.pi)
    # A bin's tent is the second difference of three ramps, and pooling is linear: so pool the ramps.
    ramp, ramps = direction * strength, np.zeros((DIRECTIONS + 2, CELLS * CELLS, len(numbers)), np.float32)
    for step in range(DIRECTIONS):
        np.matmul(_CELL_WEIGHTS, ramp, out=ramps[step])
        ramp -= strength
        cv2.threshold(ramp, 0, 0, cv2.THRESH_TOZERO, ramp)
    ramps = np.concatenate([[ramps[0] + _CELL_WEIGHTS @ strength], ramps])
    tents = np.diff(ramps, 2, axis=0)
    tents[0] += tents[DIRECTIONS]  # a full turn
    bins = tents[:DIRECTIONS].reshape(LENGTH, -1)
    bins = np.clip(bins / (np.linalg.norm(bins, axis=0) + 1e-9), 0, STRONGEST_BIN)
    return np.asarray(np.sqrt(bins / (bins.sum(axis=0) + 1e-9)).T)


def of_negative(descriptors: Matrix) -> Matrix:
    """The same keypoints' descriptors with light and dark exchanged, where their angles make a half turn."""
    return descriptors.reshape(-1, DIRECTIONS, CELLS * CELLS)[:, :, ::-1].reshape(-1, LENGTH)


def _gradients(
    atlas: Matrix, places: Matrix, angles: Vector, side: int, reach: float
) -> tuple[Matrix, Matrix]:
    """Strength and angle, as side² x keypoints."""
    x, y, sigma = places.T
    cos, sin = sigma * np.cos(angles), sigma * np.sin(angles)
    across, down = np.meshgrid(*2 * [_centres(side + 2) * (reach * (side + 2) / side)])
    grid = np.stack([np.ones_like(across), across, down], axis=2).reshape(-1, 3)
    columns, rows = grid @ np.array([x, cos, -sin]), grid @ np.array([y, sin, cos])
    patches = cv2.remap(atlas, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    patches = patches.reshape(side + 2, side + 2, -1)
    dx, dy = patches[1:-1, 2:] - patches[1:-1, :-2], patches[2:, 1:-1] - patches[:-2, 1:-1]
    strength, angle = cv2.cartToPolar(dx.reshape(side * side, -1), dy.reshape(side * side, -1))
    return np.asarray(strength), np.asarray(angle)
