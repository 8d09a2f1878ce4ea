"""The one decode path, for indexing, queries, thumbnails and verification alike."""

import operator
import os
import stat
from dataclasses import dataclass
from datetime import datetime
from math import sqrt
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import ImageError, InvalidInputError, NotAnImageError
from lookalike.images.exif import Box
from lookalike.images.formats import format_of
from lookalike.images.levels import cutter_for
from lookalike.images.picture import WORKING_PIXELS, Picture, Pixels, Size, size_for_area
from lookalike.images.quiet import quietly
from lookalike.images.readers import read_bytes
from lookalike.images.shrink import shrink
from lookalike.images.srgb import to_srgb
from lookalike.images.stored import MAX_PIXELS, Slack, Stored, checked_size, size_of, with_metadata

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]
Region: TypeAlias = tuple[int, int, int, int]  # x, y, width, height, in pixels of the upright original

# Part of every feature's storage key: raise it when the same file would give other pixels.
DECODER_VERSION = 1

MAX_FILE_BYTES = 2 * 10**9
_FIRST_READ = 1 << 16
# A decoder that scales stops at twice the final size: any closer, and the picture comes out softer.
_OVERSAMPLING = 2


@dataclass(frozen=True)
class Decoded:
    picture: Picture
    width: int  # of the upright original
    height: int
    format: str | None  # "jpeg", "png", ...; None for bare pixels
    taken: datetime | None


def read_image_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes. Raises OSError if it cannot be read, and ImageError early if it is no image."""
    with open(path, "rb", buffering=0, opener=_open_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise NotAnImageError("not a regular file")
        start = file.read(_FIRST_READ)
        format_of(start)
        if status.st_size > MAX_FILE_BYTES:
            raise ImageError(f"the file is too large: the limit is {MAX_FILE_BYTES // 10**9} GB")
        if len(start) == status.st_size:
            return start
        file.seek(0)
        return file.readall()


def decode(source: ImageSource, *, pixels: int = WORKING_PIXELS, region: Region | None = None) -> Decoded:
    """The image as a viewer shows it, or a region of it, shrunk to at most about `pixels`."""
    part = None if region is None else _box_of(region)

    def slack(size: Size) -> float:
        width, height = size if part is None else (part[2] - part[0], part[3] - part[1])
        return max(1, sqrt(width * height / pixels) / _OVERSAMPLING)

    try:
        with quietly():
            stored = read_stored(source, slack)
            rgb = _develop(stored, part, pixels)
    except MemoryError as error:
        raise ImageError("there is not enough memory to decode the image") from error
    except Image.DecompressionBombError as error:  # from cropping, which Pillow checks as well
        raise ImageError("the image is too large for Pillow's pixel limit") from error
    if isinstance(source, np.ndarray) and np.may_share_memory(rgb, source):
        rgb = rgb.copy()  # the caller may fill the same array with the next frame
    return Decoded(Picture(rgb), *stored.orientation.upright_size(stored.size), stored.format, stored.taken)


def scaled_region(region: Region, original: Size, copy: Size) -> Region:
    """The pixels of a scaled copy that cover a region of the original."""
    left, top, right, bottom = _checked_inside(_box_of(region), original)
    left, right = left * copy[0] // original[0], -(-right * copy[0] // original[0])
    top, bottom = top * copy[1] // original[1], -(-bottom * copy[1] // original[1])
    return left, top, right - left, bottom - top


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))  # a named pipe would wait for a writer


def read_stored(source: ImageSource, slack: Slack) -> Stored:
    if isinstance(source, bytes | bytearray | memoryview):
        return read_bytes(bytes(source), slack)
    if isinstance(source, str | os.PathLike):
        return read_bytes(read_image_file(source), slack)
    if isinstance(source, Image.Image):
        checked_size(source.size)
        try:
            source.load()
        except Exception as error:
            raise ImageError(f"the PIL image is closed, or its file is damaged ({error!r})") from error
        return with_metadata(source, source.size, source.format and source.format.lower(), source)
    if isinstance(source, np.ndarray):
        if source.ndim not in (2, 3) or source.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
            raise ImageError(
                f"an array of shape {source.shape} is no image: give height x width, "
                "with RGB or RGBA on a third axis"
            )
        if source.dtype.kind not in "buif":
            raise ImageError(f"an array of {source.dtype} is no image: give integers, floats or booleans")
        return Stored(np.asarray(source), checked_size(size_of(source)))
    raise InvalidInputError(
        f"an image is a path, bytes, a PIL image or an array, not {type(source).__name__}"
    )


def _develop(stored: Stored, part: Box | None, pixels: int) -> Pixels:
    """Shrinking comes first, so that the other steps cost the same at any size."""
    left, top, right, bottom = (0, 0, *stored.size) if part is None else _locate(part, stored)
    size = right - left, bottom - top
    if size[0] * size[1] > pixels:
        size = size_for_area(size, pixels)
    width, height = stored.size
    columns, rows = stored.extent or size_of(stored.raster)
    window = left * columns / width, top * rows / height, right * columns / width, bottom * rows / height
    levels = stored.orientation.upright(shrink(cutter_for(stored.raster), window, size))
    return np.ascontiguousarray(to_srgb(levels, stored.profile))


def _box_of(region: Region) -> Box:
    try:
        x, y, width, height = map(operator.index, region)
    except (TypeError, ValueError):
        raise InvalidInputError(f"a region is four whole numbers, X,Y,W,H, not {region!r}") from None
    if max(map(abs, (x, y, width, height))) > MAX_PIXELS:
        raise InvalidInputError(
            f"the region goes outside any image: no side has more than {MAX_PIXELS:,} pixels"
        )
    if min(x, y) < 0 or min(width, height) < 1:
        raise InvalidInputError(
            f"the region {x},{y},{width},{height} needs X and Y of at least 0, and W and H of at least 1"
        )
    return x, y, x + width, y + height


def _locate(part: Box, stored: Stored) -> Box:
    upright = stored.orientation.upright_size(stored.size)
    return stored.orientation.stored_box(_checked_inside(part, upright), stored.size)


def _checked_inside(part: Box, size: Size) -> Box:
    width, height = size
    left, top, right, bottom = part
    if right > width or bottom > height:
        raise InvalidInputError(
            f"the region {left},{top},{right - left},{bottom - top} goes outside the {width}x{height} image"
        )
    return part
