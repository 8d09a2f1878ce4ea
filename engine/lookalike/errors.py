"""The errors that lookalike raises on purpose. Each message is one line that can be shown as it is."""

from lookalike_indexes.errors import (
    IndexDamagedError,
    IndexExistsError,
    IndexLockedError,
    IndexNotFoundError,
    InvalidInputError,
    LookalikeError,
    StorageError,
)

__all__ = [
    "BusyError",
    "ImageError",
    "IndexDamagedError",
    "IndexExistsError",
    "IndexLockedError",
    "IndexNotFoundError",
    "InvalidInputError",
    "KeyTakenError",
    "LookalikeError",
    "MethodError",
    "MissingExtraError",
    "NotAnImageError",
    "NotIndexedError",
    "OfflineError",
    "StorageError",
    "UnreachableShardError",
]


class ImageError(LookalikeError):
    """An image cannot be decoded."""


class NotAnImageError(ImageError):
    """The content is of no image format that lookalike knows."""


class NotIndexedError(InvalidInputError):
    """No image of the index has this id or key."""


class KeyTakenError(InvalidInputError):
    """An upload's key is that of a file."""


class BusyError(LookalikeError):
    """A queued write was not made, and can be tried again later."""


class OfflineError(LookalikeError):
    """A file that the work needs cannot be reached now."""


class UnreachableShardError(LookalikeError):
    """A shard does not answer, so there is no whole result to give."""


class MethodError(LookalikeError):
    """A method is unknown, is not in the index, or cannot do what was asked."""


class MissingExtraError(LookalikeError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(purpose, extra)
        self.purpose = purpose
        self.extra = extra

    def __str__(self) -> str:
        return f"{self.purpose} needs the extra '{self.extra}'. {install_hint(self.extra)}"


def install_hint(extra: str) -> str:
    return f'Install it from the lookalike source folder with: pip install ".[{extra}]"'
