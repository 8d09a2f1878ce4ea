"""Images of shards. Their bytes are read where the shard is, since no other machine may see the files."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from lookalike.images.encoded import Encoded, Streamed, opened
from lookalike.sources.content import Content
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.shards.database import ShardedDatabase

Result = TypeVar("Result")

_BLOCK = 1 << 20  # of a long file, in one round trip


@dataclass(frozen=True, kw_only=True)
class FarContent(Content):
    id: int
    database: ShardedDatabase = field(compare=False)

    def read(self) -> Encoded:
        found = self.at_its_shard(_read)
        if isinstance(found, bytes):
            return found
        return Streamed(lambda: io.BufferedReader(_FarFile(self, found[1]), _BLOCK), *found)

    def version(self) -> object:
        return self.at_its_shard(Content.version)

    def at_its_shard(self, read: Callable[..., Result], *arguments: Any) -> Result:
        plain = Content(**{each.name: getattr(self, each.name) for each in fields(Content)})
        with self.database.snapshot() as snapshot:
            result: Result = snapshot.by_id(_call, np.array([self.id]), read, plain, *arguments)[0]
        return result


class _FarFile(io.RawIOBase):
    def __init__(self, content: FarContent, size: int) -> None:
        self._content, self._size, self._position = content, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (
            offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        )
        return self._position

    def readinto(self, buffer: Any) -> int:
        block = self._content.at_its_shard(_read_block, self._position, len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_BLOCK), b""))


def _call(_: Snapshot, __: Ids, function: Callable[..., Result], *arguments: Any) -> list[Result]:
    return [function(*arguments)]


def _read(content: Content) -> bytes | tuple[bytes, int]:
    found = content.read()
    return (found.head, found.size) if isinstance(found, Streamed) else found


def _read_block(content: Content, start: int, size: int) -> bytes:
    with opened(replace(content, digest=None).read()) as file:  # `_read` has checked it
        file.seek(start)
        return file.read(size)
