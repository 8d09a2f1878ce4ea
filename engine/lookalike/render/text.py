"""Words that users type and read, and their own text made safe for a terminal."""

import math
import re
from datetime import datetime
from decimal import Decimal
from typing import Any

FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)

# Control codes, line separators, right-to-left overrides, and the bytes of names that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def json_value(value: Any) -> Any:
    """A field's value. JSON has neither times nor infinity, and its readers keep only a float's digits."""
    if isinstance(value, Decimal):
        return float(value) if value.is_finite() and Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.95:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def place_in_file(time: float | None, page: int | None) -> str:
    """Such as "at 1:02:03.5" or "page 7". Empty for a still image."""
    if time is None:
        return f"page {page}" if page else ""
    minutes, tenths = divmod(round(10 * time), 600)
    hours, minutes = divmod(minutes, 60)
    return f"at {f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"
