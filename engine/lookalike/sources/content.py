"""The bytes of an indexed image, wherever they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import xxhash

from lookalike.errors import ImageError, MissingExtraError, OfflineError
from lookalike.images.encoded import Encoded, Streamed
from lookalike.sources.containers.formats import open_container
from lookalike.sources.files import files_at
from lookalike.sources.keys import scheme_of
from lookalike.sources.source import Address, Fetched, KeptPicture, Member, Source, cause_of

HAS_CHANGED = "has changed. Run: lookalike index"
_BLOCK = 1 << 20


def digest_of(content: Encoded | memoryview) -> bytes:
    if not isinstance(content, Streamed):
        return xxhash.xxh3_128_digest(content)
    digest = xxhash.xxh3_128()
    with content.open() as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.digest()


class UnreachableError(OfflineError):
    """The content is not where the index has it."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key = key
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.key} {self.cause}"


class ChangedError(ImageError):
    """Other bytes are in the place of those that were indexed."""


@dataclass(frozen=True)
class Content:
    """It needs no open index, so any thread or worker can read it."""

    key: str
    digest: bytes | None  # None if it is not indexed yet
    kept: bytes | None = None  # all that there is of an image from memory
    size: int = 0
    member: Member | None = None
    mtime: float | None = None  # if given, a streamed file that has this and its size is not read through

    @property
    def source(self) -> Source:
        if self.kept is not None:
            return KeptPicture(self.kept)
        return open_container(self.member.container) if self.member else files_at(self.key)

    def read(self) -> Encoded:
        """What was indexed, or else `UnreachableError`."""
        (found,) = read_all([self])
        if isinstance(found, Exception):
            raise self._unreachable(found) from found
        return found

    def version(self) -> object:
        """Changes whenever `read` could give something else, and costs far less."""
        try:
            return self.source.version(self.key)
        except (OSError, MissingExtraError) as error:
            raise self._unreachable(error) from error

    def _unreachable(self, error: Exception) -> UnreachableError:
        if isinstance(error, ImageError):
            return UnreachableError(self.key, HAS_CHANGED)
        if isinstance(error, FileNotFoundError):
            return UnreachableError(self.key, "is offline or missing")
        return UnreachableError(self.key, f"cannot be read: {cause_of(error)}")


def read_all(contents: Iterable[Content]) -> Iterator[Fetched]:
    """In order, each checked against its digest. Neighbours in one source are read together."""
    for _, neighbours in groupby(contents, _source_name):
        group = list(neighbours)
        try:
            found = group[0].source.read([Address(each.key, each.size, each.member) for each in group])
        except MissingExtraError as error:
            found = iter([error] * len(group))
        for content, fetched in zip(group, found, strict=True):
            yield _checked(content, fetched)


def _checked(content: Content, fetched: Fetched) -> Fetched:
    if content.digest is None or content.kept is not None:
        return fetched
    if isinstance(fetched, Exception):
        return ChangedError(HAS_CHANGED) if isinstance(fetched, ImageError) else fetched
    try:
        if isinstance(fetched, Streamed) and content.mtime:
            file = files_at(content.key).stat(content.key)
            if (file.size, file.mtime) == (content.size, content.mtime):
                return fetched
        return fetched if digest_of(fetched) == content.digest else ChangedError(HAS_CHANGED)
    except OSError as error:
        return error


def _source_name(content: Content) -> object:
    if content.kept is not None:
        return id(content)
    return content.member.container if content.member else scheme_of(content.key)
