"""A table with a row for each image, as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lookalike.catalog.names import KeyFinder, folded
from lookalike.errors import InvalidInputError

SEPARATORS = ",;\t|"
IMAGE_HEADINGS = ("key", "path", "filepath", "imagepath", "file", "filename", "image", "imagename")


class TableFile:
    """`contents` names what it holds, for messages. Its separator is for the caller to find."""

    def __init__(self, path: Path, contents: str, finder: KeyFinder) -> None:
        self.path, self.finder = path, finder
        try:
            data = path.read_bytes()
            # Bytes that are not UTF-8 are kept the way that file names keep them.
            self._text = data.decode(json.detect_encoding(data), "surrogateescape")
        except OSError as error:
            raise InvalidInputError(f"cannot read the {contents} in {path}: {error.strerror}") from error
        except UnicodeError as error:
            raise self._invalid(error) from error
        if "\0" in self._text:
            raise InvalidInputError(f"{path} is not a text file. Save it as CSV UTF-8")

    def rows(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        """Those that are not empty, each with the number of its last line."""
        reader = csv.reader(io.StringIO(self._text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
        except csv.Error as error:
            raise self._invalid(error) from error

    def data(self, separator: str, first_line: int, width: int) -> Iterator[tuple[str, list[str]]]:
        """Each row from that line on, with `width` cells, and its place for messages."""
        for line, cells in self.rows(separator):
            if line < first_line:
                continue
            place = f"{self.path}, line {line}"
            if "".join(cells[width:]).strip():
                raise InvalidInputError(
                    f"{place} has more cells than the first row. Put quotes around text with {separator!r}"
                )
            if len(cells) == 1 and set(cells[0]) & set(SEPARATORS) and not self.finder.find(cells[0]):
                raise InvalidInputError(
                    f"{place} lacks the separator {separator!r} of the rows above. Use it"
                )
            yield place, (cells + [""] * width)[:width]

    def _invalid(self, error: Exception) -> InvalidInputError:
        return InvalidInputError(f"{self.path} is not valid CSV ({error}). Save it as CSV UTF-8")


def filled(cells: Sequence[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell.strip()]


def headed(cells: Sequence[str], headings: Sequence[str]) -> list[int]:
    """The columns under the first of these headings that the row has."""
    words = list(map(_word, cells))
    heading = next((heading for heading in map(_word, headings) if heading in words), None)
    return [column for column, word in enumerate(words) if word == heading]


def _word(heading: str) -> str:
    return re.sub(r"[\W_]", "", folded(heading))
