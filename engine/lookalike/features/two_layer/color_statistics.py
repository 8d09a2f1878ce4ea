"""Mean and entropy of colour channels (Salih and Abdulla, 2021, section 3.4.1)."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from lookalike.features.color.histogram import sample_pixels
from lookalike.features.feature import Feature
from lookalike.images.picture import Picture
from lookalike_indexes import Metric, Vector

ColorSpace: TypeAlias = Literal["rgb", "hsv", "ycbcr"]

LEVELS = 256
CONVERSIONS = {"hsv": cv2.COLOR_RGB2HSV_FULL, "ycbcr": cv2.COLOR_RGB2YCrCb}


@dataclass(frozen=True)
class ColorStatistics(Feature):
    """The mean of each channel of each space, then their entropies. All run from 0 to 1."""

    spaces: tuple[ColorSpace, ...] = ("rgb", "hsv", "ycbcr")

    metric = Metric.L1

    @property
    def length(self) -> int:
        return 6 * len(self.spaces)

    def extract(self, image: Picture) -> Vector:
        rgb = sample_pixels(image).rgb
        views = [rgb if space == "rgb" else cv2.cvtColor(rgb, CONVERSIONS[space]) for space in self.spaces]
        channels = range(3 * len(views))
        counts = np.array([cv2.calcHist(views, [c], None, [LEVELS], [0, LEVELS]).ravel() for c in channels])
        shares = counts / counts[0].sum()
        means = shares @ np.arange(LEVELS) / (LEVELS - 1)
        entropies = -np.vecdot(shares, np.log2(shares + (shares == 0))) / np.log2(LEVELS)
        return np.concatenate([means, entropies], dtype=np.float32)
