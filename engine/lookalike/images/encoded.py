"""A file before it is decoded: its bytes, or a way to open one that is too large to hold."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, TypeAlias

from lookalike.errors import ImageError
from lookalike.images.formats import HEAD_BYTES, format_of, kind_of

MAX_FILE_BYTES = 2 * 10**9  # of what is held in memory
LARGEST_HELD = 8 << 20  # a larger video or PDF is streamed


@dataclass(frozen=True)
class Streamed:
    open: Callable[[], IO[bytes]]
    head: bytes
    size: int

    def __len__(self) -> int:
        return self.size


Encoded: TypeAlias = bytes | Streamed


def is_streamed(head: bytes, size: int) -> bool:
    """Raises `ImageError` if the file can be neither streamed nor held."""
    if kind_of(format_of(head)) != "image":
        return size > LARGEST_HELD
    _check_size(size)
    return False


def head_of(content: Encoded) -> bytes:
    return content.head if isinstance(content, Streamed) else content[:HEAD_BYTES]


def opened(content: Encoded) -> IO[bytes]:
    return content.open() if isinstance(content, Streamed) else io.BytesIO(content)


def held(content: Encoded) -> bytes:
    """For where nothing but bytes will do."""
    if not isinstance(content, Streamed):
        return content
    _check_size(content.size)
    with content.open() as file:
        return file.read()


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError(f"the file is too large: the limit is {MAX_FILE_BYTES // 10**9} GB")
