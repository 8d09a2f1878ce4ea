"""What a file holds besides the 8-bit pixels of one picture, and would be lost with it."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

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
    r"|(Processing)?Software|CreatorTool|DateTime|SubsecTime|OffsetTime\w*|ModifyDate|MetadataDate"
    r"|InstanceID|xmptk|about|lang|format|XML:com.adobe.xmp|Raw profile type exif|(date|jpeg|png):.*"
    r"|(DateTime|SubsecTime)(Original|Digitized)",  # compared as a time, in `Extras.missing_from`
    re.IGNORECASE,
)
_ENCODER_SIGNATURE = re.compile(
    rb"CREATOR: gd-jpeg|Lavc\d|Created with (The )?GIMP|LEAD Technologies|AppleMark|Intel\(R\) (JPEG|IPP)"
    rb"|File written by Adobe|Optimized by JPEGmini|Compressed by jpeg-recompress"
)
_KNOWN_SEGMENT = re.compile(rb"JF(IF|XX)|Exif|http://ns.adobe.com/xap/|ICC_PROFILE|Adobe|Photoshop|MPF|Ducky")
_IPTC = 0x0404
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

    def missing_from(self, other: "Extras") -> str | None:
        """What this file holds and the other does not, in a few words."""
        if self.taken and not (other.taken and _is_same_time(self.taken, other.taken)):
            return "its own date"
        return min((extra.kind for extra in self.entries - other.entries), default=None)


def extras_of(content: bytes | None, decoded: Decoded) -> Extras:
    if content is None:
        return Extras(taken=decoded.taken)
    itself = digest_of(content)
    if decoded.format not in _PLAIN_FORMATS:
        return Extras(
            frozenset([Extra(f"{str(decoded.format).upper()} source data", "", itself)]), decoded.taken
        )
    try:
        entries = frozenset(_entries(content, decoded.format, itself))
    except Exception:  # on broken metadata, parsers raise every type there is
        entries = frozenset([Extra("metadata that cannot be read", "", itself)])
    return Extras(entries, decoded.taken)


def _entries(content: bytes, format: str, itself: bytes) -> Iterator[Extra]:
    image = pillow_plugin(format)(io.BytesIO(content))
    if getattr(image, "n_frames", 1) > 1:
        yield Extra("more pages or frames", "", itself)
    is_deep = ";16" in str(image.tile) or (format == "avif" and _DEEP_AVIF.search(content))
    if is_deep or image.mode not in _PLAIN_MODES:
        yield Extra("deeper colour", "", itself)
    if trailer := _trailer(content, image).strip(b"\0\xff\r\n "):
        yield Extra("an embedded video or other data", "", digest_of(trailer))
    named = [*_exif(image), *_text(image)]
    named += _xmp(image.info.get("xmp"))  # of a PNG, only now that all its chunks have been read
    yield from (extra for extra in named if extra.value and not _BOOKKEEPING.fullmatch(extra.name))
    if (profile := image.info.get("icc_profile")) and differs_from_srgb(profile):
        yield Extra("a colour profile", "", digest_of(profile))


def _trailer(content: bytes, image: Image.Image) -> bytes:
    """What follows the picture: motion photos keep their video there, and HDR photos their gain map."""
    if isinstance(image, JpegImageFile) and image.fp:
        end = content.find(b"\xff\xd9", image.fp.tell())  # the header has been read, with its thumbnail
        return content[end + 2 :] if end > 0 else b""
    if image.format == "WEBP":
        return content[8 + int.from_bytes(content[4:8], "little") :]
    return content.partition(b"IEND\xaeB`\x82")[2] if image.format == "PNG" else b""


def _exif(image: Image.Image) -> Iterator[Extra]:
    exif = image.getexif()
    for tag, value in (*exif.items(), *exif.get_ifd(ExifTags.IFD.Exif).items()):
        yield Extra("its own EXIF", ExifTags.TAGS.get(tag, str(tag)), _comparable(value))
    for tag, value in exif.get_ifd(ExifTags.IFD.GPSInfo).items():
        yield Extra("a location", ExifTags.GPSTAGS.get(tag, str(tag)), _comparable(value))


def _text(image: Image.Image) -> Iterator[Extra]:
    for name, text in getattr(image, "text", {}).items():
        yield Extra("a comment", name, str(text))
    if (comment := image.info.get("comment")) and not _ENCODER_SIGNATURE.match(_as_bytes(comment)):
        yield Extra("a comment", "", _comparable(comment))
    yield Extra("its own IPTC", "", image.info.get("photoshop", {}).get(_IPTC))
    for name, content, *_ in (*getattr(image, "applist", ()), *getattr(image, "private_chunks", ())):
        if name != "COM" and not _KNOWN_SEGMENT.match(content):
            yield Extra("a program's own data", str(name), digest_of(content))


def _xmp(packet: bytes | str | None) -> Iterator[Extra]:
    for element in ElementTree.fromstring(_as_bytes(packet).strip(b"\0 \r\n")).iter() if packet else ():
        for name, value in (*element.attrib.items(), (element.tag, element.text or "")):
            yield Extra("its own XMP", name.rpartition("}")[2], value.strip())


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
