"""Filters such as `width>=2000`, parsed into conditions on fields. Nothing is evaluated as code."""

import math
import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any, TypeAlias, get_args

import numpy as np

from lookalike.catalog.fields import field_kinds, stored_name
from lookalike.catalog.items import KIND, holds_own_vectors
from lookalike.errors import InvalidInputError
from lookalike.images.formats import SIGNATURES, Kind
from lookalike.render.text import FLAGS
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.store.fields import encode
from lookalike_indexes.store.tables import Tables

# The second form is for programs: its value is never parsed.
Filter: TypeAlias = str | tuple[str, str, Any]

MAX_FILTERS = 64
_EXPRESSION = re.compile(r"([^<>=!]+)(<=|>=|==|!=|<|>|=)(?![<>=])(.*)", re.DOTALL)
_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=")
_PERIOD = re.compile(r"(\d{4})(?:[-/:](\d\d?))?")
_DAY = re.compile(r"(\d{4})(?:[-/:](\d\d?)[-/:](\d\d?)|(\d\d)(\d\d))(?:(?:[Tt]| (?=\d\d:|\d\d$))(.+))?")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SEVERAL = "several conditions or values"
_ONE_EACH = "A filter compares one field with one plain value, and an image must meet every filter"
# What people write in a value, and mean as more than its letters.
_SYNTAX = {
    _SEVERAL: re.compile(r"[,;|&<>=]|\s(and|or|xor|in\s*[(\[])(?!\w)|^(in\s*)?[(\[{]", re.I),
    "a negation": re.compile(r"^(!|not\s)", re.I),
    "a pattern": re.compile(r"[*?%]|\[.+\]|^[~^]|\$$"),
    "a range": re.compile(r"\.\.|\d\s*(\sto\s|\N{EN DASH})\s*\d|^\d{4}\s*-\s*\d{4}$", re.I),
    "a missing value": re.compile(r"^(null|none)?$", re.I),
    "broken quoting": re.compile(r"^['\"`\u2018-\u201e]|[\"\u201d]$"),
}
_BYTES = re.compile(r"([\d.]+)\s*([kmgt])(i?)b?", re.IGNORECASE)
_FORMAT_ALIASES = {"jpg": "jpeg", "tif": "tiff", "heif": "heic", "apng": "png", "m4v": "mp4"}
_EXAMPLES = {"number": "a number", "flag": "true or false", "time": "a date such as 2020-01-31"}


def parse_filters(filters: Filter | Iterable[Filter], tables: Tables) -> list[Condition]:
    is_one = isinstance(filters, str) or _is_triple(filters) or not isinstance(filters, Iterable)
    listed: list[Any] = [filters] if is_one else list(filters)
    if len(listed) > MAX_FILTERS:
        raise InvalidInputError(f"a search takes at most {MAX_FILTERS} filters")
    return [condition for one in listed for condition in _parse(one, tables)]


def _parse(one: Filter, tables: Tables) -> list[Condition]:
    kinds = field_kinds(tables.manifest)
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
    kind, field = kinds[name], stored_name(tables.manifest, name)
    if field == KIND:
        return _on_kind(comparison, _unquoted(str(value).strip()))
    is_format = name == "format" and not holds_own_vectors(tables.manifest)
    if match and kind == "text" and not is_format:
        _require_literal(name, comparison, value.strip(), tables)
    try:
        if match:
            value = _unquoted(value.strip())
        if kind == "time" and isinstance(value, str | date):
            return _on_period(name, comparison, *_period(value, whole=comparison in ("=", "!=")))
        if match and kind != "text":
            value = FLAGS[value.lower()] if kind == "flag" else _number(value, in_bytes=name == "size")
        if isinstance(value, float | np.floating) and kind == "number" and math.isnan(value):
            raise ValueError(value)
    except (KeyError, ValueError, OverflowError):
        hint = f". {_ONE_EACH}" if match and _SYNTAX[_SEVERAL].search(match[3]) else ""
        raise InvalidInputError(f"in the filter {one!r}, '{name}' needs {_EXAMPLES[kind]}{hint}") from None
    if is_format:
        value = _format(str(value))
    encode(name, kind, value)  # refuses a value of another kind
    return [Condition(field, comparison, value)]


def _on_kind(comparison: str, text: str) -> list[Condition]:
    """Images have no stored kind, so that those of any older index are images too."""
    kinds = get_args(Kind)
    if (kind := text.lower().removesuffix("s")) not in kinds or comparison not in ("=", "!="):
        raise InvalidInputError(f"'kind' takes = or !=, and one of: {', '.join(kinds)}")
    wanted = {kind} if comparison == "=" else set(kinds) - {kind}
    if "image" in wanted:
        return [Condition(KIND, "is not", other) for other in kinds if other not in wanted]
    return [Condition(KIND, comparison, kind)]


def _require_literal(name: str, comparison: str, text: str, tables: Tables) -> None:
    """Text that looks like syntax stands for itself only if it is quoted, or if the field has that value."""
    if _QUOTED.fullmatch(text) or tables.has_text(name, _unquoted(text)):
        return
    meaning = next((meaning for meaning, pattern in _SYNTAX.items() if pattern.search(text)), None)
    words = set(re.split(r"[\s/+]+", text))
    if meaning is None and len(words) > 1 and all(tables.has_text(name, word) for word in words):
        meaning = _SEVERAL
    if meaning:
        quote = "'" if '"' in text else '"'
        raise InvalidInputError(
            f"the value in the filter {name + comparison + text!r} looks like {meaning}. {_ONE_EACH}. "
            f"To mean this very text, quote it: {name}{comparison}{quote}{text}{quote}"
        )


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
    return float(text)


def _period(value: str | date, *, whole: bool) -> tuple[datetime, datetime]:
    """The first and last moments of a year, a month, a day, a second or an instant.

    An hour or a minute stands for its first second, unless it is wanted `whole`.
    """
    if isinstance(value, datetime):
        return value, value.replace(microsecond=value.microsecond or 999_999)
    text = value.isoformat() if isinstance(value, date) else value
    if match := _PERIOD.fullmatch(text):
        year, months = int(match[1]), [int(match[2])] if match[2] else [1, 12]
        first, last_day = datetime(year, months[0], 1), monthrange(year, months[-1])[1]
        return first, datetime.combine(date(year, months[-1], last_day), time.max)
    if not (match := _DAY.fullmatch(text)):
        raise ValueError(text)
    day, clock = date(*(int(part) for part in match.groups()[:5] if part)), match[6]
    if not clock:
        return datetime.combine(day, time.min), datetime.combine(day, time.max)
    first = last = datetime.combine(day, time.fromisoformat(clock))
    digits = len(re.split("[^0-9]", clock.replace(":", ""))[0])
    if whole and digits < len("hhmmss"):
        last = first.replace(minute=59 if digits == len("hh") else first.minute, second=59)
    return first, _period(last, whole=whole)[1]


def _on_period(name: str, comparison: str, first: datetime, last: datetime) -> list[Condition]:
    """`taken<=2020` takes in all of 2020, and `taken=2020-05` all of that May."""
    if comparison == "=":
        return [Condition(name, ">=", first), Condition(name, "<=", last)]
    if comparison == "!=":
        return [Condition(name, "outside", (first, last))]
    return [Condition(name, comparison, first if comparison in ("<", ">=") else last)]
