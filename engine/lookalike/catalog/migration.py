"""The engine's side of format 1: reading its settings as they are, and converting it at the first write."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lookalike_indexes import SpaceKind

if TYPE_CHECKING:
    from lookalike_indexes.store.manifest import Manifest
    from lookalike_indexes.writer import Writer

_ROWS_A_COMMIT = 16_384


def settings_of(manifest: Manifest) -> dict[str, Any]:
    """In format 2's terms, for reading. Format 1 said both of these things through its list of methods."""
    if "holds" in (settings := manifest.settings):
        return settings
    names = [record["name"] for record in settings["methods"]]
    return settings | {
        "holds": "vectors" if "vectors" in names else "images",
        "methods": [record for record in settings["methods"] if record["name"] != "landmarks"],
        "features": ["landmarks"] if "landmarks" in names else [],
    }


def migrate(writer: Writer) -> None:
    """It reads no image. The settings change last, so the next writer finishes what a kill has left."""
    with writer.reading() as tables:
        if "holds" in tables.manifest.settings:
            return
    _convert_landmarks(writer)
    with writer.transaction() as transaction:
        transaction.manifest.settings = settings_of(transaction.manifest)
    writer.tidy()


def _convert_landmarks(writer: Writer) -> None:
    """As in a refit, readers use the old space until the new one is complete."""
    from lookalike.features.landmarks.codes import LANDMARKS
    from lookalike.features.landmarks.format_1 import from_floats

    staged = f"{LANDMARKS.key}+"
    with writer.transaction() as transaction:
        old = transaction.manifest.spaces.get(LANDMARKS.key)
        if old is None or old.kind is not SpaceKind.VECTORS:
            return
        if staged not in transaction.manifest.spaces:
            transaction.create_space(staged, LANDMARKS.metric, {}, LANDMARKS.kind)
        remaining = np.flatnonzero(transaction.lacking(staged) & ~transaction.lacking(LANDMARKS.key))
    for start in range(0, len(remaining), _ROWS_A_COMMIT):
        with writer.transaction() as transaction:
            ids = remaining[start : start + _ROWS_A_COMMIT]
            rows = from_floats(transaction.stored_vectors(LANDMARKS.key, ids)[0])
            transaction.put_records(staged, ids, rows.records())
    with writer.transaction() as transaction:
        transaction.rename_space(staged, LANDMARKS.key)
