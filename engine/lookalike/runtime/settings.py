"""The environment variables by which storage libraries find their servers and credentials."""

import os

_PREFIXES = ("AWS_", "AZURE_", "GOOGLE_", "GCSFS_", "FSSPEC_", "STORAGE_EMULATOR_")


def storage_settings() -> int:
    """A token that changes with them. A connection or a worker from before has the old ones."""
    return hash(tuple((name, os.environ[name]) for name in sorted(os.environ) if name.startswith(_PREFIXES)))
