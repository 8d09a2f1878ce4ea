"""Groups of duplicates to look at: a contact sheet, or a page of HTML that needs no other file."""

from __future__ import annotations

import base64
import html
import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from PIL import Image

from lookalike.catalog.items import find_id
from lookalike.duplicates.results import (
    Duplicates,
    FolderComparison,
    Group,
    Member,
    Original,
    Originals,
    Unchecked,
)
from lookalike.errors import LookalikeError
from lookalike.images.decode import decode
from lookalike.images.picture import Picture
from lookalike.render.sheet import MAX_TILES, Tile, contact_sheet
from lookalike.render.text import byte_size, counted, printable
from lookalike.sources.content import Content

if TYPE_CHECKING:
    from lookalike.collection import Collection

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


@dataclass(frozen=True)
class Report:
    title: str
    rows: Sequence[tuple[str, Sequence[tuple[str, str]]]]  # a heading, and each image's key and caption
    unchecked: Sequence[Unchecked]

    @classmethod
    def of_groups(cls, found: Duplicates) -> Report:
        rows = [
            (
                _heading(group),
                [(m.key, " · ".join(filter(None, describe(group, m)))) for m in group.members],
            )
            for group in found.groups
        ]
        return cls(
            f"{counted(len(rows), 'group')}, {byte_size(found.frees)} could be freed", rows, found.unchecked
        )

    @classmethod
    def of_originals(cls, image: str, found: Originals) -> Report:
        return cls(counted(len(found.matches), "original"), [_row(image, found)], found.unchecked)

    @classmethod
    def of_folder(cls, found: FolderComparison) -> Report:
        rows = [_row(path, originals) for path, originals in (found.known | found.variants).items()]
        unmatched = [(path, "new") for path in found.new if path not in found.variants]
        rows += [("new", unmatched)] if unmatched else []
        return cls(f"{len(found.known):,} already indexed, {len(found.new):,} new", rows, found.unchecked)

    def sheet(self, collection: Collection) -> Image.Image:
        pictures = self._pictures(collection, MAX_TILES)
        groups = [
            [
                Tile(
                    next(pictures, None), caption, os.path.basename(key), marked=at == 0 and heading != "new"
                )
                for at, (key, caption) in enumerate(images)
            ]
            for heading, images in self.rows
        ]
        return contact_sheet(groups, title=self.title)

    def html(self, collection: Collection) -> str:
        pictures, parts = self._pictures(collection, MAX_PICTURES), [f"<h1>{_text(self.title)}</h1>"]
        for heading, images in self.rows:
            figures = "".join(_figure(next(pictures, None), key, caption) for key, caption in images)
            parts.append(f"<h2>{_text(heading)}</h2><div>{figures}</div>")
        if self.unchecked:
            lines = "".join(f"<li>{_text(each.key)}: {_text(each.reason)}" for each in self.unchecked)
            parts.append(f"<h2>not checked</h2><ul>{lines}</ul>")
        return SIGNATURE + _HEAD + "\n".join(parts)

    def _pictures(self, collection: Collection, most: int) -> Iterator[Picture | None]:
        keys = islice((key for _, images in self.rows for key, _ in images), most)
        with collection.reading() as view:
            sources = [
                key if find_id(view.snapshot, key) is None else view.content(view.item(key)) for key in keys
            ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return iter(list(pool.map(_thumbnail, sources)))


def describe(group: Group, member: Member) -> tuple[str, str, str]:
    """Its part in the group, its dimensions and its size."""
    if member is group.members[0]:
        part = "sharpest" if group.members[-1].richer else "best"
    else:
        part = (
            "variant"
            if member.richer
            else "link"
            if member.link
            else "identical"
            if member.identical
            else "copy"
        )
    return part, f"{member.width}x{member.height}", byte_size(member.size) if member.size else ""


def relation(original: Original) -> str:
    return "itself" if original.same_file else original.kind


def _heading(group: Group) -> str:
    spare = "none spare" if group.kind == "variant" else f"{byte_size(group.frees)} to free"
    return f"{group.kind}: {counted(len(group.members), 'file')}, {spare}"


def _row(image: str, found: Originals) -> tuple[str, list[tuple[str, str]]]:
    matches = [(match.key, f"{relation(match)} · {match.width}x{match.height}") for match in found.matches]
    return os.path.basename(image), [(image, "query"), *matches]


def _thumbnail(source: str | Content) -> Picture | None:
    try:
        return decode(source if isinstance(source, str) else source.read(), pixels=_THUMBNAIL_PIXELS).picture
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
