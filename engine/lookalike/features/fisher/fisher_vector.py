"""Fisher vectors of a picture's texture, shape and colour, joined and projected to one short vector."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.fisher.mixture import Mixture
from lookalike.features.fisher.patches import describe_patches
from lookalike.features.projection import fit_projection, unit
from lookalike.images.picture import Picture
from lookalike.runtime.blas import side_by_side
from lookalike_indexes import Matrix, Vector

# The dimensions and the Gaussians of each part's mixture, in the order of `describe_patches`.
# More Gaussians, or a colour histogram as a fourth part, gain little or nothing for the time they take.
PARTS = {"texture": (20, 48), "shape": (24, 48), "color": (6, 64)}
SHAPE_WEIGHT = 0.85  # beside 1 for texture
TRAINING_PICTURES = 250
TRAINING_PATCHES = 20_000
_HALVED = "halved"  # marks a model whose encodings are rounded to half precision. Those of format 1 are not


@dataclass(frozen=True)
class FisherVector(LearnedFeature):
    """A unit vector. `color` is the weight of the colour part, beside 1 for texture."""

    dimensions: int = 128
    # Not fitted: the parts agree on neighbours equally well in collections that need different weights.
    color: float = 0.8

    version = 3

    def fit(self, sample: Sample) -> Model:
        few = sample.first(TRAINING_PICTURES)
        drawn = few.map(partial(self._draw_patches, count=TRAINING_PATCHES // len(few)))
        mixtures = {**sample.run(self._fit_mixtures, np.concatenate(drawn)), _HALVED: np.array([True])}
        encoded = sample.map(self.with_model(mixtures)._encode_compactly)
        projection, vectors = sample.run(self._fit_projection, encoded)
        sample.offer(vectors)
        return {**mixtures, **projection}

    def extract(self, image: Picture) -> Vector:
        return np.asarray(self.extract_batch([image])[0])

    def extract_batch(self, images: Sequence[Picture]) -> Matrix:
        encoded = self._encode(images)
        return _project(encoded.astype(np.float16) if _HALVED in self.model else encoded, self.model)

    def _encode(self, images: Sequence[Picture]) -> Matrix:
        moments = [self._moments(image) for image in images]
        parts = zip(self._mixtures, (1, SHAPE_WEIGHT, self.color), zip(*moments, strict=True), strict=True)
        return np.hstack([weight * mixture.fisher_vectors(np.array(each)) for mixture, weight, each in parts])

    def _moments(self, image: Picture) -> list[Matrix]:
        described = describe_patches(image)
        return [mixture.moments(*patches) for mixture, patches in zip(self._mixtures, described, strict=True)]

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
        def fit(part: str) -> Mixture:
            return Mixture.fit(np.asarray(drawn[part], np.float32), *PARTS[part], self.seed)

        mixtures = side_by_side(fit, PARTS)  # the other workers are waiting for this one
        return {
            f"{part}_{name}": array
            for part, mixture in zip(PARTS, mixtures, strict=True)
            for name, array in asdict(mixture).items()
        }

    def _encode_compactly(self, image: Picture) -> NDArray[np.float16]:
        """At half precision, because a whole sample of these is held in memory and sent to a worker."""
        return np.asarray(self._encode([image])[0], np.float16)

    def _fit_projection(self, encoded: list[NDArray[np.float16]]) -> tuple[Model, Matrix]:
        """Learnt from neighbours, which is more precise than principal axes alone.

        Plain whitening would help a collection of many small classes, but harm one of a few large ones.
        """
        rows = np.array(encoded, np.float32)
        mean = rows.sum(axis=0) / (len(rows) + 1)  # the true mean of one image would leave nothing of it
        rows -= mean
        model = {"mean": mean, "projection": fit_projection(rows, self.dimensions, self.seed)}
        return model, _project(encoded, model)


def _project(encoded: Iterable[NDArray[np.floating]], model: Model) -> Matrix:
    """One at a time: products round differently in other batches, and equal pictures need equal vectors."""
    return unit(np.array([(row - model["mean"]) @ model["projection"] for row in encoded]))
