"""Metadata values: their kinds, and how each is stored."""

import numbers
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.store import layout

Value: TypeAlias = bool | int | float | str | date | bytes

# A text is stored as its hash, beside a dictionary; a time as microseconds on the wall clock.
DTYPES = {"flag": "?", "number": "<f8", "time": "<i8", "text": "<u8", "digest": "V16"}
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_LARGEST_EXACT_INTEGER = 2**53


def kind_of(name: str, value: object) -> str:
    for kind, types in (
        ("text", str),
        ("flag", (bool, np.bool_)),
        ("number", (int, float, numbers.Real)),
        ("time", date),
    ):
        if isinstance(value, types):
            return kind
    if isinstance(value, bytes) and len(value) == 16:
        return "digest"
    raise InvalidInputError(f"'{name}' must be a number, text, a date or a bool, not {type(value).__name__}")


def encode(name: str, kind: str, value: Any) -> Any:
    if kind_of(name, value) != kind:
        raise InvalidInputError(f"'{name}' holds {kind} values, and {value!r} is not one")
    if kind == "text":
        return xxhash.xxh3_64_intdigest(layout.encode_text(value))
    if kind == "time":
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
    if isinstance(value, int | np.integer) and abs(int(value)) > _LARGEST_EXACT_INTEGER:
        raise InvalidInputError(f"'{name}' cannot hold {value} exactly. Store it as text")
    return value


def encode_all(name: str, kind: str | None, values: Sequence[Any]) -> tuple[str, NDArray[Any]]:
    """`encode` for a column without gaps, and its kind. If none is given, the first value decides."""
    kind = kind or kind_of(name, values[0])
    if kind in ("number", "flag"):  # one value of each type vouches for the others
        for value in dict(zip(map(type, values), values, strict=True)).values():
            encode(name, kind, value)
        if kind == "flag" or -_LARGEST_EXACT_INTEGER <= min(values) <= max(values) <= _LARGEST_EXACT_INTEGER:
            return kind, np.array(values, DTYPES[kind])
    return kind, np.array([encode(name, kind, value) for value in values], DTYPES[kind])


def decode(kind: str, stored: Any, text_of: Callable[[int], str]) -> Value:
    if kind == "text":
        return text_of(stored)
    if kind == "time":
        return _EPOCH + int(stored) * _MICROSECOND
    value: Value = int(stored) if kind == "number" and stored.is_integer() else stored
    return value


def is_missing(value: object) -> bool:
    return value is None or value != value  # tables mark gaps with NaN
