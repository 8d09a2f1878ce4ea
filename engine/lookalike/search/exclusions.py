"""The images that a search is told to leave out."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from lookalike.catalog.items import Key, find_id, spelling_of
from lookalike.errors import InvalidInputError
from lookalike.search.folders import ids_under, sizes_of_folders
from lookalike.sources.keys import is_url, without_credentials
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot

Exclusion: TypeAlias = str | os.PathLike[str] | int  # a key, a folder or an id


def excluded_ids(snapshot: Snapshot, exclusions: Exclusion | Iterable[Exclusion]) -> Ids:
    """The index says what each name stands for, so a folder need not be online."""
    ids, folders, names = [], [], list(_listed(exclusions))
    keys = [name for name in names if isinstance(name, str)]  # at once: over shards, each is a round trip
    exact = dict(zip(keys, snapshot.ids_in_order(keys).tolist(), strict=True)) if keys else {}
    for name in names:
        if isinstance(name, int | np.integer) and not isinstance(name, bool):
            ids.append(_issued(snapshot, int(name)))
        elif isinstance(name, str) and exact[name] >= 0:
            ids.append(exact[name])
        elif (id_ := find_id(snapshot, name)) is not None:
            ids.append(id_)
        elif isinstance(name, Key) or not _is_unindexed_query(snapshot, name):
            folders.append(_indexed_folder(snapshot, name))
    named = np.array(ids, np.int64)
    return np.append(named, ids_under(snapshot, folders)) if folders else named


def nothing_to_exclude(name: str) -> InvalidInputError:
    hint = "Patterns are not expanded" if set(name) & set("*?[") else "Give a key, or the path of a folder"
    return InvalidInputError(f"cannot exclude '{name}': it is no image or folder of the index. {hint}")


def _is_unindexed_query(snapshot: Snapshot, name: str | os.PathLike[str]) -> bool:
    return not is_url(path := spelling_of(snapshot, name)) and os.path.isfile(path)


def _listed(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _issued(snapshot: Snapshot, id_: int) -> int:
    """The image may have been removed since it was a hit. Its id is never given to another."""
    if not 0 <= id_ < snapshot.manifest.next_id:
        raise InvalidInputError(f"cannot exclude {id_}: no image has had that id")
    return id_


def _indexed_folder(snapshot: Snapshot, name: str | os.PathLike[str]) -> str:
    folder = spelling_of(snapshot, name)
    # An empty name would pass for the current folder.
    if not name or folder not in sizes_of_folders(snapshot):
        raise nothing_to_exclude(without_credentials(os.fspath(name)))
    return folder
