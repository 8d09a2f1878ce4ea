"""Changes that extract nothing: removing images or a method, re-pointing a folder, setting metadata."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np

from lookalike.build.fit.kept import release_unwanted_pictures
from lookalike.build.history import vanished
from lookalike.build.history.notes import notes_under
from lookalike.build.ingest.metadata import check_constant, fill_in
from lookalike.build.scan.exclusions import carried
from lookalike.catalog.folders import (
    Folder,
    FolderSet,
    count_files,
    files_under,
    folder_of,
    is_nested,
    known_folders,
    known_mounts,
    lineage,
    repointed,
)
from lookalike.catalog.items import DIRECTORY, find_id, read_items, required_id, spelling_of
from lookalike.catalog.settings import RETRAIN_DUE, is_retrain_due, kept_features, methods_of, staged_space
from lookalike.errors import InvalidInputError
from lookalike.methods.method import Method
from lookalike.methods.registry import label_of, to_record
from lookalike.render.text import counted
from lookalike.sources.local.scan import has_size, is_passed_over
from lookalike_indexes import Ids
from lookalike_indexes.database import Database
from lookalike_indexes.store.transaction import Transaction

_SPOT_CHECKS = 200
log = logging.getLogger(__name__)


@contextmanager
def editing(database: Database) -> Iterator[Transaction]:
    with database.writer() as writer:
        with writer.transaction() as transaction:
            yield transaction
        writer.tidy()


def remove(transaction: Transaction, targets: Iterable[str | os.PathLike[str]]) -> tuple[int, set[str]]:
    """How many were removed, and their digests in hex.

    Nothing is kept for a file that comes back, and what was kept for one that has vanished goes too.
    """
    ids, folders = [], {}
    for target in targets:
        if (id_ := find_id(transaction, target)) is None:
            folders[spelling_of(transaction, target) if os.fspath(target) else ""] = os.fspath(target)
        else:
            ids.append(id_)
    named, keys = FolderSet(filter(None, folders)), set(transaction.keys(np.array(ids, np.int64)))
    rows = np.concatenate([np.array(ids, np.int64), np.flatnonzero(files_under(transaction, named))])
    digests = {digest.hex() for digest in transaction.values("digest", rows) if isinstance(digest, bytes)}
    forgotten = vanished.forget(
        transaction, lambda old: old.key in keys or old.key in named or vanished.is_of(old, digests)
    )
    holding = {
        parent for path in (*known_folders(transaction.manifest), *forgotten) for parent in lineage(path)
    }
    for folder, count in count_files(transaction, folders).items():
        if not count and folder not in holding:
            raise InvalidInputError(f"'{folders[folder]}' is not in the index, so nothing was removed")
    before = len(transaction)
    _forget(transaction, named)
    transaction.remove(rows)
    if is_retrain_due(transaction, transaction.manifest.spaces):
        log.warning(RETRAIN_DUE)
    return before - len(transaction), digests


def remove_method(transaction: Transaction, method: Method) -> None:
    present = methods_of(transaction.manifest)
    remaining = [other for other in present if other != method]
    if len(remaining) == len(present):
        raise InvalidInputError(f"the index has no method '{label_of(method, present)}'")
    if not remaining:
        raise InvalidInputError(
            f"'{label_of(method, present)}' is the index's only method. Add another one first"
        )
    transaction.manifest.settings["methods"] = [to_record(other) for other in remaining]
    needed = kept_features(transaction.manifest)
    for space in list(transaction.manifest.spaces):
        if not any(space == key or space.startswith(staged_space(key)) for key in needed):
            transaction.drop_space(space)
    release_unwanted_pictures(transaction)


def relocate(transaction: Transaction, old: str, new: str) -> int:
    known, source = known_folders(transaction.manifest), FolderSet([old])
    ids = np.flatnonzero(files_under(transaction, source))
    moved = {
        (to := repointed(path, old, new)): carried(folder, path, to)
        for path, folder in known.items()
        if path in source
    }
    if not len(ids) and not moved:
        raise InvalidInputError(f"the index has nothing under {old}. `lookalike info` lists its folders")
    keys = [repointed(key, old, new) for key in transaction.keys(ids)]
    # With a wrong folder, the next rescan would take every image for deleted.
    step = max(1, len(ids) // _SPOT_CHECKS)
    sizes = zip(keys[::step], transaction.values("size", ids[::step]), strict=True)
    there = [has_size(key, size) for key, size in sizes]
    if not os.path.isdir(new) or 2 * sum(there) < len(there):
        raise InvalidInputError(f"{new} does not hold the files of {old}, so nothing was changed")
    if (inherited := _globs_from_above(known, old)) or not moved or is_nested(old, known):
        _merge_folder(moved, new, {"exclude": inherited, "real": os.path.realpath(new)})
    _move_rows(transaction, ids, keys)
    notes = {repointed(path, old, new): transaction.note(path) for path in notes_under(transaction, [old])}
    _forget(transaction, source)
    for path, note in notes.items():
        transaction.put_note(path, note if transaction.id_of(path) is None else None)
    for path, folder in sorted(moved.items()):
        if folder["exclude"] or is_passed_over(path) or not is_nested(path, known):
            _merge_folder(known, path, folder)
    return len(ids)


def set_metadata(transaction: Transaction, key: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    id_ = required_id(transaction, key)
    check_constant(transaction, values)
    for name, value in values.items():
        transaction.put_values(name, np.array([id_]), [value])


def _move_rows(transaction: Transaction, ids: Ids, keys: list[str]) -> None:
    """Where the index has a file at the new place already, that row stays and takes on the metadata."""
    own = set(ids.tolist())
    targets = [None if (id_ := transaction.id_of(key)) in own else id_ for key in keys]
    merging = np.array([target is not None for target in targets], bool)
    olds = read_items(transaction, ids[merging])
    news = read_items(transaction, np.array([id_ for id_ in targets if id_ is not None], np.int64))
    pairs = list(zip(olds, news, strict=True))
    fill_in(transaction, {new.id: old.metadata for old, new in pairs})
    if overruled := [old for old, new in pairs if old.metadata | new.metadata != new.metadata | old.metadata]:
        vanished.remember(transaction, overruled, has_heir=True)
        log.warning(f"{counted(len(overruled), 'image')} had other values at the new place, and those count")
    transaction.remove(ids[merging])
    ids, keys = ids[~merging], list(compress(keys, (~merging).tolist()))
    transaction.rename(ids, keys)
    transaction.put_values("folder", ids, [folder_of(key) for key in keys])
    transaction.put_values(DIRECTORY, ids, [None] * len(ids))  # the user vouches for the new folders


def _globs_from_above(known: Mapping[str, Folder], folder: str) -> list[str]:
    """The exclusions that known folders impose on one inside them, as globs of its own."""
    globs = []
    for parent in filter(known.__contains__, list(lineage(folder))[1:]):
        parts = os.path.relpath(folder, parent).split(os.sep)
        for glob in known[parent]["exclude"]:
            tied = glob.startswith("./")
            globs += [] if tied else [glob]
            for start in range(1 if tied else len(parts)):
                if glob.removeprefix("./").lower().startswith(way := f"{'/'.join(parts[start:])}/".lower()):
                    globs.append(f"./{glob.removeprefix('./')[len(way) :]}")
    return globs


def _merge_folder(known: dict[str, Folder], path: str, folder: Folder) -> None:
    there = known.get(path, folder)
    known[path] = {
        "exclude": list(dict.fromkeys(there["exclude"] + folder["exclude"])),
        "real": folder["real"],
        "places": there.get("places", {}) | folder.get("places", {}),
    }


def _forget(transaction: Transaction, folders: FolderSet) -> None:
    known, mounts = known_folders(transaction.manifest), known_mounts(transaction.manifest)
    for path in [path for path in known if path in folders]:
        del known[path]
    mounts[:] = [mount for mount in mounts if mount not in folders]
    for name in notes_under(transaction, folders):
        transaction.put_note(name, None)
