"""Lining up the user's columns with their keys. One that has labels of its own is never read by position."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lookalike.errors import InvalidInputError


def as_list(what: str, values: Any) -> list[Any]:
    """The values of something that has an order and one dimension."""
    is_flat = isinstance(values, Iterable) and getattr(values, "ndim", 1) == 1
    if not is_flat or isinstance(values, str | bytes | bytearray | set | frozenset | Mapping):
        raise InvalidInputError(
            f"{what} must be a list in the order of the vectors, not {type(values).__name__}"
        )
    if hasattr(values, "to_pylist"):  # Arrow's own items are wrappers
        values = values.to_pylist()
    if _is_pandas(values):
        values = values.astype(object).where(values.notna(), None).to_numpy()
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = values.astype("datetime64[us]")  # finer units would come out as integers
    column: list[Any] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return column


def as_keys(given: Any) -> list[Any]:
    """A mapping gives its keys in their order, unless its values look like the numbers of other rows."""
    if not isinstance(given, Mapping):
        return as_list("keys", given)
    rows = [row for row in given.values() if isinstance(row, int | np.integer)]
    if sorted(rows) == list(range(len(given))) != rows:
        raise InvalidInputError(
            "keys must be a list in the order of the vectors, not a mapping to their rows"
        )
    return list(given)


def as_column(name: str, values: Any, keys: Sequence[str], given_keys: object) -> list[Any]:
    """A mapping goes by key, and may leave some out."""
    what = f"the metadata '{name}'"
    if isinstance(values, Mapping):
        if strays := values.keys() - set(keys):
            raise InvalidInputError(
                f"{what} has a value for {min(strays, key=str)!r}, which is none of the keys"
            )
        return [values.get(key) for key in keys]
    column = as_list(what, aligned(what, values, keys, given_keys))
    if len(column) != len(keys):
        raise InvalidInputError(f"{what} must have one value for each of the {len(keys):,} keys")
    return column


def aligned(what: str, table: Any, keys: Sequence[str], given_keys: Any) -> Any:
    """A pandas Series or DataFrame in the order of the keys, if its index holds them or their own labels."""
    if not _is_pandas(table) or (_is_pandas(given_keys) and table.index.equals(given_keys.index)):
        return table
    if table.index.isin(keys).any():
        wanted = list(keys)
    elif _is_pandas(given_keys):
        wanted = given_keys.index.tolist()
    else:
        return table
    if table.index.tolist() == wanted:
        return table
    if not table.index.is_unique or set(wanted) - set(table.index) or len(set(wanted)) < len(wanted):
        raise InvalidInputError(
            f"the index of {what} does not match the keys. To go by position, pass its .to_numpy()"
        )
    return table.loc[wanted]


def by_name(metadata: Any) -> Mapping[str, Any]:
    if _is_pandas(metadata) and metadata.ndim == 2:
        return dict(metadata.items())
    if not isinstance(metadata, Mapping):
        raise InvalidInputError("metadata is a mapping from each field to its column of values")
    return metadata


def _is_pandas(values: object) -> bool:
    return hasattr(values, "iloc")
