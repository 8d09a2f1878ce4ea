"""Changes that extract nothing: removing images or a method, and setting metadata."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from lookalike.build.fit.kept import release_unwanted_pictures
from lookalike.build.history import vanished
from lookalike.build.history.notes import notes_under
from lookalike.build.ingest.columns import as_list
from lookalike.build.ingest.metadata import as_columns, put_metadata
from lookalike.build.ingest.streams import is_pair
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
from lookalike_indexes import Ids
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
    named, before = FolderSet(filter(None, folders)), len(transaction)
    rows = np.concatenate([np.array(ids, np.int64), np.flatnonzero(files_under(transaction, named))])
    known = [*known_folders(transaction.manifest), *map(inside, known_containers(transaction))]
    counts = count_files(transaction, folders)
    forgotten = vanished.forget(transaction, lambda old: old.key in named) if folders else []
    holding = {parent for path in (*known, *forgotten) for parent in lineage(path)}
    for folder, count in counts.items():
        if not count and folder not in holding:
            raise InvalidInputError(f"'{folders[folder]}' is not in the index, so nothing was removed")
    forget_places(transaction, named)
    digests = remove_rows(transaction, rows)
    _warn_of_stale_models(transaction)
    return before - len(transaction), digests


def remove_matching(
    transaction: Transaction, where: Any, matching: Callable[[Any], Ids], *, everything: bool
) -> tuple[int, set[str]]:
    """As `remove`, for the images that pass a filter. One that all pass is more often a slip than meant."""
    if not (where.strip() if isinstance(where, str) else where):
        raise InvalidInputError("the filter is empty, so nothing was removed")
    if 0 < len(rows := matching(where)) == len(transaction) and not everything:
        raise InvalidInputError(
            "the filter matches every image of the index, so nothing was removed. "
            "If that is meant, add --all, or in Python everything=True"
        )
    digests = remove_rows(transaction, rows)
    _warn_of_stale_models(transaction)
    return len(rows), digests


def remove_rows(transaction: Transaction, rows: Ids) -> set[str]:
    """Returns their digests, in hex."""
    digests = {digest.hex() for digest in transaction.values("digest", rows) if isinstance(digest, bytes)}
    keys = set(transaction.keys(rows))
    vanished.forget(transaction, lambda old: old.key in keys or vanished.is_of(old, digests))
    transaction.remove(rows)
    return digests


def _warn_of_stale_models(transaction: Transaction) -> None:
    if is_retrain_due(transaction, transaction.manifest.spaces):
        log.warning(RETRAIN_DUE)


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


def set_metadata(transaction: Transaction, rows: Any, values: Mapping[str, Any] | None) -> int:
    """For one key and its `values`, or for a mapping or pairs of keys and fields. Returns how many images."""
    if values is not None:
        rows = [(rows, values)]
    elif isinstance(rows, str | os.PathLike) or not isinstance(rows, Iterable):
        raise InvalidInputError("give one key and its fields, or a mapping from each key to its fields")
    elif hasattr(rows, "iloc") and rows.ndim == 2:  # type: ignore[attr-defined]
        rows = _rows_of_a_frame(rows)
    by_id: dict[int, dict[str, Any]] = {}
    for pair in rows.items() if hasattr(rows, "items") else rows:
        if not is_pair(pair) or not isinstance(pair[1], Mapping):
            raise InvalidInputError(f"metadata is a mapping of fields for each key, not {pair!r:.80}")
        by_id.setdefault(required_id(transaction, pair[0]), {}).update(pair[1])
    put_rows(transaction, by_id)
    return len(by_id)


def put_rows(transaction: Transaction, rows: Mapping[int, Mapping[str, Any]]) -> None:
    """Set the fields of some images, by id."""
    put_metadata(transaction, np.fromiter(rows, np.int64), as_columns(rows.values()))


def _rows_of_a_frame(frame: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """A pandas DataFrame whose index holds the keys."""
    columns = {name: as_list(f"the metadata '{name}'", values) for name, values in frame.items()}
    return (
        (key, {name: column[at] for name, column in columns.items()}) for at, key in enumerate(frame.index)
    )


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
