"""The source of files in any storage that fsspec knows."""

import errno
import io
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import IO, Any

import fsspec

from lookalike.images.encoded import LARGEST_HELD, Encoded, Streamed, is_streamed
from lookalike.images.formats import HEAD_BYTES, format_of, has_image_suffix
from lookalike.sources.keys import as_folder, root_of
from lookalike.sources.remote.requests import Server, overlapped
from lookalike.sources.source import (
    Address,
    Fetched,
    FileSource,
    Listed,
    Result,
    Span,
    attempt,
    version_token,
)

_BLOCK = 4 << 20  # a stream's reads grow to this while they follow each other
_FIRST_BLOCK = 64 << 10
_MERGED_GAP = 64 << 10  # fetching this much for nothing costs less than another request
_WORTH_A_LOOK = 64 << 20  # of a larger file, the start is checked before the rest is fetched
# What the storages call a file's tag and time, in lower case.
_TAGS = ("etag", "generation", "md5hash", "content-md5")
_TIMES = ("lastmodified", "last_modified", "last-modified", "mtime", "updated", "modify", "created")


class RemoteFiles(FileSource):
    def __init__(self, **options: Any) -> None:
        self._options = options
        self._file_systems: dict[str, Any] = {}
        self._servers: dict[str, Server] = {}
        self._connecting = threading.Lock()

    def entries(self, folder: str) -> Iterator[Listed]:
        folders = [folder]
        while folders:
            children = sorted(self._children(folders.pop()).items())
            yield from (described(key, info) for key, info in children if info["type"] == "file")
            folders += [key for key, info in reversed(children) if info["type"] == "directory"]

    def stat(self, key: str) -> Listed:
        file_system, path = self._locate(key)
        if (info := self._server(key).request(file_system.info, path))["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        return described(key, info)

    def names(self, folder: str) -> list[str]:
        children = self._children(folder).items()
        return [key.rpartition("/")[2] for key, info in children if info["type"] != "directory"]

    def read(self, addresses: Sequence[Address]) -> Iterator[Fetched]:
        return overlapped(partial(attempt, self._read_image), addresses)

    def open(self, key: str) -> IO[bytes]:
        return io.BufferedReader(_Stream(self, key))

    def read_spans(self, key: str, spans: Sequence[Span]) -> Iterator[bytes]:
        runs: list[list[Span]] = []
        for offset, length in spans:
            if not (runs and 0 <= offset - sum(runs[-1][-1]) <= _MERGED_GAP):
                runs.append([])
            runs[-1].append((offset, length))
        merged = [(run[0][0], sum(run[-1]) - run[0][0]) for run in runs]
        for run, content in zip(runs, overlapped(partial(self.read_span, key), merged), strict=True):
            start = run[0][0]
            yield from (content[offset - start : offset - start + length] for offset, length in run)

    def read_span(self, key: str, span: Span) -> bytes:
        file_system, path = self._locate(key)
        return bytes(self._server(key).request(file_system.cat_file, path, start=span[0], end=sum(span)))

    def is_online(self, folder: str) -> bool:
        try:
            return any(self.entries(folder))
        except OSError:
            return False

    def _each(self, call: Callable[[str], Result], keys: Sequence[str]) -> Iterator[Result]:
        return overlapped(call, keys)

    def _read_image(self, address: Address) -> Encoded:
        size = address.size or self.stat(address.key).size
        # Of an image that is named as one, the start is not worth a request of its own unless it is huge.
        if size > (_WORTH_A_LOOK if has_image_suffix(address.key) else LARGEST_HELD):
            head = self.read_span(address.key, (0, HEAD_BYTES))
            if is_streamed(head, size):
                return Streamed(partial(self.open, address.key), head, size)
        # The one more byte shows a file that has grown since it was listed.
        content = self.read_span(address.key, (0, size + 1)) if size else b""
        format_of(content)
        return content

    def _children(self, folder: str) -> dict[str, Mapping[str, Any]]:
        file_system, path = self._locate(folder)
        listing = self._server(folder).request(file_system.ls, path, detail=True)
        above = f"{path.strip('/')}/".lstrip("/")
        named = ((info["name"].strip("/"), info) for info in listing)
        return {
            as_folder(folder) + name.removeprefix(above): info
            for name, info in named
            if name and name.startswith(above)
        }

    def _server(self, key: str) -> Server:
        return self._servers.setdefault(root_of(key), Server())

    def _locate(self, key: str) -> tuple[Any, str]:
        """The file system, and its own name for the file."""
        with self._connecting:
            if (root := root_of(key)) not in self._file_systems:
                options = {"use_listings_cache": False, "skip_instance_cache": True, **self._options}
                self._file_systems[root] = self._server(key).request(fsspec.url_to_fs, root, **options)[0]
        return self._file_systems[root], self._file_systems[root]._strip_protocol(key)


def described(key: str, info: Mapping[str, Any]) -> Listed:
    facts = {name.lower(): value for name, value in info.items() if value}
    tag, time = (next((facts[name] for name in names if name in facts), None) for names in (_TAGS, _TIMES))
    mtime = time.timestamp() if isinstance(time, datetime) else time if isinstance(time, int | float) else 0
    size = facts.get("size", 0)
    return Listed(key, size, float(mtime), version_token(size, str(tag or time).strip('"')))


class _Stream(io.RawIOBase):
    """Unlike fsspec's own files, it repeats a request that fails, and reads ahead only where that pays."""

    def __init__(self, source: RemoteFiles, key: str) -> None:
        self._read_span = partial(source.read_span, key)
        self._size = source.stat(key).size
        self._position = self._start = 0
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, "a place before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= (at := self._position - self._start) < len(self._block):
            follows = 0 <= at <= 2 * len(self._block)
            ahead = min(4 * len(self._block), _BLOCK) if follows else 0
            length = min(max(len(buffer), ahead, _FIRST_BLOCK), self._size - self._position)
            self._block, self._start, at = self._read_span((self._position, length)), self._position, 0
        part = self._block[at : at + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
