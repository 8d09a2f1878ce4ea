"""Salih and Abdulla, 2021, "An Efficient Two-layer based Technique for Content-based Image Retrieval"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, cast

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.two_layer.band_texture import BandTexture
from lookalike.features.two_layer.color_statistics import ColorSpace, ColorStatistics
from lookalike.features.two_layer.fused import Fused
from lookalike.features.two_layer.surf import import_surf
from lookalike.features.two_layer.visual_words import Descriptor, VisualWords
from lookalike.features.wavelet import Band
from lookalike.methods.limits import MAX_SEED, require_choice, require_choices, require_range
from lookalike.methods.method import Method, Query

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

Part: TypeAlias = Literal["all", "words", "fused", "texture", "color"]


@dataclass(frozen=True)
class TwoLayer(Method):
    """Similar details, texture and colour. Visual words make a shortlist, and the rest put it in order."""

    name = "two-layer"

    words: int = 500  # the paper's k
    shortlist: int = 110  # the paper's M
    descriptor: Descriptor = "sift"
    bands: str = "lh+hl"
    level: int = 1  # of the wavelet transform
    lbp: bool = True
    spaces: str = "rgb+hsv+ycbcr"
    color_weight: float = 0.5  # beside 1 for texture
    part: Part = "all"  # or one layer, or one feature, alone
    seed: int = 0

    def __post_init__(self) -> None:
        require_range(self, "words", 1, 5_000)
        require_range(self, "shortlist", 1, 1_000_000)
        require_choice(self, "descriptor", Descriptor)
        require_choices(self, "bands", Band)
        require_range(self, "level", 1, 3)
        require_choices(self, "spaces", ColorSpace)
        require_range(self, "color_weight", 0.0, 100.0)
        require_choice(self, "part", Part)
        require_range(self, "seed", 0, MAX_SEED)

    @cached_property
    def features(self) -> Sequence[Feature]:
        words = VisualWords(self.words, self.descriptor, seed=self.seed)
        texture = BandTexture(cast(tuple[Band, ...], tuple(self.bands.split("+"))), self.level, self.lbp)
        color = ColorStatistics(cast(tuple[ColorSpace, ...], tuple(self.spaces.split("+"))))
        fused = Fused(((texture, 1.0), (color, float(self.color_weight))), seed=self.seed)
        alone = {"words": words, "fused": fused, "texture": texture, "color": color}
        return [words, fused] if self.part == "all" else [alone[self.part]]

    def pinned(self) -> Self:
        if self.descriptor == "surf":
            import_surf()  # an index must not record a method that it cannot build
        return self

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        if self.part != "all":
            return super().rank(query, pool, k)
        words, fused = self.features
        if k <= self.shortlist:
            return pool.nearest(words, query, self.shortlist).nearest(fused, query, k)
        # Each doubling of the shortlist is ordered alone, so a longer list begins as a shorter one does.
        ends = [0, self.shortlist]
        while ends[-1] < k:
            ends.append(2 * ends[-1])
        by_words = pool.nearest(words, query, ends[-1])
        tiers = [by_words.take(slice(*tier)).nearest(fused, query, k) for tier in pairwise(ends)]
        ids, distances = [tier.ids for tier in tiers], [tier.distances for tier in tiers]
        return pool.ranked(np.concatenate(ids), np.concatenate(distances)).take(slice(k))
