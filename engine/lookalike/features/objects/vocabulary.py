"""Visual words, and 64-bit codes that place a descriptor within its word (Jégou, Douze and Schmid, 2008).

A word is a pair of centres, one for each half of the projected descriptor (Babenko and Lempitsky, 2012).
So 65,536 words cost as little to fit and to search as 512, and a few pictures are enough to fit them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.features.kmeans import fit_centres
from lookalike.features.objects.descriptors import of_negative
from lookalike.features.objects.local_features import describe
from lookalike.images.picture import Picture
from lookalike_indexes import Ids, Matrix, Vector

Codes: TypeAlias = NDArray[np.uint64]

BITS = 64  # and dimensions after the projection
CENTRES = 256  # for each half
WHITENING = 0.35  # a power of each component's variance; 0.5 would be full
TRAINING_PICTURES = 300
TRAINING_DESCRIPTORS = 40_000
LEAST_DESCRIPTORS = 8_000  # fewer are made up to this from noise
PROBED_CENTRES = 4  # for each half
RESIDUAL = 0.09  # the usual size of a rotated residual's values, of which a code keeps the signs

_NOISE_SIDE = 256


@dataclass(frozen=True)
class Vocabulary:
    """Plain arrays, so that `asdict` gives a feature's model."""

    mean: Vector
    projection: Matrix
    centres: Matrix  # half x centre x value
    rotation: Matrix

    @classmethod
    def fit(cls, descriptors: Matrix, seed: int) -> Self:
        """From any number, even none. It uses scikit-learn, so call it through `Sample.run`."""
        random = np.random.default_rng(seed)
        descriptors = random.permutation(_made_up(descriptors, random))[:TRAINING_DESCRIPTORS]
        variances, axes = np.linalg.eigh(np.cov(descriptors.T))
        strongest = np.argsort(-variances)[:BITS]
        dealt = strongest[np.argsort((np.arange(BITS) + 1) % 4 // 2, kind="stable")]  # ABBA, for equal halves
        mean = descriptors.mean(axis=0)
        projection = (axes[:, dealt] / (variances[dealt] + 1e-6) ** WHITENING).astype(np.float32)
        halves = np.hsplit(_unit((descriptors - mean) @ projection), 2)
        centres = np.array([fit_centres(half, CENTRES, seed) for half in halves])
        return cls(
            mean, projection, centres, np.linalg.qr(random.normal(size=(BITS, BITS)))[0].astype(np.float32)
        )

    def project(self, descriptors: Matrix) -> Matrix:
        return _unit((descriptors - self.mean) @ self.projection)

    def nearest_words(self, points: Matrix, count: int) -> Ids:
        """A row for each projected descriptor, nearest first. `count` is at most `PROBED_CENTRES`²."""
        each = min(count, PROBED_CENTRES)
        (first, to_first), (second, to_second) = (
            _nearest(half, centres, each)
            for half, centres in zip(np.hsplit(points, 2), self.centres, strict=True)
        )
        words = (first[:, :, None] * CENTRES + second[:, None]).reshape(-1, each * each)
        closeness = (to_first[:, :, None] + to_second[:, None]).reshape(words.shape)
        return np.take_along_axis(words, np.argsort(-closeness, axis=1)[:, :count], axis=1)

    def codes(self, points: Matrix, numbers: Ids, words: Ids) -> Codes:
        """The code of `points[numbers[i]]` within `words[i]`."""
        signs = (points @ self.rotation).take(numbers, axis=0) > self._rotated(words)
        return np.packbits(signs.ravel()).view("<u8")

    def decode(self, words: Ids, codes: Codes) -> Matrix:
        """Roughly the projected descriptors that were encoded."""
        signs = (
            np.unpackbits(np.ascontiguousarray(codes).view(np.uint8)).reshape(-1, BITS) * np.float32(2) - 1
        )
        return _unit((self._rotated(words) + np.float32(RESIDUAL) * signs) @ self.rotation.T)

    def _rotated(self, words: Ids) -> Matrix:
        first, second = self._rotated_centres
        centres: Matrix = first.take(words // CENTRES, axis=0)
        centres += second.take(words % CENTRES, axis=0)
        return centres

    @cached_property
    def _rotated_centres(self) -> Matrix:
        return self.centres @ self.rotation.reshape(2, BITS // 2, BITS)


def _nearest(points: Matrix, centres: Matrix, count: int) -> tuple[Ids, Matrix]:
    """Repeated `argmax` is several times faster than a partition, for so few."""
    closeness = points @ centres.T
    closeness -= np.einsum("ij,ij->i", centres, centres) / 2
    rows, found, values = np.arange(len(points)), [], []
    for _ in range(count):
        found.append(best := closeness.argmax(axis=1))
        values.append(closeness[rows, best])
        closeness[rows, best] = -np.inf
    return np.column_stack(found), np.column_stack(values)


def _made_up(descriptors: Matrix, random: np.random.Generator) -> Matrix:
    """With the negatives that queries ask for, and with descriptors of blotchy noise if there are too few."""
    descriptors = np.vstack([descriptors, of_negative(descriptors)])
    while len(descriptors) < LEAST_DESCRIPTORS:
        noise = random.normal(size=(_NOISE_SIDE, _NOISE_SIDE))
        blotches = cv2.GaussianBlur(noise, (0, 0), random.uniform(1, 4), sigmaY=random.uniform(1, 4)) > 0
        picture = Picture(np.dstack(3 * [blotches * np.uint8(255)]))
        descriptors = np.vstack([descriptors, describe(picture).descriptors])
    return descriptors


def _unit(rows: NDArray[np.floating]) -> Matrix:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))
