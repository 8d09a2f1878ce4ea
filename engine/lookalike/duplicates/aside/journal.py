"""A folder of files that were set aside, and its journal: a line of JSON for each step of each file.

A step is written before it is taken. Anyone may have edited the journal, so it names no place in the folder:
that follows from the file's own path.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from itertools import count, filterfalse
from pathlib import PurePath
from typing import Any, BinaryIO, get_origin, get_type_hints

import filelock

from lookalike.duplicates.aside.attributes import Attributes
from lookalike.duplicates.aside.moving import flush, make_folders, open_regular, sync_folder
from lookalike.errors import IndexLockedError, InvalidInputError, StorageError
from lookalike.sources.local.aside import JOURNAL
from lookalike.sources.local.scan import is_clutter

_LOCK = "lookalike-set-aside.lock"
_FORMAT = 1
_HEX_128 = re.compile(r"[0-9a-f]{32}")
# Metadata that JSON has no type for. No field has "!" in its name.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {"!time": datetime.fromisoformat, "!decimal": Decimal}
PRIVATE = 0o700  # the folders that the files came from may have been closed to others


class Step(StrEnum):
    LEAVING = "leaving"
    ASIDE = "aside"
    RETURNING = "returning"
    BACK = "back"  # its attributes and metadata have yet to follow
    CLOSED = "closed"  # it has been restored, or it never left


@dataclass
class Entry:
    token: str
    path: str
    digest: str
    size: int
    kept: str  # the file that made it spare
    attributes: Attributes
    root: str  # the indexed folder. If that is missing, its drive may be unplugged
    mount: str  # empty for the system's own disk
    turn: int = 1  # higher if the folder already had a file from this path
    picture: str = ""  # for a sidecar, the token of the file that it goes with
    is_indexed: bool = True
    metadata: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)  # the ledger's, in hexadecimal
    step: Step = Step.LEAVING


class Journal:
    def __init__(self, folder: str, file: BinaryIO) -> None:
        self.folder, self._file = folder, file
        self.entries: dict[str, Entry] = {}  # those that are not closed, by token, the oldest first
        self._places: dict[str, str] = {}  # by token. A place stays as it is when an entry's path changes
        self._taken: set[str] = set()
        self._is_at_line_start = True
        for line in file:
            self._is_at_line_start = line.endswith(b"\n")
            # A line that was cut short is of a step that was never taken. `strays` shows other damage.
            with suppress(ValueError, TypeError, KeyError, ArithmeticError, RecursionError):
                self._replay(json.loads(line, object_hook=_decoded))

    def place_of(self, entry: Entry) -> str:
        """Where the file lies while it is aside."""
        place = self._places[entry.token]
        if PurePath(os.path.realpath(folder := os.path.dirname(place))) != PurePath(folder):
            raise OSError(0, f"its place in {self.folder} lies behind a link")
        return place

    def at(self, *steps: Step) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.step in steps]

    def is_aside(self, token: str) -> bool:
        return token in self.entries and self.entries[token].step is Step.ASIDE

    def begin(self, entries: list[Entry]) -> None:
        """Find places for a file and its sidecars, side by side, and record that they are about to leave."""
        turn = next(turn for turn in count(1) if all(self._is_free(entry.path, turn) for entry in entries))
        for entry in entries:
            entry.turn = turn
        self._append(*({"format": _FORMAT, **vars(entry)} for entry in entries), durably=True)
        for entry in entries:
            self._add(entry)

    def record(self, entry: Entry, step: Step) -> None:
        """What has happened shows on the disk, so only what is about to happen must be durable."""
        self._append({"token": entry.token, "step": step}, durably=step is Step.RETURNING)
        self._advance(entry, step)

    def _add(self, entry: Entry) -> None:
        self.entries[entry.token] = entry
        self._places[entry.token] = place = self._place(entry.path, entry.turn)
        self._taken.add(place)

    def _advance(self, entry: Entry, step: Step) -> None:
        entry.step = step
        if step is Step.CLOSED:
            del self.entries[entry.token]
            self._taken.discard(self._places[entry.token])

    def _place(self, path: str, turn: int) -> str:
        return os.path.join(self.folder, *[f"again-{turn}"] * (turn > 1), *mirrored(PurePath(path)))

    def _is_free(self, path: str, turn: int) -> bool:
        return (place := self._place(path, turn)) not in self._taken and not os.path.lexists(place)

    def _append(self, *records: dict[str, Any], durably: bool) -> None:
        lines = "".join(json.dumps(record, default=_encoded) + "\n" for record in records)
        left = (lines if self._is_at_line_start else "\n" + lines).encode()
        try:
            self._is_at_line_start = False
            while left:
                left = left[os.write(self._file.fileno(), left) :]
            self._is_at_line_start = True
            if durably:
                flush(self._file.fileno())
        except OSError as error:
            raise _unwritable(self.folder, error) from error

    def _replay(self, record: dict[str, Any]) -> None:
        if "format" in record:
            self._add(_checked(record))
        else:
            self._advance(self.entries[record["token"]], Step(record["step"]))

    def strays(self) -> Iterator[str]:
        """The files in the folder that no entry names."""
        named = self._taken | {os.path.join(self.folder, name) for name in (JOURNAL, _LOCK)}
        for folder, subfolders, names in os.walk(self.folder):
            subfolders[:] = filterfalse(is_the_systems_own, subfolders)
            paths = (os.path.join(folder, name) for name in filterfalse(is_the_systems_own, names))
            yield from filterfalse(named.__contains__, paths)


@contextmanager
def opened(folder: str) -> Iterator[Journal]:
    """For one run at a time. It makes the folder and its journal if they are missing."""
    with _journal_file(folder := os.path.realpath(folder)) as file:
        sync_folder(folder)
        try:
            lock = filelock.FileLock(os.path.join(folder, _LOCK), timeout=0).acquire()
        except filelock.Timeout:
            raise IndexLockedError(f"another run is moving files in {folder}. Wait for it") from None
        with lock:
            file.seek(0)
            yield Journal(folder, file)


def _journal_file(folder: str) -> BinaryIO:
    if os.path.islink(path := os.path.join(folder, JOURNAL)) or os.path.islink(os.path.join(folder, _LOCK)):
        raise InvalidInputError(f"the journal in {folder} or its lock is a link, so it is not used")
    try:
        make_folders(folder, PRIVATE)
        if os.path.exists(path):
            open_regular(path).close()
        return open(path, "a+b")
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: str, error: OSError) -> StorageError:
    return StorageError(
        f"cannot write the journal in {folder}: {error.strerror}. Nothing is lost. "
        "Try again when that is mended"
    )


def is_the_systems_own(name: str) -> bool:
    """Such as `.DS_Store` or `lost+found`. Scans pass over sidecars too, but those are the user's."""
    return is_clutter(name) and not is_clutter("picture" + os.path.splitext(name)[1])


