"""The user's own fields: checking them, and writing them beside the rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lookalike.catalog.items import GIVEN, reserved_fields
from lookalike.errors import InvalidInputError
from lookalike_indexes import Ids, Mask
from lookalike_indexes.store import fields
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction
from lookalike_indexes.writer import Writer

MAX_FIELDS = 256
_CHUNK = 4096

# The same fields for every image, or a function from a key to that image's.
Metadata: TypeAlias = Mapping[str, Any] | Callable[[str], Mapping[str, Any] | None]


def fill_in(transaction: Transaction, offered: Mapping[int, Mapping[str, Any]]) -> None:
    """Give rows, by id, those of the offered fields that they lack."""
    for name in {name for values in offered.values() for name in values}:
        ids = np.array([id_ for id_, values in offered.items() if name in values], np.int64)
        if name in transaction.manifest.fields:
            ids = ids[~transaction.field_column(name).get(ids)[1]]
        transaction.put_values(name, ids, [offered[id_][name] for id_ in ids.tolist()])


def check_metadata(tables: Tables, columns: Mapping[str, Iterable[Any]]) -> None:
    """Refuse now what a later commit would, so that a call writes all or nothing."""
    reserved = reserved_fields(tables.manifest)
    if len({*columns, *tables.manifest.fields} - {*reserved}) > MAX_FIELDS:
        raise InvalidInputError(f"an index can have at most {MAX_FIELDS} metadata fields")
    for name, values in columns.items():
        if not isinstance(name, str) or not name or name != name.strip() or set(name) & set("<>=!"):
            raise InvalidInputError(f"{name!r} cannot name a field: use text without < > = ! or outer spaces")
        if name in reserved:
            raise InvalidInputError(
                f"'{name}' is a field that lookalike fills in itself. Choose another name"
            )
        known = tables.manifest.fields.get(name)
        present = [value for value in values if not fields.is_missing(value)]
        if bytes in set(map(type, present)):
            raise InvalidInputError(f"'{name}' must be {fields.ALLOWED}, not bytes")
        if present:
            fields.encode_all(name, known.kind if known else None, present)


def as_columns(rows: Iterable[Mapping[str, Any]]) -> dict[str, dict[int, Any]]:
    """For each field, the values that the rows have, by position."""
    columns: dict[str, dict[int, Any]] = {}
    for position, values in enumerate(rows):
        for name, value in values.items():
            columns.setdefault(name, {})[position] = value
    return columns


def metadata_columns(keys: Sequence[str], metadata: Metadata | None) -> dict[str, dict[int, Any]]:
    """What was given for these keys, as columns."""
    return {} if metadata is None else as_columns(_given_for(key, metadata) for key in keys)


def _given_for(key: str, metadata: Metadata) -> Mapping[str, Any]:
    values = metadata(key) if callable(metadata) else metadata
    if values is not None and not hasattr(values, "items"):
        raise InvalidInputError(f"the metadata of {key} must be a mapping, not {type(values).__name__}")
    return {} if values is None else values


def put_metadata(transaction: Transaction, ids: Ids, columns: Mapping[str, Mapping[int, Any]]) -> None:
    check_metadata(transaction, {name: column.values() for name, column in columns.items()})
    for name, column in columns.items():
        transaction.put_values(name, rows := ids[list(column)], list(column.values()))
        if GIVEN in transaction.manifest.fields:  # the field is the user's from now on
            others = [names and names - {name} for names in given_names(transaction, rows)]
            put_given_names(transaction, rows, others)


def given_names(tables: Tables, ids: Ids) -> list[set[str] | None]:
    """Those of each row's fields that its container has set. None where that is not known."""
    texts: list[Any] = tables.values(GIVEN, ids) if GIVEN in tables.manifest.fields else [None] * len(ids)
    return [text and set(filter(None, text.split("!"))) for text in texts]


def put_given_names(transaction: Transaction, ids: Ids, given: Sequence[set[str] | None]) -> None:
    texts = [None if names is None else "!" + "!".join(sorted(names)) for names in given]
    transaction.put_values(GIVEN, ids, texts)


def check_constant(tables: Tables, metadata: Metadata | None) -> None:
    if not (metadata is None or callable(metadata) or isinstance(metadata, Mapping)):
        raise InvalidInputError("metadata is a mapping of fields, or a function from a key to one")
    if isinstance(metadata, Mapping):
        check_metadata(tables, {name: [value] for name, value in metadata.items()})


def annotate(writer: Writer, rows: Mask, metadata: Metadata) -> None:
    """Give metadata to images that need no extraction."""
    ids = np.flatnonzero(rows)
    for start in range(0, len(ids), _CHUNK):
        chunk = ids[start : start + _CHUNK]
        with writer.reading() as tables:
            columns = metadata_columns(tables.keys(chunk), metadata)
        with writer.transaction() as transaction:
            put_metadata(transaction, chunk, columns)
