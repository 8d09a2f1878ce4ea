"""The bag of features (Salih and Abdulla, 2021, section 3.1)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from lookalike.features.dense_sift import dense_sift
from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.kmeans import fit_centres, nearest_centres
from lookalike.features.two_layer.surf import surf
from lookalike.features.two_layer.wang_size import gray_at_wang_size
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Metric, Vector

Descriptor: TypeAlias = Literal["sift", "surf"]

TRAINING_PICTURES = 400
TRAINING_DESCRIPTORS = 60_000
AXES = 32  # words are matched along the leading principal axes: as precise as all 128, and faster


@dataclass(frozen=True)
class VisualWords(LearnedFeature):
    """The square root of each word's share of the picture's local descriptors."""

    words: int = 500
    descriptor: Descriptor = "sift"

    metric = Metric.L1

    def fit(self, sample: Sample) -> Model:
        sample = sample.first(TRAINING_PICTURES)
        drawn = sample.map(partial(self._draw, count=TRAINING_DESCRIPTORS // len(sample)))
        return sample.run(self._vocabulary, np.concatenate(drawn))

    def extract(self, image: Picture) -> Vector:
        words = nearest_centres(self._describe(image) @ self.model["axes"], self.model["centres"])
        return np.sqrt(np.bincount(words, minlength=self.words) / len(words), dtype=np.float32)

    def _describe(self, image: Picture) -> Matrix:
        gray = gray_at_wang_size(image)
        return surf(gray) if self.descriptor == "surf" else dense_sift(gray)

    def _draw(self, image: Picture, count: int) -> Matrix:
        descriptors = self._describe(image)
        # Seeded by the picture too, or every picture would give the same few places.
        random = np.random.default_rng([self.seed, int(image.gray.sum())])
        return descriptors[random.permutation(len(descriptors))[:count]]

    def _vocabulary(self, descriptors: Matrix) -> Model:
        centred = descriptors - descriptors.mean(axis=0)
        axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred).eigenvectors[:, -AXES:])
        return {"axes": axes, "centres": fit_centres(descriptors @ axes, self.words, self.seed)}