def mirrored(path: PurePath) -> tuple[str, ...]:
    r"""An absolute path's names below the folder. `C:\a` gives `C, a`, and `\\nas\a` gives `UNC, nas, a`."""
    drive = re.sub(r"^\\\\[?.]\\(UNC(?=\\))?", lambda match: "\\" if match[1] else "", path.drive)
    top = ["UNC", *drive.split("\\")] if drive.startswith("\\\\") else [drive.rstrip(":").upper()]
    return *filter(None, top), *path.parts[1:]


def _checked(record: dict[str, Any]) -> Entry:
    if not isinstance(record, dict) or record.pop("format") != _FORMAT:
        raise ValueError("a later version wrote it")
    record |= {"attributes": Attributes(*record["attributes"]), "step": Step.LEAVING}
    entry = Entry(**record)
    for holder in (entry, entry.attributes):
        for name, kind in _FIELDS[type(holder)].items():
            if not isinstance(getattr(holder, name), get_origin(kind) or kind):
                raise TypeError(name)
    for text in (*entry.marks, *entry.marks.values(), *entry.attributes.extended.values()):
        bytes.fromhex(text)
    paths = [entry.path, entry.kept, entry.root, *filter(None, [entry.mount])]
    if not all(map(_is_plain_path, paths)) or not all(map(_HEX_128.fullmatch, (entry.token, entry.digest))):
        raise ValueError("it names no file")
    return entry


def _is_plain_path(path: str) -> bool:
    return (
        b"\0" not in os.fsencode(path)
        and os.path.abspath(path) == path
        and ".." not in mirrored(PurePath(path))
    )


def _encoded(value: datetime | Decimal) -> dict[str, str]:
    return {"!time" if isinstance(value, datetime) else "!decimal": str(value)}


def _decoded(mapping: dict[str, Any]) -> Any:
    return next((read(mapping[tag]) for tag, read in _FROM_TEXT.items() if tag in mapping), mapping)


_FIELDS = {kind: get_type_hints(kind) for kind in (Entry, Attributes)}
