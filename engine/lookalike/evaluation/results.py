"""What an evaluation reports. No figure comes without its protocol."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Protocol:
    labels: str  # where they came from
    images: int
    unlabelled: int  # they are searched, and are always wrong answers
    classes: int
    eligible: int  # images that have something to find
    queries: int  # fewer than `eligible` in a sample
    seed: int
    count_query: bool
    depth: int  # of mAP
    max_distance: float | None
    notes: tuple[str, ...] = ()  # what was noticed in the labels

    def __str__(self) -> str:
        queries = f"{self.queries:,} queries"
        if self.queries < self.eligible:
            queries += f" sampled from {self.eligible:,} with seed {self.seed}"
        parts = [
            "query counted" if self.count_query else "query left out",
            f"{queries} on {self.images:,} images",
            f"{self.classes:,} classes from {self.labels}",
            f"mAP to depth {self.depth:,}",
        ]
        if self.max_distance is not None:
            parts.append(f"distances up to {self.max_distance:g}")
        if self.unlabelled:
            parts.append(f"{self.unlabelled:,} unlabelled")
        if alone := self.images - self.unlabelled - self.eligible:
            parts.append(f"{alone:,} alone in their class and not queried")
        return "; ".join([*parts, *self.notes])


@dataclass(frozen=True)
class Matches:
    """Scores of everything within the threshold, however many results that is."""

    precision: float | None  # over the queries that have a match, if any has
    recall: float
    per_query: float  # the mean number of matches
    answered: float  # the share of queries that have a match


@dataclass(frozen=True)
class Scores:
    """Means over some queries, from 0 to 1."""

    queries: int
    precision: Mapping[int, float]  # by k
    recall: Mapping[int, float]
    map: float
    within: Matches | None  # with `max_distance` only

    def to_json(self) -> dict[str, Any]:
        return {
            "queries": self.queries,
            "precision": {str(k): value for k, value in self.precision.items()},
            "recall": {str(k): value for k, value in self.recall.items()},
            "map": self.map,
            **({"within": asdict(self.within)} if self.within else {}),
        }


@dataclass(frozen=True)
class Evaluation(Scores):
    """One method's scores over all queries."""

    method: str
    protocol: Protocol
    per_class: Mapping[str, Scores] = field(repr=False)
    curve: tuple[tuple[float, float], ...] = field(repr=False)  # mean recall and precision at each rank

    @property
    def count_query(self) -> bool:
        return self.protocol.count_query

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "count_query": self.count_query,
            **super().to_json(),
            "map_depth": self.protocol.depth,
            "protocol": {"summary": str(self.protocol), **asdict(self.protocol)},
            "per_class": {label: scores.to_json() for label, scores in self.per_class.items()},
        }
