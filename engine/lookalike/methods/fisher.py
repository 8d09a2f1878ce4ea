"""The default method: Fisher vectors fitted on the collection, re-ranked by diffusion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.fisher.fisher_vector import FisherVector
from lookalike.features.projection import unit
from lookalike.methods.limits import MAX_SEED, require_range
from lookalike.methods.method import Method, Query
from lookalike_indexes import Matrix, Vector

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

# Longer or wider diffusion puts the middle of a cluster ahead of the query's closest match.
LINKS = 12  # from each image to its nearest
PERSISTENCE = 0.9  # the share of a score that each step passes on
STEPS = 15

# Diffusion buries a match that has fewer than `LINKS` like it, which is the usual case in an archive.
# So these hits stay in front, in plain order:
FIRST_HITS = 3  # a lone right answer, such as the cover in a photo of a DVD, often leads only narrowly
CLEAR_LEAD = 1.2  # those with this many times the cosine of the hit at `CROWD_RANK`
CROWD_RANK = 10
COPY_DISTANCE = 0.5  # copies and near copies, however many


@dataclass(frozen=True)
class Fisher(Method):
    """Texture, shape and colour in one short vector. It needs no downloaded weights."""

    name = "fisher"

    dimensions: int = FisherVector.dimensions
    color: float = FisherVector.color  # the weight of colour, beside 1 for texture
    rerank: int = 200  # how many of the nearest images are put in a better order; 0 keeps the plain one
    seed: int = 0

    def __post_init__(self) -> None:
        require_range(self, "dimensions", 8, 256)
        require_range(self, "color", 0.0, 10.0)
        require_range(self, "rerank", 0, 2_000)
        require_range(self, "seed", 0, MAX_SEED)

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [FisherVector(self.dimensions, float(self.color), seed=self.seed)]

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        nearest = pool.nearest(self.features[0], query, max(k, self.rerank))
        order = np.arange(len(nearest))
        head = nearest.take(slice(self.rerank))
        if len(head) > 4 * LINKS:  # in a smaller graph, everything is linked to everything
            vector, vectors = query[self.features[0].key], head.vectors(self.features[0])
            scores, cosines = diffuse(vector, vectors), vectors @ unit(vector)
            scores[:FIRST_HITS] = np.inf
            scores[cosines > CLEAR_LEAD * cosines[CROWD_RANK - 1]] = np.inf
            scores[head.distances <= COPY_DISTANCE] = np.inf
            order[: len(head)] = np.argsort(-scores, kind="stable")
        ranked = nearest.take(order[:k])
        ranked.is_plain = nearest.is_plain  # the same hits are re-ranked for any k
        return ranked


def diffuse(query: Vector, vectors: Matrix) -> Vector:
    """Scores that favour images which resemble the query's other matches too (Zhou and others, 2003)."""
    nodes = np.vstack([unit(query), vectors])  # a steered query has any length
    similarity = (nodes @ nodes.T).clip(0, 1)
    to_query = similarity[0].copy()
    np.fill_diagonal(similarity, 0)
    similarity *= similarity >= np.partition(similarity, -LINKS)[:, -LINKS, None]
    graph = similarity * similarity * similarity
    graph = graph + graph.T
    scale = 1 / np.sqrt(graph.sum(axis=1) + 1e-9)
    graph *= PERSISTENCE * scale * scale[:, None]
    scores = source = to_query**3
    for _ in range(STEPS):
        scores = source + graph @ scores
    # On their own, the scores would put the middle of a cluster ahead of the query's closest match.
    return np.asarray(scores * np.sqrt(to_query))[1:]
