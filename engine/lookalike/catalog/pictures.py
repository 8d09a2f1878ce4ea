"""From an indexed image to its bytes and its pixels."""

from lookalike.catalog.items import Item
from lookalike.errors import ImageError
from lookalike.images.decode import Region, decode, scaled_region
from lookalike.images.picture import Picture
from lookalike.sources.content import Content
from lookalike.sources.source import SourceKind
from lookalike_indexes.store.tables import Tables


def content_of(tables: Tables, item: Item) -> Content:
    if item.source is not SourceKind.KEPT:
        return file_content(item)
    if (kept := tables.attachment(item.id)) is None:
        cause = "was added without keeping its picture" if item.digest else "is a vector, and has no picture"
        raise ImageError(f"'{item.key}' {cause}")
    return Content(item.key, item.digest, kept)


def file_content(item: Item) -> Content:
    """For an image of any source but the index's own."""
    return Content(item.key, item.digest, size=item.size or 0, member=item.member)


def indexed_picture(tables: Tables, item: Item, region: Region | None = None) -> Picture:
    content = content_of(tables, item)
    if region and content.kept and item.width and item.height:
        kept = decode(content.kept)
        region = scaled_region(region, (item.width, item.height), (kept.width, kept.height))
    return decode(content.read(), region=region).picture
