"""What still differs between two aligned pictures, beyond the noise of compression and resampling."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

# Errors of compression and resampling grow with the contrast nearby. These are in grey levels.
_CONTRASTS = np.array([2, 8, 20, 45, 90, 170])
_LEAST_LIMIT = 7 + 0.045 * _CONTRASTS
_MOST_LIMIT = 13 + 0.2 * _CONTRASTS
_NOISE_FACTOR = 5.5
_BAND = np.searchsorted(np.sqrt(_CONTRASTS[1:] * _CONTRASTS[:-1]), np.arange(256))
_SAMPLES = 12_000
_LEAST_DETAIL = 0.004
# Two bands, each at unit gain. Block edges can stand in for lost grain in one, but not in both.
_GRAIN_FILTERS = np.array([[[0, 1, 0], [1, -4, 1], [0, 1, 0]]]) / 20**0.5
_GRAIN_FILTERS = np.vstack([_GRAIN_FILTERS, [np.outer([1, -2, 1], [1, -2, 1]) / 6]])


def contrast(gray: Pixels, side: int) -> Pixels:
    """The range of grey levels around each pixel."""
    return np.asarray(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)))


def shared_contrast(first: Matrix, second: Matrix) -> Pixels:
    """The lesser of the two, so that a mark on one picture cannot raise its own tolerance."""
    near = np.minimum(*(contrast(np.asarray(cv2.convertScaleAbs(gray)), 7) for gray in (first, second)))
    # JPEG spreads an edge's error over its whole block.
    return np.asarray(np.maximum(near, cv2.dilate(near, np.ones((13, 13), np.uint8)) // 3))


def is_blank(around: Pixels) -> bool:
    return bool(np.count_nonzero(around > 10) < _LEAST_DETAIL * around.size)


def excess(first: Matrix, second: Matrix, around: Pixels, valid: Pixels) -> Matrix:
    """Each pixel's difference over its limit, which follows this pair's own noise at each contrast."""
    difference = cv2.absdiff(first, second) * valid
    step = max(1, difference.size // _SAMPLES) | 1
    used = valid.ravel()[::step] > 0
    bands, sampled = _BAND[around.ravel()[::step][used]], difference.ravel()[::step][used]
    noise = np.zeros(len(_CONTRASTS))
    for band in range(len(noise)):
        values = sampled[bands == band]
        rank = len(values) * 2 // 3
        noise[band] = np.partition(values, rank)[rank] if len(values) >= 20 else noise[band - 1]
    noise = np.maximum(noise, 0.45 * noise.max())  # where edges are this noisy, so are their surroundings
    limits = np.interp(np.arange(256), _CONTRASTS, np.clip(_NOISE_FACTOR * noise, _LEAST_LIMIT, _MOST_LIMIT))
    return np.asarray(difference / cv2.LUT(around, limits.astype(np.float32)))


def beyond_aliasing(excess: Matrix, pictures: tuple[Pixels, Pixels]) -> Matrix:
    """Without the mild differences where one picture's level occurs right beside it in the other.

    Crude resizing leaves these. So does another digit, so screenshots and pages get no such allowance.
    """
    own, other = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in pictures)
    near = np.ones((3, 3), np.uint8)
    outside = [
        cv2.max(cv2.subtract(a, cv2.dilate(b, near)), cv2.subtract(cv2.erode(b, near), a))
        for a, b in ((own, other), (other, own))
    ]
    is_new = cv2.dilate(cv2.blur(cv2.min(*outside), (3, 3)), near) > 5
    return np.where(is_new | (excess > 3), excess, 0)


def changed_pixels(excess: Matrix) -> Pixels:
    """1 in each patch that is over the limit, unless it is as slight as a stray compression error."""
    if excess.max() < 1.2:
        return np.zeros(excess.shape, np.uint8)
    over = excess > 1
    count, labels = cv2.connectedComponents(over.view(np.uint8))
    patches = labels[over].astype(int)
    weight = np.bincount(patches, excess[over] - 1, count)
    changed = np.zeros(excess.shape, np.uint8)
    changed[over] = weight[patches] > 2
    return changed


def recoloured(first: Pixels, second: Pixels, valid: Pixels) -> Pixels:
    """1 where the colours differ by more than a change of saturation or of white balance."""
    height, width = valid.shape
    size = max(1, width // 6), max(1, height // 6)
    own, other = (
        cv2.cvtColor(cv2.resize(cv2.blur(rgb, (7, 7)), size), cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32)
        - 128
        for rgb in (first, second)
    )
    inside = cv2.resize(cv2.erode(valid, np.ones((9, 9), np.uint8)), size)
    own, other = own * inside[..., None], other * inside[..., None]
    gain = np.clip((np.sum(own * other) + 1) / (np.sum(own * own) + 1), 0.5, 2)
    miss = np.abs(other - gain * own).max(axis=2)
    spread = cv2.morphologyEx(own, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2)
    over = miss > 16 + 0.3 * np.maximum(spread, np.abs(own).max(axis=2))
    return np.asarray(cv2.resize(over.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST))


def has_smooth_error(grays: tuple[Matrix, Matrix], pictures: tuple[Pixels, Pixels], valid: Pixels) -> bool:
    """Whether they differ in shading or outline more than in grain, as two shots of a plain object do.

    The errors of compression and resampling are fine-grained, however large.
    """
    blurred = (grays[0] - grays[1]) * valid
    smooth = cv2.GaussianBlur(blurred, (5, 5), 1.0) - cv2.blur(blurred, (13, 13))
    if (error := _near_peak(smooth, valid)) < 6:
        return False
    own, other = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in pictures)
    raw = cv2.subtract(own, other, dtype=cv2.CV_32F)
    return error > 0.62 * _near_peak(raw - cv2.GaussianBlur(raw, (5, 5), 1.0), valid)


def _near_peak(errors: NDArray[Any], valid: Pixels) -> float:
    step = max(1, errors.size // _SAMPLES) | 1
    return float(np.percentile(np.abs(errors.ravel()[::step][valid.ravel()[::step] > 0]), 99.5))


def has_fresh_noise(first: Pixels, second: Pixels, around: Pixels) -> bool:
    """Whether each has as much grain of its own as the other. A copy inherits its grain, or loses it."""
    calm = around <= np.percentile(around[::4, ::4], 15)
    grays = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (first, second)]
    for kernel in _GRAIN_FILTERS:
        own, other = (cv2.filter2D(gray, cv2.CV_32F, kernel)[calm] for gray in grays)
        weaker, stronger = sorted([np.mean(own * own), np.mean(other * other)])
        if stronger > 1.25 * weaker or weaker - np.mean(own * other) < max(1.0, 0.45 * weaker):
            return False
    return True
