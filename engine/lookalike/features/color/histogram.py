"""The share of a picture's pixels in each bin of a colour space (Maniar, Pathak, Kadvani and Shah)."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from lookalike.features.feature import Feature
from lookalike.images.picture import Picture, size_for_area
from lookalike_indexes import Metric, Vector

HistogramSpace: TypeAlias = Literal["rgb", "hsv"]

SAMPLED_PIXELS = 12_000
HUES = 180  # OpenCV stores half degrees


@dataclass(frozen=True)
class ColorHistogram(Feature):
    """A joint histogram of three channels that sums to 1, or its square root."""

    space: HistogramSpace = "hsv"
    bins: tuple[int, int, int] = (8, 8, 4)
    root: bool = True
    cosine: bool = False

    @property
    def metric(self) -> Metric:
        return Metric.COSINE if self.cosine else Metric.L2

    def extract(self, image: Picture) -> Vector:
        pixels = sample_pixels(image).rgb
        ranges = [0, 256, 0, 256, 0, 256]
        if self.space == "hsv":
            pixels, ranges[1] = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)), HUES
        counts = np.asarray(cv2.calcHist([pixels], [0, 1, 2], None, self.bins, ranges), np.float32).ravel()
        shares: Vector = counts / counts.sum()
        vector = np.sqrt(shares) if self.root else shares
        return vector / np.linalg.norm(vector) if self.cosine else vector


def sample_pixels(image: Picture, count: int = SAMPLED_PIXELS) -> Picture:
    """An even grid of at most about `count` pixels. Picking, unlike averaging, invents no colours."""
    if image.size[0] * image.size[1] <= count:
        return image
    size = size_for_area(image.size, count)
    return Picture(np.asarray(cv2.resize(image.rgb, size, interpolation=cv2.INTER_NEAREST)))
