"""RootSIFT descriptors on a regular grid (Lowe, 2004; Arandjelovic and Zisserman, 2012)."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

ORIENTATIONS = 8
CELLS = 4  # along each side of a descriptor
LENGTH = CELLS * CELLS * ORIENTATIONS

# The length of a step in each direction, halved because differences span two pixels.
_SIZES = (1 / 2, 2**0.5 / 2) * 4


def dense_sift(
    gray: Pixels, *, cell: int = 4, step: int = 1, levels: int = 3, floor: float = 0.5
) -> tuple[Matrix, Matrix]:
    """Descriptors, n x 128 at unit length, and their centres, n x 2 as x and y from 0 to 1. n is at least 1.

    Cells are `cell` pixels wide, and descriptors start at every `step`-th cell. Each further level halves
    the picture. `floor`, a gradient in grey levels a pixel, is added to every bin, so that flat regions
    come out alike and not as amplified noise.
    """
    descriptors, positions = [], []
    for _ in range(levels):
        cells = _orientation_cells(gray, cell) + np.float32(floor)
        found, where = _describe(cells, step)
        descriptors.append(found)
        positions.append(where)
        if min(gray.shape) < 2 * CELLS * cell:
            break
        gray = np.asarray(cv2.pyrDown(gray))
    return np.concatenate(descriptors), np.concatenate(positions)


def _orientation_cells(gray: Pixels, cell: int) -> Matrix:
    """Rows x columns x 8: the mean gradient around each cell's centre, by direction."""
    rows, columns = (max(CELLS, round(side / cell)) for side in gray.shape)
    planes = _orientation_planes(np.asarray(cv2.resize(gray, (columns * cell, rows * cell))))
    halves = [cv2.resize(plane, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA) for plane in planes]
    pooled = [cv2.pyrDown(half.astype(np.float32)) * size for half, size in zip(halves, _SIZES, strict=True)]
    return np.asarray(cv2.merge(pooled))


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


def _describe(cells: Matrix, step: int) -> tuple[Matrix, Matrix]:
    windows = sliding_window_view(np.sqrt(cells), (CELLS, CELLS, ORIENTATIONS))[::step, ::step, 0]
    descriptors = windows.copy().reshape(-1, LENGTH)
    descriptors *= 1 / np.sqrt(np.vecdot(descriptors, descriptors))[:, None]
    return descriptors, _centres(*cells.shape[:2], step)


@lru_cache(maxsize=64)
def _centres(rows: int, columns: int, step: int) -> Matrix:
    x, y = ((np.arange(0, side - CELLS + 1, step) + CELLS / 2) / side for side in (columns, rows))
    return np.stack(np.meshgrid(x, y), axis=-1, dtype=np.float32).reshape(-1, 2)
