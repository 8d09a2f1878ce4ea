"""The user's own embeddings, added with `Collection.add_vectors`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lookalike.errors import InvalidInputError, MethodError
from lookalike.features.feature import Feature
from lookalike.images.picture import Picture
from lookalike.methods.method import Method
from lookalike_indexes import Metric, Vector

NO_IMAGES = (
    "this index holds your own vectors: fill it with add_vectors, and search it with a vector or a key"
)


@dataclass(frozen=True)
class Given(Feature):
    """Vectors that are given, not extracted."""

    measure: Metric

    @property
    def metric(self) -> Metric:
        return self.measure

    @cached_property
    def key(self) -> str:
        return f"Given-{self.measure}"

    def extract(self, image: Picture) -> Vector:
        raise MethodError(NO_IMAGES)


@dataclass(frozen=True)
class Vectors(Method):
    name = "vectors"

    metric: Literal["l2", "cosine", "l1"] = "l2"

    def __post_init__(self) -> None:
        if self.metric not in ("l2", "cosine", "l1"):
            raise InvalidInputError(f"the metric must be l2, cosine or l1, not {self.metric!r}")

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [Given(Metric(self.metric))]
