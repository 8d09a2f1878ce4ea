"""What the engine keeps in an index's manifest: its methods, its folders, and how its models were fitted."""

import dataclasses
import pkgutil
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lookalike.catalog.migration import settings_of
from lookalike.errors import InvalidInputError
from lookalike.features.feature import Feature, LearnedFeature
from lookalike.methods.method import Method
from lookalike.methods.registry import from_record, options_of, parse_method, to_record
from lookalike.methods.vectors import Vectors
from lookalike_indexes import Mask
from lookalike_indexes.store.manifest import Manifest
from lookalike_indexes.store.tables import Tables

SAMPLE_SIZE = 5000
SETTLED_SIZE = 4000  # a refit reads every image again, so from here on it is the user's call
_REFIT_GROWTH = 0.15  # subjects that a model has not seen rank less well, and they arrive one at a time
_SAMPLE_LEFT = 0.5  # below this share of its images, a model mostly describes what is gone
FROZEN = "frozen"  # in the details of a space whose model other indexes share
_OTHER_FEATURES = {
    "landmarks": "lookalike.features.landmarks.codes:LANDMARKS",
    "postings": "lookalike.features.objects.postings:LOCAL_POSTINGS",
}
RETRAIN_DUE = "the models were fitted mostly on other images, so results are poorer. Run: lookalike retrain"


def new_settings(specs: Iterable[str | Method]) -> dict[str, Any]:
    methods = with_methods([], specs)
    return {
        "holds": "vectors" if isinstance(methods[0], Vectors) else "images",
        "methods": [to_record(method) for method in methods],
        "features": [],
        "folders": {},
        "mounts": [],
    }


def methods_of(manifest: Manifest) -> list[Method]:
    return [from_record(record) for record in settings_of(manifest)["methods"]]


def other_feature(name: str) -> Feature:
    """One that an index can keep without a method."""
    feature: Feature = pkgutil.resolve_name(_OTHER_FEATURES[name])
    return feature


def kept_features(manifest: Manifest) -> dict[str, Feature]:
    """All that a build keeps up to date: the methods' features, and those that serve something else."""
    others = [other_feature(name) for name in settings_of(manifest)["features"]]
    return features_of(methods_of(manifest)) | {feature.key: feature for feature in others}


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
    repeats: int = 0  # those of its images that had the content of another, and so taught it nothing
    pictures: int = 0  # in those images, if there are videos or documents among them

    @property
    def is_settled(self) -> bool:
        return self.images - self.repeats >= SETTLED_SIZE

    def coverage(self, rows: Mask, queued: int | None = None) -> "Coverage":
        """Of these rows, by id, and `queued` more images: by default, the rest of the fit's own build."""
        awaited = max(0, self.next_id - len(rows))  # the build that fitted the model has not finished
        queued = awaited if queued is None else queued
        resumed = abs(queued - awaited) <= _REFIT_GROWTH * self.images
        seen = int(np.count_nonzero(rows[: self.next_id])) + (min(queued, awaited) if resumed else 0)
        seen = min(seen, self.images)
        return Coverage(self, seen, int(np.count_nonzero(rows)) + queued - seen)


@dataclasses.dataclass(frozen=True)
class Coverage:
    """How well a model's sample stands for the collection as it is now."""

    fit: Fit
    seen: int  # images that were there at the fit, and still are
    unseen: int

    @property
    def has_lost_its_sample(self) -> bool:
        return self.seen + self.unseen > 0 and self.seen < self.fit.images * _SAMPLE_LEFT

    @property
    def is_outgrown(self) -> bool:
        """Whether the model has not seen three quarters of the images."""
        return self.unseen > 3 * self.seen

    @property
    def wants_refit(self) -> bool:
        """A collection is refitted as it changes, until its models have seen `SETTLED_SIZE` of its images."""
        if self.has_lost_its_sample:
            return self.seen < SETTLED_SIZE
        if self.fit.is_settled:
            return False
        # A few long films cost as much to read as a settled collection, but say little of files to come.
        if self.fit.pictures >= SETTLED_SIZE:
            return self.is_outgrown
        return self.unseen >= self.fit.images * _REFIT_GROWTH

    @property
    def wants_retrain(self) -> bool:
        return self.wants_refit or self.has_lost_its_sample or self.is_outgrown


def staged_space(key: str, fingerprint: str = "") -> str:
    """The name of the space that a refit fills, beside the one in use."""
    return f"{key}+{fingerprint}"


def is_staged(space: str) -> bool:
    return "+" in space


def fit_of(manifest: Manifest, space: str) -> Fit | None:
    details = manifest.spaces[space].details if space in manifest.spaces else {}
    return Fit(**details["fit"]) if "fit" in details else None


def latest_fits(manifest: Manifest) -> list[Fit]:
    """One for each learned feature: that of its refit, if one is under way."""
    by_feature = {space.partition("+")[0]: fit_of(manifest, space) for space in sorted(manifest.spaces)}
    return [fit for fit in by_feature.values() if fit]


def is_retrain_due(tables: Tables, spaces: Iterable[str]) -> bool:
    fits = [fit for space in spaces if (fit := fit_of(tables.manifest, space))]
    rows = tables.live_bits().mask(tables.manifest.next_id) if fits else np.zeros(0, bool)
    return any(fit.coverage(rows).wants_retrain for fit in fits)


def pins(known: Method, wanted: Method) -> bool:
    """Whether `known` is `wanted`, with at most some open options filled in."""
    return known.name == wanted.name and all(
        value is None or value == getattr(known, option) for option, value in options_of(wanted).items()
    )
