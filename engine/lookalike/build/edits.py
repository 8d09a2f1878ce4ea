"""Changes that extract nothing: removing images or a method, re-pointing a folder, setting metadata."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from lookalike.build.kept import release_unwanted_pictures
from lookalike.build.metadata import check_constant
from lookalike.errors import InvalidInputError
from lookalike.folders import (
    FolderSet,
    Spellings,
    count_files,
    files_under,
    folder_of,
    known_folders,
    known_mounts,
    lineage,
    repointed,
)
from lookalike.items import find_id, required_id, spelling_of
from lookalike.methods.method import Method
from lookalike.methods.registry import label_of, to_record
from lookalike.settings import RETRAIN_DUE, features_of, is_retrain_due, methods_of, staged_space
from lookalike_indexes.database import Database
from lookalike_indexes.transaction import Transaction

_SPOT_CHECKS = 200
log = logging.getLogger(__name__)


@contextmanager
def editing(database: Database) -> Iterator[Transaction]:
    with database.writer() as writer:
        with writer.transaction() as transaction:
            yield transaction
        writer.tidy()


def remove(transaction: Transaction, targets: Iterable[str | os.PathLike[str]]) -> int:
    ids, folders = [], {}
    for target in targets:
        if (id_ := find_id(transaction, target)) is None:
            folders[spelling_of(transaction, target) if os.fspath(target) else ""] = os.fspath(target)
        else:
            ids.append(id_)
    holding_known = {parent for path in known_folders(transaction.manifest) for parent in lineage(path)}
    for folder, count in count_files(transaction, folders).items():
        if not count and folder not in holding_known:
            raise InvalidInputError(f"'{folders[folder]}' is not in the index, so nothing was removed")
    before = len(transaction)
    if folders:
        ids += np.flatnonzero(files_under(transaction, folders)).tolist()
        _forget(transaction, FolderSet(folders))
    transaction.remove(np.array(ids, np.int64))
    if is_retrain_due(transaction, transaction.manifest.spaces):
        log.warning(RETRAIN_DUE)
    return before - len(transaction)


def remove_method(transaction: Transaction, method: Method) -> None:
    present = methods_of(transaction.manifest)
    remaining = [other for other in present if other != method]
    if len(remaining) == len(present):
        raise InvalidInputError(f"the index has no method '{label_of(method, present)}'")
    if all(other.auxiliary for other in remaining):
        raise InvalidInputError(
            f"'{label_of(method, present)}' is the index's only method. Add another one first"
        )
    transaction.manifest.settings["methods"] = [to_record(other) for other in remaining]
    needed = features_of(remaining)
    for space in list(transaction.manifest.spaces):
        if not any(space == key or space.startswith(staged_space(key)) for key in needed):
            transaction.drop_space(space)
    release_unwanted_pictures(transaction)


def relocate(transaction: Transaction, old: str, new: str) -> int:
    known, source = known_folders(transaction.manifest), FolderSet([old])
    ids = np.flatnonzero(files_under(transaction, source))
    globs = {repointed(path, old, new): folder["exclude"] for path, folder in known.items() if path in source}
    if not len(ids) and not globs:
        raise InvalidInputError(f"the index has nothing under {old}. `lookalike info` lists its folders")
    keys = [repointed(key, old, new) for key in transaction.keys(ids)]
    # With a wrong folder, the next rescan would take every image for deleted.
    step = max(1, len(ids) // _SPOT_CHECKS)
    sizes = zip(keys[::step], transaction.values("size", ids[::step]), strict=True)
    there = [os.path.isfile(key) and os.path.getsize(key) == size for key, size in sizes]
    if not os.path.isdir(new) or 2 * sum(there) < len(there):
        raise InvalidInputError(f"{new} does not hold the files of {old}, so nothing was changed")
    transaction.rename(ids, keys)
    transaction.put_values("folder", ids, [folder_of(key) for key in keys])
    _forget(transaction, source)
    spellings = Spellings(known)
    for path, exclude in (globs or {new: []}).items():
        if exclude or not any(parent in known for parent in lineage(path)):
            spellings.add(path, exclude)
    return len(ids)


def set_metadata(transaction: Transaction, key: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    id_ = required_id(transaction, key)
    check_constant(transaction, values)
    for name, value in values.items():
        transaction.put_values(name, np.array([id_]), [value])


def _forget(transaction: Transaction, folders: FolderSet) -> None:
    known, mounts = known_folders(transaction.manifest), known_mounts(transaction.manifest)
    for path in [path for path in known if path in folders]:
        del known[path]
    mounts[:] = [mount for mount in mounts if mount not in folders]
    for name in [name for name in transaction.note_names() if name in folders]:
        transaction.put_note(name, None)
