"""Groups of duplicates to look at: a contact sheet, or a page of HTML that needs no other file."""

import base64
import html
import io
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from lookalike.errors import LookalikeError
from lookalike.images.decode import decode
from lookalike.images.encoded import Encoded
from lookalike.images.picture import Picture
from lookalike.render.sheet import MAX_TILES, Tile, contact_sheet
from lookalike.render.text import printable
from lookalike_indexes.store.parts import Part

MAX_PICTURES = 2000  # a page names every file, and shows this many
SIGNATURE = '<!doctype html>\n<meta name="generator" content="lookalike">'

_THUMBNAIL_PIXELS = 240 * 180
_HEAD = """
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Duplicates</title>
<style>
body { margin: 24px; background: #14161a; color: #f2f4f7; font: 14px/1.4 system-ui, sans-serif }
h1 { font-size: 20px } h2 { font-size: 14px; margin: 24px 0 10px; color: #a3abb8 }
div { display: flex; flex-wrap: wrap; gap: 14px }
figure { margin: 0; width: 240px; background: #262a31 } figure:first-child { outline: 2px solid #ffb224 }
img { display: block; width: 240px; height: 180px; object-fit: contain; background: #1c1f24 }
figcaption { padding: 8px 10px } small { display: block; color: #a3abb8 }
small, li { overflow-wrap: anywhere }
</style>
"""


class Shown(NamedTuple):
    key: str
    caption: str
    time: float | None = None
    page: int | None = None


class Row(NamedTuple):
    heading: str
    images: Sequence[Shown]
    leads: bool  # whether the first is the one that the others are compared with


@dataclass(frozen=True)
class Drawing:
    title: str
    rows: Sequence[Row]
    unchecked: Sequence[str]
    read: Callable[[str], Encoded | Path]

    def sheet(self) -> Image.Image:
        pictures = self._pictures(MAX_TILES)
        groups = [
            [
                Tile(next(pictures, None), caption, os.path.basename(key), marked=at == 0 and row.leads)
                for at, (key, caption, *_) in enumerate(row.images)
            ]
            for row in self.rows
        ]
        return contact_sheet(groups, title=self.title)

    def html(self) -> str:
        pictures, parts = self._pictures(MAX_PICTURES), [f"<h1>{_text(self.title)}</h1>"]
        for row in self.rows:
            figures = "".join(_figure(next(pictures, None), key, caption) for key, caption, *_ in row.images)
            parts.append(f"<h2>{_text(row.heading)}</h2><div>{figures}</div>")
        if self.unchecked:
            lines = "".join(f"<li>{_text(line)}" for line in self.unchecked)
            parts.append(f"<h2>not checked</h2><ul>{lines}</ul>")
        return SIGNATURE + _HEAD + "\n".join(parts)

    def _pictures(self, most: int) -> Iterator[Picture | None]:
        images = islice((image for row in self.rows for image in row.images), most)
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return iter(list(threads.map(self._thumbnail, images)))

    def _thumbnail(self, image: Shown) -> Picture | None:
        part = Part(image.time, image.page)
        try:
            return decode(
                self.read(image.key), pixels=_THUMBNAIL_PIXELS, part=part if any(part) else None
            ).picture
        except (LookalikeError, OSError):
            return None


def _figure(picture: Picture | None, key: str, caption: str) -> str:
    image = ""
    if picture is not None:
        Image.fromarray(picture.rgb).save(encoded := io.BytesIO(), "JPEG", quality=80)
        image = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
    return f"<figure>{image}<figcaption>{_text(caption)}<small>{_text(key)}</small></figcaption></figure>"


def _text(text: str) -> str:
    return html.escape(printable(text))
