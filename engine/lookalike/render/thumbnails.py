"""Thumbnails on disk, within a size limit. The least recently used go first."""

import logging
import os
import shutil
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import diskcache
from platformdirs import user_cache_path

from lookalike.errors import StorageError

log = logging.getLogger(__name__)

DEFAULT_BYTES = 500_000_000
_END_OF_JPEG = b"\xff\xd9"
_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout)
_PATIENCE = 1  # seconds to wait for another server that shares the cache


def default_folder() -> Path:
    return user_cache_path("lookalike", appauthor=False) / "thumbnails"


class ThumbnailCache:
    """Several servers may share one. One that cannot be used slows a server down, and stops nothing.

    A thumbnail is known by its image's digest and a name. Each is a file that is named after the digest, and
    none is ever in the library's database, so `erase` has only files to delete.
    """

    def __init__(self, folder: Path | None = None, limit: int = DEFAULT_BYTES) -> None:
        self.folder = folder or default_folder()
        self._limit = limit
        self._opening = threading.Lock()
        self._cache: diskcache.Cache | None = None
        try:
            self._cache = self._open() if limit else None
        except _FAULTS as error:
            log.warning(f"thumbnails are not cached: cannot use {self.folder}: {error}")

    def get(self, digest: bytes, name: str) -> bytes | None:
        with suppress(*_FAULTS):
            jpeg: bytes | None = None if self._cache is None else self._cache.get(f"{digest.hex()}-{name}")
            if jpeg and jpeg.endswith(_END_OF_JPEG):  # a power cut can leave a short file
                return jpeg
        return None

    def put(self, digest: bytes, name: str, jpeg: bytes) -> None:
        if self._cache is None:
            return
        with suppress(*_FAULTS):
            with self._opening:
                if not _has_database(self.folder):  # the user has cleared the cache
                    self._cache = self._open()
            self._cache.set(f"{digest.hex()}-{name}", jpeg)

    def _open(self) -> diskcache.Cache:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)  # also fails if the folder is someone else's
        _clear_strays(self.folder)
        cache = diskcache.Cache(
            self.folder,
            _PATIENCE,
            _FilesByDigest,
            disk_min_file_size=0,
            size_limit=self._limit,
            eviction_policy="least-recently-used",
            sqlite_mmap_size=0,
        )
        cache.cull()  # the limit may have been higher last time
        return cache


def erase(digests: Iterable[bytes], folder: Path | None = None) -> None:
    """Delete every thumbnail of these contents. A cache that is in use takes a missing file for a miss."""
    folder = folder or default_folder()
    by_subfolder: dict[str, set[str]] = defaultdict(set)
    for digest in digests:
        by_subfolder[digest.hex()[:2]].add(digest.hex())
    try:
        _clear_strays(folder)
        for subfolder, wanted in by_subfolder.items():
            for file in (folder / subfolder).glob("*"):
                if file.name.partition("-")[0] in wanted:
                    file.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"cannot erase thumbnails in {folder}: {error.strerror}. Delete it") from error


class _FilesByDigest(diskcache.Disk):  # type: ignore[misc]
    def filename(self, key: str, value: Any = None) -> tuple[str, str]:
        name = os.path.join(key[:2], f"{key}-{os.urandom(8).hex()}")
        return name, os.path.join(self._directory, name)


def _has_database(folder: Path) -> bool:
    return os.path.exists(folder / diskcache.core.DBNAME)


def _clear_strays(folder: Path) -> None:
    """Thumbnails that no database lists would never be pushed out, and nothing says whose they are."""
    if os.access(folder, os.W_OK) and not _has_database(folder):
        for subfolder in folder.glob("[0-9a-f][0-9a-f]"):
            shutil.rmtree(subfolder, ignore_errors=True)
