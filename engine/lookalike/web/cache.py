"""JPEGs on disk, within a size limit. The least recently used go first."""

import logging
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

log = logging.getLogger(__name__)

DEFAULT_BYTES = 500_000_000
# Each subfolder has its share of the limit. Making room lists only that one, so no total is
# kept anywhere, and several servers can share a cache without knowing of each other.
_SHARDS = 64
_BLOCK = 4096
_END_OF_JPEG = b"\xff\xd9"


class ThumbnailCache:
    """A cache that cannot be used slows the server down, and stops nothing."""

    def __init__(self, folder: Path | None = None, limit: int = DEFAULT_BYTES) -> None:
        self.folder = folder or user_cache_path("lookalike", appauthor=False) / "thumbnails"
        self._share = limit // _SHARDS
        self._writing = threading.Lock()
        try:
            if limit:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                self.folder.chmod(0o700)  # also fails if the folder is someone else's
        except OSError as error:
            log.warning(f"thumbnails are not cached: cannot use {self.folder}: {error.strerror}")
            self._share = 0
        for shard in self.folder.glob("[0-9][0-9]") if self._share else ():
            with suppress(OSError):
                _shrink(shard, self._share)  # the limit may have been higher last time

    def get(self, name: str) -> bytes | None:
        if not self._share:
            return None
        path = self._path(name)
        try:
            jpeg = path.read_bytes()
            os.utime(path)
        except OSError:
            return None
        return jpeg if jpeg.endswith(_END_OF_JPEG) else None  # a power cut can leave a short file

    def put(self, name: str, jpeg: bytes) -> None:
        room = self._share - _on_disk(len(jpeg))
        if room < 0:
            return
        path = self._path(name)
        with self._writing, suppress(OSError):
            for folder in (self.folder, path.parent):  # the user may have cleared the cache meanwhile
                folder.mkdir(0o700, parents=True, exist_ok=True)
            _shrink(path.parent, room)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as scratch:
                scratch.write(jpeg)
            os.replace(scratch.name, path)

    def _path(self, name: str) -> Path:
        return self.folder / f"{int(name[:2], 16) % _SHARDS:02}" / name


def _shrink(shard: Path, limit: int) -> None:
    with os.scandir(shard) as entries:
        newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns)
    for entry in newest_first:
        limit -= _on_disk(entry.stat().st_size)
        if limit < 0:
            os.unlink(entry)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
