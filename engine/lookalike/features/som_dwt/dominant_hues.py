"""A picture's hues, quantised by a self-organising map (Huneiti and Daoud, 2015, section 2.1)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import Feature
from lookalike.features.som_dwt.block_texture import SIZE
from lookalike.features.wavelet import haar_approximation
from lookalike.images.picture import Picture
from lookalike_indexes import Vector

EPOCHS = 10
FIRST_RADIUS, LAST_RADIUS = 2.0, 0.3  # of the Gaussian neighbourhood, in nodes


@dataclass(frozen=True)
class DominantHues(Feature):
    """The weights of a map trained on the approximation band of hue: half degrees, in ascending order."""

    levels: int = 2
    side: int = 4

    def extract(self, image: Picture) -> Vector:
        hue = cv2.extractChannel(cv2.cvtColor(image.resized(SIZE).rgb, cv2.COLOR_RGB2HSV), 0)
        approximation = haar_approximation(np.asarray(hue), self.levels) / 2**self.levels
        return quantize(np.rint(approximation).astype(np.intp).ravel(), self.side)


def quantize(values: NDArray[np.intp], side: int) -> Vector:
    """The sorted weights of a square batch SOM, trained on small natural numbers.

    Equal values pull alike, so an epoch visits the bins of their histogram and not each value.
    """
    counts = np.bincount(values)
    bins = np.arange(len(counts))
    sums = counts * bins
    nodes = side * side
    weights = np.searchsorted(counts.cumsum(), (np.arange(nodes) + 0.5) / nodes * len(values)).astype(float)
    for pull in _neighbourhoods(side):
        winners = abs(bins[:, None] - weights).argmin(axis=1)
        weights = (pull @ np.bincount(winners, sums, nodes)) / (pull @ np.bincount(winners, counts, nodes))
    return np.sort(weights).astype(np.float32)


@cache
def _neighbourhoods(side: int) -> NDArray[np.float64]:
    """Epochs x nodes x nodes: how hard a winner pulls each node along."""
    nodes = np.indices((side, side)).reshape(2, -1).T
    squares = ((nodes[:, None] - nodes) ** 2).sum(axis=2)
    radii = np.geomspace(FIRST_RADIUS, LAST_RADIUS, EPOCHS)[:, None, None]
    return np.asarray(np.exp(-squares / (2 * radii**2)))
