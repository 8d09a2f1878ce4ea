"""The Haar wavelet bands of a plane of pixels."""

from typing import Literal, TypeAlias

import cv2
import numpy as np
import pywt

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

Band: TypeAlias = Literal["ll", "lh", "hl", "hh"]  # approximation; horizontal, vertical and diagonal edges


def haar_approximation(plane: Pixels, levels: int) -> Matrix:
    """The LL band, whose coefficients are scaled means of square blocks: OpenCV finds those far sooner."""
    height, width = (side >> levels for side in plane.shape)
    means = plane[: height << levels, : width << levels].astype(np.float32)
    for level in reversed(range(levels)):
        means = np.asarray(cv2.resize(means, (width << level, height << level), interpolation=cv2.INTER_AREA))
    return means * np.float32(2**levels)


def haar_bands(plane: Pixels, level: int) -> dict[Band, Matrix]:
    """The four bands of one level. Pixels past the last whole block are left out."""
    height, width = (side >> level << level for side in plane.shape)
    low, high = _split_rows(haar_approximation(plane[:height, :width], level - 1))
    (ll, lh), (hl, hh) = _split_rows(low), _split_rows(high)
    return {"ll": ll, "lh": lh, "hl": hl, "hh": hh}


def _split_rows(plane: Matrix) -> list[Matrix]:
    """Each row's low and high half, transposed: PyWavelets is four times slower down columns."""
    return [np.asarray(cv2.transpose(half)) for half in pywt.dwt(plane, "haar")]
