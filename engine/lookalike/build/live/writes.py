"""The writes that a queue takes, and how a group of them becomes one commit."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lookalike.build import edits
from lookalike.build.extract.loading import Entry, Outcome
from lookalike.build.history.notes import from_json
from lookalike.build.ingest.batches import add_batch
from lookalike.build.ingest.columns import by_name
from lookalike.build.ingest.own_vectors import OwnVectors
from lookalike.build.report import Report
from lookalike.build.session import Extracted
from lookalike.catalog.containers import is_known_container
from lookalike.catalog.folders import known_folders
from lookalike.catalog.items import Item, read_item
from lookalike.catalog.settings import kept_features
from lookalike.errors import KeyTakenError, NotIndexedError
from lookalike.sources.keys import container_around, is_absolute, lineage
from lookalike_indexes.store.manifest import Manifest
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

_LONGEST_PATH = 4096


@dataclass(eq=False, kw_only=True)
class Write:
    future: Future[Any] = field(default_factory=Future)
    since: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Edit(Write):
    """One that needs no extraction."""

    apply: Callable[[Transaction], Any]
    afterwards: Callable[[Any], None] | None = None  # gets the result, once that is committed


@dataclass(eq=False)
class Upload(Write):
    entry: Entry
    metadata: Mapping[str, Any]
    # Once it is extracted. Its result goes by the numbers of spaces: a refit passes a name on to another.
    outcome: Outcome = field(default_factory=lambda: Outcome([], {}, {}, {}))


class AddedVectors(NamedTuple):
    ids: list[int]
    added: int
    updated: int


def apply_group(transaction: Transaction, group: Sequence[Write]) -> dict[Write, Any]:
    """Each write's result. Uploads, whose keys must differ, have none if a refit has overtaken them."""
    results: dict[Write, Any] = {}
    alike: dict[frozenset[str], list[Upload]] = {}
    for write in group:
        if isinstance(write, Upload):
            alike.setdefault(frozenset(write.outcome.result), []).append(write)
        elif isinstance(write, Edit):
            results[write] = write.apply(transaction)
    for numbers, uploads in alike.items():
        names = {number: name for name, number in space_numbers(transaction.manifest).items()}
        names = {number: name for number, name in names.items() if number in numbers}
        if kept_features(transaction.manifest).keys() <= set(names.values()):
            results.update(zip(uploads, _add_uploads(transaction, uploads, names), strict=True))
    return results


def space_numbers(manifest: Manifest) -> dict[str, str]:
    return {name: str(space.number) for name, space in manifest.spaces.items()}


def set_metadata(id_: int, values: Mapping[str, Any], transaction: Transaction) -> Item:
    _require(transaction, id_)
    _put_metadata(transaction, [id_], [values])
    return read_item(transaction, id_)


def remove(id_: int, transaction: Transaction) -> Item:
    _require(transaction, id_)
    item = read_item(transaction, id_)
    edits.remove_rows(transaction, np.array([id_]))
    return item


def typed_columns(tables: Tables, metadata: Any) -> dict[str, Any]:
    """Those that JSON can give: lists, and mappings by key."""
    columns = dict(by_name(metadata))
    for name, values in columns.items():
        if isinstance(values, list):
            columns[name] = [_typed(tables, name, value) for value in values]
        elif isinstance(values, Mapping):
            columns[name] = {key: _typed(tables, name, value) for key, value in values.items()}
    return columns


def add_vectors(rows: OwnVectors, transaction: Transaction) -> AddedVectors:
    rows.check(transaction)
    report = Report()
    ids = [id_ for chunk in rows.chunks for id_ in rows.put(transaction, chunk, report).tolist()]
    return AddedVectors(ids, report.added, report.updated)


def _add_uploads(transaction: Transaction, uploads: Sequence[Upload], names: Mapping[str, str]) -> list[int]:
    """Their ids. One that the index has already keeps its own, so that a client can simply try again."""
    batch, keys = Extracted(), [upload.entry.key for upload in uploads]
    for upload in uploads:
        if not _holds_already(transaction, upload):
            result = {name: upload.outcome.result[number] for number, name in names.items()}
            batch.extend([upload.entry], upload.outcome._replace(result=result))
    if batch.entries:
        add_batch(transaction, batch, {}, transaction.manifest.next_id, Report())
    ids: list[int] = transaction.ids_in_order(keys).tolist()
    _put_metadata(transaction, ids, [upload.metadata for upload in uploads])
    return ids


def _holds_already(tables: Tables, upload: Upload) -> bool:
    """Whether its key has this very content. A key that belongs to a file is refused."""
    if _is_in_a_known_place(tables, key := upload.entry.key):
        raise KeyTakenError(f"'{key}' lies in a folder that the index follows. Choose another key")
    if (id_ := tables.id_of(key)) is None:
        return False
    if (item := read_item(tables, id_)).folder is not None:
        raise KeyTakenError(f"'{key}' is the key of a file, which an upload cannot replace")
    (facts,) = upload.outcome.facts
    return isinstance(facts, dict) and item.digest == facts["digest"] and bool(tables.packs.extent(id_))


def _is_in_a_known_place(tables: Tables, key: str) -> bool:
    """There, a rescan would take the upload for a file. It goes by the text alone."""
    folders = known_folders(tables.manifest)
    return is_absolute(key) and any(
        path in folders or is_known_container(tables, container_around(path) or path)
        for path in lineage(key[:_LONGEST_PATH])
    )


def _put_metadata(transaction: Transaction, ids: Sequence[int], rows: Sequence[Mapping[str, Any]]) -> None:
    typed = [{name: _typed(transaction, name, value) for name, value in row.items()} for row in rows]
    edits.put_rows(transaction, dict(zip(ids, typed, strict=True)))


def _typed(tables: Tables, name: str, value: Any) -> Any:
    """JSON has neither times nor decimals, so a field of those takes the text that it is given out as."""
    with suppress(ValueError, ArithmeticError):  # the field refuses it then
        if isinstance(value, str) and name in tables.manifest.fields:
            return from_json(tables, {name: value})[name]
    return value


def _require(tables: Tables, id_: int) -> None:
    if not tables.exists(id_):
        raise NotIndexedError(f"there is no image {id_} in the index. It may have changed or been removed")
