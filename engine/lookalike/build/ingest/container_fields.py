"""The metadata that a container gives its members. It follows the container, until the user sets it."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.ingest.metadata import MAX_FIELDS, as_columns, given_names, put_given_names
from lookalike.build.report import Report
from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.items import reserved_fields
from lookalike.errors import InvalidInputError
from lookalike.sources.source import EXACT_IN_A_FLOAT
from lookalike_indexes import Ids
from lookalike_indexes.store import fields
from lookalike_indexes.store.transaction import Transaction

_LONGEST_NAME = 128


def put_container_fields(
    transaction: Transaction, ids: Ids, entries: Sequence[Entry], report: Report
) -> None:
    """Nobody has checked these for the index, so what does not fit is left out and stops nothing."""
    # A member with no fields at all changes nothing: it may be in a zip that the index was relocated to.
    ids, offered = ids[[bool(one.fields) for one in entries]], [one.fields for one in entries if one.fields]
    before, now = given_names(transaction, ids), [set[str]() for _ in offered]
    for name, column in _columns(offered, before, reserved_fields(transaction.manifest)).items():
        if known := transaction.manifest.fields.get(name):
            held = transaction.values(name, ids)  # a member that has moved brings its values along
            column = {
                at: value
                for at, value in column.items()
                if held[at] in (None, value) or name in (before[at] or ())
            }
        elif len(metadata_fields(transaction.manifest)) >= MAX_FIELDS:
            report.note_once(f"some metadata is left out: an index can have at most {MAX_FIELDS} fields")
            continue
        if column := _fitting(name, known.kind if known else None, column, report):
            transaction.put_values(name, ids[np.fromiter(column, np.int64)], list(column.values()))
        for at in (at for at, value in column.items() if value is not None):
            now[at].add(name)
    put_given_names(transaction, ids, now)


def _columns(
    offered: Sequence[Mapping[str, Any]], before: Sequence[set[str] | None], reserved: Sequence[str]
) -> dict[str, dict[int, Any]]:
    """By field and position. What a container no longer gives is None."""
    columns: dict[str, dict[int, Any]] = {}
    for at, names in enumerate(before):
        for name in names or ():
            columns.setdefault(name, {})[at] = None
    for written, column in as_columns(offered).items():
        name = re.sub(r"[<>=!]", "_", written).strip()[:_LONGEST_NAME] or "_"
        columns.setdefault(f"source_{name}" if name in reserved else name, {}).update(column)
    return columns


def _fitting(name: str, kind: str | None, column: dict[int, Any], report: Report) -> dict[int, Any]:
    """With None for each value that the field cannot take."""
    fitting = dict.fromkeys(column)
    if not kind and any(isinstance(one, int) and abs(one) > EXACT_IN_A_FLOAT for one in column.values()):
        kind = "text"  # such as ids or hashes, of which some happen to be small
    if not kind and any(isinstance(one, list) and not _is_other_list(one, None) for one in column.values()):
        kind = "list"
    for at, value in column.items():
        if isinstance(value, dict) or fields.is_missing(value) or _is_other_list(value, kind):
            continue
        if isinstance(value, int) and kind == "text":
            value = str(value)
        if isinstance(value, Decimal) and kind == "number":
            value = float(value)
        if isinstance(value, str) and kind == "list":
            value = [value]
        try:
            fields.encode(name, kind := kind or fields.kind_of(name, value), value)
            fitting[at] = value
        except InvalidInputError:
            report.note_once(f"some values of '{name}' are left out: they do not fit a field of {kind}s")
    return fitting


def _is_other_list(value: object, kind: str | None) -> bool:
    """Such as a box or an embedding. An empty one could be either, until the field is known to hold lists."""
    return isinstance(value, list) and not (
        all(isinstance(one, str) for one in value) and (value or kind == "list")
    )
