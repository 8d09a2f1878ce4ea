"""A picture's place on a self-organising map of the collection's colours (Huneiti and Daoud, 2015)."""

from dataclasses import dataclass

import numpy as np

from lookalike.features.feature import LearnedFeature, Model, Sample
from lookalike.features.som_dwt.dominant_hues import DominantHues
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Metric, Vector

TRAINING_PICTURES = 1_000
TRAINING_STEPS = 6_000


@dataclass(frozen=True)
class ColorCluster(LearnedFeature):
    """The number of the nearest node, counted row by row, and then the distance to each node."""

    hues: DominantHues
    side: int = 3

    metric = Metric.NONE  # rows are selected by their node, never by distance

    def fit(self, sample: Sample) -> Model:
        colors = np.array(sample.first(TRAINING_PICTURES).map(self.hues.extract))
        return {"cells": sample.run(self._train, colors)}  # the nodes' weights, by their name in every index

    def extract(self, image: Picture) -> Vector:
        distances = np.linalg.norm(self.model["cells"] - self.hues.extract(image), axis=1)
        return np.array([distances.argmin(), *distances], np.float32)

    def nodes_around(self, vector: Vector, count: int) -> list[int]:
        """A picture's node and up to `count` of its neighbours, nearest in colour first.

        Up to four share an edge with it. A larger count takes in those that touch at a corner.
        """
        node, distances = int(vector[0]), vector[1:]
        rows, columns = np.divmod(np.arange(self.side**2), self.side)
        squares = (rows - rows[node]) ** 2 + (columns - columns[node]) ** 2
        neighbors = np.flatnonzero((squares > 0) & (squares <= (1 if count <= 4 else 2)))
        return [node, *neighbors[distances[neighbors].argsort(kind="stable")][:count].tolist()]

    def _train(self, colors: Matrix) -> Matrix:
        from minisom import MiniSom

        som = MiniSom(
            self.side, self.side, colors.shape[1], sigma=0.7, learning_rate=0.3, random_seed=self.seed
        )
        som.random_weights_init(colors)
        som.train(colors, TRAINING_STEPS, random_order=True)
        return np.asarray(som.get_weights(), np.float32).reshape(self.side**2, -1)
