"""Mean colour in five zones of a picture (Maniar, Pathak, Kadvani and Shah, "Color Average")."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lookalike.features.feature import Feature
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Vector

SIDE = 64


@dataclass(frozen=True)
class ZoneColors(Feature):
    """Red, green and blue, from 0 to 1, of the centre, top, bottom, left and right: 15 values."""

    def extract(self, image: Picture) -> Vector:
        pixels = image.resized((SIDE, SIDE)).rgb.reshape(-1, 3).astype(np.float32)
        return (_zone_weights() @ pixels).ravel() / np.float32(255)


@cache
def _zone_weights() -> Matrix:
    """A central disc with a fifth of the area, and the rest cut along the diagonals."""
    y, x = (np.indices((SIDE, SIDE)).reshape(2, -1) + 0.5) / SIDE - 0.5
    centre = np.pi * (x * x + y * y) < 1 / 5
    sides = np.array([-y >= abs(x), y >= abs(x), -x >= abs(y), x >= abs(y)])
    zones = np.vstack([centre, sides & ~centre])
    return np.asarray(zones / zones.sum(axis=1, keepdims=True), np.float32)
