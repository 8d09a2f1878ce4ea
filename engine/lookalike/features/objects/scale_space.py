"""Keypoints of a grey picture: peaks of the Hessian's determinant in scale space (Lindeberg, 1998)."""

from dataclasses import dataclass

import cv2
import numpy as np

from lookalike.images.picture import Pixels
from lookalike_indexes import Ids, Matrix, Vector

FINEST_SIGMA = 1.35  # pixels
LEVELS = 2  # in each octave
MOST_OCTAVES = 5
LEAST_OCTAVE_SIDE = 12
FAINTEST = 1.0  # squared grey levels: anything fainter is noise or banding
SADDLE_WEIGHT = 0.3  # beside 1 for a blob
SIZE_PREFERENCE = 0.7  # a power of sigma: large keypoints survive distance and blur
CLUTTER_DISCOUNT = 0.7  # a power of a cell's total response, so that one busy area cannot take every keypoint
CLUTTER_FLOOR = 50.0
CLUTTER_CELLS = 6  # along each side

_STEP = 2 ** (1 / LEVELS)
_SIGMAS = FINEST_SIGMA * _STEP ** np.arange(-1, LEVELS + 1)  # peaks are sought between the first and the last
_FIRST_BLUR = 0.6
_EDGE_SIGMAS = 2
_MARGIN = 16  # pixels around each level in the atlas, which hold nearly all of any patch


@dataclass(frozen=True)
class Keypoints:
    """The best first."""

    x: Vector  # pixels from the picture's left edge
    y: Vector
    sigma: Vector
    atlas: Matrix  # every level of the scale space, one under another, so that one call samples them all
    in_atlas: Matrix  # a row of x, y and sigma for each, on a level that is one step sharper than its own


def find_keypoints(gray: Pixels, count: int) -> Keypoints:
    """At most `count`. Each side must have at least `LEAST_OCTAVE_SIDE` pixels."""
    height, width = gray.shape
    octaves = min(MOST_OCTAVES, (min(height, width) // LEAST_OCTAVE_SIDE).bit_length())
    bands = [(height >> octave) + 2 * _MARGIN for octave in range(octaves)]
    atlas = np.zeros((LEVELS * sum(bands), width + 2 * _MARGIN), np.float32)
    first, top, found = _blurred(gray.astype(np.float32), _FIRST_BLUR), 0, []
    for octave, band in enumerate(bands):
        stack = [first]
        for sigma in np.sqrt(np.diff(_SIGMAS**2)):
            stack.append(_blurred(stack[-1], sigma))
        for number in range(LEVELS):
            place = atlas[top + number * band :][:band, : first.shape[1] + 2 * _MARGIN]
            cv2.copyMakeBorder(stack[number], _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REPLICATE, place)
        level, (x, y, sigma, response) = _peaks(_responses(stack))
        in_picture = np.array([x + 0.5, y + 0.5, sigma]) * 2**octave
        found.append([*in_picture, response, x + _MARGIN, y + _MARGIN + top + (level - 1) * band, sigma])
        first, top = _halved(stack[LEVELS]), top + LEVELS * band
    columns = np.concatenate(found, axis=1, dtype=np.float32)
    x, y, sigma, response = columns[:4]
    best = columns[:, np.argsort(-_merit(x / width, y / height, sigma, response))[:count]]
    return Keypoints(best[0], best[1], best[2], atlas, best[4:].T)


def _blurred(level: Matrix, sigma: float) -> Matrix:
    side = 2 * round(2.6 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(level, (side, side), sigma))


def _halved(level: Matrix) -> Matrix:
    height, width = level.shape[0] // 2, level.shape[1] // 2
    return np.asarray(cv2.resize(level[: 2 * height, : 2 * width], (width, height)))


def _responses(stack: list[Matrix]) -> Matrix:
    responses = np.empty((len(stack), *stack[0].shape), np.float32)
    for level, sigma, response in zip(stack, _SIGMAS, responses, strict=True):
        scale = (sigma**2 + 0.25) / 4  # makes levels comparable, with Sobel's own blur and gain
        xx, yy, xy = (
            np.asarray(cv2.Sobel(level, -1, dx, 2 - dx, scale=scale), np.float32) for dx in (2, 0, 1)
        )
        xx *= yy
        xy *= xy
        xx -= xy
        np.maximum(xx, np.multiply(xx, -SADDLE_WEIGHT, out=yy), out=response)
    return responses


def _peaks(responses: Matrix) -> tuple[Ids, Matrix]:
    """The level of each peak, and rows of x, y, sigma and response, interpolated between the samples."""
    _, height, width = responses.shape
    flat, inner, plane = responses.ravel(), responses[1:-1].reshape(-1, width), height * width
    around = cv2.dilate(inner, np.ones((3, 3), np.uint8))  # the seams between levels lie within the edge
    at = np.flatnonzero(inner >= around) + plane
    peak = flat[at]
    at = at[(peak >= FAINTEST) & (peak > flat[at - plane]) & (peak >= flat[at + plane])]
    level, y, x = np.unravel_index(at, responses.shape)
    to_edge = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
    inside = to_edge >= _EDGE_SIGMAS * _SIGMAS[level]
    at, level, strides = at[inside], level[inside], np.array([[plane], [width], [1]])
    finer, down, across = vertex(flat[at - strides], flat[at], flat[at + strides])
    return level, np.array([x[inside] + across, y[inside] + down, _SIGMAS[level] * _STEP**finer, flat[at]])


def vertex(before: Matrix, peak: Matrix, after: Matrix) -> Matrix:
    """How far from the middle of three samples their parabola peaks."""
    return np.asarray((after - before) / (2 * (2 * peak - before - after) + 1e-6))


def _merit(across: Vector, down: Vector, sigma: Vector, response: Vector) -> Vector:
    cell = (down * CLUTTER_CELLS).astype(np.intp) * CLUTTER_CELLS + (across * CLUTTER_CELLS).astype(np.intp)
    clutter = np.sqrt(np.bincount(cell, response**2))[cell] + CLUTTER_FLOOR
    return np.asarray(response * sigma**SIZE_PREFERENCE / clutter**CLUTTER_DISCOUNT)
