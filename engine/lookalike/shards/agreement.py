"""Whether some indexes can be searched as one: the same methods and models, and no image twice."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lookalike.catalog.folders import known_folders
from lookalike.catalog.migration import settings_of
from lookalike.catalog.settings import features_of, methods_of
from lookalike.errors import InvalidInputError
from lookalike.images.series.series import evenly
from lookalike.methods.method import Method
from lookalike.methods.registry import Absent, label_of
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.shards.snapshot import ShardedSnapshot
from lookalike_indexes.shards.survey import Summary, versions_of

_COMPARED_KEYS = 32  # of each shard


def agreed_settings(names: Sequence[str], summaries: Sequence[Summary]) -> dict[str, Any]:
    """Those of the whole. It has the methods that all shards have, so they can gain one in turn."""
    settings = [settings_of(summary.manifest) for summary in summaries]
    records, methods = settings[0]["methods"], methods_of(summaries[0].manifest)
    common = [at for at, record in enumerate(records) if all(record in each["methods"] for each in settings)]
    if 0 not in common:
        other = next(
            name for name, each in zip(names, settings, strict=True) if records[0] not in each["methods"]
        )
        raise InvalidInputError(
            f"{other} lacks the method '{label_of(methods[0])}' of {names[0]}. {_advice(names[0])}"
        )
    for at in common:
        _require_same_models(names, summaries, methods[at])
    folders = {path: folder for each in summaries for path, folder in known_folders(each.manifest).items()}
    return settings[0] | {"methods": [records[at] for at in common], "folders": folders}


def require_disjoint(snapshot: ShardedSnapshot) -> None:
    """By some keys of each shard, which shows a copy, or shards that were cut from the same files unlike."""
    names = snapshot.names
    owners = [
        (name, key) for name, keys in zip(names, snapshot.each(_some_keys), strict=True) for key in keys
    ]
    for name, ids in zip(
        names, snapshot.each(Snapshot.ids_in_order, [key for _, key in owners]), strict=True
    ):
        for owner, key in (owners[at] for at in np.flatnonzero(ids >= 0).tolist()):
            if owner != name:
                raise InvalidInputError(f"{name} and {owner} both hold {key}. An image must be in one shard")


def _require_same_models(names: Sequence[str], summaries: Sequence[Summary], method: Method) -> None:
    for space in () if isinstance(method, Absent) else features_of([method]):
        holders: dict[tuple[str, int | None], str] = {}
        for name, summary in zip(names, summaries, strict=True):
            if summary.manifest.count and (version := versions_of(summary).get(space)):
                holders.setdefault(version, name)
        if len(holders) > 1:
            first, other, *_ = holders.values()
            if len({identity for identity, _ in holders}) == 1:
                raise InvalidInputError(f"{first} and {other} hold vectors of different lengths")
            raise InvalidInputError(
                f"{first} and {other} have different models for '{label_of(method)}', "
                f"so their vectors do not compare. {_advice(first)}"
            )


def _some_keys(snapshot: Snapshot) -> list[str]:
    ids = np.flatnonzero(snapshot.live)
    return snapshot.keys(ids[evenly(range(len(ids)), _COMPARED_KEYS)]) if len(ids) else []


def _advice(donor: str) -> str:
    return f"Build every shard with: --models-from {donor}"
