"""RootSIFT descriptors on a regular grid (Lowe, 2004; Arandjelovic and Zisserman, 2012)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

ORIENTATIONS = 8
CELLS = 4  # along each side of a descriptor
LENGTH = CELLS * CELLS * ORIENTATIONS


def dense_sift(
    gray: Pixels, *, cell: int = 4, step: int = 1, levels: int = 3, floor: float = 0.05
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
    """Rows x columns x 8: each cell's mean gradient along eight directions, where it is positive."""
    rows, columns = (max(CELLS, round(side / cell)) for side in gray.shape)
    gray = np.asarray(cv2.resize(gray, (columns * cell, rows * cell)))
    dx = cv2.Sobel(gray, cv2.CV_32F, 1, 0, ksize=1, scale=0.5)
    dy = cv2.Sobel(gray, cv2.CV_32F, 0, 1, ksize=1, scale=0.5)
    planes = []
    for along in (dx, (dx + dy) * np.float32(0.5**0.5), dy, (dy - dx) * np.float32(0.5**0.5)):
        for signed in (along, -along):
            planes.append(cv2.resize(np.maximum(signed, 0), (columns, rows), interpolation=cv2.INTER_AREA))
    return np.dstack(planes)


def _describe(cells: Matrix, step: int) -> tuple[Matrix, Matrix]:
    windows = sliding_window_view(np.sqrt(cells), (CELLS, CELLS, ORIENTATIONS))[::step, ::step, 0]
    descriptors = windows.reshape(-1, LENGTH).copy()
    descriptors /= np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None]
    corners = np.indices(windows.shape[:2], np.float32).reshape(2, -1).T * step
    return descriptors, ((corners + CELLS / 2) / np.array(cells.shape[:2], np.float32))[:, ::-1]
