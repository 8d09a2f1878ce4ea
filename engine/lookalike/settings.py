"""What the engine keeps in an index's manifest: its methods, its folders, and how its models were fitted."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from lookalike.errors import InvalidInputError
from lookalike.features.feature import Feature, LearnedFeature
from lookalike.methods.method import Method
from lookalike.methods.registry import from_record, options_of, parse_method, to_record
from lookalike.methods.vectors import Vectors
from lookalike_indexes.manifest import Manifest
from lookalike_indexes.tables import Tables

SAMPLE_SIZE = 5000
SETTLED_SIZE = 4000  # a refit reads every image again, so from here on it is the user's call
_REFIT_GROWTH = 0.15  # subjects that a model has not seen rank less well, and they arrive one at a time


def new_settings(methods: Iterable[str | Method]) -> dict[str, Any]:
    return {
        "methods": [to_record(method) for method in with_methods([], methods)],
        "folders": {},
        "mounts": [],
    }


def methods_of(manifest: Manifest) -> list[Method]:
    return [from_record(record) for record in manifest.settings["methods"]]


def with_methods(present: Sequence[Method], wanted: Iterable[str | Method]) -> list[Method]:
    methods = list(present)
    for method in [parse_method(spec) for spec in wanted]:
        if not any(pins(known, method) for known in methods) and (pinned := method.pinned()) not in methods:
            methods.append(pinned)
    if len(methods) > 1 and any(isinstance(method, Vectors) for method in methods):
        raise InvalidInputError("'vectors' cannot share an index with another method. Give it one of its own")
    return methods


def features_of(methods: Iterable[Method]) -> dict[str, Feature]:
    return {feature.key: feature for method in methods for feature in method.features}


def with_stored_model(tables: Tables, feature: Feature, space: str | None = None) -> Feature:
    return (
        feature.with_model(tables.model(space or feature.key))
        if isinstance(feature, LearnedFeature)
        else feature
    )


@dataclasses.dataclass(frozen=True)
class Fit:
    """How much a model has seen. It is kept with the model's space."""

    images: int  # in the collection at the time
    next_id: int  # rows from here on came later

    def wants_refit(self, next_id: int) -> bool:
        """A collection is refitted as it grows, until its models have seen `SETTLED_SIZE` images."""
        return self.images < SETTLED_SIZE and next_id - self.next_id >= self.images * _REFIT_GROWTH

    def wants_retrain(self, next_id: int) -> bool:
        """Whether a refit is overdue, or the model has not seen three quarters of the images."""
        return self.wants_refit(next_id) or next_id - self.next_id > 3 * self.images


def staged_space(key: str, model_hash: str = "") -> str:
    """The name of the space that a refit fills, beside the one in use."""
    return f"{key}+{model_hash}"


def fit_of(manifest: Manifest, space: str) -> Fit | None:
    details = manifest.spaces[space].details if space in manifest.spaces else {}
    return Fit(**details["fit"]) if "fit" in details else None


def pins(known: Method, wanted: Method) -> bool:
    """Whether `known` is `wanted`, with at most some open options filled in."""
    return known.name == wanted.name and all(
        value is None or value == getattr(known, option) for option, value in options_of(wanted).items()
    )
