"""The working picture: what every feature sees of an image."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Size: TypeAlias = tuple[int, int]  # width, height

WORKING_PIXELS = 100_000
DETAILED_PIXELS = 300_000  # a JPEG that is decoded at reduced scale for the working picture still has them


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright sRGB pixels, height x width x 3. Large images are shrunk to `WORKING_PIXELS`; none is enlarged.

    Features share these arrays, and must not write to them.
    """

    rgb: Pixels
    finer: Pixels | None = None  # the same view with more pixels, if a feature asked and the image has them
    original_size: Size | None = None  # of the upright image, if this shows all of one

    @cached_property
    def detailed(self) -> "Picture":
        """Of up to `DETAILED_PIXELS`, for a feature that `wants_detail`."""
        return Picture(self.rgb if self.finer is None else self.finer, None, self.original_size)

    @property
    def size(self) -> Size:
        return self.rgb.shape[1], self.rgb.shape[0]

    @cached_property
    def gray(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @cached_property
    def fingerprint(self) -> bytes:
        """The same for the same pixels."""
        return xxhash.xxh3_128_digest(np.ascontiguousarray(self.detailed.rgb).data, seed=self.size[0])

    def resized(self, size: Size) -> "Picture":
        return self if size == self.size else Picture(resize(self.rgb, size))


def size_for_area(size: Size, pixels: int) -> Size:
    """The size with about that many pixels and the same proportions, as far as whole pixels allow."""
    scale = (pixels / (size[0] * size[1])) ** 0.5
    return min(max(1, round(size[0] * scale)), pixels), min(max(1, round(size[1] * scale)), pixels)


def resize(pixels: Pixels, size: Size) -> Pixels:
    """Scale so that every source pixel counts. OpenCV's area filter is seven times slower at odd ratios."""
    while (current := (pixels.shape[1], pixels.shape[0])) != size:
        step = _next_length(current[0], size[0]), _next_length(current[1], size[1])
        pixels = np.asarray(cv2.resize(pixels, step, interpolation=cv2.INTER_LINEAR))
    return pixels


def _next_length(length: int, target: int) -> int:
    if length < 2 * target:
        return target
    if length % 2 == 0:
        return length // 2
    # Halving an odd length would skip every other pixel near the middle. Go to one that halves all the way.
    return length - length % (1 << (length // target).bit_length() - 1)
