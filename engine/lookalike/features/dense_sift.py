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
_SIZES = np.array((1 / 2, 2**0.5 / 2) * 4, np.float32)[:, None, None]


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
    tall = planes.reshape(-1, columns * TILE)  # one call halves them all
    halves = cv2.resize(tall, (2 * columns, 2 * rows * ORIENTATIONS), interpolation=cv2.INTER_AREA)
    averaged = np.empty((ORIENTATIONS, rows, columns), np.float32)
    for half, plane in zip(
        halves.astype(np.float32).reshape(ORIENTATIONS, 2 * rows, -1), averaged, strict=True
    ):
        cv2.pyrDown(half, plane)
    averaged *= _SIZES
    return np.asarray(cv2.merge(list(averaged)))


def _orientation_planes(gray: Pixels) -> Pixels:
    """Each gradient as the sum of a step along an axis and a step along a diagonal, clockwise from east.

    That shares it between the two nearest directions, as SIFT does, in bytes and with no arctangent.
    """
    padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    sides = [padded[1:-1, 2:], padded[2:, 1:-1], padded[1:-1, :-2], padded[:-2, 1:-1]]
    planes = np.empty((ORIENTATIONS, *gray.shape), np.uint8)
    axes, diagonals = planes[::2], planes[1::2]
    for turn, side in enumerate(sides):
        cv2.subtract(side, sides[turn - 2], axes[turn])  # saturates at 0
    np.minimum(axes, axes[[1, 2, 3, 0]], out=diagonals)
    axes -= diagonals + diagonals[[3, 0, 1, 2]]
    return planes


def _describe(tiles: Matrix) -> Matrix:
    windows = sliding_window_view(np.sqrt(tiles + FLOOR), (SPAN, SPAN, ORIENTATIONS))[::STEP, ::STEP]
    descriptors: Matrix = windows.copy().reshape(-1, SPAN * SPAN * ORIENTATIONS)
    descriptors *= 1 / np.sqrt(np.vecdot(descriptors, descriptors))[:, None]
    return descriptors
