"""An indexed file as it is, with its EXIF, for a browser to play or to save."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from lookalike.images.encoded import Encoded, head_of, opened
from lookalike.images.formats import format_of, has_known_suffix
from lookalike.render.text import printable

# Only these are given a type. A browser runs nothing in them, and can only save the others.
VIDEO_TYPES = {"mp4": "video/mp4", "mov": "video/mp4", "webm": "video/webm", "mkv": "video/x-matroska"}
OPAQUE_TYPE = "application/octet-stream"
_BLOCK = 1 << 18


@dataclass(frozen=True)
class OriginalFile:
    key: str
    content: Encoded

    @property
    def format(self) -> str:
        return format_of(head_of(self.content))

    @property
    def media_type(self) -> str:
        return VIDEO_TYPES.get(self.format, OPAQUE_TYPE)

    @property
    def name(self) -> str:
        """To save it under. A picture that is called `a.html` must not be opened as a page."""
        name = printable(re.split(r"[/\\]", self.key)[-1]).replace("\\", "_")
        return name if has_known_suffix(name) else f"{name}.{self.format}"

    def read(self, span: range) -> Iterator[bytes]:
        """The file is opened at once, and read as the blocks are taken."""
        return _blocks(opened(self.content), span)


def _blocks(file: IO[bytes], span: range) -> Iterator[bytes]:
    with file:
        file.seek(span.start)
        for start in span[::_BLOCK]:
            yield file.read(min(_BLOCK, span.stop - start))
