"""The auxiliary method that keeps the landmarks of `duplicates` up to date."""

from collections.abc import Sequence
from dataclasses import dataclass

from lookalike.features.feature import Feature
from lookalike.features.landmarks.codes import Landmarks
from lookalike.methods.method import Method

LANDMARKS = Landmarks()


@dataclass(frozen=True)
class LandmarkMethod(Method):
    """What `duplicates` shortlists by. It cannot rank a search."""

    name = "landmarks"
    auxiliary = True

    @property
    def features(self) -> Sequence[Feature]:
        return [LANDMARKS]
