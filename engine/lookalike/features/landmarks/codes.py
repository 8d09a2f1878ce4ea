"""Landmarks: 48-bit codes for some spots of a picture, the same in its mirrored, turned and cropped copies.

A code is a perceptual hash of the patch around a blob: the signs of its lowest cosine coefficients,
once the patch is mirrored and turned to a standard pose.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import RecordFeature
from lookalike.features.landmarks.blobs import FINEST, PATCH, find_blobs
from lookalike.images.picture import Picture, Pixels, resize
from lookalike_indexes import Ids, Matrix, Record, Vector

Points: TypeAlias = NDArray[np.complex128]

HALF_CODE = 24  # bits
THUMBNAIL = 16
WEAK_BITS = 3

# The eight ways to mirror and turn. Bit 0 flips x, bit 1 flips y, and bit 2 then swaps them.
POSES = np.array(
    [np.diag([1 - 2 * (pose & 1), 1 - (pose & 2)])[:: -1 if pose & 4 else 1] for pose in range(8)]
)
# RELATIVE_POSE[a, b] takes a patch of pose a to the same patch in pose b.
RELATIVE_POSE = np.array([[np.equal(POSES, b.T @ a).all(axis=(1, 2)).argmax() for b in POSES] for a in POSES])

_SIZES_PER_OCTAVE = 8
_LEVEL_STEPS = 16  # to a grey level: fine enough to show another word in a screenshot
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
class Landmarks(RecordFeature):
    """A record to be read with `LandmarkRows`."""

    count: int = 96

    version = 2

    def extract(self, image: Picture) -> Record:
        small = resize(image.gray, (5 * THUMBNAIL, 5 * THUMBNAIL))
        levels = np.round(_averaged(small, THUMBNAIL) * _LEVEL_STEPS)
        columns = np.zeros((3, 1, self.count), np.int64)
        blobs = find_blobs(image.gray, self.count - 1)
        if len(blobs.x):  # a blank picture has no landmarks, so it matches nothing
            # Landmark 0 is the whole picture, which also survives a change of proportions.
            patches = np.vstack([_averaged(small, PATCH), blobs.patches])
            head, tail, weak, poses = _codes(patches)
            size = np.clip(np.round(np.log2(blobs.sigma / FINEST) * _SIZES_PER_OCTAVE), 0, 31)
            places = (np.round(blobs.x * 255) * 256 + np.round(blobs.y * 255)) * 32 + size
            spots = np.append(0, places).astype(np.int64) * 8 + poses
            columns[:, 0, : len(patches)] = head << HALF_CODE | tail, weak, spots
        width = np.array([(image.size[0] / image.size[1]) ** 0.5])
        return packed(width, levels[None], *columns).view(np.uint8)


LANDMARKS = Landmarks()  # those that an index stores


def packed(widths: NDArray[Any], levels: NDArray[Any], codes: Ids, weak: Ids, spots: Ids) -> NDArray[Any]:
    """A row for each picture. A spot is 8 bits of x, 8 of y, 5 of size and 3 of pose."""
    rows = np.empty(len(widths), _layout(codes.shape[1]))
    rows["width"], rows["levels"] = widths, levels
    rows["code_x_y"], rows["weak_size_pose"] = codes << 16 | spots >> 8, weak << 8 | spots & 255
    return rows


@cache
def _layout(count: int) -> np.dtype[Any]:
    slots = [("code_x_y", "<i8", (count,)), ("weak_size_pose", "<u4", (count,))]
    return np.dtype([*slots, ("levels", "<u2", (THUMBNAIL**2,)), ("width", "<f4")])


@dataclass(frozen=True)
class Spots:
    """Where some landmarks are. Positions are x + iy from the centre, in a picture scaled to an area of 1."""

    position: Points
    size: NDArray[np.float64]
    pose: Ids


class LandmarkRows:
    """Reads `Landmarks` records. A landmark is named by its row and its slot in that row."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows = rows
        self.count: int = rows["code_x_y"].shape[1]

    @classmethod
    def of(cls, records: Iterable[Record], feature: Landmarks = LANDMARKS) -> "LandmarkRows":
        return cls(np.frombuffer(b"".join(record.data for record in records), _layout(feature.count)))

    def __len__(self) -> int:
        return len(self.rows)

    def records(self) -> list[Record]:
        return list(self.rows.view(np.uint8).reshape(len(self), -1))

    def codes(self) -> Ids:
        """By row and slot."""
        return np.asarray(self.rows["code_x_y"] >> 16 & (1 << 2 * HALF_CODE) - 1)

    def weak_bits(self) -> Ids:
        """By row and slot: the bits in the head of each code that an edit flips most easily. 0 if empty."""
        return np.asarray(self.rows["weak_size_pose"] >> 8, np.int64)

    def poses(self, rows: Ids, slots: Ids) -> Ids:
        return np.asarray(self.rows["weak_size_pose"][rows, slots], np.int64) & 7

    def spots(self, rows: Ids, slots: Ids) -> Spots:
        place, extent = self.rows["code_x_y"][rows, slots], self.extents(rows)
        shape = self.rows["weak_size_pose"][rows, slots].astype(np.int64)
        x, y = (place >> 8 & 255) / 255 - 0.5, (place & 255) / 255 - 0.5
        position = x * extent.real + 1j * y * extent.imag
        return Spots(position, 2 ** ((shape >> 3 & 31) / _SIZES_PER_OCTAVE), shape & 7)

    def extents(self, rows: Ids) -> Points:
        """Width + i height, at an area of 1."""
        width = self.rows["width"][rows].astype(np.float64)
        return np.asarray(width + 1j / width)

    def thumbnails(self, rows: Ids) -> Matrix:
        """A row of THUMBNAIL x THUMBNAIL grey levels for each."""
        return np.asarray(self.rows["levels"][rows] / np.float32(_LEVEL_STEPS), np.float32)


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
