"""Small overlapping patches of a picture, described by their gradients or by their colours.

Descriptors are columns here: NumPy is several times faster along a thousand patches than along 8 values.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix, Vector

CELL = 4  # pixels
SPAN = 3  # cells along each side of a gradient patch
LEVELS = 3
FLAT = 20.0  # the gradient at which a patch has half its full weight
CENTRE_BIAS = 2.8

_ANGLES = np.arange(8) * np.pi / 4
# Applied to (dx, dy, length), a row is positive only for gradients within 45 degrees of its own angle.
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -0.7)], axis=1, dtype=np.float32) / 0.3

# The order of a gradient descriptor's values in the mirror image of its patch.
MIRRORED = np.arange(8 * SPAN * SPAN).reshape(8, SPAN, SPAN)[(4 - np.arange(8)) % 8, :, ::-1].ravel()


class Patches(NamedTuple):
    descriptors: Matrix
    weights: Vector


def gradient_patches(gray: Pixels) -> Patches:
    """Square roots of 8 directions in 3 x 3 cells, at three scales, then |x| and y from the centre."""
    windows, places = [], []
    for _ in range(LEVELS):
        cells = np.sqrt(_pooled(_gradients_by_direction(gray), CELL, SPAN))
        rows, columns = (side - SPAN + 1 for side in cells.shape[1:])
        windows.append(sliding_window_view(cells, (rows, columns), (1, 2)).reshape(-1, rows * columns))
        places.append(_places(*cells.shape[1:], SPAN))
        gray = np.asarray(cv2.pyrDown(gray))
    descriptors, where = np.hstack(windows), np.hstack(places)
    energy = np.einsum("ij,ij->j", descriptors, descriptors)
    scale = 1 / (energy + FLAT * SPAN**2)
    descriptors *= np.sqrt(scale)
    return Patches(np.vstack([descriptors, where]), energy * scale * _centrality(where))


def color_patches(rgb: Pixels) -> Patches:
    """The mean and the spread of each Lab channel in a cell."""
    lab = np.array(cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)), np.float32) / 128 - 1
    lab[1:] /= np.sqrt(np.sqrt(lab[1] ** 2 + lab[2] ** 2 + 1e-3))  # most colours are dull: spread them out
    mean = _pooled(lab, 2, 1)
    spread = np.sqrt(np.sqrt(np.maximum(_pooled(lab * lab, 2, 1) - mean * mean, 0)))
    return Patches(np.vstack([mean, spread]).reshape(6, -1), _centrality(_places(*mean.shape[1:], 1)))


def _gradients_by_direction(gray: Pixels) -> Matrix:
    gradient = np.empty((3, *gray.shape), np.float32)
    cv2.Sobel(gray, cv2.CV_32F, 1, 0, gradient[0], ksize=1)
    cv2.Sobel(gray, cv2.CV_32F, 0, 1, gradient[1], ksize=1)
    cv2.magnitude(gradient[0], gradient[1], gradient[2])
    planes = _DIRECTIONS @ gradient.reshape(3, -1)
    return np.maximum(planes, 0, out=planes).reshape(-1, *gray.shape)


def _pooled(planes: Matrix, cell: int, least: int) -> Matrix:
    """The mean of each plane around the centres of a grid of cells, at least `least` along each side."""
    down, across = (_tents(side, max(least, round(side / cell))) for side in planes.shape[1:])
    return down @ planes @ across.T


@lru_cache(maxsize=256)
def _tents(pixels: int, cells: int) -> Matrix:
    """Each pixel's share in each cell, falling to 0 at the centres of the cells on either side."""
    width = pixels / cells
    offsets = np.arange(pixels) + 0.5 - (np.arange(cells)[:, None] + 0.5) * width
    shares = np.maximum(0, 1 - abs(offsets) / max(width, 1))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)


@lru_cache(maxsize=256)
def _places(rows: int, columns: int, span: int) -> Matrix:
    x, y = ((np.arange(side - span + 1) + span / 2) / side - 0.5 for side in (columns, rows))
    return np.array(np.meshgrid(abs(x), y), np.float32).reshape(2, -1)


def _centrality(places: Matrix) -> Vector:
    return np.asarray(np.exp(-CENTRE_BIAS * (places[0] ** 2 + places[1] ** 2)))
