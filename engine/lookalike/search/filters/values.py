"""Numbers, sizes, dates and formats, as people write them in a filter."""

import math
import re
from calendar import monthrange
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from lookalike.catalog.items import holds_own_vectors
from lookalike.errors import InvalidInputError
from lookalike.images.formats import SIGNATURES
from lookalike.render.text import FLAGS
from lookalike_indexes.store.manifest import Manifest

EXAMPLES = {
    "number": "a number",
    "decimal": "a number",
    "flag": "true or false",
    "time": "a date such as 2020-01-31",
}
_PERIOD = re.compile(r"(\d{4})(?:[-/:](\d\d?))?")
_DAY = re.compile(r"(\d{4})(?:[-/:](\d\d?)[-/:](\d\d?)|(\d\d)(\d\d))(?:(?:[Tt]| (?=\d\d:|\d\d$))(.+))?")
_FORMAT_ALIASES = {"jpg": "jpeg", "tif": "tiff", "heif": "heic", "apng": "png", "m4v": "mp4"}
_BYTES = re.compile(r"([\d.]+(?:e[-+]?\d+)?)\s*([kmgt])(i?)b?", re.IGNORECASE)


def typed(name: str, kind: str, text: str) -> Any:
    """A date stays text, since the comparison decides how much time it stands for."""
    if kind == "flag":
        return FLAGS[text.lower()]
    if kind not in ("number", "decimal"):
        return text
    if name == "size" and (match := _BYTES.fullmatch(text)):
        return float(match[1]) * math.pow(1024 if match[3] else 1000, "kmgt".index(match[2].lower()) + 1)
    return Decimal(text) if kind == "decimal" else float(text)


def has_fixed_values(manifest: Manifest, name: str) -> bool:
    """Whether it is the built-in `format` or `kind`, and not a user's field of that name."""
    return not holds_own_vectors(manifest) and (
        name == "format" or (name == "kind" and name not in manifest.fields)
    )


def format_named(text: str) -> str:
    name = text.lower().lstrip(".")
    if (name := _FORMAT_ALIASES.get(name, name)) not in SIGNATURES:
        raise InvalidInputError(f"there is no format '{text}'. The formats are: {', '.join(SIGNATURES)}")
    return name


def period(value: str | date, *, whole: bool) -> tuple[datetime, datetime]:
    """The first and last moments of a year, a month, a day, a second or an instant.

    An hour or a minute stands for its first second, unless it is wanted `whole`.
    """
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None)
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
    first = last = datetime.combine(day, time.fromisoformat(clock), None)
    digits = len(re.split("[^0-9]", clock.replace(":", ""))[0])
    if whole and digits < len("hhmmss"):
        last = first.replace(minute=59 if digits == len("hh") else first.minute, second=59)
    return first, period(last, whole=whole)[1]
