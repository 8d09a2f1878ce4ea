"""What the scans of all sources have found so far, against one commit of the index."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.history.notes import Note, note_on
from lookalike.build.session import Session
from lookalike_indexes import Ids
from lookalike_indexes.store.tables import Tables

Value = TypeVar("Value")
_CHUNK = 4096


class Findings:
    """The masks go by id."""

    def __init__(self, session: Session, tables: Tables, retry_failed: bool) -> None:
        self.tables = tables
        self.report = session.report
        self.retry_failed = retry_failed
        self.differing = session.spool()  # new and changed entries
        self.seen = np.zeros(tables.manifest.next_id, bool)
        self.gone = np.zeros_like(self.seen)
        self.changed = np.zeros_like(self.seen)
        self.moves: dict[int, Entry] = {}  # rows that keep their vectors, and where they are now
        self.unreachable: dict[str, str] = {}  # folder: cause
        self.containers: list[str] = []  # that were met in folders
        self.notes: dict[str, Note | None] = {}  # to write
        self.noted: set[int] = set()  # hashes of the names of the notes that still have a file

    def ids_of(self, keys: Iterable[str]) -> Ids:
        """-1 for a key that is new."""
        return self.tables.ids_in_order(keys)

    def is_known_to_fail(self, entry: Entry, *, expected: bool) -> bool:
        """If it is, that is reported again, unless nobody has `expected` it to be an image."""
        if not (note := note_on(self.tables, entry.path)):
            return False
        self.noted.add(hash(entry.path))
        if self.retry_failed or not note.stands_for(entry) or (expected and not note.reason):
            return False
        if note.reason:
            self.report.skip(entry.path, note.reason, note.extra)
        return True

    def note(self, entry: Entry, reason: str | None = None) -> None:
        """That it cannot be used, or without a reason that it is no image."""
        self.notes[entry.path] = Note(entry.size, entry.mtime, reason, version=entry.version)
        if reason:
            self.report.skip(entry.path, reason)

    def queue(self, entry: Entry, id_: int) -> None:
        self.differing.append(entry)
        if id_ >= 0:
            self.changed[id_] = True


def chunks(values: Iterable[Value]) -> Iterator[list[Value]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, _CHUNK)):
        yield chunk
