"""What a feature is: its parameters and its arithmetic."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

from lookalike.images.decode import DECODER_VERSION
from lookalike.images.picture import Picture
from lookalike_indexes import Metric, Record, SpaceKind

Model: TypeAlias = Mapping[str, NDArray[Any]]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Feature(ABC):
    """A frozen dataclass of parameters that turns a picture into a vector of fixed length."""

    version: ClassVar[int] = 1  # raise it when the same parameters would give other vectors
    kind: ClassVar[SpaceKind] = SpaceKind.VECTORS
    batch_size: ClassVar[int] = 64  # the most pictures that `extract_batch` should get
    wants_detail: ClassVar[bool] = False  # whether it reads `Picture.detailed`
    queries_differ: ClassVar[bool] = False  # whether `query` finds more than `stored_query`

    @property
    def metric(self) -> Metric:
        """How vectors are compared. A subclass can simply set `metric = Metric.L1`."""
        return Metric.L2

    def prepare(self) -> None:  # noqa: B027
        """Slow work that need be done only once, such as a download. It precedes a build's extraction."""

    def worker_limit(self) -> int | None:
        """The most workers to start unless the user says otherwise, where each holds something large."""
        return None

    @abstractmethod
    def extract(self, image: Picture) -> NDArray[Any]: ...

    def extract_batch(self, images: Sequence[Picture]) -> NDArray[Any]:
        """What the build calls. Override it where a batch is cheaper than its images one by one."""
        return np.array([self.extract(image) for image in images], dtype=np.float32)

    def query(self, image: Picture) -> Any:
        """What a method's `rank` gets of a query."""
        return self.extract(image)

    def stored_query(self, stored: NDArray[Any]) -> Any:
        """The same for an indexed image, from what `extract` gave."""
        return stored

    @cached_property
    def key(self) -> str:
        """The name under which the vectors are stored. Equal keys share them across methods."""
        parameters = [(f.name, getattr(self, f.name)) for f in dataclasses.fields(self) if f.compare]
        recipe = repr((self.version, DECODER_VERSION, str(self.metric), parameters))
        return f"{type(self).__name__}-{xxhash.xxh3_64_hexdigest(recipe.encode())}"


def wants_detail(features: Iterable[Feature]) -> bool:
    return any(feature.wants_detail for feature in features)


@dataclass(frozen=True)
class RecordFeature(Feature):
    """It gives bytes of any length. With `kind = SpaceKind.POSTINGS`, they get an inverted file."""

    kind: ClassVar[SpaceKind] = SpaceKind.RECORDS
    metric = Metric.NONE

    @abstractmethod
    def extract(self, image: Picture) -> Record: ...

    def extract_batch(self, images: Sequence[Picture]) -> NDArray[np.object_]:
        return np.fromiter(map(self.extract, images), object, len(images))

    def steered(self, query: Any | None, like: Sequence[Any], unlike: Sequence[Any]) -> Any:
        """Records cannot be averaged, so by default marks only move a method's vectors."""
        return like[0] if query is None else query


class Sample(Protocol):
    """Pictures of the collection in a seeded random order, and the worker processes that can read them."""

    def __len__(self) -> int:
        """At least 1, and at most 5,000."""

    def first(self, count: int) -> "Sample":
        """A smaller random sample."""

    def map(self, function: Callable[[Picture], NDArray[Any]]) -> list[NDArray[Any]]:
        """Apply a function to each picture, in parallel. Unreadable images are left out."""

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in a worker, on one thread. scikit-learn belongs there, away from FAISS."""

    def offer(self, vectors: Iterable[NDArray[Any]]) -> None:
        """What `extract` will give for each picture of the last `map`, so that the build need not call it."""


@dataclass(frozen=True)
class LearnedFeature(Feature):
    """A feature whose `extract` reads a model that was fitted on the collection."""

    seed: int = field(default=0, kw_only=True)
    model: Model = field(default_factory=dict, kw_only=True, compare=False, repr=False)

    @abstractmethod
    def fit(self, sample: Sample) -> Model:
        """Learn plain arrays. A sample of one image must work, and the vector's length must stay above 0."""

    def with_model(self, model: Model) -> Self:
        return dataclasses.replace(self, model=model)
