"""From the text in a column of a spreadsheet to values. The whole column decides how its cells are read."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from typing import Any

from lookalike.errors import InvalidInputError
from lookalike.render.text import FLAGS

_MOST_DIGITS = 15  # that a float holds
_BAR_CODE_DIGITS = 12  # a whole number this long is more likely a code, whose next one may start with 0
_GAP = re.compile(r"n/?a|na[nt]|null|none|[-\u2013\u2014]|#(n/a|div/0!|value!|ref!|name\?|num!|null!)", re.I)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CURRENCY = re.compile("[$€£¥]")
_CLOCK = r"(?:(?:,? +|T)(\d\d?):(\d\d)(?::(\d\d))? *([AaPp][Mm])?)?"
_KEPT_AS_TEXT = re.compile(r'="(.*)"')  # how an export keeps a spreadsheet from dropping zeros


def _number(point: str, thousands: str, text: str) -> Decimal:
    plain = (
        _CURRENCY.sub("", unicodedata.normalize("NFKC", text), count=1).replace("\N{MINUS SIGN}", "-").strip()
    )
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+"
    match = re.fullmatch(rf"(-?)(0|[1-9]\d*|{grouped})((?:[{point}]\d+)?(?:[eE][-+]\d\d?)?)", plain, re.ASCII)
    if not match or len(whole := re.sub(r"\D", "", match[2])) > _MOST_DIGITS:
        raise ValueError(text)
    return Decimal(match[1] + whole + match[3].replace(point, "."))


def _date(order: str, text: str) -> datetime:
    """`order` is of the year, the month and the day."""
    fields = "[-/.]".join(r"(\d{4})" if part == "y" else r"(\d\d?)" for part in order)
    if match := re.fullmatch(fields + _CLOCK, text):
        hour, minute, second = (int(part or 0) for part in match.groups()[3:6])
        if match[7]:
            hour = hour % 12 + 12 * (match[7].lower() == "pm")
        year, month, day = (int(match[order.index(part) + 1]) for part in "ymd")
        return datetime(year, month, day, hour, minute, second)
    if order == "ymd" and re.match(r"\d{4}-\d\d-\d\d[T ]", text):
        return datetime.fromisoformat(text)
    for layout in _NAMED_MONTHS if order == "ymd" else ():
        with suppress(ValueError):
            return datetime.strptime(re.sub("[-,. ]+", " ", text), layout)
    raise ValueError(text)


def _list(text: str) -> list[str]:
    members = json.loads(text) if text.startswith("[") else re.split("[,;|]", text)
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


def read_column(
    name: str,
    cells: Mapping[int, str],
    places: Sequence[str],
    kind: str | None,
    form: str | None,
    separator: str,
) -> dict[int, Any]:
    """The values of the cells that are filled, by row. `kind` is the field's, if the index has it already."""
    forms = [form] if form else _FOR_KINDS.get(kind, [kind]) if kind else _guessed_forms(list(cells.values()))
    is_text = forms[0] in ("text", "list")
    cells = {row: cell for row, cell in cells.items() if is_text or not _GAP.fullmatch(cell)}
    readings = {each: _read(each, cells) for each in forms}
    whole = {each: values for each, values in readings.items() if len(values) == len(cells)}
    if not whole:
        row = min(cells.keys() - max(readings.values(), key=len).keys())
        raise InvalidInputError(
            f"{places[row]}: '{name}' needs {form or kind} values, not {cells[row]!r:.60}"
        )
    (chosen, values), *others = whole.items()
    for other, rival in others:
        # Only where semicolons part the cells is a point likely to part thousands.
        unsure = [row for row in cells if values[row] != rival[row]]
        if unsure and (chosen != "number" or separator == ";" or "," in cells[unsure[0]]):
            row = unsure[0]
            raise InvalidInputError(
                f"{places[row]}: {cells[row]!r} could be {values[row]} or {rival[row]}. "
                f"Say which, with --type '{name}={chosen}' or --type '{name}={other}'"
            )
    return (
        {row: float(v) for row, v in values.items()} if chosen in _NUMBERS and kind != "decimal" else values
    )


def as_typed(cell: str) -> str:
    match = _KEPT_AS_TEXT.fullmatch(cell.strip())
    return match[1] if match else cell.strip()


def _guessed_forms(cells: Sequence[str]) -> Sequence[str]:
    """For a new field. Whatever is not plainly something else stays text."""
    meant = {cell for cell in cells if not _GAP.fullmatch(cell)}
    if meant and all(cell.lower() in ("true", "false") for cell in meant):
        return ["flag"]
    is_code = any(cell.isdecimal() and len(cell) >= _BAR_CODE_DIGITS for cell in meant)
    if meant and not is_code and len(set(_CURRENCY.findall("".join(meant)))) < 2:
        for forms in (_NUMBERS, _DATES):
            if any(len(_read(form, dict(enumerate(meant)))) == len(meant) for form in forms):
                return forms
    return ["text"]


def _read(form: str, cells: Mapping[int, str]) -> dict[int, Any]:
    """Up to the first cell that is not of this form."""
    values, parse = {}, cache(FORMS[form])
    for row, cell in cells.items():
        try:
            values[row] = parse(as_typed(cell))
        except (ValueError, KeyError):
            break
    return values
