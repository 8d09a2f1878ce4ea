"""The source for each format of container."""

from importlib.util import find_spec

from lookalike.errors import InvalidInputError, MissingExtraError
from lookalike.sources.containers.container import ColumnError, Columns, Container, ContainerError
from lookalike.sources.keys import container_format

_NONE_NAMED = Columns()


def open_container(key: str, columns: Columns = _NONE_NAMED) -> Container:
    """It reads nothing yet."""
    match container_format(key):
        case "zip":
            from lookalike.sources.containers.zips import Zip

            return Zip(key, columns)
        case "tar":
            from lookalike.sources.containers.tars import Tar

            return Tar(key, columns)
    if find_spec("pyarrow") is None:
        raise MissingExtraError("reading Parquet", "parquet")
    from lookalike.sources.containers.parquet import Parquet

    return Parquet(key, columns)


def check_columns(key: str, columns: Columns) -> None:
    """Refuse a slip in a column's name before it costs the index the table's images."""
    try:
        next(open_container(key, columns).entries(), None)
    except ColumnError as error:
        raise InvalidInputError(f"cannot index {key}: {error}") from None
    except (ContainerError, OSError):  # the scan will report it
        return
