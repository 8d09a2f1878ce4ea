"""Local binary patterns of wavelet bands (Salih and Abdulla, 2021, section 3.2)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import Feature
from lookalike.features.two_layer.wang_size import gray_at_wang_size
from lookalike.features.wavelet import Band, haar_bands
from lookalike.images.picture import Picture, Pixels
from lookalike_indexes import Metric, Vector

BINS = 256
RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # lowest bit first


@dataclass(frozen=True)
class BandTexture(Feature):
    """For each band, the square root of a histogram: of its patterns, or without `lbp` of its magnitudes."""

    bands: tuple[Band, ...] = ("lh", "hl")
    level: int = 1
    lbp: bool = True

    metric = Metric.L1

    @property
    def length(self) -> int:
        return BINS * len(self.bands)

    def extract(self, image: Picture) -> Vector:
        bands = haar_bands(gray_at_wang_size(image), self.level)
        return np.concatenate([self._histogram(bands[name]) for name in self.bands])

    def _histogram(self, band: NDArray[np.float32]) -> Vector:
        if self.lbp:
            # Back to exact sums of pixels: rounding noise would break the ties of flat regions at random.
            codes = binary_patterns(np.rint(band * 2**self.level).astype(np.int16))
        else:
            codes = np.asarray(cv2.convertScaleAbs(band, alpha=1 / 2**self.level))
        counts = np.asarray(cv2.calcHist([codes], [0], None, [BINS], [0, BINS]), np.float32).ravel()
        return np.asarray(np.sqrt(counts / codes.size))


def binary_patterns(plane: NDArray[np.int16]) -> Pixels:
    """For each inner value, one bit for each of its eight neighbours that is at least as large."""
    height, width = plane.shape
    centre = plane[1:-1, 1:-1]
    codes = np.zeros(centre.shape, np.uint8)
    for bit, (dy, dx) in enumerate(RING):
        neighbour = plane[1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx]
        codes |= (neighbour >= centre).view(np.uint8) * np.uint8(1 << bit)
    return codes
