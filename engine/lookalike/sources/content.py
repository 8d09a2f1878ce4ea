"""The bytes of an indexed image, wherever they are."""

import os
from dataclasses import dataclass

import xxhash

from lookalike.errors import ImageError, OfflineError
from lookalike.images.decode import read_image_file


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


@dataclass(frozen=True)
class Content:
    """It needs no open index, so any thread or worker can read it."""

    key: str
    digest: bytes | None
    kept: bytes | None = None  # all that there is of an image from memory

    def read(self) -> bytes:
        """What was indexed, or else `UnreachableError`."""
        if self.kept is not None:
            return self.kept
        try:
            found = read_image_file(self.key)
        except OSError as error:
            raise self._unreachable(error) from error
        except ImageError:
            found = b""
        if digest_of(found) != self.digest:
            raise UnreachableError(self.key, "has changed. Run: lookalike index")
        return found

    def version(self) -> object:
        """Changes whenever `read` could give something else, and costs far less."""
        if self.kept is not None:
            return None
        try:
            status = os.stat(self.key)
        except OSError as error:
            raise self._unreachable(error) from error
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _unreachable(self, error: OSError) -> UnreachableError:
        if isinstance(error, FileNotFoundError):
            return UnreachableError(self.key, "is offline or missing")
        return UnreachableError(self.key, f"cannot be read: {error.strerror or error}")
