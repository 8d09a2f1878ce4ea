"""Copying one commit of a database that is in use. It takes no lock, so writers go on meanwhile.

A snapshot pins LMDB's pages, but not the files beside it: a writer may erase a picture or merge a segment
away. So the copy catches up in rounds, until it has got all that one snapshot names.
"""

import heapq
import os
import shutil
import stat
import traceback
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np

from lookalike_indexes.database import Database
from lookalike_indexes.errors import (
    REPAIR,
    IndexDamagedError,
    IndexExistsError,
    InvalidInputError,
    StorageError,
)
from lookalike_indexes.segments.file import is_intact
from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import explained_write_errors, sync_folder, write_next_store
from lookalike_indexes.store.ledger import Ledger
from lookalike_indexes.store.manifest import SegmentInfo
from lookalike_indexes.store.tables import Tables
from lookalike_indexes.writer import Writer

_ROUNDS = 100
_PICTURES_A_COMMIT = 4096
_OF_PACKS = (layout.RELEASED, layout.PACK, layout.EXTENT)  # the copy has packs of its own


def back_up(database: Database, destination: Path) -> int:
    """Returns how many files it holds. It gets its name last, so nothing under that name is unfinished."""
    destination = Path(os.path.realpath(destination))
    _check_destination(database.folder, destination)
    with explained_write_errors(destination.parent):
        destination.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{destination.name}.partial-", dir=destination.parent) as scratch:
            try:
                count = _copy(database, copy := Path(scratch, "unfinished"))
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # closes the copy, or Windows would keep it
                raise
            Writer(copy).remove_leftovers()  # the store that held only the pictures
            copy.chmod(stat.S_IMODE(database.folder.stat().st_mode) | stat.S_IRWXU)
            if destination.exists():
                destination.rmdir()  # only an empty one goes
            copy.rename(destination)
        sync_folder(destination.parent)
    return count


def _check_destination(source: Path, destination: Path) -> None:
    if destination.is_relative_to(os.path.realpath(source)):
        raise InvalidInputError(f"{destination} is in the index itself. Put the backup elsewhere")
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise IndexExistsError(f"{destination} exists, and a backup overwrites nothing. Choose another name")
    if os.path.ismount(destination):
        raise InvalidInputError(f"{destination} is a whole drive. Name a new folder on it")


def _copy(database: Database, folder: Path) -> int:
    Database.create(folder, {})
    writer = Writer(folder)  # nobody else knows the folder, so it needs no lock
    with writer.transaction() as transaction:
        transaction.manifest.next_number = 0  # packs that are added later must have higher numbers
    first_new = 0
    for _ in range(_ROUNDS):
        with database.snapshot() as snapshot, ExitStack() as files:
            segments = _open_segments(snapshot, files)
            if _copy_pictures(snapshot, writer, first_new) and segments is not None:
                _drop_surplus_pictures(snapshot, writer)
                _copy_segments(segments, folder / "segments")
                if marks := Ledger(database.folder).read(b""):
                    Ledger(folder).write(marks)
                _copy_store(snapshot, writer, folder)
                return len(snapshot)
            first_new = snapshot.manifest.next_id
    raise StorageError(f"{database.folder} changes too fast to be copied. Try again")


def _open_segments(source: Tables, files: ExitStack) -> list[tuple[SegmentInfo, BinaryIO]] | None:
    """An open file outlasts its name. None if a merge has been quicker."""
    infos = [info for space in source.manifest.spaces.values() for info in space.segments]
    try:
        return [
            (info, files.enter_context((source.folder / "segments" / info.file).open("rb"))) for info in infos
        ]
    except FileNotFoundError:
        return None


def _copy_segments(segments: list[tuple[SegmentInfo, BinaryIO]], folder: Path) -> None:
    folder.mkdir()
    for info, source in segments:
        with (folder / info.file).open("xb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())
        if not is_intact(folder, info):
            raise IndexDamagedError(f"{source.name} has changed, so no backup was made. {REPAIR}")
    sync_folder(folder)


def _copy_pictures(source: Tables, writer: Writer, first_new: int) -> bool:
    """Those that the copy lacks. False if a writer has erased one meanwhile."""
    is_whole, ids = True, _with_pictures(source, first_new)
    while some := list(islice(ids, _PICTURES_A_COMMIT)):
        with writer.transaction() as transaction:
            for id_ in some:
                wanted, held = source.packs.extent(id_), transaction.packs.extent(id_)
                if held is None or wanted is None or held.checksum != wanted.checksum:
                    if (picture := source.attachment(id_)) is None:
                        is_whole = False
                    else:
                        transaction.attach(id_, picture)
    return is_whole


def _with_pictures(source: Tables, first_new: int) -> Iterator[int]:
    """New rows first, newest first: a key that is replaced again and again must not undo every round."""
    if source.packs.usage():
        yield from filter(source.packs.extent, range(source.manifest.next_id - 1, first_new - 1, -1))
        yield from (id_ for id_, _ in source.packs.extents() if id_ < first_new)


def _drop_surplus_pictures(source: Tables, writer: Writer) -> None:
    """Those of rows that were removed after an earlier round."""
    with writer.transaction() as transaction:
        surplus = [id_ for id_, _ in transaction.packs.extents() if source.packs.extent(id_) is None]
        transaction.detach(np.array(surplus, np.int64))
    writer.erase()


def _copy_store(source: Tables, writer: Writer, folder: Path) -> None:
    with writer.reading() as copy:
        rows = (entry for entry in source.txn.cursor() if not entry[0].startswith(_OF_PACKS))
        packs = (entry for entry in copy.txn.cursor() if entry[0].startswith(_OF_PACKS))
        write_next_store(folder, heapq.merge(rows, packs))
