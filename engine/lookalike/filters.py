"""Filters such as `width>=2000`, parsed into conditions on fields. Nothing is evaluated as code."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

from lookalike.errors import InvalidInputError
from lookalike.images.formats import SIGNATURES
from lookalike.items import FILTERABLE, INTERNAL, holds_own_vectors
from lookalike.text import FLAGS
from lookalike_indexes.fields import Condition, encode
from lookalike_indexes.manifest import Manifest

# The second form is for programs: its value is never parsed.
Filter: TypeAlias = str | tuple[str, str, Any]

MAX_FILTERS = 64
_EXPRESSION = re.compile(r"([^<>=!]+)(<=|>=|==|!=|<|>|=)(?![<>=])(.*)", re.DOTALL)
_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=")
_PERIOD = re.compile(r"(\d{4})(?:[-/:](\d\d?)(?:[-/:](\d\d?))?)?")
_BYTES = re.compile(r"([\d.]+)\s*([kmgt])(i?)b?", re.IGNORECASE)
_FORMAT_ALIASES = {"jpg": "jpeg", "tif": "tiff", "heif": "heic"}
_EXAMPLES = {"number": "a number", "flag": "true or false", "time": "a date such as 2020-01-31"}


def field_kinds(manifest: Manifest) -> dict[str, str]:
    """The fields that filters can name."""
    stored = {name: info.kind for name, info in manifest.fields.items() if name not in INTERNAL}
    return stored if holds_own_vectors(manifest) else FILTERABLE | stored


def parse_filters(filters: Filter | Iterable[Filter], manifest: Manifest) -> list[Condition]:
    listed: list[Any] = [filters] if isinstance(filters, str) or _is_triple(filters) else list(filters)
    if len(listed) > MAX_FILTERS:
        raise InvalidInputError(f"a search takes at most {MAX_FILTERS} filters")
    return [condition for one in listed for condition in _parse(one, manifest)]


def _parse(one: Filter, manifest: Manifest) -> list[Condition]:
    kinds = field_kinds(manifest)
    match = _EXPRESSION.fullmatch(one) if isinstance(one, str) else None
    parts: Any = match.groups() if match else one if _is_triple(one) else ("", "", "")
    name, comparison, value = parts
    name, comparison = name.strip(), comparison.replace("==", "=")
    if comparison not in _COMPARISONS:
        raise InvalidInputError(
            f"cannot read the filter {one!r}. "
            f"Write a field, one of {' '.join(_COMPARISONS)} and a value, as in width>=2000"
        )
    if name not in kinds:
        raise InvalidInputError(f"there is no field '{name}'. The fields are: {', '.join(kinds)}")
    kind = kinds[name]
    try:
        if match:
            value = _unquoted(value.strip())
        if kind == "time" and isinstance(value, str | date):
            return _on_period(name, comparison, *_period(value))
        if match and kind != "text":
            value = FLAGS[value.lower()] if kind == "flag" else _number(value, in_bytes=name == "size")
    except (KeyError, ValueError, OverflowError):
        raise InvalidInputError(f"in the filter {one!r}, '{name}' needs {_EXAMPLES[kind]}") from None
    if name == "format" and not holds_own_vectors(manifest):
        value = _format(str(value))
    encode(name, kind, value)  # refuses a value of another kind
    return [Condition(name, comparison, value)]


def _format(text: str) -> str:
    name = text.lower().lstrip(".")
    if (name := _FORMAT_ALIASES.get(name, name)) not in SIGNATURES:
        raise InvalidInputError(f"there is no format '{text}'. The formats are: {', '.join(SIGNATURES)}")
    return name


def _is_triple(one: object) -> bool:
    return (
        isinstance(one, tuple | list) and len(one) == 3 and isinstance(one[0], str) and one[1] in _COMPARISONS
    )


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _number(text: str, *, in_bytes: bool) -> float:
    if in_bytes and (match := _BYTES.fullmatch(text)):
        return float(match[1]) * math.pow(1024 if match[3] else 1000, "kmgt".index(match[2].lower()) + 1)
    if math.isnan(number := float(text)):
        raise ValueError(text)
    return number


def _period(value: str | date) -> tuple[datetime, datetime]:
    """The first and last moments of a year, a month, a day, a second or an instant."""
    if isinstance(value, datetime):
        return value, value.replace(microsecond=value.microsecond or 999_999)
    text = value.isoformat() if isinstance(value, date) else value
    if not (match := _PERIOD.fullmatch(text)):
        if len(text) == 8:  # 20200131 is a day too
            return _period(date.fromisoformat(text))
        return _period(datetime.fromisoformat(text))
    year, month, day = match.groups()
    first = datetime(int(year), int(month or 1), int(day or 1))
    if first.year == date.max.year:
        return first, datetime.max
    if day:
        following = first + timedelta(days=1)
    else:
        following = (first + timedelta(days=31 if month else 366)).replace(day=1)
    return first, following - timedelta(microseconds=1)


def _on_period(name: str, comparison: str, first: datetime, last: datetime) -> list[Condition]:
    """`taken<=2020` takes in all of 2020, and `taken=2020-05` all of that May."""
    if comparison == "=":
        return [Condition(name, ">=", first), Condition(name, "<=", last)]
    if comparison == "!=":
        return [Condition(name, "outside", (first, last))]
    return [Condition(name, comparison, first if comparison in ("<", ">=") else last)]
