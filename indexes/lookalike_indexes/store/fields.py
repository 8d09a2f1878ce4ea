"""Metadata values: their kinds, and how each is stored."""

import json
import numbers
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.store import layout

Value: TypeAlias = bool | int | float | Decimal | str | list[str] | date | bytes

# These are stored as the hash of a text, beside a dictionary. A time is microseconds on the wall clock.
IN_A_DICTIONARY = ("text", "list", "decimal")
DTYPES = {"flag": "?", "number": "<f8", "time": "<i8", "digest": "V16"} | dict.fromkeys(
    IN_A_DICTIONARY, "<u8"
)
ALLOWED = "a number, text, a list of text, a date or a bool"
_NUMERIC = ("number", "decimal")  # a field of either takes values of both
_LISTS = (list, tuple, np.ndarray)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_LARGEST_EXACT_INTEGER = 2**53
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def kind_of(name: str, value: object) -> str:
    for kind, types in (
        ("text", str),
        ("flag", (bool, np.bool_)),
        ("number", (int, float, numbers.Real)),
        ("time", date),
        ("decimal", Decimal),
    ):
        if isinstance(value, types):
            return kind
    if isinstance(value, bytes) and len(value) == 16:
        return "digest"
    if not isinstance(value, _LISTS) or getattr(value, "ndim", None) == 0:
        raise InvalidInputError(f"'{name}' must be {ALLOWED}, not {type(value).__name__}")
    for member in value:
        if not isinstance(member, str):
            raise InvalidInputError(f"'{name}' must be {ALLOWED}, not a list that holds {member!r:.60}")
    return "list"


def kind_of_all(name: str, values: Sequence[Any]) -> str:
    """That of the first, except that one decimal makes decimals of all numbers."""
    kind = kind_of(name, values[0])
    return "decimal" if kind == "number" and Decimal in map(type, values) else kind


def encode(name: str, kind: str, value: Any) -> Any:
    if (given := kind_of(name, value)) != kind and not (given in _NUMERIC and kind in _NUMERIC):
        raise InvalidInputError(f"'{name}' holds {kind} values, and {value!r:.200} is not one")
    if kind in IN_A_DICTIONARY:
        return code_of(as_text(kind, value))
    if kind == "time":
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
    if given == "decimal":
        if as_decimal(float(value)) != value:
            raise InvalidInputError(f"'{name}' holds floats, and cannot hold {value} exactly. Round it")
        return float(value)
    if isinstance(value, int | np.integer) and abs(int(value)) > _LARGEST_EXACT_INTEGER:
        raise InvalidInputError(f"'{name}' cannot hold {value} exactly. Store it as text")
    return value


def encode_all(name: str, kind: str | None, values: Sequence[Any]) -> tuple[str, NDArray[Any]]:
    """`encode` for a column without gaps, and its kind. If none is given, the values decide."""
    kind = kind or kind_of_all(name, values)
    if kind in ("number", "flag"):  # one value of each type vouches for the others
        by_type = dict(zip(map(type, values), values, strict=True))
        for value in by_type.values():
            encode(name, kind, value)
        if Decimal not in by_type and (
            kind == "flag" or -_LARGEST_EXACT_INTEGER <= min(values) <= max(values) <= _LARGEST_EXACT_INTEGER
        ):
            return kind, np.array(values, DTYPES[kind])
    return kind, np.array([encode(name, kind, value) for value in values], DTYPES[kind])


def decode(kind: str, stored: Any, text_of: Callable[[int], str]) -> Value:
    if kind == "text":
        return text_of(stored)
    if kind == "list":
        return list(map(json.loads, text_of(stored).split("\n")[1:-1]))
    if kind == "decimal":
        return Decimal(text_of(stored))
    if kind == "time":
        return _EPOCH + int(stored) * _MICROSECOND
    value: Value = int(stored) if kind == "number" and stored.is_integer() else stored
    return value


def as_text(kind: str, value: Any) -> str:
    """What the field's dictionary holds for a value."""
    if kind == "list":
        return list_text(value)
    text: str = str(as_decimal(value)) if kind == "decimal" else value
    return text


def list_text(members: Iterable[str]) -> str:
    """A line for each, so that a list has a member just if its text contains that of the member alone."""
    return "\n".join(["", *map(_quoted, members), ""])


def code_of(text: str) -> int:
    return xxhash.xxh3_64_intdigest(layout.encode_text(text))


def as_decimal(number: Any) -> Decimal:
    """A float stands for the digits that it prints as."""
    if isinstance(number, Decimal):
        return number
    return Decimal(int(number) if isinstance(number, numbers.Integral) else repr(float(number)))


def is_missing(value: object) -> bool:
    """Tables mark gaps with NaN."""
    if isinstance(value, Decimal):
        return value.is_nan()
    return value is None or (not isinstance(value, np.ndarray) and value != value)
