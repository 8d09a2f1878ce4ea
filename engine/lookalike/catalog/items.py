"""What an index knows about an image besides its vectors."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.catalog.containers import is_known_container
from lookalike.catalog.folders import Aliases, known_folders
from lookalike.catalog.migration import settings_of
from lookalike.errors import InvalidInputError
from lookalike.images.formats import Kind
from lookalike.sources.keys import inside, is_container, without_credentials
from lookalike.sources.source import Member, SourceKind
from lookalike_indexes import Ids, Mask

if TYPE_CHECKING:
    from lookalike_indexes.store.manifest import Manifest
    from lookalike_indexes.store.tables import Tables

PathLike: TypeAlias = str | os.PathLike[str]

MAX_KEY_LENGTH = 32_768
FILTERABLE = {"size": "number", "width": "number", "height": "number", "format": "text", "taken": "time"}
# What only rescans read. No field of a user's, in any index, has "!" in its name.
CTIME, DIRECTORY = "!ctime", "!directory"
BUILD = "!build"  # one more than the first id of the build that added the file
VERSION = "!version"  # the token of an object, or of a member's container
CONTAINER, OFFSET = "!container", "!offset"
MEMBER_FIELDS = (CONTAINER, OFFSET, "!length", "!column")  # as in `Member`
COUNTED = "!counted"  # set for a file of a format that can have pages, once they have been looked for
GIVEN = "!given"  # which of a member's fields are its container's: their names, each after a "!"
_STAMPS = (CTIME, DIRECTORY, BUILD, VERSION, COUNTED, GIVEN, *MEMBER_FIELDS)
# Filters know these without the "!", unless a user's field has that name. An image has no stored kind.
KIND, DURATION, PAGES = "!kind", "!duration", "!pages"
YIELDING = {KIND: "text", DURATION: "number", PAGES: "number"}
INTERNAL = ("digest", "mtime", "inode", "folder", *YIELDING, *_STAMPS)


class Key(str):
    """A query that names an indexed image. Unlike a plain string, it is never taken for a file to read."""


@dataclass(frozen=True)
class Item:
    """Users' own vectors have only a key and metadata."""

    id: int
    key: str
    digest: bytes | None = None  # of the content
    mtime: float | None = None
    inode: int | None = None
    folder: str | None = None  # None for an image from memory. It need not be local: see `source`
    size: int | None = None  # in bytes
    width: int | None = None
    height: int | None = None
    format: str | None = None
    taken: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    member: Member | None = None
    kind: Kind = "image"
    duration: float | None = None  # of a video, in seconds
    pages: int | None = None  # of a document, or the frames of an animation

    @property
    def source(self) -> SourceKind:
        return SourceKind.of(self.key, has_place=self.folder is not None, is_member=self.member is not None)


def read_items(tables: Tables, ids: Ids, *, metadata: bool = True) -> list[Item]:
    items, reserved = [], reserved_fields(tables.manifest)
    names = [
        name for name in tables.manifest.fields if name not in _STAMPS and (metadata or name in reserved)
    ]
    columns: dict[str, list[Any]] = {name: tables.values(name, ids) for name in names}
    members = read_members(tables, ids)
    for row, (id_, key) in enumerate(zip(ids.tolist(), tables.keys(ids), strict=True)):
        values = {name: column[row] for name, column in columns.items() if column[row] is not None}
        built_in = {name.lstrip("!"): values.pop(name) for name in reserved if name in values}
        items.append(Item(id_, key, **built_in, metadata=values, member=members[row]))
    return items


def read_item(tables: Tables, id_: int) -> Item:
    return read_items(tables, np.array([id_]))[0]


def read_members(tables: Tables, ids: Ids) -> list[Member | None]:
    if CONTAINER not in tables.manifest.fields:
        return [None] * len(ids)
    columns: list[list[Any]] = [tables.values(name, ids) for name in MEMBER_FIELDS]
    return [Member(*values) if values[0] else None for values in zip(*columns, strict=True)]


def stored_numbers(tables: Tables, name: str, ids: Ids) -> NDArray[Any]:
    """0 where a row has none."""
    if name not in tables.manifest.fields:
        return np.zeros(len(ids))
    values, present = tables.field_column(name).get(ids)
    return np.where(present, values, 0)


def member_rows(tables: Tables) -> Mask:
    """By id: the images that are in containers."""
    return tables.whole_field(CONTAINER)[1]


def find_id(tables: Tables, key: str | os.PathLike[str]) -> int | None:
    """By key, or by any spelling of a file's path."""
    if not isinstance(key, str | os.PathLike):
        raise InvalidInputError(f"a key is a string or a path, not {type(key).__name__}")
    found = tables.id_of(os.fspath(key))
    return tables.id_of(spelling_of(tables, key)) if found is None else found


def required_id(tables: Tables, key: str | os.PathLike[str]) -> int:
    if (id_ := find_id(tables, key)) is None:
        raise InvalidInputError(f"'{without_credentials(os.fspath(key))}' is not in the index")
    return id_


def spelling_of(tables: Tables, path: str | os.PathLike[str]) -> str:
    """As in the index's keys. A container stands for the folder inside it."""
    key = Aliases(known_folders(tables.manifest)).of(path)
    return inside(key) if is_container(key) and is_known_container(tables, key) else key


def reserved_fields(manifest: Manifest) -> tuple[str, ...]:
    """Those that lookalike fills in. Beside users' own vectors, `width` and the like are theirs too."""
    return INTERNAL if holds_own_vectors(manifest) else (*INTERNAL, *FILTERABLE)


def holds_own_vectors(manifest: Manifest) -> bool:
    return bool(settings_of(manifest)["holds"] == "vectors")


def check_key(key: object) -> str:
    if not isinstance(key, str) or not 0 < len(key) <= MAX_KEY_LENGTH:
        raise InvalidInputError(
            f"a key must be a string of 1 to {MAX_KEY_LENGTH:,} characters, not {key!r:.60}"
        )
    return key
