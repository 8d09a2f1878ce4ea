"""From an indexed image to its bytes and its pixels."""

from dataclasses import replace

import numpy as np

from lookalike.catalog.items import Item
from lookalike.errors import ImageError
from lookalike.images.decode import Region, decode, scaled_region
from lookalike.images.picture import Picture
from lookalike.sources.content import Content
from lookalike.sources.source import SourceKind
from lookalike_indexes.store.parts import Part
from lookalike_indexes.store.tables import Tables


def content_of(tables: Tables, item: Item) -> Content:
    """To look at. A large video or PDF is taken on its size and time: reading it through takes minutes."""
    if item.source is not SourceKind.KEPT:
        return replace(file_content(item), mtime=item.mtime)
    if (kept := tables.attachment(item.id)) is None:
        cause = "was added without keeping its picture" if item.digest else "is a vector, and has no picture"
        raise ImageError(f"'{item.key}' {cause}")
    return Content(item.key, item.digest, kept)


def file_content(item: Item) -> Content:
    """For an image of any source but the index's own."""
    return Content(item.key, item.digest, size=item.size or 0, member=item.member)


def part_near(tables: Tables, item: Item, wanted: Part | None) -> Part | None:
    """The file's indexed picture at that page or nearest that time, or else its first. None for a still."""
    if not (item.pages or item.kind == "video"):
        return None
    if wanted is None or not any(wanted):
        return tables.parts(np.array([item.id]))[0]
    return min(
        tables.parts_of_file(item.id),
        key=lambda part: abs(
            part.page - (wanted.page or 1) if part.page else (part.time or 0) - (wanted.time or 0)
        ),
    )


def indexed_picture(
    tables: Tables, item: Item, region: Region | None = None, part: Part | None = None, detail: bool = False
) -> Picture:
    content = content_of(tables, item)
    if region and content.kept and item.kind == "image" and item.width and item.height:
        kept = decode(content.kept)
        region = scaled_region(region, (item.width, item.height), (kept.width, kept.height))
    return decode(content.read(), region=region, part=part_near(tables, item, part), detail=detail).picture
