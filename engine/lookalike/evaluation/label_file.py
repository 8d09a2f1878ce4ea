"""A table of images and their labels, as a spreadsheet saves it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lookalike.catalog.cells import SHEET_ERROR
from lookalike.catalog.names import KeyFinder, folded
from lookalike.catalog.table_file import IMAGE_HEADINGS, SEPARATORS, TableFile, filled, headed
from lookalike.errors import InvalidInputError
from lookalike.images.formats import has_known_suffix

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category")


class Entry(NamedTuple):
    place: str  # for messages
    name: str
    label: str


class _Layout(NamedTuple):
    first_line: int  # of the data
    image_column: int
    label_columns: list[int]  # more than one is ambiguous
    separator: str
    width: int  # in cells


def read_label_file(path: Path, finder: KeyFinder) -> Iterator[Entry]:
    table = TableFile(path, "labels", finder)
    layout = _find_layout(table)
    for place, cells in table.data(layout.separator, layout.first_line, layout.width):
        label = cells[layout.label_columns[0]] if layout.label_columns[0] < len(cells) else ""
        if "\n" in label and layout.separator in label:
            raise InvalidInputError(f"{place}: the label runs over several lines. Look for an unclosed quote")
        yield Entry(place, cells[layout.image_column], "" if SHEET_ERROR.fullmatch(label.strip()) else label)


def _find_layout(table: TableFile) -> _Layout:
    layout = None
    for separator in SEPARATORS:  # the one whose table starts first
        before = layout.first_line if layout else math.inf
        if (other := _layout_with(separator, table, before)) and other.first_line < before:
            layout = other
    if layout is None:
        raise InvalidInputError(
            f"{table.path} has no row with an indexed image and a label. It needs two columns: path,label"
        )
    if len(layout.label_columns) > 1:
        raise InvalidInputError(
            f"{table.path} has several columns that could hold the labels. "
            "Head one 'label', and the images 'path'"
        )
    return layout


def _layout_with(separator: str, table: TableFile, before: float) -> _Layout | None:
    """From the header, or else from the first row that names an image. What stands above is a title."""
    layout = None
    labelled: list[int] = []
    for line, cells in table.rows(separator):
        if line >= before and layout is None:
            break
        if len(used := filled(cells)) < 2:
            continue
        indexed = [column for column in used if table.finder.find(cells[column])]
        named = [column for column in used if column in indexed or has_known_suffix(folded(cells[column]))]
        images = headed(cells, IMAGE_HEADINGS)
        if named and not images:
            image = min(named, key=labelled.__contains__)  # where keys are numbers, a label may be one too
            headed_others, others = ([at for at in some if at != image] for some in (labelled, used))
            layout = layout or _Layout(line, image, headed_others or others, separator, len(cells))
            if indexed:  # until then a header may follow: a title can end in ".jpg" too
                break
        elif (labelled := headed(cells, LABEL_HEADINGS)) and images:
            layout = _Layout(line + 1, images[0], labelled, separator, len(cells))
    return layout
