"""Indexed images as queries. All that a search needs of one is read at once, in the shard that has it."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lookalike.catalog.items import Key, PathLike, read_item, read_members, spelling_of
from lookalike.catalog.pictures import indexed_picture
from lookalike.images.decode import Region
from lookalike.images.picture import Picture
from lookalike.images.series.series import evenly
from lookalike.search.extraction import QUERY_PICTURES
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import Part

Result = TypeVar("Result")


class Indexed(NamedTuple):
    key: str
    rows: list[dict[str, Any]]  # for a few of its pictures, what each space holds. Empty if one lacks it
    digest: object = None  # these two only for a name that may stand for a file to read
    is_local: bool = False


def by_name(snapshot: Snapshot, name: PathLike, spaces: Sequence[str]) -> Indexed | None:
    """By key, or by any spelling of a file's path."""
    key = os.fspath(name)
    if not isinstance(name, Key):
        return _first(snapshot, _by_keys, [key, spelling_of(snapshot, name)], spaces, True)
    exact = _first(snapshot, _by_keys, [key], spaces, False)
    return exact or _first(snapshot, _by_keys, [spelling_of(snapshot, name)], spaces, False)


def by_digest(snapshot: Snapshot, digest: bytes, spaces: Sequence[str]) -> Indexed | None:
    return _first(snapshot, _by_digest, digest, spaces)


def picture_under(
    snapshot: Snapshot, key: str, region: Region | None, part: Part | None = None, detail: bool = False
) -> Picture:
    """The key must exist."""
    return snapshot.by_id(_pictures, snapshot.ids_of([key]), region, part, detail)[0]


def _first(snapshot: Snapshot, read: Callable[..., Result | None], *arguments: Any) -> Result | None:
    return next(filter(None, snapshot.each(read, *arguments)), None)


def _by_keys(snapshot: Snapshot, keys: list[str], spaces: Sequence[str], with_place: bool) -> Indexed | None:
    for key in keys:
        if (id_ := snapshot.id_of(key)) is not None:
            ids = np.array([id_])
            return Indexed(
                key, _rows(snapshot, ids, spaces), *(_place(snapshot, key, ids) if with_place else ())
            )
    return None


def _by_digest(snapshot: Snapshot, digest: bytes, spaces: Sequence[str]) -> Indexed | None:
    if (id_ := snapshot.first_with_digest(digest)) is None:
        return None
    ids = np.array([id_])
    return Indexed(snapshot.keys(ids)[0], _rows(snapshot, ids, spaces))


def _rows(snapshot: Snapshot, ids: Ids, spaces: Sequence[str]) -> list[dict[str, Any]]:
    if not spaces:
        return []
    rows = np.array(evenly(snapshot.rows_of(ids).tolist(), QUERY_PICTURES))
    stored = [snapshot.stored(space, rows) for space in spaces]
    if any(values[0] is None for values in stored):
        return []
    return [dict(zip(spaces, row, strict=True)) for row in zip(*stored, strict=True)]


def _place(snapshot: Snapshot, key: str, ids: Ids) -> tuple[object, bool]:
    (digest,), (folder,) = snapshot.values("digest", ids), snapshot.values("folder", ids)
    (member,) = read_members(snapshot, ids)
    source = SourceKind.of(key, has_place=folder is not None, is_member=member is not None)
    return digest, source is SourceKind.LOCAL


def _pictures(
    snapshot: Snapshot, ids: Ids, region: Region | None, part: Part | None, detail: bool
) -> list[Picture]:
    return [indexed_picture(snapshot, read_item(snapshot, id_), region, part, detail) for id_ in ids.tolist()]
