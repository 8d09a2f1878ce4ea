"""Which source has the file or the folder that a path or a URL names."""

import os

from lookalike.errors import InvalidInputError, MissingExtraError, OfflineError
from lookalike.sources.keys import container_around, is_url, scheme_of
from lookalike.sources.local.files import LocalFiles
from lookalike.sources.source import FileSource, cause_of

_LOCAL = LocalFiles()


def files_at(place: str) -> FileSource:
    if not is_url(place):
        return _LOCAL
    from lookalike.sources.remote.protocols import remote_files

    return remote_files(scheme_of(place))


def identity_at(key: str) -> int | None:
    return files_at(key).identity(key)


def is_online(folder: str) -> bool:
    """Also for the inside of a container."""
    try:
        if container := container_around(folder):
            return bool(files_at(container).stat(container).size)
        return files_at(folder).is_online(folder)
    except (OSError, MissingExtraError):
        return False


def is_folder(place: str) -> bool:
    """False for a file. Raises an error that can be shown if it is neither, or cannot be reached."""
    if not is_url(place):
        if not os.path.lexists(place):
            raise InvalidInputError(f"{place} does not exist")
        return os.path.isdir(place)
    try:
        return files_at(place).is_folder(place)
    except FileNotFoundError:
        raise InvalidInputError(f"{place} does not exist") from None
    except OSError as error:
        raise OfflineError(f"cannot reach {place}: {cause_of(error)}") from error
