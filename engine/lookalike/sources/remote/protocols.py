"""The source for each scheme of URL."""

from functools import lru_cache

from lookalike.errors import InvalidInputError, MissingExtraError
from lookalike.runtime.settings import storage_settings
from lookalike.sources.keys import WEB_SCHEMES
from lookalike.sources.source import FileSource

_EXTRAS = {"s3": "s3", "gs": "gcs", "http": "http", "https": "http"} | dict.fromkeys(
    ("az", "abfs", "abfss"), "azure"
)


def remote_files(scheme: str) -> FileSource:
    return _remote_files(scheme, storage_settings())


@lru_cache(maxsize=16)
def _remote_files(scheme: str, _settings: int) -> FileSource:
    purpose, extra = f"reading {scheme}:// URLs", _EXTRAS.get(scheme, "remote")
    try:
        import fsspec

        from lookalike.sources.remote.objects import RemoteFiles
        from lookalike.sources.remote.s3 import S3Objects
        from lookalike.sources.remote.web import WebFiles
    except ImportError as error:
        raise MissingExtraError(purpose, extra) from error
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        if scheme in _EXTRAS:
            raise MissingExtraError(purpose, extra) from error
        raise InvalidInputError(f"{purpose} needs another package: {error}") from error
    except ValueError:
        raise InvalidInputError(f"{scheme}:// is not a kind of URL that fsspec knows") from None
    if scheme in WEB_SCHEMES:
        return WebFiles()
    return S3Objects() if scheme == "s3" else RemoteFiles()
