"""The LMDB file of an index: finding it, opening it safely, and replacing it by a copy."""

import os
import secrets
import shutil
import sys
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import lmdb

from lookalike_indexes.errors import (
    RESTORE,
    IndexDamagedError,
    IndexNotFoundError,
    LookalikeError,
    StorageError,
)
from lookalike_indexes.store import semaphore
from lookalike_indexes.store.pages import page_problems
from lookalike_indexes.store.replay import ReplayedTransaction

# The map only reserves addresses. The smaller sizes are for processes under `ulimit -v`.
_MAP_SIZES = (1 << 40, 1 << 36, 1 << 33, 1 << 30, 1 << 27)
# On Windows LMDB makes the file as long as its map, and resizing a map ends all its transactions. So there a
# file keeps the length that it was made with, and a full one gives way to a copy of twice the length.
FIXED_LENGTH = sys.platform == "win32"
_SHORTEST_FILE = 1 << 20
_READERS = 1024
_SMALLEST_PAGE = 4096
FIRST_LEDGER = "ledger.mdb"  # format 1 had no number in that name
_NEARLY_FULL = 16 << 20
_COMMIT_BYTES = 32 << 20  # a commit's entries and its pages are both in memory
_ENTRY_BYTES = 128  # what Python needs for one, beside its key and value

_handles: dict[tuple[int, int], "_Handle"] = {}
_users: Counter[tuple[int, int]] = Counter()
_counting = threading.RLock()


class Store:
    """One LMDB file. LMDB allows a process one handle on it, which all `Store`s of that file share.

    The handle closes when the last of them goes, and so never under a running query.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        with _counting:
            handle = _handles.get(_identity(path)) if path.exists() else None
            self._handle = handle or _Handle(path)
            identity = _identity(path)
            _handles[identity] = self._handle
            _users[identity] += 1
            weakref.finalize(self, _release, identity).atexit = False
        self.env = self._handle.env
        self.writable = not self.env.flags()["readonly"]

    def is_replaced(self) -> bool:
        """By a copy, or because the index was deleted. Windows cannot remove a file that is open."""
        return not os.path.exists(self.path) or (FIXED_LENGTH and store_files(self.folder)[-1:] > [self.path])

    @contextmanager
    def writing(self) -> Iterator[lmdb.Transaction]:
        """Call it under a lock that keeps other writers out. Afterwards the store may be replaced."""
        if self._handle.semaphore:
            semaphore.free(self._handle.semaphore)
        if FIXED_LENGTH:
            stores = [self]  # holds the one in use

            def begin_larger() -> lmdb.Transaction:
                stores[0] = stores[0].copy_to_next(at_least=2 * stores[0].path.stat().st_size)
                remove_older_stores(stores[0])
                return stores[0].env.begin(write=True)

            with ReplayedTransaction(self.env.begin(write=True), begin_larger) as txn:
                yield txn
            stores.clear()
        else:
            with self.env.begin(write=True) as txn:
                yield txn
            if _is_short(self.env, self.path):
                os.truncate(self.path, self.allocated_bytes())

    def copy_to_next(self, at_least: int = 0) -> "Store":
        """Replace it with a copy that has no free pages."""
        with next_store_file(self.folder, at_least) as scratch, scratch.open("wb") as file:
            self.env.copyfd(file.fileno(), compact=True)
        return newest_store(self.folder)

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

    def spare_bytes(self) -> int:
        """Its free pages, and any length beyond what two doublings explain."""
        unexplained = self.path.stat().st_size - 4 * max(self.allocated_bytes(), _SHORTEST_FILE)
        return self.allocated_bytes() - self.used_bytes() + max(unexplained, 0)


class _Handle:
    def __init__(self, path: Path) -> None:
        files = [file for file in (path.parent, path, _readers_file(path)) if file.exists()]
        writable = all(os.access(file, os.W_OK) for file in files)
        self.semaphore: bytes | None = None
        if FIXED_LENGTH and writable and path.exists():
            _map(path, writable=False).close()  # a writable map would pad a file that is cut short
        with ExitStack() as opened:
            if writable:
                with explained_write_errors(path.parent):
                    _reserve_readers_file(path)
                    # It outlives LMDB's own descriptor, because closing any drops the process's locks on it.
                    readers = opened.enter_context(_readers_file(path).open("rb", buffering=0))
            self.env = opened.enter_context(_map(path, writable=writable))
            if writable:
                self.semaphore = semaphore.semaphore_name(readers)
            self.close = opened.pop_all().close


def _map(path: Path, *, writable: bool, length: int = 0) -> lmdb.Environment:
    if FIXED_LENGTH and not length:
        length = path.stat().st_size if path.exists() else _SHORTEST_FILE
    for map_size in [length] if length else _MAP_SIZES:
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
def next_store_file(folder: Path, at_least: int = 0) -> Iterator[Path]:
    """A scratch path that becomes the newest store if the block completes. `at_least` is a fixed length."""
    generation = max((int(file.name.split("-")[1]) for file in store_files(folder)), default=0) + 1
    final = folder / f"store-{generation:06}-{secrets.token_hex(4)}.mdb"
    scratch = final.with_suffix(".tmp")
    try:
        yield scratch
        if FIXED_LENGTH:
            length = max(2 * Store(scratch).allocated_bytes(), at_least, _SHORTEST_FILE)
            _map(scratch, writable=True, length=length).close()
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        _reserve_readers_file(final)
        scratch.rename(final)
        sync_folder(folder)
    finally:
        discard(scratch)
        discard(_readers_file(scratch))


def remove_older_stores(newest: Store) -> None:
    """Also what an interrupted copy has left. Its removal is what tells a store's readers to move on."""
    for path in newest.folder.glob("*"):
        if path.name.startswith(("store-", FIRST_LEDGER)) and not path.name.startswith(newest.path.name):
            if FIXED_LENGTH:
                discard(path)
            else:
                path.unlink(missing_ok=True)


def write_next_store(folder: Path, entries: Iterable[tuple[bytes, bytes]]) -> None:
    """A newest store of these entries, which are in the order of their keys.

    LMDB's own compacting copy is quicker, but deleted keys live on in its branch pages.
    """
    with next_store_file(folder) as scratch:
        _fill(Store(scratch), entries)


def _fill(store: Store, entries: Iterable[tuple[bytes, bytes]]) -> None:
    batch, size = [], 0
    for key, value in entries:
        batch.append((key, value))
        if (size := size + len(key) + len(value) + _ENTRY_BYTES) >= _COMMIT_BYTES:
            _append(store.env, batch)
            batch, size = [], 0
    _append(store.env, batch)


def _append(env: lmdb.Environment, entries: list[tuple[bytes, bytes]]) -> None:
    while True:
        with suppress(lmdb.MapFullError):
            with env.begin(write=True) as txn:
                txn.cursor().putmulti(entries, append=True)
            return
        env.set_mapsize(2 * env.info()["map_size"])  # nobody else has this file open yet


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
