"""What all containers share: their limits, and how damage is told from a failure to reach them."""

import errno
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lookalike.errors import ImageError, LookalikeError, MissingExtraError
from lookalike.sources.files import files_at
from lookalike.sources.keys import is_container
from lookalike.sources.source import Address, Fetched, Listed, Member, Source

MAX_MEMBER_BYTES = 256 << 20
MAX_RATIO = 200  # of unpacked to packed bytes
HARMLESS_BYTES = 32 << 20  # up to here any ratio will do: a blank scan packs very well


class ContainerError(ImageError):
    """A container is damaged, or is past a limit."""


class ColumnError(ContainerError):
    """A table has no column that can serve as was asked."""


class Columns(NamedTuple):
    """Which columns of a table hold its images and their keys, where the user has said so."""

    image: str | None = None
    key: str | None = None


class Container(Source):
    """One zip, tar or Parquet file. It reads through the source that has the file."""

    def __init__(self, key: str, columns: Columns) -> None:
        self.key = key
        self.columns = columns
        self.files = files_at(key)

    def entries(self, folder: str = "") -> Iterator[Listed]:
        """In the order of the file. After those that damage has spared, raises `ContainerError`."""
        with self._blaming_damage():
            yield from self._members(self.files.stat(self.key))

    def version(self, key: str) -> int:
        return self.files.version(self.key)

    def read(self, addresses: Sequence[Address]) -> Iterator[Fetched]:
        members = [(address.member, address.size) for address in addresses if address.member]
        contents: list[Fetched] = []  # all at once, so that a cursor is handed back before the next read
        try:
            with self._blaming_damage():
                contents += self._contents(members)
        except (ImageError, OSError, MissingExtraError) as error:
            contents += [error] * (len(members) - len(contents))
        return iter(contents)

    def is_online(self, folder: str = "") -> bool:
        try:
            return self.files.stat(self.key).size > 0
        except OSError:
            return False

    @abstractmethod
    def _members(self, file: Listed) -> Iterator[Listed]: ...

    @abstractmethod
    def _contents(self, members: Sequence[tuple[Member, int]]) -> Iterator[Fetched]:
        """Those of these members, with their sizes."""

    @contextmanager
    def _blaming_damage(self) -> Iterator[None]:
        try:
            yield
        except (LookalikeError, MemoryError):
            raise
        except Exception as error:  # parsers raise all kinds of things on damaged input
            for link in error, error.__context__:  # zipfile calls any failure to read a bad file
                if isinstance(link, OSError) and link.errno not in (None, errno.EINVAL):
                    raise link from None
            cause = str(error).partition("\n")[0][:120] or type(error).__name__
            raise ContainerError(f"the container is damaged ({cause})") from error


def plain_name(name: str) -> str:
    """Without what differs between programs that pack the same files."""
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def is_past_ratio(unpacked: int, packed: int) -> bool:
    return unpacked > max(HARMLESS_BYTES, MAX_RATIO * packed)


def refusal(name: str, size: int, packed: int) -> str | None:
    """Why a member is not read, on its header's word."""
    if is_container(name):
        return "a container inside a container is not opened"
    if size > MAX_MEMBER_BYTES:
        return f"it is too large: the limit in a container is {MAX_MEMBER_BYTES >> 20} MiB"
    return f"it unpacks to more than {MAX_RATIO} times its size" if is_past_ratio(size, packed) else None
