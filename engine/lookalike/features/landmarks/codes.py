"""Landmarks: 48-bit codes for some spots of a picture, the same in its mirrored, turned and cropped copies.

A code is a perceptual hash of the patch around a blob: the signs of its lowest cosine coefficients,
once the patch is mirrored and turned to a standard pose.
"""

from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import Feature
from lookalike.features.landmarks.blobs import FINEST, PATCH, find_blobs
from lookalike.images.picture import Picture, Pixels, resize
from lookalike_indexes import Ids, Matrix, Metric, Vector

Points: TypeAlias = NDArray[np.complex128]

HALF_CODE = 24  # bits: the whole numbers that a float32 holds exactly
THUMBNAIL = 16
WEAK_BITS = 3

# The eight ways to mirror and turn. Bit 0 flips x, bit 1 flips y, and bit 2 then swaps them.
POSES = np.array(
    [np.diag([1 - 2 * (pose & 1), 1 - (pose & 2)])[:: -1 if pose & 4 else 1] for pose in range(8)]
)
# RELATIVE_POSE[a, b] takes a patch of pose a to the same patch in pose b.
RELATIVE_POSE = np.array([[np.equal(POSES, b.T @ a).all(axis=(1, 2)).argmax() for b in POSES] for a in POSES])

_SIZES_PER_OCTAVE = 8
_THUMBNAIL_VALUES = THUMBNAIL**2 // 2
_LEVEL_BITS = 12  # two to a value, and fine enough to show another word in a screenshot
_LEVEL_STEPS = 16
_BITS = 1 << np.arange(HALF_CODE)[::-1]


def _cosines() -> tuple[Matrix, Vector]:
    """The low two-dimensional cosines, coarsest first, and how strong each tends to be."""
    steps = (np.arange(PATCH) + 0.5) / PATCH
    waves = np.cos(np.pi * np.arange(PATCH)[:, None] * steps)
    waves *= np.exp(-0.15 * (2 * steps - 1) ** 2)  # a tilt moves the rim most, so it counts less
    orders = sorted(np.ndindex(PATCH, PATCH), key=lambda order: np.hypot(*order))[: 3 + 2 * HALF_CODE]
    flat, *rest = (np.outer(waves[down], waves[across]) for down, across in orders)
    cosines = np.array([wave - flat * wave.sum() / flat.sum() for wave in rest], np.float32)
    return cosines, (np.hypot(*np.transpose(orders[3:])) ** -1.6).astype(np.float32)


_COSINES, _TYPICAL = _cosines()
_SLOPES = _COSINES[:2].reshape(2, -1).T
_SHAPES = _COSINES[2:].reshape(2 * HALF_CODE, -1).T


@dataclass(frozen=True)
class Landmarks(Feature):
    """Packed bits, to be read with `LandmarkRows`. The distance between two such vectors means nothing."""

    count: int = 96

    metric = Metric.NONE
    version = 2

    def extract(self, image: Picture) -> Vector:
        vector = np.zeros(1 + _THUMBNAIL_VALUES + 4 * self.count, np.float32)
        vector[0] = (image.size[0] / image.size[1]) ** 0.5
        small = resize(image.gray, (5 * THUMBNAIL, 5 * THUMBNAIL))
        upper, lower = np.round(_averaged(small, THUMBNAIL) * _LEVEL_STEPS).reshape(2, -1)
        vector[1 : 1 + _THUMBNAIL_VALUES] = upper * (1 << _LEVEL_BITS) + lower
        blobs = find_blobs(image.gray, self.count - 1)
        if len(blobs.x):  # a blank picture has no landmarks, so it matches nothing
            # Landmark 0 is the whole picture, which also survives a change of proportions.
            patches = np.vstack([_averaged(small, PATCH), blobs.patches])
            head, tail, weak, poses = _codes(patches)
            size = np.clip(np.round(np.log2(blobs.sigma / FINEST) * _SIZES_PER_OCTAVE), 0, 31)
            places = (np.round(blobs.x * 255) * 256 + np.round(blobs.y * 255)) * 32 + size
            columns = vector[1 + _THUMBNAIL_VALUES :].reshape(4, self.count)
            columns[:, : len(patches)] = head, tail, weak, np.append(0, places) * 8 + poses
        return vector


