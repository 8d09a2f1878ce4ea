"""Nearest neighbours among the embeddings of a pretrained image model, by default DINOv2."""

from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar, Self

from lookalike.features.neural.cache import exported
from lookalike.features.neural.embedding import Embedding
from lookalike.features.neural.network import Network, Precision, Side
from lookalike.methods.method import Method


@dataclass(frozen=True)
class Neural(Method):
    """The same kind of thing, whatever its colours. A pretrained image model: needs the extra `neural`."""

    name: ClassVar[str] = "neural"
    sides: ClassVar[tuple[Side, ...]] = ("image",)

    model: str = "facebook/dinov2-small"
    size: int | None = None
    revision: str | None = field(default=None, repr=False)
    precision: Precision | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._network()  # checks the options

    def _network(self) -> Network:
        return Network(self.model, self.size, self.revision, self.precision)

    @property
    def features(self) -> tuple[Embedding]:
        return (Embedding(self._network()),)

    def pinned(self) -> Self:
        network = self._network().pinned()
        for side in self.sides:  # a model that cannot be used fails here, before an index records it
            exported(network, side)
        return replace(self, **asdict(network))
