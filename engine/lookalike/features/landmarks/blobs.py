"""Blobs and saddles of a grey picture: spots that are found again after cropping, scaling and turning.

They are the peaks of the Hessian's determinant in scale space (Lindeberg, 1998), as in SURF.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.images.picture import Pixels, resize, size_for_area
from lookalike_indexes import Ids, Matrix, Vector

PATCH = 10  # samples along each side of a blob's patch
FINEST = 1.25 / 140  # the least sigma, as a share of the square root of the picture's area

_AREA = 140**2
_OCTAVES = 3
_LEVELS = 5  # peaks are sought in the middle three
_STEP = 2 ** (1 / 3)
_SIGMAS = 1.25 * _STEP ** np.arange(_LEVELS)
_REACH = 4.5  # half a patch, in sigmas
_FAINTEST = 1.0  # in grey levels: anything fainter is noise or banding
_REGIONS = 4
_GRID = np.linspace(-_REACH, _REACH, PATCH, dtype=np.float32)


@dataclass(frozen=True)
class Blobs:
    x: Vector  # as a share of the width
    y: Vector
    sigma: Vector  # as a share of the square root of the area
    patches: Matrix  # a row of PATCH x PATCH grey levels for each


def find_blobs(gray: Pixels, count: int) -> Blobs:
    """At most `count`, spread over places and sizes so that any crop keeps some."""
    width, height = (
        min(1024, max(16, 4 * round(side / 4))) for side in size_for_area(gray.shape[::-1], _AREA)
    )
    level = cv2.GaussianBlur(resize(gray, (width, height)).astype(np.float32), (0, 0), 1.1)
    stacks, peaks = [], []
    for octave in range(_OCTAVES):
        stacks.append(stack := _blurred(level))
        peaks.append(np.insert(_peaks(stack), 0, octave, axis=0))
        level = cv2.resize(stack[3], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR)
    octaves, levels, y, x, strength = np.concatenate(peaks, axis=1)
    zoom = 2**octaves
    across, down = (x + 0.5) * zoom / width, (y + 0.5) * zoom / height
    kept = _spread(across, down, octaves, strength)[:count]
    sigma = _SIGMAS[0] * _STEP**levels
    patches = np.zeros((len(kept), PATCH * PATCH), np.float32)
    for octave, stack in enumerate(stacks):
        if len(here := np.flatnonzero(octaves[kept] == octave)):
            at = kept[here]
            patches[here] = _patches(stack, x[at], y[at], levels[at], sigma[at])
    return Blobs(across[kept], down[kept], (sigma * zoom / (width * height) ** 0.5)[kept], patches)


def _blurred(first: NDArray[Any]) -> Matrix:
    stack = np.empty((_LEVELS, *first.shape), np.float32)
    stack[0] = first
    for level, sigma in enumerate(np.sqrt(np.diff(_SIGMAS**2))):
        side = 2 * round(2.8 * sigma) + 1
        cv2.GaussianBlur(stack[level], (side, side), sigma, dst=stack[level + 1])
    return stack


def _peaks(stack: Matrix) -> Matrix:
    """Rows of level, y, x and strength, each between the samples, for peaks whose patch fits the picture."""
    _, height, width = stack.shape
    tall = stack.reshape(-1, width)  # one call filters all levels; their seams lie within the margin
    xx, yy = cv2.Sobel(tall, -1, 2, 0), cv2.Sobel(tall, -1, 0, 2)
    xy = cv2.Sobel(tall, -1, 1, 1)
    response = np.abs(xx * yy - xy * xy).reshape(stack.shape)
    response *= ((_SIGMAS**2 + 0.25) ** 2 / 16).astype(np.float32)[:, None, None]
    around = cv2.dilate(response.reshape(-1, width), np.ones((3, 3), np.uint8)).reshape(stack.shape)
    highest = np.maximum(np.maximum(around[:-2], around[1:-1]), np.maximum(around[2:], _FAINTEST**2))
    at = np.flatnonzero(response[1:-1] >= highest) + height * width
    level, y, x = np.unravel_index(at, stack.shape)
    fits = (
        np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
        >= 0.75 * _REACH * _SIGMAS[level]
    )
    at, strides, flat = at[fits], np.array([[height * width], [width], [1]]), response.ravel()
    before, peak, after = flat[at - strides], flat[at], flat[at + strides]
    offsets = (after - before) / (2 * (2 * peak - before - after) + 1e-6)
    return np.vstack([np.array([level, y, x])[:, fits] + offsets, peak]).astype(np.float32)


def _spread(x: Vector, y: Vector, octaves: Vector, strength: Vector) -> Ids:
    """The strongest of each region and octave first, then the second strongest, and so on."""
    region = (octaves * _REGIONS + np.floor(y * _REGIONS)) * _REGIONS + np.floor(x * _REGIONS)
    order = np.lexsort((-strength, region))
    place = np.arange(len(order)) - np.searchsorted(region[order], region[order])
    return order[np.lexsort((-strength[order], place))]


def _patches(stack: Matrix, x: Vector, y: Vector, levels: Vector, sigma: Vector) -> Matrix:
    _, height, width = stack.shape
    offsets = sigma[:, None] * _GRID
    # A sharper level than the blob's own shows the detail that tells blobs apart.
    top = np.clip(np.round(levels) - 1, 0, None)[:, None] * height
    columns = np.tile(np.clip(x[:, None] + offsets, 0, width - 1), PATCH)
    rows = np.repeat(np.clip(y[:, None] + offsets, 0, height - 1) + top, PATCH, axis=1)
    sampled = cv2.remap(
        stack.reshape(-1, width), columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR
    )
    return np.asarray(sampled, np.float32)
