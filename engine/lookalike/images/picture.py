"""The working picture: what every feature sees of an image."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Size: TypeAlias = tuple[int, int]  # width, height

WORKING_PIXELS = 100_000


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright sRGB pixels, height x width x 3. Large images are shrunk to `WORKING_PIXELS`; none is enlarged.

    Features share these arrays, and must not write to them.
    """

    rgb: Pixels

    @property
    def size(self) -> Size:
        return self.rgb.shape[1], self.rgb.shape[0]

    @cached_property
    def gray(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    def resized(self, size: Size) -> "Picture":
        return self if size == self.size else Picture(resize(self.rgb, size))


def size_for_area(size: Size, pixels: int) -> Size:
    """The size with about that many pixels and the same proportions."""
    scale = (pixels / (size[0] * size[1])) ** 0.5
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(pixels: Pixels, size: Size) -> Pixels:
    """Scale without aliasing."""
    # OpenCV's area filter is slow at odd ratios, so halve with it and finish bilinearly.
    while pixels.shape[1] >= 2 * size[0] or pixels.shape[0] >= 2 * size[1]:
        height, width = pixels.shape[:2]
        half = (width // 2 if width >= 2 * size[0] else width, height // 2 if height >= 2 * size[1] else height)
        pixels = np.asarray(cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))
