"""The errors that the database raises on purpose. Each message is one line that can be shown as it is."""

REPAIR = "Rebuild it with: lookalike check --repair"
RESTORE = "Restore it from a copy, or delete its folder and build it again"


class LookalikeError(Exception):
    """The base of every expected failure, in the database and in the engine above it."""


class InvalidInputError(LookalikeError, ValueError):
    """An argument that cannot be used. Nothing was written."""


class IndexNotFoundError(LookalikeError):
    """The folder holds no index."""


class IndexExistsError(LookalikeError):
    """The folder already holds an index, or something else."""


class IndexLockedError(LookalikeError):
    """Another writer is at work."""


class IndexDamagedError(LookalikeError):
    """A file of the index is missing, cut short or changed."""


class StorageError(LookalikeError):
    """The index cannot be read or written here: a full disk, no permission, a newer format."""
