"""Changes that extract nothing: removing images or a method, and setting metadata."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from lookalike.build.fit.kept import release_unwanted_pictures
from lookalike.build.history import vanished
from lookalike.build.history.notes import notes_under
from lookalike.build.ingest.metadata import check_constant, put_metadata
from lookalike.catalog.containers import known_containers, put_container
from lookalike.catalog.folders import (
    FolderSet,
    count_files,
    files_under,
    known_folders,
    known_mounts,
)
from lookalike.catalog.items import find_id, required_id, spelling_of
from lookalike.catalog.settings import RETRAIN_DUE, is_retrain_due, kept_features, methods_of, staged_space
from lookalike.errors import InvalidInputError
from lookalike.methods.method import Method
from lookalike.methods.registry import label_of, to_record
from lookalike.sources.keys import inside, lineage, without_credentials
from lookalike_indexes.database import Database
from lookalike_indexes.store.transaction import Transaction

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
            folders[spelling_of(transaction, target) if os.fspath(target) else ""] = without_credentials(
                os.fspath(target)
            )
        else:
            ids.append(id_)
    named, keys = FolderSet(filter(None, folders)), set(transaction.keys(np.array(ids, np.int64)))
    rows = np.concatenate([np.array(ids, np.int64), np.flatnonzero(files_under(transaction, named))])
    digests = {digest.hex() for digest in transaction.values("digest", rows) if isinstance(digest, bytes)}
    forgotten = vanished.forget(
        transaction, lambda old: old.key in keys or old.key in named or vanished.is_of(old, digests)
    )
    holding = {
        parent
        for path in (
            *known_folders(transaction.manifest),
            *map(inside, known_containers(transaction)),
            *forgotten,
        )
        for parent in lineage(path)
    }
    for folder, count in count_files(transaction, folders).items():
        if not count and folder not in holding:
            raise InvalidInputError(f"'{folders[folder]}' is not in the index, so nothing was removed")
    before = len(transaction)
    forget_places(transaction, named)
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


def set_metadata(transaction: Transaction, key: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    id_ = required_id(transaction, key)
    check_constant(transaction, values)
    put_metadata(transaction, np.array([id_]), {name: {0: value} for name, value in values.items()})


def forget_places(transaction: Transaction, folders: FolderSet) -> None:
    known, mounts = known_folders(transaction.manifest), known_mounts(transaction.manifest)
    for path in [path for path in known if path in folders]:
        del known[path]
    mounts[:] = [mount for mount in mounts if mount not in folders]
    for key in known_containers(transaction):
        if inside(key) in folders:
            put_container(transaction, key, None)
    for name in notes_under(transaction, folders):
        transaction.put_note(name, None)
