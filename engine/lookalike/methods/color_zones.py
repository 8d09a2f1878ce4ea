"""The colour layout from Maniar, Pathak, Kadvani and Shah."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lookalike.features.color.zones import ZoneColors
from lookalike.features.feature import Feature
from lookalike.methods.method import Method


@dataclass(frozen=True)
class ColorZones(Method):
    """The same layout of colours: the nearest mean colours in five zones."""

    name = "color-zones"

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [ZoneColors()]
