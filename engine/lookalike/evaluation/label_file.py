"""A table of images and their labels, as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lookalike.errors import InvalidInputError
from lookalike.evaluation.names import KeyFinder, folded
from lookalike.images.formats import has_known_suffix

SEPARATORS = ",;\t|"
IMAGE_HEADINGS = ("key", "path", "filepath", "imagepath", "file", "filename", "image", "imagename")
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
    try:
        data = path.read_bytes()
        # Bytes that are not UTF-8 are kept the way that file names keep them.
        text = data.decode(json.detect_encoding(data), "surrogateescape")
        if "\0" in text:
            raise InvalidInputError(f"{path} is not a text file. Save it as CSV UTF-8")
        layout = _find_layout(path, text, finder)
        for line, cells in _rows(text, layout.separator):
            if line >= layout.first_line:
                yield _entry(f"{path}, line {line}", cells, layout, finder)
    except OSError as error:
        raise InvalidInputError(f"cannot read the labels in {path}: {error.strerror}") from error
    except (csv.Error, UnicodeError) as error:
        raise InvalidInputError(f"{path} is not valid CSV ({error}). Save it as CSV UTF-8") from error


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def _entry(place: str, cells: list[str], layout: _Layout, finder: KeyFinder) -> Entry:
    columns = dict(enumerate(cells))
    name, label = columns.get(layout.image_column, ""), columns.get(layout.label_columns[0], "")
    if "\n" in label and layout.separator in label:
        raise InvalidInputError(f"{place}: the label runs over several lines. Look for an unclosed quote")
    if "".join(cells[layout.width :]).strip():
        raise InvalidInputError(
            f"{place} has more cells than the first row. Put quotes around text with {layout.separator!r}"
        )
    if len(cells) == 1 and set(cells[0]) & set(SEPARATORS) and not finder.find(cells[0]):
        raise InvalidInputError(f"{place} lacks the separator {layout.separator!r} of the rows above. Use it")
    return Entry(place, name, label)


def _find_layout(path: Path, text: str, finder: KeyFinder) -> _Layout:
    layouts = [layout for separator in SEPARATORS if (layout := _layout_with(separator, text, finder))]
    if not layouts:
        raise InvalidInputError(
            f"{path} has no row with an indexed image and a label. It needs two columns: path,label"
        )
    layout = min(layouts, key=lambda layout: layout.first_line)
    if len(layout.label_columns) > 1:
        raise InvalidInputError(
            f"{path} has several columns that could hold the labels. Head one 'label', and the images 'path'"
        )
    return layout


def _layout_with(separator: str, text: str, finder: KeyFinder) -> _Layout | None:
    """From the header, or else from the first row that names an image. What stands above is a title."""
    layout = None
    labelled: list[int] = []
    for line, cells in _rows(text, separator):
        filled = [column for column, cell in enumerate(cells) if cell.strip()]
        if len(filled) < 2:
            continue
        indexed = [column for column in filled if finder.find(cells[column])]
        named = [column for column in filled if column in indexed or has_known_suffix(folded(cells[column]))]
        images = _headed(cells, IMAGE_HEADINGS)
        if named and not images:
            others = [column for column in filled if column != named[0]]
            layout = layout or _Layout(line, named[0], labelled or others, separator, len(cells))
            if indexed:  # until then a header may follow: a title can end in ".jpg" too
                break
        elif (labelled := _headed(cells, LABEL_HEADINGS)) and images:
            layout = _Layout(line + 1, images[0], labelled, separator, len(cells))
    return layout


def _headed(cells: list[str], headings: tuple[str, ...]) -> list[int]:
    """The columns under the first of these headings that the row has."""
    words = [re.sub(r"[\W_]", "", folded(cell)) for cell in cells]
    heading = next((heading for heading in headings if heading in words), None)
    return [column for column, word in enumerate(words) if word == heading]
