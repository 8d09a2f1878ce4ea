"""From an image of any size to the working size, in little memory."""

from math import ceil
from typing import TypeAlias

import cv2
import numpy as np

from lookalike.images.exif import Box
from lookalike.images.levels import Cutter
from lookalike.images.picture import Pixels, Size, resize

# Like a Box, but its edges may lie inside pixels, as they do in an image decoded at reduced scale.
Window: TypeAlias = tuple[float, float, float, float]

GENTLE_RATIO = 1.3  # up to here, one bilinear step does not alias visibly
STRIP_PIXELS = 250_000  # stays in the processor's cache
_LONGEST_WARP = 2**15 - 2  # OpenCV's limit


def shrink(cut: Cutter, window: Window, size: Size) -> Pixels:
    """A part of an image at `size`. Equal pixels give equal results, whichever decoder they came from."""
    left, top, right, bottom = window
    box = int(left), int(top), ceil(right), ceil(bottom)
    ratio = min((right - left) / size[0], (bottom - top) / size[1])
    factor = 1 << int(ratio / 4).bit_length()  # leaves a ratio below 4
    pixels = cut(box) if factor == 1 else _reduce_in_strips(cut, box, factor)

    # Four samples a pixel come close to an area filter, at a third of its cost.
    samples = size if ratio < GENTLE_RATIO else (2 * size[0], 2 * size[1])
    x, y = (left - box[0]) / factor, (top - box[1]) / factor
    width, height = (right - left) / factor, (bottom - top) / factor
    if (height, width) != pixels.shape[:2] and max(*samples, *pixels.shape) <= _LONGEST_WARP:
        pixels = _sample(pixels, x, y, width / samples[0], height / samples[1], samples)
    return resize(resize(pixels, samples), size)


def _reduce_in_strips(cut: Cutter, box: Box, factor: int) -> Pixels:
    """Means of square blocks. The few rows and columns that fill no block are dropped."""
    left, top, right, bottom = box
    width, height = (right - left) // factor, (bottom - top) // factor
    rows = max(1, STRIP_PIXELS // (width * factor**2))
    strips = []
    for start in range(0, height, rows):
        stop = min(start + rows, height)
        strip = cut((left, top + start * factor, left + width * factor, top + stop * factor))
        strips.append(resize(strip, (width, stop - start)))
    return np.concatenate(strips)


def _sample(pixels: Pixels, x: float, y: float, x_step: float, y_step: float, size: Size) -> Pixels:
    """A bilinear resize of a part that starts at x, y. Rounding to whole pixels would shift the picture."""
    centers = np.array([[x_step, 0, x + (x_step - 1) / 2], [0, y_step, y + (y_step - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, centers, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
