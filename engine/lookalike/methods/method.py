"""What a method is: its features, and a function that ranks with them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from lookalike.errors import MethodError
from lookalike.features.feature import Feature

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

Query: TypeAlias = Mapping[str, Any]  # by `Feature.key`, what `Feature.query` gives: as a rule, a vector

DEFINED: dict[str, type[Method]] = {}


@dataclass(frozen=True)
class Method(ABC):
    """A frozen dataclass of options, each a bool, int, float, str, Literal or None.

    Defining a subclass with a `name` is all it takes to register it. On its own it ranks by the
    distance between vectors of its last feature. The first sentence of its docstring says what it is
    for, and the web page shows it.
    """

    name: ClassVar[str]
    understands_text: ClassVar[bool] = False  # whether it has a `describe_text`

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if "name" in vars(cls):
            DEFINED[cls.name] = cls

    @property
    @abstractmethod
    def features(self) -> Sequence[Feature]:
        """What to store of each image. The last one gives the distances that users see."""

    @property
    def query_features(self) -> Sequence[Feature]:
        """Those that `rank` reads from a query, ending with the last. No other is extracted."""
        return self.features

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        """The best `k` of the pool, best first. Several threads may call it at once."""
        return pool.nearest(self.features[-1], query, k)

    def rank_within(self, query: Query, pool: Candidates, k: int | None, max_distance: float) -> Candidates:
        """The best `k`, or all, of those that near. A method with distances of its own overrides it."""
        pool = pool.within(self.features[-1], query, max_distance)
        return self.rank(query, pool, max(1, len(pool) if k is None else min(k, len(pool))))

    def pinned(self) -> Self:
        """This method as an index records it, with what could drift (a model's revision) made explicit."""
        return self

    def describe_text(self, text: str) -> Query:
        """The query for some words."""
        raise MethodError(f"'{self.name}' cannot search by words. Use --method semantic")
