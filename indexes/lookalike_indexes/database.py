"""A database: a folder with an LMDB store, which is the truth, and FAISS segments made from it."""

import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import lmdb

from lookalike_indexes import LOCK_FILE, check
from lookalike_indexes.errors import (
    REPAIR,
    RESTORE,
    IndexDamagedError,
    IndexExistsError,
    IndexLockedError,
    StorageError,
)
from lookalike_indexes.query.snapshot import Snapshot, State
from lookalike_indexes.segments.inverted import InvertedSegment
from lookalike_indexes.segments.sealing import open_segment
from lookalike_indexes.segments.segment import Segment
from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import (
    FIXED_LENGTH,
    Store,
    explained_write_errors,
    newest_store,
    store_files,
    write_next_store,
)
from lookalike_indexes.store.manifest import Manifest
from lookalike_indexes.upgrade import upgrade
from lookalike_indexes.writer import Writer, draft_merge

Migration: TypeAlias = Callable[[Writer], None]

_GRACE_SECONDS = 1.0  # a server holds the lock for a commit at a time, which is worth waiting for
_POLL_SECONDS = 0.005
log = logging.getLogger("lookalike")


@dataclass(frozen=True)
class CheckReport:
    problems: list[str]  # those that remain
    repaired: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems


class Database:
    """Any number of threads and processes may read. One at a time may write.

    Threads that share this object wait their turn. Any other second writer is refused after a second.
    """

    def __init__(self, folder: Path, migrate: Migration | None = None) -> None:
        """`migrate` brings what the caller keeps up to date. Each writer runs it before anything else."""
        self.folder = folder
        self._migrate = migrate
        self._store = newest_store(folder)
        self._state: State | None = None
        self._turn = threading.RLock()  # a thread that asks twice is refused, and does not wait for itself
        self._merging = threading.Lock()

    @classmethod
    def create(
        cls, folder: Path, settings: dict[str, Any], shard: tuple[int, int] | None = None
    ) -> "Database":
        with explained_write_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / LOCK_FILE).exists() and any(
                not name.startswith(".") for name in os.listdir(folder)
            ):
                raise IndexExistsError(f"{folder} holds other files. Give the index a folder of its own")
        with _locked(folder), explained_write_errors(folder):
            if store_files(folder):
                raise IndexExistsError(f"there is already an index at {folder}. Open it instead")
            # A random start: what is cached under a space's number must not pass for another index's.
            manifest = Manifest(settings=settings, next_number=secrets.randbits(44))
            manifest.shard = list(shard) if shard else None
            write_next_store(folder, [(layout.MANIFEST, manifest.encode())])
        return cls(folder)

    @cached_property
    def _store(self) -> Store:
        return newest_store(self.folder)

    def release(self) -> None:
        """Close its files until they are needed again. Windows deletes no file that is open."""
        vars(self).pop("_store", None)
        self._state = None

    def snapshot(self) -> Snapshot:
        """The latest commit."""
        try:
            return self._latest()
        except lmdb.ReadersFullError as error:
            raise StorageError(f"{self.folder} has too many readers at once. Try again") from error
        except lmdb.MapResizedError as error:
            raise StorageError(f"{self.folder} has outgrown this process's limit on address space") from error
        except lmdb.Error as error:
            raise IndexDamagedError(f"{self._store.path} is damaged: {error}. {RESTORE}") from error

    def _latest(self) -> Snapshot:
        missed = None
        while True:
            store, state = self._store, self._state
            if store.is_replaced():
                store = self._store = newest_store(self.folder)
            txn = store.env.begin()
            commit = (store.path.name, txn.id())
            if state is not None and state.commit == commit:
                return Snapshot(txn, state, store)
            manifest = Manifest.decode(txn.get(layout.MANIFEST), self.folder)
            try:
                state = self._state = State(commit, manifest, self._map_segments(manifest, state))
                return Snapshot(txn, state, store)
            except FileNotFoundError as error:
                txn.abort()
                # A merge may have removed it since this commit; then there is a later one.
                if missed == commit:
                    raise IndexDamagedError(f"{error.filename} is missing. {REPAIR}") from error
                missed = commit

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        if not self._store.writable:
            raise StorageError(f"{self.folder} is read-only: it can be searched, but not changed")
        with (
            self._turn,
            _locked(self.folder),
            closing(Writer(self.folder, keep_drafts=self._merging.locked())) as writer,
        ):
            upgrade(writer)
            if self._migrate:
                self._migrate(writer)
            yield writer
            if FIXED_LENGTH:  # Windows removes no file that is mapped, so let go of the replaced ones
                self._store, self._state = newest_store(self.folder), None
                writer.remove_leftovers()
                if writer.has_compacted and len(store_files(self.folder)) > 1:
                    log.warning(
                        f"the old files of {self.folder} are still open, and hold what was to be erased. "
                        "Close the programs that use the index, and compact it again"
                    )

    def merge(self) -> None:
        """Seal and merge as `Writer.tidy` does, but let others write meanwhile: only the swap takes the lock.

        A merge that another writer has overtaken is dropped.
        """
        with self._merging:
            with self._turn:  # every writer from here on knows to leave the new files alone
                pass
            with self.snapshot() as snapshot:
                names = list(snapshot.manifest.spaces)
            for name in names:
                with self.snapshot() as snapshot:
                    draft = draft_merge(snapshot, name)
                if draft:
                    with self.writer() as writer:
                        writer.publish(draft)

    def check(self, *, repair: bool = False) -> CheckReport:
        """Compare everything with its checksums. Segments are repaired only from a sound store."""
        store = newest_store(self.folder)
        if in_store := check.structure_problems(store) or list(check.store_problems(store)):
            return CheckReport(in_store, [])
        in_packs, in_segments = check.attachment_problems(store), check.segment_problems(self.folder)
        described = [problem for _, problem in in_segments]
        if not repair or not in_segments:
            return CheckReport(in_packs + described, [])
        with self.writer() as writer:
            for name in dict(in_segments):
                check.rebuild_segments(writer, name)
            writer.tidy()
        return CheckReport(in_packs, described)

    def disk_bytes(self) -> int:
        total = 0
        for path in self.folder.rglob("*"):
            try:
                total += path.stat().st_size if path.is_file() else 0
            except FileNotFoundError:  # merged away meanwhile
                continue
        return total

    def _map_segments(
        self, manifest: Manifest, previous: State | None
    ) -> dict[str, Segment | InvertedSegment]:
        mapped = previous.segments if previous else {}
        return {
            info.file: mapped.get(info.file) or open_segment(self.folder / "segments", space, info)
            for space in manifest.spaces.values()
            for info in space.segments
        }


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock  # it loads asyncio, which a search need not wait for

    lock = filelock.FileLock(folder / LOCK_FILE, timeout=_GRACE_SECONDS, preserve_lock_file=True)
    try:
        with explained_write_errors(folder):
            lock.acquire(poll_interval=_POLL_SECONDS)
    except StorageError as error:
        if isinstance(error.__cause__, filelock.Timeout):
            raise IndexLockedError(f"another build is writing to {folder}. Wait for it to finish") from None
        raise
    try:
        yield
    finally:
        lock.release()
