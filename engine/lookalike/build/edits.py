"""Changes that extract nothing: removing images or a method, re-pointing a folder, setting metadata."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from lookalike.build.metadata import check_metadata
from lookalike.build.rescan import move
from lookalike.errors import InvalidInputError
from lookalike.items import BUILT_IN, INTERNAL, as_folder, files_under, find_id, path_key
from lookalike.methods.method import Method
from lookalike.methods.registry import label_of, to_record
from lookalike.settings import features_of, folders_of, holds_own_vectors, methods_of
from lookalike_indexes.database import Database
from lookalike_indexes.transaction import Transaction


@contextmanager
def editing(database: Database) -> Iterator[Transaction]:
    with database.writer() as writer:
        with writer.transaction() as transaction:
            yield transaction
        writer.tidy()


def remove(transaction: Transaction, targets: Iterable[str | os.PathLike[str]]) -> int:
    ids, known = [], folders_of(transaction.manifest)
    forgotten = set()
    for target in targets:
        if (id_ := find_id(transaction, target)) is not None:
            ids.append(id_)
            continue
        folder = path_key(target)
        below = np.flatnonzero(files_under(transaction, [folder]))
        roots = {root for root in known if as_folder(root).startswith(as_folder(folder))}
        if not os.fspath(target) or not (len(below) or roots):
            raise InvalidInputError(f"'{os.fspath(target)}' is not in the index, so nothing was removed")
        ids += below.tolist()
        forgotten |= roots
    before = len(transaction)
    transaction.remove(np.array(ids, np.int64))
    _forget(transaction, forgotten)
    return before - len(transaction)


def remove_method(transaction: Transaction, method: Method) -> None:
    present = methods_of(transaction.manifest)
    remaining = [other for other in present if other != method]
    if len(remaining) == len(present):
        raise InvalidInputError(f"the index has no method '{label_of(method)}'")
    if all(other.auxiliary for other in remaining):
        raise InvalidInputError(f"'{label_of(method)}' is the index's only method. Add another one first")
    transaction.manifest.settings["methods"] = [to_record(other) for other in remaining]
    needed = tuple(features_of(remaining))
    for space in list(transaction.manifest.spaces):
        if not space.startswith(needed):
            transaction.drop_space(space)


def relocate(transaction: Transaction, old: str, new: str) -> int:
    known = folders_of(transaction.manifest)
    ids = np.flatnonzero(files_under(transaction, [old]))
    roots = [root for root in known if as_folder(root).startswith(as_folder(old))]
    if not len(ids) and not roots:
        raise InvalidInputError(f"the index has nothing under {old}. `lookalike info` lists its folders")

    def moved(path: str) -> str:
        return os.path.normpath(os.path.join(new, as_folder(path).removeprefix(as_folder(old))))

    keys = [moved(key) for key in transaction.keys(ids)]
    # With a wrong folder, the next rescan would take every image for deleted.
    if not os.path.isdir(new) or (keys and not any(map(os.path.exists, keys))):
        raise InvalidInputError(f"{new} does not hold the files of {old}, so nothing was changed")
    move(transaction, ids, keys)
    new_roots = {moved(root): known[root] for root in roots}
    _forget(transaction, roots)
    known.update(new_roots)
    if not roots and not as_folder(new).startswith(tuple(map(as_folder, known))):
        known[new] = []
    return len(ids)


def set_metadata(transaction: Transaction, key: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    if (id_ := find_id(transaction, key)) is None:
        raise InvalidInputError(f"'{os.fspath(key)}' is not in the index")
    reserved = INTERNAL if holds_own_vectors(transaction.manifest) else BUILT_IN
    check_metadata(transaction, {name: [value] for name, value in values.items()}, reserved)
    for name, value in values.items():
        transaction.put_values(name, np.array([id_]), [value])


def _forget(transaction: Transaction, roots: Iterable[str]) -> None:
    prefixes = tuple(map(as_folder, roots))
    for root in roots:
        del folders_of(transaction.manifest)[root]
    for name in list(transaction.note_names()) if prefixes else ():
        if name.startswith(prefixes):
            transaction.put_note(name, None)
