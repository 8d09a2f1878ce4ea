"""The LMDB file of an index: finding it, opening it safely, and replacing it by a compacted copy."""

import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import lmdb

from lookalike_indexes.errors import IndexDamagedError, IndexNotFoundError, StorageError

# The map only reserves addresses. The smaller sizes are for processes under `ulimit -v`.
_MAP_SIZES = (1 << 40, 1 << 36, 1 << 33, 1 << 30, 1 << 27)
_NEARLY_FULL = 16 << 20

_opened: WeakValueDictionary[str, "Store"] = WeakValueDictionary()
_opening = threading.Lock()


class Store:
    """One LMDB file. LMDB allows a process one handle on it, so get that with `Store.open`.

    The handle closes when the last reference goes, and so never under a running query.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writable = os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))
        self.env = self._map()
        if path.stat().st_size < self.allocated_bytes():  # reading on would end in SIGBUS
            self.env.close()
            raise IndexDamagedError(f"{path} is cut short. Restore it from a copy, or build the index again")

    @classmethod
    def open(cls, path: Path) -> "Store":
        with _opening:
            real_path = os.path.realpath(path)
            store = _opened.get(real_path)
            if store is None:
                store = _opened[real_path] = cls(path)
            return store

    def _map(self) -> lmdb.Environment:
        for map_size in _MAP_SIZES:
            try:
                # Only the unnamed database is used: opening a named one would wait for the writer.
                return lmdb.open(
                    str(self.path),
                    subdir=False,
                    map_size=map_size,
                    readonly=not self.writable,
                    lock=self.writable,
                    max_readers=1024,
                    mode=0o666,
                    lib_version=0,
                )
            except lmdb.MemoryError:
                continue
            except (lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError) as error:
                raise IndexDamagedError(f"{self.path} is damaged: {error}") from error
            except lmdb.Error as error:
                raise StorageError(f"cannot open the index: {error}") from error
        raise StorageError(f"cannot map {self.path}: this process has too little address space")

    def allocated_bytes(self) -> int:
        return int((self.env.info()["last_pgno"] + 1) * self.env.stat()["psize"])

    def used_bytes(self) -> int:
        pages = self.env.stat()
        return int(pages["psize"] * (pages["branch_pages"] + pages["leaf_pages"] + pages["overflow_pages"]))


def store_files(folder: Path) -> list[Path]:
    """Oldest first. There is more than one only between a compaction and its clean-up."""
    return sorted(folder.glob("store-*.mdb"))


def newest_store(folder: Path) -> Store:
    files = store_files(folder)
    if not files:
        if any(folder.glob("segments/*")):
            raise IndexDamagedError(f"{folder} has lost its store-*.mdb file. Restore it from a copy")
        raise IndexNotFoundError(f"there is no index at {folder}. Build one with: lookalike index FOLDER")
    if files[-1].stat().st_size == 0:  # LMDB would take it for a new store
        raise IndexDamagedError(f"{files[-1]} is empty. Restore it from a copy, or build the index again")
    return Store.open(files[-1])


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
        scratch.rename(final)
        sync_folder(folder)
    finally:
        discard(scratch)
        discard(Path(f"{scratch}-lock"))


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
