"""The parts of a file that no decoder shows: unknown chunks and segments, and what follows the picture."""

import re
from collections.abc import Iterator

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

# Those that hold the picture, only describe its saving, or are read as metadata.
_USUAL_SEGMENT = re.compile(rb"JF(IF|XX)|Exif|http://ns.adobe.com/xap/|ICC_PROFILE|Adobe|Photoshop|MPF|Ducky")
_USUAL_CHUNK = re.compile(
    rb"IHDR|PLTE|IDAT|tRNS|sBIT|sRGB|cHRM|iCCP|bKGD|pHYs|tIME|orNT|caNv|vpAg|eXIf|[tzi][ET]Xt|gAMA\0\0\xb1[\x8e\x8f]"
    rb"|acTL|fcTL|fdAT|ANIM|ANMF|VP8[ LX]|ALPH|ICCP|EXIF|XMP "
)
# Photoshop's resolution, JPEG quality, two thumbnails, version and digest of the IPTC data.
_USUAL_RESOURCES = (0x03ED, 0x0406, 0x0409, 0x040C, 0x0421, 0x0425)
_VIDEO = re.compile(rb"ftyp(mp4[12]|isom|iso2|qt  |avc1)")
_PNG_START, _RIFF_START = 8, 12


def private_parts(content: bytes, image: Image.Image) -> Iterator[bytes]:
    for name, segment in getattr(image, "applist", ()):
        if name != "COM" and not _USUAL_SEGMENT.match(segment):
            yield segment
    for number, resource in image.info.get("photoshop", {}).items():
        if number not in _USUAL_RESOURCES:
            yield b"%d %b" % (number, resource)
    if chunks_of := {"PNG": _png_chunks, "WEBP": riff_chunks}.get(image.format or ""):
        yield from (chunk for chunk in chunks_of(content) if not _USUAL_CHUNK.match(chunk))


def trailer(content: bytes, image: Image.Image) -> bytes:
    """A motion photo's video, or an HDR photo's gain map. Call it before the image is loaded."""
    if isinstance(image, JpegImageFile) and image.fp:
        end = content.find(b"\xff\xd9", image.fp.tell())  # the header has been read, with its thumbnail
        return content[end + 2 :] if end > 0 else b""
    if image.format == "WEBP":
        return content[8 + int.from_bytes(content[4:8], "little") :]
    if image.format == "PNG":
        return content.partition(b"IEND\xaeB`\x82")[2]
    return content[video.start() :] if (video := _VIDEO.search(content)) else b""


def riff_chunks(content: bytes) -> Iterator[bytes]:
    """Each one's name, followed by its data."""
    at = _RIFF_START
    while at < min(len(content), 8 + int.from_bytes(content[4:8], "little")):
        length = int.from_bytes(content[at + 4 : at + 8], "little")
        yield content[at : at + 4] + content[at + 8 : at + 8 + length]
        at += 8 + length + length % 2


def _png_chunks(content: bytes) -> Iterator[bytes]:
    at = _PNG_START
    while at < len(content) and not content.startswith(b"IEND", at + 4):
        length = int.from_bytes(content[at : at + 4])
        yield content[at + 4 : at + 8 + length]
        at += 12 + length
