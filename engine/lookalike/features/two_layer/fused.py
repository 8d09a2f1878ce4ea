"""Texture and colour in one vector (Salih and Abdulla, 2021, section 3.4.1)."""

from dataclasses import dataclass

import numpy as np

from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.two_layer.band_texture import BandTexture
from lookalike.features.two_layer.color_statistics import ColorStatistics
from lookalike.images.picture import Picture
from lookalike_indexes import Metric, Vector

TRAINING_PICTURES = 400
TYPICAL_DISTANCE = 4.0  # between two photos, in either part before scaling


@dataclass(frozen=True)
class Fused(LearnedFeature):
    """Parts joined end to end. Each adds about its weight to the mean distance, evenly over its values."""

    parts: tuple[tuple[BandTexture | ColorStatistics, float], ...]

    metric = Metric.L1

    def fit(self, sample: Sample) -> Model:
        vectors = np.array(sample.first(TRAINING_PICTURES).map(self._join))
        lengths = [part.length for part, _ in self.parts]
        share = 1 / np.repeat(lengths, lengths)
        weights = np.repeat([weight for _, weight in self.parts], lengths)
        # One imagined typical photo keeps the scale sane where the sample hardly varies.
        deviations = np.sqrt(vectors.var(axis=0) + (TYPICAL_DISTANCE * share) ** 2 / len(vectors))
        return {"scales": (weights * share / deviations).astype(np.float32)}

    def extract(self, image: Picture) -> Vector:
        return np.asarray(self._join(image) * self.model["scales"])

    def _join(self, image: Picture) -> Vector:
        return np.concatenate([part.extract(image) for part, _ in self.parts])
