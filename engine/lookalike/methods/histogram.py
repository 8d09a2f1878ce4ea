"""Maniar, Pathak, Kadvani and Shah, "Query by Image Content Using Color Histogram Techniques"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from lookalike.features.color.histogram import ColorHistogram, HistogramSpace
from lookalike.features.feature import Feature
from lookalike.methods.limits import require_choice, require_range
from lookalike.methods.method import Method

Distance: TypeAlias = Literal["euclidean", "cosine"]


@dataclass(frozen=True)
class Histogram(Method):
    """The same colours, wherever they are: the nearest colour histograms.

    The paper's threshold is a search's `max_distance`.
    """

    name = "histogram"

    space: HistogramSpace = "hsv"
    bins: int = 8  # for each channel, but half as many for the V of HSV
    root: bool = True  # compare square roots, so that one large bin cannot drown the rest
    distance: Distance = "euclidean"

    def __post_init__(self) -> None:
        require_choice(self, "space", HistogramSpace)
        require_range(self, "bins", 2, 16)
        require_choice(self, "distance", Distance)

    @cached_property
    def features(self) -> Sequence[Feature]:
        bins = (self.bins, self.bins, self.bins // 2 if self.space == "hsv" else self.bins)
        return [ColorHistogram(self.space, bins, self.root, cosine=self.distance == "cosine")]
