"""The TIFF files that Pillow will not open or would misread: camera RAW, and 16-bit or float pixels."""

import io
from typing import Literal

import numpy as np
from PIL import ExifTags, Image

from lookalike.images.exif import Orientation, date_taken, orientation_of
from lookalike.images.opencv import read_at_full_depth
from lookalike.images.stored import Stored, checked_size, size_of

Tag = ExifTags.Base

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_SENSOR_DATA = (32803, 34892)  # colour filter array, linear raw
_PREMULTIPLIED_ALPHA, _ALPHA = 1, 2
_NONE_OR_DEFLATE = (1, 8, 32946)
_IMAGE_DEPTH = 32997


def tiff_tags(data: bytes, offset: int | None = None) -> Image.Exif:
    """The directory at `offset`, or else the first one."""
    tags = Image.Exif()
    width, order = _offset_width(data), _byte_order(data)
    tags.bigtiff, tags.endian = width == 8, "<" if order == "little" else ">"
    if offset is None:
        offset = int.from_bytes(data[width : 2 * width], order)
    tags.load_from_fp(io.BytesIO(data), offset)
    return tags


def values(tags: Image.Exif, tag: int) -> tuple[int, ...]:
    value = tags.get(tag, ())
    return value if isinstance(value, tuple) else (value,)


def is_camera_raw(data: bytes) -> bool:
    """Whether a TIFF holds sensor data, as NEF, ARW, PEF and DNG files do behind a thumbnail."""
    first = tiff_tags(data)
    directories = [first, *(tiff_tags(data, offset) for offset in values(first, Tag.SubIFDs)[:8])]
    return Tag.DNGVersion in first or any(
        tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA for tags in directories
    )


def is_deep(tags: Image.Exif) -> bool:
    """Whether it is for `read_deep`. Pillow cuts such pixels to 8 bits, or misreads some of their layouts."""
    return (
        values(tags, Tag.BitsPerSample)[:1] in ((16,), (32,), (64,))
        and tags.get(Tag.PhotometricInterpretation) in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)
        and _PREMULTIPLIED_ALPHA not in values(tags, Tag.ExtraSamples)
        and (_needs_no_codec(tags) or not _is_planar(tags))
    )


def read_deep(data: bytes, tags: Image.Exif) -> Stored:
    checked_size((tags[Tag.ImageWidth], tags[Tag.ImageLength]))
    if tags.get(Tag.SamplesPerPixel, 1) > 4 or tags.get(_IMAGE_DEPTH, 1) > 1:
        raise ValueError("a volume, or more than four bands")
    if _needs_no_codec(tags):
        import tifffile

        pixels, orientation = tifffile.imread(io.BytesIO(data), key=0, maxworkers=1), orientation_of(tags)
        pixels = np.moveaxis(pixels, 0, 2) if _is_planar(tags) else pixels
    else:
        pixels, orientation = read_at_full_depth(data), Orientation.UPRIGHT  # OpenCV has turned it

    interpretation = tags[Tag.PhotometricInterpretation]
    bands = (3 if interpretation == _RGB else 1) + (values(tags, Tag.ExtraSamples)[:1] == (_ALPHA,))
    pixels = np.atleast_3d(pixels)[..., :bands]
    if interpretation == _WHITE_IS_ZERO:
        pixels = np.nanmax(pixels) - pixels[..., 0]
    profile = tags.get(Tag.InterColorProfile)
    profile = profile if isinstance(profile, bytes) else None
    return Stored(pixels, checked_size(size_of(pixels)), "tiff", orientation, date_taken(tags), profile)


def _is_planar(tags: Image.Exif) -> bool:
    return bool(tags.get(Tag.PlanarConfiguration) == 2 and tags.get(Tag.SamplesPerPixel, 1) > 1)


def _needs_no_codec(tags: Image.Exif) -> bool:
    """tifffile reads every layout, but not LZW or the float predictor. OpenCV reads those, but not planes."""
    return tags.get(Tag.Compression, 1) in _NONE_OR_DEFLATE and tags.get(Tag.Predictor, 1) in (1, 2)


def directories(data: bytes, most: int) -> list[int]:
    """Where they are. Some cameras end the chain with a link to nowhere, which after one page is no loss."""
    order, width = _byte_order(data), _offset_width(data)
    count_width, entry_width = (8, 20) if width == 8 else (2, 12)
    offsets: dict[int, None] = {}
    link = width
    while len(offsets) < most and (offset := int.from_bytes(data[link : link + width], order)):
        if offset >= len(data) and len(offsets) != 1:
            raise EOFError
        if offset in offsets or offset >= len(data):
            break
        offsets[offset] = None
        link = offset + count_width + entry_width * int.from_bytes(data[offset : offset + count_width], order)
    return list(offsets)


def starting_at(data: bytes, offset: int) -> bytes:
    """The same file with that directory for its first, which is the only one that some readers see."""
    width = _offset_width(data)
    return b"".join([data[:width], offset.to_bytes(width, _byte_order(data)), memoryview(data)[2 * width :]])


def _byte_order(data: bytes) -> Literal["little", "big"]:
    return "little" if data.startswith(b"II") else "big"


def _offset_width(data: bytes) -> int:
    """It is also where the header has the first one."""
    return 8 if b"+" in data[2:4] else 4
