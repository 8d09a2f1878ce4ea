"""Groups of duplicates as CSV, in which no name can act as a formula or start a row."""

import csv
import io
import unicodedata
from collections.abc import Iterable

from lookalike.duplicates import Group, describe
from lookalike.render.text import printable

_COLUMNS = ("group", "kind", "role", "key", "width", "height", "bytes", "frees")
_STARTS_A_FORMULA = tuple("=+-@")


def as_csv(groups: Iterable[Group]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for number, group in enumerate(groups, 1):
        kind = group.kind
        for file in group.members:
            role = describe(group, file)[0]
            writer.writerow(
                (number, kind, role, _text(file.key), file.width, file.height, file.size, file.frees)
            )
    return table.getvalue()


def _text(key: str) -> str:
    text = printable(key)
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip().startswith(_STARTS_A_FORMULA) else text
