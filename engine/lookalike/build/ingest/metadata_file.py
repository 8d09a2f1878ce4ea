"""Metadata from a CSV file: a column names the images, and each of the others is a field."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from operator import eq
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lookalike.build.ingest.metadata import put_metadata
from lookalike.catalog.cells import FORMS, Column, as_typed, plain_text, read_columns
from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.names import KeyFinder, folded
from lookalike.catalog.table_file import IMAGE_HEADINGS, SEPARATORS, TableFile, filled, headed
from lookalike.errors import InvalidInputError
from lookalike_indexes.store.transaction import Transaction

_FIRST_ROWS = 1000  # in which an indexed image is looked for, unless a heading names their column
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")


class Imported(NamedTuple):
    images: int
    fields: dict[str, str]  # the kind of each that got a value
    skipped: list[str]  # the names that are not in the index


class _Header(NamedTuple):
    line: int
    names: list[str]
    key_column: int
    separator: str
    rivals: list[int]  # other columns that name indexed images, and not the same ones


def import_metadata(
    transaction: Transaction, path: Path, key_column: str | None, types: Mapping[str, str], skip_unknown: bool
) -> Imported:
    finder = KeyFinder(transaction.keys(transaction.live_bits().ids()), path.parent)
    table = TableFile(path, "metadata", finder)
    header = _find_header(table, key_column)
    types = {_heading(name): form for name, form in types.items()}
    names = _field_names(path, header, types)
    places, keys, rows, skipped = [], [], [], []
    for place, cells in table.data(header.separator, header.line + 1, len(header.names)):
        if all(map(eq, map(_heading, cells), header.names)):  # exports that were joined
            continue
        _check_encoding(place, cells, header)
        _check_quotes(place, cells, header, finder)
        name = as_typed(cells[header.key_column])
        if found := finder.find(cells[header.key_column]) or finder.find(name):
            places.append(place)
            keys.append(finder.one_of(found, place, name))
            rows.append(cells)
        elif skip_unknown or (name and finder.is_file(name)):
            skipped.append(name)
        else:
            cause = f"{name!r} is not in the index" if name else "the row names no image"
            raise InvalidInputError(f"{place}: {cause}. Correct it, or use --skip-unknown")
    written, fields = [], transaction.manifest.fields
    spellings = {
        folded(name): name for name in metadata_fields(transaction.manifest) if name not in header.names
    }
    for column, heading in names.items():
        name = heading if heading in fields else spellings.pop(folded(heading), heading)
        texts = {at: text for at, row in enumerate(rows) if (text := row[column].strip())}
        written.append(Column(name, texts, fields[name].kind if name in fields else None, types.get(heading)))
    columns = {
        name: _one_for_each_key(name, values, keys, places)
        for name, values in read_columns(written, places, header.separator).items()
    }
    put_metadata(transaction, transaction.ids_in_order(keys) if keys else np.zeros(0, np.int64), columns)
    return Imported(len(set(keys)), {name: fields[name].kind for name in columns if columns[name]}, skipped)


def _find_header(table: TableFile, key_column: str | None) -> _Header:
    headers = [header for separator in SEPARATORS if (header := _header_with(separator, table, key_column))]
    if not headers:
        wanted = f"a column '{key_column}'" if key_column else "a column of indexed images"
        raise InvalidInputError(
            f"{table.path} needs a row of headings, with {wanted} and one for each field: key,brand,price"
        )
    header = max(headers, key=lambda header: len(filled(header.names)))
    if header.rivals:
        columns = header.key_column, header.rivals[0]
        one, other = (repr(header.names[at]) if header.names[at] else f"column {at + 1}" for at in columns)
        raise InvalidInputError(
            f"{table.path}: both {one} and {other} could name the images. "
            "Say which with --key-column, or head it 'key'"
        )
    return header


def _header_with(separator: str, table: TableFile, key_column: str | None) -> _Header | None:
    """The first of the fullest rows above the first indexed image. What stands above it is a title."""
    above: list[tuple[int, list[str]]] = []
    found: list[int] = []
    for line, cells in islice(table.rows(separator), _FIRST_ROWS):
        if len(filled(cells)) > 1 and headed(cells, [key_column] if key_column else IMAGE_HEADINGS):
            above.append((line, cells))  # a heading, even if an image has such a key
        elif found := [column for column in filled(cells) if table.finder.find(as_typed(cells[column]))]:
            if above:
                break
        elif len({0, *filled(cells)}) > 1 and not cells[0].startswith("# "):
            above.append((line, cells))
    headings = [key_column] if key_column else IMAGE_HEADINGS
    for line, cells in sorted(above, key=lambda row: (not headed(row[1], headings), -len(filled(row[1])))):
        named = headed(cells, headings)
        below = (row for at, row in islice(table.rows(separator), _FIRST_ROWS) if at > line)
        columns = named[:1] if key_column else _image_columns(named, found, below, table.finder)
        # pandas and R write no heading over the row names, which come first.
        if columns and columns[0] in (0, *filled(cells)):
            rivals = [column for column in columns[1:] if column < len(cells)]
            return _Header(line, list(map(_heading, cells)), columns[0], separator, rivals)
    return None


def _image_columns(
    named: list[int], found: list[int], rows: Iterable[list[str]], finder: KeyFinder
) -> list[int]:
    """Of those that are `named` for images by their headings, and those in which one was `found` first.

    A shop's `image` may hold URLs while the index goes by its `sku`, and a stock of 7 may be a key by chance.
    """
    if agreed := [column for column in named if column in found]:
        return agreed[:1]
    if len(candidates := named + found) < 2:
        return candidates
    rows = list(rows)
    by_images: dict[frozenset[tuple[int, str]], int] = {}
    for column in candidates:
        cells = ((at, as_typed(row[column])) for at, row in enumerate(rows) if column < len(row))
        images = frozenset((at, key) for at, cell in cells for key in finder.find(cell)[:1])
        if images and column in named:
            return [column]
        by_images.setdefault(images, column)
    counts = {column: len({key for _, key in images}) for images, column in by_images.items()}
    return [column for column, count in counts.items() if 2 * count > max(counts.values())]


def _heading(cell: str) -> str:
    """On one line, however the cell was wrapped."""
    return " ".join(plain_text(cell).split())


def _field_names(path: Path, header: _Header, types: Mapping[str, str]) -> dict[int, str]:
    """By column. One without a heading, such as the row numbers of pandas, is passed over."""
    names = {column: header.names[column] for column in filled(header.names) if column != header.key_column}
    _check_encoding(f"{path}, line {header.line}", header.names, header)
    if repeated := [name for name in names.values() if header.names.count(name) > 1]:
        raise InvalidInputError(f"{path} has two columns that are headed '{repeated[0]}'")
    for name, form in types.items():
        if name not in names.values():
            raise InvalidInputError(f"{path} has no column '{name}'. It has: {', '.join(names.values())}")
        if form not in FORMS:
            raise InvalidInputError(f"there is no type '{form}'. The types are: {', '.join(FORMS)}")
    return names


def _check_encoding(place: str, cells: list[str], header: _Header) -> None:
    for column, cell in enumerate(cells):
        if column != header.key_column and _NOT_UTF_8.search(cell):
            raise InvalidInputError(f"{place} has text that is not UTF-8. Save the file as CSV UTF-8")


def _check_quotes(place: str, cells: list[str], header: _Header, finder: KeyFinder) -> None:
    """A description may have several lines, and commas too, but no line that is an image's row."""
    for line in (line for cell in cells for line in cell.splitlines()[1:]):
        row = line.split(header.separator)
        if len(row) >= len(cells) and finder.find(row[header.key_column].strip('"')):
            raise InvalidInputError(f"{place}: a cell runs over several rows. Look for an unclosed quote")


def _one_for_each_key(
    name: str, values: dict[int, Any], keys: list[str], places: list[str]
) -> dict[int, Any]:
    first: dict[str, int] = {}
    for row, value in values.items():
        if (earlier := values[first.setdefault(keys[row], row)]) != value:
            raise InvalidInputError(
                f"{places[row]}: '{name}' of {keys[row]!r} is both {earlier!r} and {value!r}. Keep one"
            )
    return {row: values[row] for row in first.values()}
