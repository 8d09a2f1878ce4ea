"""Fisher vectors of gradient patches and of colour patches, joined and projected to a short vector."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial

import numpy as np

from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.mixture import Mixture
from lookalike.features.patches import MIRRORED, Patches, color_patches, gradient_patches
from lookalike.images.picture import Picture, resize, size_for_area
from lookalike_indexes import Matrix, Vector

PIXELS = 24_576
AXES = 32
GAUSSIANS = 64
PARTS = ("gradient", "color")


@dataclass(frozen=True)
class FisherVector(LearnedFeature):
    dimensions: int = 128

    def fit(self, sample: Sample) -> Model:
        few = sample.first(250)
        drawn = np.hstack(few.map(partial(self._draw, count=20_000 // len(few))))
        model = sample.run(self._fit_mixtures, drawn)
        encoded = np.array(sample.map(self.with_model(model)._encode))
        return {**model, **sample.run(self._fit_projection, encoded)}

    def extract(self, image: Picture) -> Vector:
        return np.asarray(self.extract_batch([image])[0])

    def extract_batch(self, images: Sequence[Picture]) -> Matrix:
        vectors = (np.array([self._encode(image) for image in images]) - self.model["mean"]) @ self.model[
            "axes"
        ]
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def _encode(self, image: Picture) -> Vector:
        gradients, colors = _patches(image)
        first, second = self._mixtures
        return np.concatenate(
            [
                first.fisher_vector(_fold(gradients.descriptors, self.model), gradients.weights),
                0.6 * second.fisher_vector(*colors),
            ]
        )

    @cached_property
    def _mixtures(self) -> list[Mixture]:
        names = ("shares", "means", "variances")
        return [Mixture(*(self.model[f"{part}_{name}"] for name in names)) for part in PARTS]

    def _draw(self, image: Picture, count: int) -> Matrix:
        random = np.random.default_rng([self.seed, int(image.gray.sum())])
        return np.vstack([random.choice(part.descriptors, count, axis=1) for part in _patches(image)])

    def _fit_mixtures(self, drawn: Matrix) -> Model:
        gradients, colors = drawn[:-6], drawn[-6:]
        covariance = np.cov(gradients[:-2])
        axes = np.linalg.eigh(covariance + covariance[MIRRORED][:, MIRRORED]).eigenvectors.T[::-1][:AXES]
        odd = np.vecdot(axes, axes[:, MIRRORED]) < 0
        model = {"patch_axes": axes.astype(np.float32), "odd": odd}
        for part, points in zip(PARTS, (_fold(gradients, model), colors), strict=True):
            mixture = Mixture.fit(points, GAUSSIANS, self.seed)
            model |= {f"{part}_{name}": array for name, array in asdict(mixture).items()}
        return model

    def _fit_projection(self, encoded: Matrix) -> Model:
        mean = encoded.sum(axis=0) / (len(encoded) + 1)
        encoded = encoded - mean
        axes = np.random.default_rng(self.seed).standard_normal((len(mean), self.dimensions), np.float32)
        for _ in range(3):
            axes = np.linalg.qr(encoded.T @ (encoded @ axes) + 1e-3 * axes).Q
        return {"mean": mean, "axes": axes}


def _patches(image: Picture) -> tuple[Patches, Patches]:
    small = image.resized(size_for_area(image.size, PIXELS))
    return gradient_patches(small.gray), color_patches(
        resize(small.rgb, size_for_area(small.size, PIXELS // 4))
    )


def _fold(descriptors: Matrix, model: Model) -> Matrix:
    points = model["patch_axes"] @ descriptors[:-2]
    points[model["odd"]] *= np.sign(points[model["odd"].argmax()])
    return np.vstack([points, descriptors[-2:]])
