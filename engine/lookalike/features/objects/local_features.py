"""A picture's local features: where each one is, its colour, and its descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.objects.descriptors import LENGTH, dominant_angles, of_negative, root_sift
from lookalike.features.objects.scale_space import find_keypoints
from lookalike.images.picture import Picture, Size, resize
from lookalike_indexes import Matrix

Complex: TypeAlias = NDArray[np.complex64]

DETECTION_PIXELS = 130_000
MOST_ZOOM = 2.0  # small pictures are enlarged, since their finest details are worth having
SHORTEST_SIDE, LONGEST_SIDE = 16, 2048  # of what the detector sees. `cv2.remap` limits the atlas
STORED_FEATURES = 576  # their postings just fill two pages of LMDB
QUERY_FEATURES = 1200
TILTS = ((0.6, 1.0), (1.0, 0.6))  # a query is also described as if seen from the side, and from above
TILTED_FEATURES = 600

COLOUR_SIDE = 64
DARKNESS = 40  # grey levels added before dividing by brightness, or shadows would have wild colours
STRONGEST_CAST = 0.1  # a stronger tint of the highlights is the subject's own colour, not the light's
NEARLY_GREY = 0.03


@dataclass(frozen=True)
class Frames:
    """Where some features are. Lengths are shares of the picture's longer side, from its top left corner."""

    position: Complex  # x + iy
    pose: Complex  # sigma, turned by the feature's angle
    colour: Complex  # hue as the angle, and saturation as the length

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, which: NDArray[Any]) -> "Frames":
        return Frames(self.position[which], self.pose[which], self.colour[which])

    @classmethod
    def joined(cls, parts: Sequence["Frames"]) -> Self:
        columns = zip(*((part.position, part.pose, part.colour) for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))


@dataclass(frozen=True)
class LocalFeatures:
    frames: Frames
    descriptors: Matrix

    def negative(self) -> "LocalFeatures":
        """With light and dark exchanged, as a logo is printed on other backgrounds."""
        frames = Frames(self.frames.position, -self.frames.pose, self.frames.colour)
        return LocalFeatures(frames, of_negative(self.descriptors))


def extent_of(size: Size) -> complex:
    """The bottom right corner, in the units of `Frames`."""
    return complex(*size) / max(size)


def describe(
    picture: Picture, count: int = STORED_FEATURES, tilt: tuple[float, float] = (1, 1)
) -> LocalFeatures:
    """At most `count`, and none for a blank picture. Positions are those before the tilt."""
    zoom = min(MOST_ZOOM, (DETECTION_PIXELS / picture.gray.size) ** 0.5)
    width, height = (
        min(LONGEST_SIDE, max(SHORTEST_SIDE, 8 * round(side * zoom * squeeze / 8)))  # halves evenly
        for side, squeeze in zip(picture.size, tilt, strict=True)
    )
    keypoints = find_keypoints(resize(picture.gray, (width, height)), count)
    if not len(keypoints.x):
        nothing = np.zeros(0, np.complex64)
        return LocalFeatures(Frames(nothing, nothing, nothing), np.zeros((0, LENGTH), np.float32))
    numbers, angles = dominant_angles(keypoints)
    numbers, angles, extent = numbers[:count], angles[:count], extent_of(picture.size)
    across, down = keypoints.x[numbers] / np.float32(width), keypoints.y[numbers] / np.float32(height)
    sigma = keypoints.sigma[numbers] * (extent.real * extent.imag / (width * height)) ** 0.5
    position, pose = across * extent.real + 1j * down * extent.imag, sigma * np.exp(1j * angles)
    frames = Frames(position.astype(np.complex64), pose.astype(np.complex64), _colours(picture, across, down))
    return LocalFeatures(frames, root_sift(keypoints, numbers, angles))


def describe_query(picture: Picture) -> LocalFeatures:
    """More features than are stored, and from tilted views too (Morel and Yu, 2009)."""
    views = [describe(picture, QUERY_FEATURES), *(describe(picture, TILTED_FEATURES, tilt) for tilt in TILTS)]
    return LocalFeatures(
        Frames.joined([view.frames for view in views]), np.vstack([view.descriptors for view in views])
    )


def _colours(picture: Picture, across: Matrix, down: Matrix) -> Complex:
    """At these shares of the width and the height, with the highlights taken for white."""
    small = cv2.cvtColor(resize(picture.rgb, (COLOUR_SIDE, COLOUR_SIDE)), cv2.COLOR_RGB2YCrCb).astype(
        np.float32
    )
    chroma = (small[..., 1:] - 128) / (small[..., :1] + DARKNESS)
    highlights = np.square(np.square(small[..., 0])).ravel() + 1
    cast = np.clip(highlights @ chroma.reshape(-1, 2) / highlights.sum(), -STRONGEST_CAST, STRONGEST_CAST)
    columns, rows = (share[None] * COLOUR_SIDE - 0.5 for share in (across, down))
    sampled = cv2.remap(chroma, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    colours = (sampled[0] - cast).view(np.complex64).ravel()
    # Cameras disagree on saturation more than on hue.
    return np.asarray(colours / np.sqrt(np.abs(colours) + NEARLY_GREY), np.complex64)
