"""The fields that say where a row's bytes are, and what their container says about them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.ingest.metadata import MAX_FIELDS, own_fields
from lookalike.build.report import Report
from lookalike.catalog.items import CTIME, DIRECTORY, MEMBER_FIELDS, VERSION, reserved_fields
from lookalike.errors import InvalidInputError
from lookalike.sources.keys import folder_of, inside, separator_of
from lookalike.sources.source import EXACT_IN_A_FLOAT, Member
from lookalike_indexes import Ids
from lookalike_indexes.store import fields
from lookalike_indexes.store.transaction import Transaction

_LONGEST_NAME = 128


def put_places(transaction: Transaction, ids: Ids, entries: Sequence[Entry]) -> None:
    transaction.put_values("folder", ids, [_folder_of(one) if one.is_file else None for one in entries])
    transaction.put_values("mtime", ids, [one.mtime for one in entries])
    transaction.put_values("inode", ids, [one.inode or None for one in entries])
    transaction.put_values(CTIME, ids, [one.ctime or None for one in entries])
    transaction.put_values(DIRECTORY, ids, [one.directory or None for one in entries])
    transaction.put_values(VERSION, ids, [one.version or None for one in entries])
    _put_members(transaction, ids, [one.member for one in entries])


def mark_changed(transaction: Transaction, ids: Ids) -> None:
    """Whatever their size, time and version, the next rescan must look at these rows' files."""
    transaction.put_values("mtime", ids, [0.0] * len(ids))
    transaction.put_values(VERSION, ids, [None] * len(ids))


def put_container_fields(
    transaction: Transaction, ids: Ids, entries: Sequence[Entry], report: Report
) -> None:
    """Nobody has checked these for the index, so what does not fit is left out and stops nothing."""
    columns: dict[str, dict[int, Any]] = {}
    for position, entry in enumerate(entries):
        for name, value in (entry.fields or {}).items():
            columns.setdefault(name, {})[position] = value
    reserved = reserved_fields(transaction.manifest)
    for given, column in columns.items():
        name = re.sub(r"[<>=!]", "_", given).strip()[:_LONGEST_NAME] or "_"
        name = f"source_{name}" if name in reserved else name
        if name not in transaction.manifest.fields and len(own_fields(transaction.manifest)) >= MAX_FIELDS:
            report.note_once(f"some metadata is left out: an index can have at most {MAX_FIELDS} fields")
            continue
        known = transaction.manifest.fields.get(name)
        if column := _fitting(name, known.kind if known else None, column, report):
            transaction.put_values(name, ids[np.fromiter(column, np.int64)], list(column.values()))


def _fitting(name: str, kind: str | None, column: dict[int, Any], report: Report) -> dict[int, Any]:
    fitting = {}
    if not kind and any(isinstance(one, int) and abs(one) > EXACT_IN_A_FLOAT for one in column.values()):
        kind = "text"  # such as ids or hashes, of which some happen to be small
    for position, value in column.items():
        if isinstance(value, dict | list):
            continue
        if isinstance(value, int) and kind == "text":
            value = str(value)
        try:
            if not fields.is_missing(value):
                fields.encode(name, kind := kind or fields.kind_of(name, value), value)
            fitting[position] = value
        except InvalidInputError:
            report.note_once(f"some values of '{name}' are left out: they do not fit a field of {kind}s")
    return fitting


def _put_members(transaction: Transaction, ids: Ids, members: Sequence[Member | None]) -> None:
    for position, name in enumerate(MEMBER_FIELDS):
        transaction.put_values(name, ids, [member and member[position] for member in members])


def _folder_of(entry: Entry) -> str:
    if entry.member is None:
        return folder_of(entry.key)
    top = inside(entry.member.container)
    below = entry.path.removeprefix(top).rpartition("/")[0]
    return f"{top}{below}/".replace("/", separator_of(top))
