"""Groups of duplicates as CSV."""

from collections.abc import Iterable

from lookalike.duplicates import Group, describe
from lookalike.render.spreadsheet import BYTE_ORDER_MARK, csv_lines

_COLUMNS = ("group", "kind", "role", "key", "width", "height", "bytes", "frees")


def as_csv(groups: Iterable[Group]) -> str:
    rows = (
        (number, kind, describe(group, file)[0], file.key, file.width, file.height, file.size, file.frees)
        for number, group in enumerate(groups, 1)
        for kind in [group.kind]
        for file in group.members
    )
    return BYTE_ORDER_MARK + "".join(csv_lines(_COLUMNS, rows))
