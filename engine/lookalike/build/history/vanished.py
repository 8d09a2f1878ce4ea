"""The metadata of files that have left the index, kept for a time in case they turn up again."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from lookalike.build.history.notes import from_json, to_json
from lookalike.catalog.items import Item
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.store.transaction import Transaction

KEPT_DAYS = 90
_DAY = 86_400
# These notes' names are no paths, so they cannot meet the notes on files.
_BY_CONTENT, _BY_PATH = "vanished:", "vanished from:"
_OLDEST = "oldest vanished"  # the setting that spares most builds a look at them


class Vanished(NamedTuple):
    name: str
    key: str
    inode: int | None
    mtime: float | None
    taken: str | None
    since: float
    has_heir: bool  # a file with its content has the metadata now, so no further copy gets it
    edited: bool  # other content took its path, and its metadata, at once
    metadata: dict[str, Any]


def remember(
    transaction: Transaction, items: Iterable[Item], *, has_heir: bool = False, edited: bool = False
) -> None:
    """A file without metadata counts too if it has a twin with some, or it could be taken for that twin."""
    files = [item for item in items if item.folder and item.digest]
    wanted = {item.digest for item in files if item.metadata}
    for item in files:
        assert item.digest
        if item.digest in wanted or any(with_content(transaction, item.digest)):
            name, now = f"{_BY_CONTENT}{item.digest.hex()}:{item.id}", time.time()
            taken = item.taken.isoformat() if item.taken else None
            put(
                transaction,
                Vanished(name, item.key, item.inode, item.mtime, taken, now, has_heir, edited, item.metadata),
            )
            if taken:
                transaction.put_note(_BY_PATH + item.key, name)
            transaction.manifest.settings.setdefault(_OLDEST, now)


def with_content(tables: Tables, digest: bytes) -> Iterator[Vanished]:
    return filter(_is_current, _records(tables, f"{_BY_CONTENT}{digest.hex()}:"))


def same_shot_at(tables: Tables, key: str, taken: datetime | None) -> Vanished | None:
    """A file that is back with other content is the same photo only if it was taken at the same time."""
    if not (taken and (name := tables.note(_BY_PATH + key)) and (stored := tables.note(name))):
        return None
    record = _record(tables, stored)
    return record if (record.key, record.taken) == (key, taken.isoformat()) and _is_current(record) else None


def put(transaction: Transaction, record: Vanished) -> None:
    transaction.put_note(record.name, record._replace(metadata=to_json(record.metadata)))


def drop(transaction: Transaction, record: Vanished) -> None:
    transaction.put_note(record.name, None)
    if transaction.note(_BY_PATH + record.key) == record.name:
        transaction.put_note(_BY_PATH + record.key, None)


def forget(transaction: Transaction, unwanted: Callable[[Vanished], bool]) -> list[str]:
    """Returns the keys of the records that it dropped."""
    records = list(_records(transaction, _BY_CONTENT))
    dropped = {record.name: record for record in records if unwanted(record)}
    for record in dropped.values():
        drop(transaction, record)
    transaction.manifest.settings.pop(_OLDEST, None)
    if times := [record.since for record in records if record.name not in dropped]:
        transaction.manifest.settings[_OLDEST] = min(times)
    return [record.key for record in dropped.values()]


def awaited_content(tables: Tables) -> set[bytes]:
    """The digests of the files that are remembered."""
    return {bytes.fromhex(record.name.split(":")[1]) for record in _records(tables, _BY_CONTENT)}


def is_of(record: Vanished, digests: set[str]) -> bool:
    """Whether it had the content of one of these digests, in hexadecimal."""
    return record.name.split(":")[1] in digests


def some_have_expired(tables: Tables) -> bool:
    """With a day's slack, so that at most one build a day reads them all."""
    return bool(time.time() - tables.manifest.settings.get(_OLDEST, time.time()) > (KEPT_DAYS + 1) * _DAY)


def forget_expired(transaction: Transaction) -> None:
    forget(transaction, lambda record: not _is_current(record))


def _is_current(record: Vanished) -> bool:
    return time.time() - record.since <= KEPT_DAYS * _DAY


def _records(tables: Tables, start: str) -> Iterator[Vanished]:
    notes = tables.notes(start) if _OLDEST in tables.manifest.settings else ()
    return (_record(tables, stored) for _, stored in notes)


def _record(tables: Tables, stored: list[Any]) -> Vanished:
    record = Vanished(*stored)
    return record._replace(metadata=from_json(tables, record.metadata))
