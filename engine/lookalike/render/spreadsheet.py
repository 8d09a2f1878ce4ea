"""CSV for spreadsheets, in which no text of a user's can act as a formula or start a row."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from lookalike.render.text import printable

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
_STARTS_A_FORMULA = tuple("=+-@")


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """The header, and then a line for each row as it comes. Text is quoted, and numbers are not."""
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([columns], rows):
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _inert(cell: str) -> str:
    text = printable(cell)
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip().startswith(_STARTS_A_FORMULA) else text
