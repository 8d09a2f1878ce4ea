"""Fisher vectors of a picture's texture, shape and colour, joined and projected to one short vector."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.fisher.mixture import Mixture
from lookalike.features.fisher.patches import describe_patches
from lookalike.features.projection import fit_projection, unit
from lookalike.images.picture import Picture
from lookalike_indexes import Vector

# The dimensions and the Gaussians of each part's mixture, in the order of `describe_patches`.
PARTS = {"texture": (20, 48), "shape": (24, 48), "color": (6, 64)}
SHAPE_WEIGHT = 0.85  # beside 1 for texture
TRAINING_PICTURES = 250
TRAINING_PATCHES = 20_000


@dataclass(frozen=True)
class FisherVector(LearnedFeature):
    """A unit vector. `color` is the weight of the colour part, beside 1 for texture."""

    dimensions: int = 128
    color: float = 0.8

    version = 3

    def fit(self, sample: Sample) -> Model:
        few = sample.first(TRAINING_PICTURES)
        drawn = few.map(partial(self._draw_patches, count=TRAINING_PATCHES // len(few)))
        mixtures = sample.run(self._fit_mixtures, np.concatenate(drawn))
        encoded = sample.map(self.with_model(mixtures)._encode_compactly)
        return {**mixtures, **sample.run(self._fit_projection, encoded)}

    def extract(self, image: Picture) -> Vector:
        return unit((self._encode(image) - self.model["mean"]) @ self.model["projection"])

    def _encode(self, image: Picture) -> Vector:
        texture, shape, color = (
            mixture.fisher_vector(*patches)
            for mixture, patches in zip(self._mixtures, describe_patches(image), strict=True)
        )
        return np.concatenate([texture, SHAPE_WEIGHT * shape, self.color * color])

    @cached_property
    def _mixtures(self) -> list[Mixture]:
        return [Mixture(*(self.model[f"{part}_{array.name}"] for array in fields(Mixture))) for part in PARTS]

    def _draw_patches(self, image: Picture, count: int) -> NDArray[np.void]:
        """Records that hold a random descriptor of each part."""
        # Seeded by the picture too, or every picture would give the same few places.
        random = np.random.default_rng([self.seed, int(image.gray.sum())])
        drawn = [random.choice(patches.descriptors, count) for patches in describe_patches(image)]
        layout = [(part, np.float32, rows.shape[1]) for part, rows in zip(PARTS, drawn, strict=True)]
        return np.hstack(drawn).view(layout).ravel()

    def _fit_mixtures(self, drawn: NDArray[np.void]) -> Model:
        return {
            f"{part}_{name}": array
            for part, (dimensions, gaussians) in PARTS.items()
            for name, array in asdict(Mixture.fit(drawn[part], dimensions, gaussians, self.seed)).items()
        }

    def _encode_compactly(self, image: Picture) -> NDArray[np.float16]:
        """At half precision, because a whole sample of these is held in memory and sent to a worker."""
        return self._encode(image).astype(np.float16)

    def _fit_projection(self, encoded: list[NDArray[np.float16]]) -> Model:
        rows = np.array(encoded, np.float32)
        mean = rows.sum(axis=0) / (len(rows) + 1)  # the true mean of one image would leave nothing of it
        rows -= mean
        return {"mean": mean, "projection": fit_projection(rows, self.dimensions, self.seed)}
