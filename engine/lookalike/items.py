"""What an index knows about an image besides its vectors."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from lookalike.errors import InvalidInputError
from lookalike_indexes import Ids, Mask

if TYPE_CHECKING:
    from lookalike_indexes.tables import Tables

MAX_KEY_LENGTH = 32_768
FILTERABLE = {"size": "number", "width": "number", "height": "number", "format": "text", "taken": "time"}
INTERNAL = ("digest", "mtime", "folder")
BUILT_IN = (*INTERNAL, *FILTERABLE)


class Key(str):
    """A query that names an indexed image. Unlike a plain string, it is never taken for a file to read."""


@dataclass(frozen=True)
class Item:
    """Users' own vectors have only a key and what was given as metadata."""

    id: int
    key: str
    digest: bytes | None = None  # of the content
    mtime: float | None = None
    folder: str | None = None  # None unless the image is a file
    size: int | None = None  # in bytes
    width: int | None = None
    height: int | None = None
    format: str | None = None
    taken: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


def read_items(tables: Tables, ids: Ids) -> list[Item]:
    columns: dict[str, list[Any]] = {name: tables.values(name, ids) for name in tables.manifest.fields}
    items = []
    for row, (id_, key) in enumerate(zip(ids.tolist(), tables.keys(ids), strict=True)):
        values = {name: column[row] for name, column in columns.items() if column[row] is not None}
        built_in = {name: values.pop(name) for name in BUILT_IN if name in values}
        items.append(Item(id_, key, **built_in, metadata=values))
    return items


def digest_of(content: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(content)


def path_key(path: str | os.PathLike[str]) -> str:
    """A file's key. Links are not resolved, so that keys are the paths that the user knows."""
    return os.path.abspath(os.path.expanduser(path))


def as_folder(path: str) -> str:
    """With the trailing separator, which keeps `/a/b` from being a prefix of `/a/bc`."""
    return os.path.join(path, "")


def folder_of(key: str) -> str:
    return key[: key.rfind(os.sep) + 1]


def find_id(tables: Tables, key: str | os.PathLike[str]) -> int | None:
    """By key, or by any spelling of a file's path."""
    found = tables.id_of(os.fspath(key))
    return tables.id_of(path_key(key)) if found is None else found


def files_under(tables: Tables, folders: Iterable[str]) -> Mask:
    """By id: the files at any depth below these folders."""
    prefixes = tuple(map(as_folder, folders))
    folders_known = tables.texts("folder") if "folder" in tables.manifest.fields else ()
    codes = [code for code, folder in folders_known if folder.startswith(prefixes)]
    if not codes:
        return np.zeros(tables.manifest.next_id, bool)
    stored, found = tables.whole_field("folder")
    return found & np.isin(stored, np.array(codes, np.uint64))


def check_key(key: object) -> str:
    if not isinstance(key, str) or not 0 < len(key) <= MAX_KEY_LENGTH:
        raise InvalidInputError(
            f"a key must be a string of 1 to {MAX_KEY_LENGTH:,} characters, not {key!r:.60}"
        )
    return key
