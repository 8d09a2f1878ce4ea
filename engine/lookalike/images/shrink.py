"""From an image of any size to the working size, in little memory."""

import numpy as np

from lookalike.images.exif import Box
from lookalike.images.levels import Cutter
from lookalike.images.picture import Pixels, Size, resize

GENTLE_RATIO = 1.3  # up to here, one bilinear step does not alias visibly
STRIP_PIXELS = 250_000  # stays in the processor's cache


def shrink(cut: Cutter, box: Box, size: Size) -> Pixels:
    """A part of an image at `size`. Equal pixels give equal results, whichever decoder they came from."""
    ratio = min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])
    pixels = cut(box) if ratio < 4 else _reduce_in_strips(cut, box, 1 << int(ratio / 4).bit_length())
    if ratio >= GENTLE_RATIO:
        # Four samples a pixel come close to an area filter, at a third of its cost.
        pixels = resize(pixels, (2 * size[0], 2 * size[1]))
    return resize(pixels, size)


def _reduce_in_strips(cut: Cutter, box: Box, factor: int) -> Pixels:
    """Means of square blocks. The few rows and columns that fill no block are dropped, half on each side."""
    width, height = (box[2] - box[0]) // factor, (box[3] - box[1]) // factor
    left, top = (box[0] + box[2] - width * factor) // 2, (box[1] + box[3] - height * factor) // 2
    step = max(1, STRIP_PIXELS // (width * factor**2))
    strips = []
    for start in range(0, height, step):
        stop = min(start + step, height)
        strip = cut((left, top + start * factor, left + width * factor, top + stop * factor))
        strips.append(resize(strip, (width, stop - start)))
    return np.concatenate(strips)
