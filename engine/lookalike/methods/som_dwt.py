"""Huneiti and Daoud, 2015, "Content-Based Image Retrieval Using SOM and DWT"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from lookalike.features.feature import Feature
from lookalike.features.som_dwt.block_texture import BlockTexture
from lookalike.features.som_dwt.color_cluster import ColorCluster
from lookalike.features.som_dwt.dominant_hues import DominantHues
from lookalike.methods.limits import MAX_SEED, require_choice, require_range
from lookalike.methods.method import Method, Query

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

Neighbors: TypeAlias = Literal[0, 1, 2, 3, 4, 8]
Block: TypeAlias = Literal[2, 4, 8, 16]


@dataclass(frozen=True)
class SomDwt(Method):
    """Similar textures among images of similar colours.

    It takes the nearest textures in the colour cluster of the nearest texture of all.
    """

    name = "som-dwt"

    neighbors: Neighbors = 0  # clusters to search beside the anchor's
    side: int = 3  # of the map of clusters
    hue_side: int = 4  # of the map that quantises each picture's hues
    levels: int = 2  # of the wavelet transform
    block: Block = 8  # the side of the blocks of coefficients that are averaged
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice(self, "neighbors", Neighbors)
        require_range(self, "side", 1, 16)
        require_range(self, "hue_side", 1, 8)
        require_range(self, "levels", 1, 4)
        require_choice(self, "block", Block)
        require_range(self, "seed", 0, MAX_SEED)

    @cached_property
    def cluster(self) -> ColorCluster:
        return ColorCluster(DominantHues(self.levels, self.hue_side), self.side, seed=self.seed)

    @cached_property
    def texture(self) -> BlockTexture:
        return BlockTexture(self.levels, self.block)

    @property
    def features(self) -> Sequence[Feature]:
        return [self.cluster, self.texture]

    @property
    def query_features(self) -> Sequence[Feature]:
        return [self.texture]  # the cluster is the anchor's

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        anchor = pool.nearest(self.texture, query, 1)
        return self._clusters_of(anchor, pool).nearest(self.texture, query, k)

    def _clusters_of(self, anchor: Candidates, pool: Candidates) -> Candidates:
        if not (self.neighbors and len(anchor)):
            return pool.same(self.cluster, anchor)
        (place,) = anchor.vectors(self.cluster)
        return pool.among(self.cluster, self.cluster.nodes_around(place, self.neighbors))
