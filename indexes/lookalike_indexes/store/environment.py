"""The LMDB file of an index: finding it, opening it safely, and replacing it by a compacted copy."""

import os
import secrets
import shutil
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import lmdb

from lookalike_indexes.errors import (
    RESTORE,
    IndexDamagedError,
    IndexNotFoundError,
    LookalikeError,
    StorageError,
)
from lookalike_indexes.store.pages import page_problems

# The map only reserves addresses. The smaller sizes are for processes under `ulimit -v`.
_MAP_SIZES = (1 << 40, 1 << 36, 1 << 33, 1 << 30, 1 << 27)
_READERS = 1024
_SMALLEST_PAGE = 4096
_NEARLY_FULL = 16 << 20
_COMMIT_BYTES = 64 << 20  # LMDB holds a commit's pages in memory

_handles: dict[tuple[int, int], lmdb.Environment] = {}
_users: Counter[tuple[int, int]] = Counter()
_counting = threading.RLock()


class Store:
    """One LMDB file. LMDB allows a process one handle on it, which all `Store`s of that file share.

    The handle closes when the last of them goes, and so never under a running query.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        with _counting:
            env = _handles.get(_identity(path)) if path.exists() else None
            self.env = _map(path) if env is None else env
            identity = _identity(path)
            _handles[identity] = self.env
            _users[identity] += 1
            weakref.finalize(self, _release, identity).atexit = False
        self.writable = not self.env.flags()["readonly"]

    @contextmanager
    def writing(self) -> Iterator[lmdb.Transaction]:
        with self.env.begin(write=True) as txn:
            yield txn
        with suppress(FileNotFoundError):  # another process has replaced the ledger
            if _is_short(self.env, self.path):
                with self.env.begin(write=True):  # nobody else may grow the file meanwhile
                    os.truncate(self.path, max(self.allocated_bytes(), self.path.stat().st_size))

    def check_unchanged(self, commit: int) -> None:
        """A reader without write permission cannot register, so two commits on its pages may be reused."""
        if not self.writable and self.env.info()["last_txnid"] > commit + 1:
            raise StorageError(
                f"{self.path.parent} changed during the search. Try again, or get write permission for it"
            )

    def allocated_bytes(self) -> int:
        return _allocated_bytes(self.env)

    def used_bytes(self) -> int:
        pages = self.env.stat()
        return int(pages["psize"] * (pages["branch_pages"] + pages["leaf_pages"] + pages["overflow_pages"]))


def _map(path: Path) -> lmdb.Environment:
    files = [file for file in (path.parent, path, _readers_file(path)) if file.exists()]
    writable = all(os.access(file, os.W_OK) for file in files)
    if writable:
        with explained_write_errors(path.parent):
            _reserve_readers_file(path)
    for map_size in _MAP_SIZES:
        try:
            # Only the unnamed database is used: opening a named one would wait for the writer.
            env = lmdb.open(
                os.fsencode(path),
                subdir=False,
                map_size=map_size,
                readonly=not writable,
                lock=writable,
                max_readers=_READERS,
                mode=0o666,
                lib_version=0,
            )
        except lmdb.MemoryError:
            continue
        except (lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError) as error:
            raise IndexDamagedError(f"{path} is damaged: {error}. {RESTORE}") from error
        except (lmdb.Error, OSError, UnicodeError) as error:
            raise StorageError(f"cannot open the index: {error}") from error
        if _is_short(env, path) and _lacks_pages(env, path):  # reading on would end in SIGBUS
            env.close()
            raise IndexDamagedError(f"{path} is cut short. {RESTORE}")
        return env
    raise StorageError(f"cannot map {path}: this process has too little address space")


def _is_short(env: lmdb.Environment, path: Path) -> bool:
    """LMDB does not write last pages that a commit took and freed again. `Store.writing` fills them in."""
    return _allocated_bytes(env) > path.stat().st_size


def _lacks_pages(env: lmdb.Environment, path: Path) -> bool:
    """Tells a file that was cut short from one whose writer had no time to fill it in."""
    sound = not path.stat().st_size % _SMALLEST_PAGE and not page_problems(path)
    return not sound and _is_short(env, path)  # the verifier cannot judge a file that a writer is at work on


def _readers_file(path: Path) -> Path:
    return Path(f"{path}-lock")


def _reserve_readers_file(path: Path) -> None:
    """LMDB would make it sparse and write it through a map, which on a full disk is a bus error."""
    with _readers_file(path).open("ab") as file:
        file.write(bytes(max(0, (_READERS + 2) * 64 - file.tell())))


def _allocated_bytes(env: lmdb.Environment) -> int:
    return int((env.info()["last_pgno"] + 1) * env.stat()["psize"])


def _identity(path: Path) -> tuple[int, int]:
    """A file stays the same when its folder is renamed."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _release(identity: tuple[int, int]) -> None:
    with _counting:
        _users[identity] -= 1
        if not _users[identity]:
            del _users[identity]
            _handles.pop(identity).close()


