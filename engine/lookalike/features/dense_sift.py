"""RootSIFT descriptors on a regular grid (Lowe, 2004; Arandjelovic and Zisserman, 2012)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

ORIENTATIONS = 8
TILE = 4  # pixels
SPAN = 4  # tiles along each side of a descriptor
STEP = 2  # tiles from one descriptor to the next
FLOOR = 0.5  # grey levels a pixel, added to every bin: flat regions come out alike, not as amplified noise

# The length of a step in each direction, halved because differences span two pixels.
_SIZES = (1 / 2, 2**0.5 / 2) * 4


def dense_sift(gray: Pixels, levels: int = 3) -> Matrix:
    """At least one descriptor: a row of 128 values, at unit length. Each further level halves the picture."""
    descriptors = []
    for _ in range(levels):
        descriptors.append(_describe(orientation_tiles(gray)))
        gray = np.asarray(cv2.pyrDown(gray))
    return np.concatenate(descriptors)


def orientation_tiles(gray: Pixels) -> Matrix:
    """Rows x columns x 8: the mean gradient around each tile's centre, by direction."""
    rows, columns = (max(SPAN, round(side / TILE)) for side in gray.shape)
    planes = _orientation_planes(np.asarray(cv2.resize(gray, (columns * TILE, rows * TILE))))
    halves = [cv2.resize(plane, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA) for plane in planes]
    averaged = [
        cv2.pyrDown(half.astype(np.float32)) * size for half, size in zip(halves, _SIZES, strict=True)
    ]
    return np.asarray(cv2.merge(averaged))


def _orientation_planes(gray: Pixels) -> list[Pixels]:
    """Each gradient as the sum of a step along an axis and a step along a diagonal, clockwise from east.

    That shares it between the two nearest directions, as SIFT does, in bytes and with no arctangent.
    """
    padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    sides = [padded[1:-1, 2:], padded[2:, 1:-1], padded[1:-1, :-2], padded[:-2, 1:-1]]
    rises = [cv2.subtract(side, sides[turn - 2]) for turn, side in enumerate(sides)]  # saturates at 0
    diagonals = [cv2.min(rise, rises[turn - 3]) for turn, rise in enumerate(rises)]
    axes = [rise - diagonals[turn] - diagonals[turn - 1] for turn, rise in enumerate(rises)]
    return [np.asarray(plane) for pair in zip(axes, diagonals, strict=True) for plane in pair]


def _describe(tiles: Matrix) -> Matrix:
    windows = sliding_window_view(np.sqrt(tiles + FLOOR), (SPAN, SPAN, ORIENTATIONS))[::STEP, ::STEP]
    descriptors: Matrix = windows.copy().reshape(-1, SPAN * SPAN * ORIENTATIONS)
    descriptors *= 1 / np.sqrt(np.vecdot(descriptors, descriptors))[:, None]
    return descriptors
