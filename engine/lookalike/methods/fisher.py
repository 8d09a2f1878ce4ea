"""The default method: Fisher vectors fitted on the collection, re-ranked by diffusion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.fisher_vector import FisherVector
from lookalike.methods.limits import MAX_SEED, require_range
from lookalike.methods.method import Method, Query

if TYPE_CHECKING:
    from lookalike_indexes.candidates import Candidates


@dataclass(frozen=True)
class Fisher(Method):
    """Texture, shape and colour in one short vector. It needs no downloaded weights."""

    name = "fisher"

    dimensions: int = 128
    rerank: int = 200  # how many of the nearest images are put in a better order; 0 keeps the plain one
    seed: int = 0

    def __post_init__(self) -> None:
        require_range(self, "dimensions", 8, 256)
        require_range(self, "rerank", 0, 2_000)
        require_range(self, "seed", 0, MAX_SEED)

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [FisherVector(self.dimensions, seed=self.seed)]

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        return self.rank_many([query], pool, k)[0]

    def rank_many(self, queries: Sequence[Query], pool: Candidates, k: int) -> list[Candidates]:
        found = pool.nearest_many(self.features[0], queries, max(k, self.rerank))
        return [
            self._reranked(query, nearest).take(slice(k))
            for query, nearest in zip(queries, found, strict=True)
        ]

    def _reranked(self, query: Query, nearest: Candidates) -> Candidates:
        head = nearest.take(slice(self.rerank))
        if len(head) <= 13:
            return nearest
        vectors = np.vstack([query[self.features[0].key], head.vectors(self.features[0])])
        similar = vectors @ vectors.T
        np.fill_diagonal(similar, 0)
        graph = np.maximum(similar, 0) ** 3 * (similar >= np.partition(similar, -12, axis=1)[:, -12, None])
        graph += graph.T
        scale = 1 / np.sqrt(graph.sum(axis=1) + 1e-9)
        graph *= scale * scale[:, None]
        score = source = np.eye(1, len(graph), dtype=np.float32)[0]
        for _ in range(15):
            score = 0.9 * (graph @ score) + source
        order = np.argsort(np.where(head.distances < 1e-3, -np.inf, -score[1:]), kind="stable")
        return nearest.take(np.concatenate([order, np.arange(len(head), len(nearest))]))