def store_files(folder: Path) -> list[Path]:
    """Oldest first. There is more than one only between a compaction and its clean-up."""
    return sorted(folder.glob("store-*.mdb"))


def newest_store(folder: Path) -> Store:
    while True:
        files = store_files(folder)
        if not files and any(folder.glob("segments/*")):
            raise IndexDamagedError(f"{folder} has lost its store-*.mdb file. {RESTORE}")
        if not files and folder.is_dir() and not os.access(folder, os.R_OK | os.X_OK):
            raise StorageError(f"cannot read {folder}: permission denied")
        if not files:
            raise IndexNotFoundError(f"there is no index at {folder}. Build one with: lookalike index FOLDER")
        try:
            if files[-1].stat().st_size == 0:  # LMDB would take it for a new store
                raise IndexDamagedError(f"{files[-1]} is empty. {RESTORE}")
            store = Store(files[-1])
        except (OSError, LookalikeError):
            if store_files(folder)[-1:] == files[-1:]:
                raise
        else:
            if store_files(folder)[-1:] == files[-1:]:  # or a compaction has replaced it meanwhile
                return store


@contextmanager
def next_store_file(folder: Path) -> Iterator[Path]:
    """A scratch path that becomes the newest store if the block completes."""
    generation = max((int(file.name.split("-")[1]) for file in store_files(folder)), default=0) + 1
    final = folder / f"store-{generation:06}-{secrets.token_hex(4)}.mdb"
    scratch = final.with_suffix(".tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        _reserve_readers_file(final)
        scratch.rename(final)
        sync_folder(folder)
    finally:
        discard(scratch)
        discard(_readers_file(scratch))


def write_next_store(folder: Path, entries: Iterable[tuple[bytes, bytes]]) -> None:
    """A newest store of these entries, which are in the order of their keys.

    LMDB's own compacting copy is quicker, but deleted keys live on in its branch pages.
    """
    with next_store_file(folder) as scratch:
        _fill(Store(scratch), iter(entries))


def _fill(store: Store, entries: Iterator[tuple[bytes, bytes]]) -> None:
    written = _COMMIT_BYTES
    while written >= _COMMIT_BYTES:
        with store.writing() as txn:
            written = 0
            for key, value in entries:
                txn.put(key, value, append=True)
                if (written := written + len(key) + len(value)) >= _COMMIT_BYTES:
                    break


def sync_folder(folder: Path) -> None:
    """Make a new file's name as durable as its content."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def discard(path: Path) -> None:
    # Windows refuses while a reader maps the file; the next writer tries again.
    with suppress(FileNotFoundError, PermissionError):
        path.unlink()


@contextmanager
def explained_write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (lmdb.Error, OSError) as error:
        # LMDB reports a full disk as a general I/O error.
        full = folder.is_dir() and shutil.disk_usage(folder).free < _NEARLY_FULL
        cause = "the disk is full" if full else getattr(error, "strerror", None) or error
        raise StorageError(
            f"cannot write to {folder}: {cause}. What was committed before is intact"
        ) from error
