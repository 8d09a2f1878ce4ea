"""Block means of the coarsest wavelet bands (Huneiti and Daoud, 2015, section 2.2)."""

from dataclasses import dataclass

import cv2
import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.wavelet import haar_bands
from lookalike.images.picture import Picture, resize
from lookalike_indexes import Vector

SIZE = (256, 256)


@dataclass(frozen=True)
class BlockTexture(Feature):
    """The four bands of the grey picture are averaged, which gives the paper's count of 64 values."""

    levels: int = 2
    block: int = 8

    def extract(self, image: Picture) -> Vector:
        ll, lh, hl, hh = haar_bands(resize(image.gray, SIZE), self.levels).values()
        blocks = len(ll) // self.block
        means = cv2.resize((ll + lh + hl + hh) / 4, (blocks, blocks), interpolation=cv2.INTER_AREA)
        return np.asarray(means, np.float32).ravel()
