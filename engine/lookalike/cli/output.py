"""Results go to stdout and messages to stderr. Neither lets a file name send control codes."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.errors import InvalidInputError
from lookalike.render.text import printable

if TYPE_CHECKING:
    from PIL import Image

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_SOFTWARE = 0x0131  # the EXIF tag


def show(line: str = "") -> None:
    print(printable(line))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show_json(content: Any) -> None:
    print(json.dumps(content, indent=2, default=str))


def show_table(rows: Iterable[Sequence[str]], align: str) -> None:
    """`align` has `<` or `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(
            "  ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
            ).rstrip()
        )


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not getattr(record, "summary", False):  # the commands give the details instead
            say(record.getMessage())


def check_picture_path(path: Path) -> None:
    """Call before the work. A slip such as `--sheet *.jpg` must not overwrite a photo."""
    from PIL import Image

    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InvalidInputError(
            f"cannot write {path}: the name must end in one of {', '.join(_PICTURE_SUFFIXES)}"
        )
    if not path.parent.is_dir():
        raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_file() and path.stat().st_size:
        try:
            with Image.open(path) as old:
                ours = "lookalike" in (old.info.get("Software"), old.getexif().get(_SOFTWARE))
        except (OSError, Image.DecompressionBombError):
            ours = False
        if not ours:
            raise InvalidInputError(f"{path} exists, and lookalike did not draw it. Choose another name")


def save_picture(picture: Image.Image, path: Path) -> None:
    """Signed, so that a later run may overwrite it."""
    from PIL import Image

    check_picture_path(path)
    exif = Image.Exif()
    exif[_SOFTWARE] = "lookalike"
    picture.save(path, exif=exif, quality=90, compress_level=3)
    say(f"wrote {path}")