@dataclass(frozen=True)
class Spots:
    """Where some landmarks are. Positions are x + iy from the centre, in a picture scaled to an area of 1."""

    position: Points
    size: NDArray[np.float64]
    pose: Ids


class LandmarkRows:
    """Reads rows of `Landmarks` vectors. A landmark is named by its row and its slot in that row."""

    def __init__(self, rows: Matrix) -> None:
        self.rows = rows
        self.count = (rows.shape[1] - 1 - _THUMBNAIL_VALUES) // 4
        self._columns = rows[:, 1 + _THUMBNAIL_VALUES :].reshape(len(rows), 4, self.count)

    def __len__(self) -> int:
        return len(self.rows)

    def codes(self) -> Ids:
        """By row and slot."""
        head, tail = (self._columns[:, part].astype(np.int64) for part in (0, 1))
        return np.asarray(head << HALF_CODE | tail)

    def weak_bits(self) -> Ids:
        """By row and slot: the bits in the head of each code that an edit flips most easily. 0 if empty."""
        return self._columns[:, 2].astype(np.int64)

    def poses(self, rows: Ids, slots: Ids) -> Ids:
        return np.asarray(self._columns[rows, 3, slots], np.int64) & 7

    def spots(self, rows: Ids, slots: Ids) -> Spots:
        packed, extent = self._columns[rows, 3, slots].astype(np.int64), self.extents(rows)
        x, y = (packed >> 16) / 255 - 0.5, (packed >> 8 & 255) / 255 - 0.5
        position = x * extent.real + 1j * y * extent.imag
        return Spots(position, 2 ** ((packed >> 3 & 31) / _SIZES_PER_OCTAVE), packed & 7)

    def extents(self, rows: Ids) -> Points:
        """Width + i height, at an area of 1."""
        width = self.rows[rows, 0].astype(np.float64)
        return np.asarray(width + 1j / width)

    def thumbnails(self, rows: Ids) -> Matrix:
        """A row of THUMBNAIL x THUMBNAIL grey levels for each."""
        halves = np.divmod(self.rows[rows, 1 : 1 + _THUMBNAIL_VALUES].astype(np.int32), 1 << _LEVEL_BITS)
        return np.hstack(halves, dtype=np.float32) / np.float32(_LEVEL_STEPS)


def posed_squares(squares: Matrix, poses: Ids) -> Matrix:
    """Each row is a square picture, to be mirrored and turned."""
    return np.take_along_axis(squares, _pixel_orders(isqrt(squares.shape[1]))[poses], axis=1)


def posed(points: Points, poses: Ids | int) -> Points:
    flipped = points.real * (1 - 2 * (poses & 1)) + 1j * points.imag * (1 - (poses & 2))
    return np.where(poses & 4, 1j * flipped.conj(), flipped)


def _codes(patches: Matrix) -> tuple[Ids, Ids, Ids, Ids]:
    across, down = (patches @ _SLOPES).T
    poses = (across < 0) + 2 * (down < 0) + 4 * (np.abs(across) < np.abs(down))
    shape = posed_squares(patches, poses) @ _SHAPES / _TYPICAL
    head, tail = shape[:, :HALF_CODE], shape[:, HALF_CODE:]
    weakest = np.argsort(np.abs(head), axis=1)[:, :WEAK_BITS]
    return (head > 0) @ _BITS, (tail > 0) @ _BITS, _BITS[weakest].sum(axis=1), poses


@cache
def _pixel_orders(side: int) -> Ids:
    order = np.arange(side * side).reshape(side, side)
    flipped = [order, order[:, ::-1], order[::-1], order[::-1, ::-1]]
    return np.array([each.ravel() for each in flipped] + [each.T.ravel() for each in flipped])


def _averaged(gray: Pixels, side: int) -> Vector:
    return np.asarray(
        cv2.resize(gray.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA), np.float32
    ).ravel()
