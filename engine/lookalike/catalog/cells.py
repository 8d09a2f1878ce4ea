"""From the text in a column of a spreadsheet to values. The whole column decides how its cells are read."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from typing import Any, NamedTuple

from lookalike.errors import InvalidInputError
from lookalike.render.text import FLAGS

_MOST_DIGITS = 15  # that a float holds
_SAMPLE = 1000  # distinct values, from which a column's type is guessed
# Digits that are no quantity: a postcode, a telephone, a part, or a bar code, whose next may start with 0.
_CODE = re.compile(r'0\d+|\+\d{7,}|\d+E\d+|\d{12,}|="\d+"')
# As accountants write it. A plain (2019) or 5- is more likely something else.
_NEGATIVE = re.compile(r"^(?:\((?=.*[.,])(.+)\)|(.+[.,]\d+)-)$")
SHEET_ERROR = re.compile(r"#(n/a|div/0!|value!|ref!|name\?|num!|null!)", re.I)
_GAP = re.compile(rf"n/?a|na[nt]|null|none|[-\u2013\u2014]|{SHEET_ERROR.pattern}", re.I)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_SHORT_YEAR = re.compile(r"(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d-\d\d-)\d\d\b")  # 1.2.10 is a version
_CURRENCY = re.compile("[$€£¥]")
_CLOCK = r"(?:(?:,? +|T)(\d\d?):(\d\d)(?::(\d\d))? *([AaPp][Mm])?)?"
_KEPT_AS_TEXT = re.compile(r'="(.*)"')  # how an export keeps a spreadsheet from dropping zeros
_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")


def _number(point: str, thousands: str, text: str) -> Decimal:
    plain = (
        _CURRENCY.sub("", unicodedata.normalize("NFKC", text), count=1).replace("\N{MINUS SIGN}", "-").strip()
    )
    plain = _NEGATIVE.sub(r"-\1\2", plain)
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+"
    match = re.fullmatch(rf"(-?)(0|[1-9]\d*|{grouped})((?:[{point}]\d+)?(?:[eE][-+]\d\d?)?)", plain, re.ASCII)
    if not match or len(whole := re.sub(r"\D", "", match[2])) > _MOST_DIGITS:
        raise ValueError(text)
    return Decimal(match[1] + whole + match[3].replace(point, "."))


def _date(order: str, text: str) -> datetime:
    """`order` is of the year, the month and the day."""
    years = r"(\d\d)" if order != "ymd" and _SHORT_YEAR.match(text) else r"(\d{4})"
    fields = "[-/.]".join(years if part == "y" else r"(\d\d?)" for part in order)
    if match := re.fullmatch(fields + _CLOCK, text):
        hour, minute, second = (int(part or 0) for part in match.groups()[3:6])
        if match[7]:
            hour = hour % 12 + 12 * (match[7].lower() == "pm")
        digits, month, day = (match[order.index(part) + 1] for part in "ymd")
        year = datetime.strptime(digits, "%y").year if len(digits) == 2 else int(digits)
        return datetime(year, int(month), int(day), hour, minute, second)
    if order == "ymd" and re.match(r"\d{4}-\d\d-\d\d[T ]", text):
        return datetime.fromisoformat(text)
    for layout in _NAMED_MONTHS if order == "ymd" and re.search(r"\d{4}$", text) else ():
        with suppress(ValueError):
            return datetime.strptime(re.sub("[-,. ]+", " ", text), layout)
    raise ValueError(text)


def _list(text: str) -> list[str]:
    """In brackets it is JSON, or Python as pandas writes it."""
    try:
        members = json.loads(text) if text.startswith("[") else re.split("[,;|]", text)
    except ValueError:
        members = ast.literal_eval(text)
    return [member.strip() for member in map(str, members) if member.strip()]


FORMS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "list": _list,
    "flag": lambda text: FLAGS[text.lower()],
    "number": partial(_number, ".", ","),
    "comma-number": partial(_number, ",", "."),
    "date": partial(_date, "ymd"),
    "day-first": partial(_date, "dmy"),
    "month-first": partial(_date, "mdy"),
}
_NUMBERS, _DATES = ("number", "comma-number"), ("date", "day-first", "month-first")
_FOR_KINDS = {"number": _NUMBERS, "decimal": _NUMBERS, "time": _DATES}


class Column(NamedTuple):
    name: str
    cells: Mapping[int, str]  # those that are filled, by row
    kind: str | None  # the field's, if the index has it already
    form: str | None  # if the user has given one


def read_columns(
    columns: Sequence[Column], places: Sequence[str], separator: str
) -> dict[str, dict[int, Any]]:
    """The values of each, by row. `places` name the rows in messages."""
    readings = [_readings(column, places) for column in columns]
    # A column that reads in one way only shows how the file writes its numbers.
    shown = {form for each in readings if len(each) == 1 for form in each if form in _NUMBERS}
    result = {}
    for column, each in zip(columns, readings, strict=True):
        form = _choose_form(column, each, places, shown, "comma-number" if separator == ";" else "number")
        as_floats = form in _NUMBERS and column.kind != "decimal"
        result[column.name] = {row: float(value) if as_floats else value for row, value in each[form].items()}
    return result


def as_typed(cell: str) -> str:
    match = _KEPT_AS_TEXT.fullmatch(cell.strip())
    return match[1] if match else cell.strip()


def plain_text(text: str) -> str:
    """As a keyboard gives it, so that a filter finds it. A Mac may store an accent apart from its letter."""
    return _NO_BREAK_SPACE.sub(" ", unicodedata.normalize("NFC", text))


def _readings(column: Column, places: Sequence[str]) -> dict[str, dict[int, Any]]:
    """The values under each form that fits all of its cells."""
    name, cells, kind, form = column
    forms = [form] if form else _FOR_KINDS.get(kind, [kind]) if kind else _guessed_forms(cells.values())
    if forms[0] not in ("text", "list"):
        cells = {row: cell for row, cell in cells.items() if not _GAP.fullmatch(cell)}
    if forms == _DATES and (short := [row for row in cells if _SHORT_YEAR.match(cells[row])]):
        raise InvalidInputError(
            f"{places[short[0]]}: {cells[short[0]]!r:.60} does not show which part is the year. "
            f"Give --type '{name}=day-first', '{name}=month-first' or '{name}=text'"
        )
    readings = {each: _read(each, cells) for each in forms}
    if whole := {each: values for each, values in readings.items() if len(values) == len(cells)}:
        return whole
    row = min(cells.keys() - max(readings.values(), key=len).keys())
    if form or kind:
        raise InvalidInputError(
            f"{places[row]}: '{name}' needs {form or kind} values, not {cells[row]!r:.60}"
        )
    raise InvalidInputError(
        f"{places[row]}: '{name}' has mostly {forms[0]} values, but also {cells[row]!r:.60}. "
        f"Correct it, or give --type '{name}=text'"
    )


def _choose_form(
    column: Column,
    readings: Mapping[str, Mapping[int, Any]],
    places: Sequence[str],
    shown: set[str],
    customary: str,
) -> str:
    """Between rival readings it takes two signs: the form that goes with the separator, and another."""
    (first, values), *others = readings.items()
    for other, rival in others:
        if (row := next((row for row in values if values[row] != rival[row]), None)) is None:
            continue
        is_plain_point = customary == "number" and "," not in column.cells[row]
        if customary in readings and (shown == {customary} or (is_plain_point and not shown)):
            return customary
        raise InvalidInputError(
            f"{places[row]}: {column.cells[row]!r} could be {values[row]} or {rival[row]}. "
            f"Say which, with --type '{column.name}={first}' or --type '{column.name}={other}'"
        )
    return first


def _guessed_forms(cells: Iterable[str]) -> Sequence[str]:
    """Those that fit most of a new field's values. One slip must not make it text, which is for good."""
    meant = [cell for cell in dict.fromkeys(cells) if not _GAP.fullmatch(cell)]
    if any(map(_CODE.fullmatch, meant)) or len(set(_CURRENCY.findall("".join(meant)))) > 1:
        return ["text"]
    sample = dict(enumerate(meant[:: 1 + len(meant) // _SAMPLE]))
    if 2 * sum(cell.lower() in ("true", "false") for cell in sample.values()) > len(sample):
        return ["flag"]
    for forms in (_NUMBERS, _DATES):
        if 2 * len({row for form in forms for row in _read(form, sample)}) > len(sample):
            return forms
    return ["text"]


def _read(form: str, cells: Mapping[int, str]) -> dict[int, Any]:
    """Those that are of this form."""
    values, parse = {}, cache(FORMS[form])
    for row, cell in cells.items():
        with suppress(ValueError, KeyError, SyntaxError, TypeError):
            values[row] = parse(plain_text(as_typed(cell)))
    return values
