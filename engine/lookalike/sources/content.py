"""The bytes of an indexed image, wherever they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import xxhash

from lookalike.errors import ImageError, MissingExtraError, OfflineError
from lookalike.sources.containers.formats import open_container
from lookalike.sources.files import files_at
from lookalike.sources.keys import scheme_of
from lookalike.sources.source import Address, Fetched, KeptPicture, Member, Source, cause_of

HAS_CHANGED = "has changed. Run: lookalike index"


def digest_of(content: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(content)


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

    @property
    def source(self) -> Source:
        if self.kept is not None:
            return KeptPicture(self.kept)
        return open_container(self.member.container) if self.member else files_at(self.key)

    def read(self) -> bytes:
        """What was indexed, or else `UnreachableError`."""
        (found,) = read_all([self])
        if not isinstance(found, bytes):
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
    if isinstance(fetched, ImageError) or (
        isinstance(fetched, bytes) and digest_of(fetched) != content.digest
    ):
        return ChangedError(HAS_CHANGED)
    return fetched


def _source_name(content: Content) -> object:
    if content.kept is not None:
        return id(content)
    return content.member.container if content.member else scheme_of(content.key)
