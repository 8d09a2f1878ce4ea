"""What an index remembers of a file that it could not use, so that a rescan need not open it again."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from lookalike.build.extract.loading import Entry
from lookalike.sources.keys import as_folder
from lookalike_indexes.store.tables import Tables

_READERS = 1  # raise it when files that were refused can be read, so that they are tried again
_FROM_TEXT: dict[str, Callable[[str], Any]] = {"time": datetime.fromisoformat, "decimal": Decimal}
_EXTRA_MODULES = {
    "heic": "pillow_heif",
    "raw": "rawpy",
    "jxl": "pillow_jxl",
    "pdf": "pypdfium2",
    "video": "av",
}


class Note(NamedTuple):
    size: int
    mtime: float | None
    reason: str | None = None  # None if it never claimed to be an image
    extra: str | None = None  # that would read it
    metadata: Mapping[str, Any] = {}  # the user's, from when it was sound: it may be only half copied
    ctime: float = 0
    version: int = 0
    readers: int = _READERS

    def stands_for(self, entry: Entry) -> bool:
        unchanged = (self.size, self.mtime) == (entry.size, entry.mtime) and self.ctime in (0, entry.ctime)
        is_current = (self.version, self.readers) == (entry.version, _READERS)
        return unchanged and is_current and not (self.extra and is_installed(self.extra))

    def as_json(self) -> "Note":
        return self._replace(metadata=to_json(self.metadata))


def note_on(tables: Tables, key: str) -> Note | None:
    if (stored := tables.note(key)) is None:
        return None
    note = Note(*stored) if len(stored) == len(Note._fields) else Note(*stored)._replace(readers=0)
    return note._replace(metadata=from_json(tables, note.metadata))


def notes_under(tables: Tables, folders: Iterable[str]) -> list[str]:
    """The paths of the files that have one."""
    return [name for folder in folders for name in tables.note_names(as_folder(folder))]


def to_json(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: str(value) if isinstance(value, datetime | Decimal) else value
        for name, value in metadata.items()
    }


def from_json(tables: Tables, metadata: Mapping[str, Any]) -> dict[str, Any]:
    fields = tables.manifest.fields
    return {
        name: _FROM_TEXT[kind](value) if (kind := fields[name].kind) in _FROM_TEXT else value
        for name, value in metadata.items()
        if name in fields
    }


@cache
def is_installed(extra: str) -> bool:
    return extra in _EXTRA_MODULES and find_spec(_EXTRA_MODULES[extra]) is not None
