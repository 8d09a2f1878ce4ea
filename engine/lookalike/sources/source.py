"""What every source of images can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

import xxhash

from lookalike.errors import ImageError, MissingExtraError
from lookalike.images.encoded import Encoded
from lookalike.images.formats import HEAD_BYTES
from lookalike.sources.keys import is_url

Result = TypeVar("Result")

EXACT_IN_A_FLOAT = 2**53  # version tokens and inodes are stored as number fields

# The content, or why there is none: an `ImageError` lasts until the content changes, and the others may pass.
Fetched: TypeAlias = Encoded | ImageError | OSError | MissingExtraError
Span: TypeAlias = tuple[int, int]  # offset, length


class SourceKind(StrEnum):
    LOCAL = "local"  # a file on a disk: the only kind whose key is a path
    REMOTE = "remote"  # an object in a bucket, or any other file at a URL
    CONTAINER = "container"  # a member of a zip, tar or Parquet file, which is local or remote
    KEPT = "kept"  # given from memory: the index has all that there is

    @classmethod
    def of(cls, key: str, *, has_place: bool, is_member: bool) -> "SourceKind":
        """A key that the user chose may look like a path or a URL, so it never decides alone."""
        if is_member:
            return cls.CONTAINER
        if not has_place:
            return cls.KEPT
        return cls.REMOTE if is_url(key) else cls.LOCAL


class Member(NamedTuple):
    """Where in a container an image is, so that it can be read without listing the others."""

    container: str  # its key
    offset: int  # in bytes, or the row of a table
    length: int  # how many bytes it takes to read it; 0 if all that comes before it must be read too
    column: str | None = None
    checksum: int | None = None  # for its first read. Later ones have its digest


class Address(NamedTuple):
    key: str
    size: int = 0  # 0 if unknown
    member: Member | None = None


class Listed(NamedTuple):
    """One entry of a source."""

    key: str
    size: int
    mtime: float
    version: int  # changes whenever the content may have
    member: Member | None = None
    fields: Mapping[str, Any] = {}  # what a container says about it
    problem: str | None = None  # why it will not be read


class Source(ABC):
    @abstractmethod
    def entries(self, folder: str) -> Iterator[Listed]:
        """What may be an image, at any depth. Raises OSError unless the list is complete."""

    @abstractmethod
    def version(self, key: str) -> int:
        """A token that changes whenever `read` could give something else, and costs far less."""

    @abstractmethod
    def read(self, addresses: Sequence[Address]) -> Iterator[Fetched]:
        """The images' bytes, in order. Reads overlap or merge where that is faster."""

    @abstractmethod
    def is_online(self, folder: str) -> bool:
        """False if it is missing, unreadable or empty, none of which shows that its images were deleted."""


class FileSource(Source):
    """A source of whole files, which may be containers or sidecars too."""

    @abstractmethod
    def stat(self, key: str) -> Listed:
        """Raises FileNotFoundError, or IsADirectoryError for a folder."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Those of all the files directly in a folder. Raises OSError where they cannot be known."""

    @abstractmethod
    def open(self, key: str) -> IO[bytes]:
        """Buffered and seekable."""

    @abstractmethod
    def read_spans(self, key: str, spans: Sequence[Span]) -> Iterator[bytes]:
        """A span that passes the end of the file comes back short."""

    def version(self, key: str) -> int:
        return self.stat(key).version

    def identity(self, key: str) -> int | None:
        """A token that a file keeps when it is renamed. None if there is no file, or no such token."""
        return None

    def is_folder(self, place: str) -> bool:
        try:
            self.stat(place)
        except IsADirectoryError:
            return True
        return False

    def stat_all(self, keys: Sequence[str]) -> Iterator[Listed | OSError]:
        return self._each(self._stat_or_error, keys)

    def heads(self, keys: Sequence[str]) -> Iterator[Fetched]:
        """Enough of each file to tell whether it is an image."""
        return self._each(lambda key: attempt(next, self.read_spans(key, [(0, HEAD_BYTES)])), keys)

    def _each(self, call: Callable[[str], Result], keys: Sequence[str]) -> Iterator[Result]:
        return map(call, keys)

    def _stat_or_error(self, key: str) -> Listed | OSError:
        try:
            return self.stat(key)
        except OSError as error:
            return error


class KeptPicture(Source):
    """What the index has kept of an image from memory. It has no folders, and never changes."""

    def __init__(self, picture: bytes) -> None:
        self._picture = picture

    def entries(self, folder: str) -> Iterator[Listed]:
        return iter(())

    def version(self, key: str) -> int:
        return 0

    def read(self, addresses: Sequence[Address]) -> Iterator[Fetched]:
        return (self._picture for _ in addresses)

    def is_online(self, folder: str) -> bool:
        return True


def version_token(*evidence: object) -> int:
    """Never 0, which stands for an unknown version."""
    return xxhash.xxh3_64_intdigest(ascii(evidence).encode()) % EXACT_IN_A_FLOAT or 1


def attempt(read: Callable[..., Encoded], *arguments: Any) -> Fetched:
    try:
        return read(*arguments)
    except (ImageError, OSError, MissingExtraError) as error:
        return error


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
