"""What a file holds besides the 8-bit pixels of one picture, and would be lost with it."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, Image

from lookalike.duplicates.evidence.chunks import private_parts, trailer
from lookalike.images.decode import Decoded
from lookalike.images.readers import pillow_plugin
from lookalike.images.srgb import differs_from_srgb
from lookalike.sources.content import digest_of

# Any other format can hold what the decoder does not show: sensor data, layers, depth maps, more sizes.
_PLAIN_FORMATS = ("jpeg", "png", "webp", "gif", "bmp", "tiff", "avif", "qoi")
_PLAIN_MODES = ("1", "L", "LA", "P", "PA", "RGB", "RGBA")
_DEEP_AVIF = re.compile(rb"pixi\0{4}[\1-\4][^\x08]")

# Names, in EXIF, XMP and PNG text alike, of what only describes the encoding or the act of saving.
_BOOKKEEPING = re.compile(
    r"(Exif)?Image(Width|Length|Height)|Pixel[XY]Dimension|Orientation|[XY]Resolution|ResolutionUnit"
    r"|BitsPerSample|Compression|CompressedBitsPerPixel|PhotometricInterpretation|SamplesPerPixel|Predictor"
    r"|Strip\w+|RowsPerStrip|Tile\w+|PlanarConfiguration|ExtraSamples|SampleFormat|FillOrder|ColorMap"
    r"|NewSubfileType|PageNumber|JPEGTables|JpegIF\w+|YCbCr\w+|ReferenceBlackWhite|WhitePoint"
    r"|PrimaryChromaticities|ColorSpace|ColorMode|ComponentsConfiguration|InterColorProfile|ICCProfile"
    r"|(Exif|FlashPix)Version|GPSVersionID|ExifOffset|ExifInteroperabilityOffset|GPSInfo|XMLPacket"
    r"|(Processing)?Software|CreatorTool|SubsecTime\w*|OffsetTime\w*|MetadataDate|InstanceID|xmptk|about"
    r"|lang|format|XML:com.adobe.xmp|Raw profile type exif|(date|jpeg|png):.*",
    re.IGNORECASE,
)
_CREATED = re.compile(r"DateTime(Original|Digitized)|CreateDate|DateCreated")
_SAVED = re.compile(r"DateTime|ModifyDate")
_TIME = re.compile(rb"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_ENCODER_SIGNATURE = re.compile(
    rb"CREATOR: gd-jpeg|Lavc\d|Created with (The )?GIMP|LEAD Technologies|AppleMark|Intel\(R\) (JPEG|IPP)"
    rb"|File written by Adobe|Optimized by JPEGmini|Compressed by jpeg-recompress"
)
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_TIME_ZONE_STEP = timedelta(minutes=15)
_WIDEST_TIME_ZONE = timedelta(hours=14)


class Extra(NamedTuple):
    kind: str  # for people
    name: str
    value: object


@dataclass(frozen=True)
class Extras:
    entries: frozenset[Extra] = frozenset()
    taken: datetime | None = None
    created: frozenset[datetime] = frozenset()  # every other time of its making, in any kind of metadata
    saved: frozenset[datetime] = frozenset()

    def missing_from(self, other: "Extras") -> str | None:
        """What this file holds and the other does not, in a few words."""
        known = other.created | other.saved | {other.taken or datetime.min}
        # A time of saving counts where there is no other: scanners and early cameras wrote only that.
        times = self.created | (self.saved if len(known) == 1 and not other.taken else set())
        if self.taken and not (other.taken and _is_same_time(self.taken, other.taken)):
            return "its own date"
        if not all(any(_is_same_time(time, theirs) for theirs in known) for time in times):
            return "its own date"
        return min((extra.kind for extra in self.entries - other.entries), default=None)


def extras_of(content: bytes | None, decoded: Decoded) -> Extras:
    if content is None:
        return Extras(taken=decoded.taken)
    itself = digest_of(content)
    try:
        entries = set(_entries(content, str(decoded.format), itself))
    except Exception:  # on broken metadata, parsers raise every type there is
        entries = {Extra("metadata that cannot be read", "", itself)}
    created, saved = (_take_times(entries, names) for names in (_CREATED, _SAVED))
    return Extras(frozenset(entries), decoded.taken, created, saved)


def _take_times(entries: set[Extra], names: re.Pattern[str]) -> frozenset[datetime]:
    """Take out the entries that can be compared as times. One such as a bare year stays."""
    times = set()
    for extra in [extra for extra in entries if names.fullmatch(extra.name)]:
        text = _as_bytes(extra.value)
        with suppress(ValueError):
            if match := _TIME.match(text):
                year, month, day, hour, minute, second = map(int, match.groups())
                times.add(datetime(year, month, day, hour, minute, second))
                entries.remove(extra)
        if not text.strip(b"0: "):  # a clock that was never set
            entries.remove(extra)
    return frozenset(times)


def _entries(content: bytes, format: str, itself: bytes) -> Iterator[Extra]:
    if format not in _PLAIN_FORMATS:
        yield Extra(f"{format.upper()} source data", "", itself)
        if format != "heic":  # whose metadata is read too, so that its exports can be spare
            return
    image = pillow_plugin(format)(io.BytesIO(content))
    if getattr(image, "n_frames", 1) > 1:
        yield Extra("more pages or frames", "", itself)
    is_deep = ";16" in str(image.tile) or (format == "avif" and _DEEP_AVIF.search(content))
    if is_deep or image.mode not in _PLAIN_MODES:
        yield Extra("deeper colour", "", itself)
    if following := trailer(content, image).strip(b"\0\xff\r\n "):
        yield Extra("an embedded video or other data", "", digest_of(following))
    yield from (
        Extra("IPTC or a program's own data", "", digest_of(part)) for part in private_parts(content, image)
    )
    named = [*_exif(image), *_text(image)]
    named += _xmp(image.info.get("xmp"))  # of a PNG, only now that all its chunks have been read
    yield from (extra for extra in named if extra.value and not _BOOKKEEPING.fullmatch(extra.name))
    if (profile := image.info.get("icc_profile")) and differs_from_srgb(profile):
        yield Extra("a colour profile", "", digest_of(profile))


def _exif(image: Image.Image) -> Iterator[Extra]:
    exif = image.getexif()
    for tag, value in (*exif.items(), *exif.get_ifd(ExifTags.IFD.Exif).items()):
        yield Extra("its own EXIF", ExifTags.TAGS.get(tag, str(tag)), _comparable(value))
    for tag, value in exif.get_ifd(ExifTags.IFD.GPSInfo).items():
        yield Extra("a location", ExifTags.GPSTAGS.get(tag, str(tag)), _comparable(value))


def _text(image: Image.Image) -> Iterator[Extra]:
    for name, text in getattr(image, "text", {}).items():
        yield Extra("a comment", name, str(text))
    comments = [text for name, text in getattr(image, "applist", ()) if name == "COM"]
    for comment in map(_as_bytes, comments or [image.info.get("comment", "")]):
        if not _ENCODER_SIGNATURE.match(comment):
            yield Extra("a comment", "", _comparable(comment))


def _xmp(packet: bytes | str | None) -> Iterator[Extra]:
    def properties(element: ElementTree.Element, owner: str) -> Iterator[Extra]:
        if not element.tag.startswith(_RDF):  # the items of a list go by the list's name
            owner = element.tag
        for name, value in (*element.attrib.items(), (owner, element.text or "")):
            yield Extra("its own XMP", name.rpartition("}")[2], value.strip())
        for child in element:
            yield from properties(child, owner)

    if packet:
        yield from properties(ElementTree.fromstring(_as_bytes(packet).strip(b"\0 \r\n")), "")


def _comparable(value: Any) -> object:
    """Programs write one value in several ways: as other fractions, or with other padding."""
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    return f"{float(value):.7g}" if isinstance(value, Real) else _as_bytes(value).strip(b"\0 ")


def _as_bytes(text: object) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode(errors="replace")


def _is_same_time(own: datetime, other: datetime) -> bool:
    """Up to a time zone, and to a fraction of a second that only the other has."""
    apart = abs(own - (other if own.microsecond else other.replace(microsecond=0)))
    return apart <= _WIDEST_TIME_ZONE and not apart % _TIME_ZONE_STEP
