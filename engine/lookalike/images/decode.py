"""The one decode path, for indexing, queries, thumbnails and verification alike."""

import operator
import os
import stat
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from math import prod, sqrt
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import ImageError, InvalidInputError, NotAnImageError
from lookalike.images.encoded import Encoded, Streamed, head_of, held, is_streamed
from lookalike.images.exif import Box
from lookalike.images.formats import HEAD_BYTES, format_of, kind_of
from lookalike.images.levels import cutter_for
from lookalike.images.picture import DETAILED_PIXELS, WORKING_PIXELS, Picture, Pixels, Size, size_for_area
from lookalike.images.quiet import quietly
from lookalike.images.readers import NO_MEMORY, read_bytes
from lookalike.images.series.opening import open_series
from lookalike.images.series.series import Shrinkage
from lookalike.images.shrink import shrink
from lookalike.images.srgb import to_srgb
from lookalike.images.stored import MAX_PIXELS, Slack, Stored, checked_size, size_of, with_metadata
from lookalike_indexes.store.parts import Part

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]
Region: TypeAlias = tuple[int, int, int, int]  # x, y, width, height, in pixels of the upright original

# Part of every feature's storage key: raise it when the same file would give other pixels.
DECODER_VERSION = 1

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


def read_image_file(path: str | os.PathLike[str]) -> Encoded:
    """A file's content. Raises OSError if it cannot be read, and ImageError early if it is no image."""
    with open(path, "rb", buffering=0, opener=_open_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise NotAnImageError("not a regular file")
        start = file.read(_FIRST_READ)
        if is_streamed(start, status.st_size):
            return Streamed(partial(_open_to_stream, os.fspath(path)), start[:HEAD_BYTES], status.st_size)
        if len(start) == status.st_size:
            return start
        file.seek(0)
        return file.readall()


def decode(
    source: ImageSource | Encoded,
    *,
    pixels: int = WORKING_PIXELS,
    region: Region | None = None,
    part: Part | None = None,
    detail: bool = False,
) -> Decoded:
    """The image as a viewer shows it, or a region of it, shrunk to at most about `pixels`.

    Of a file with several pictures it is the one at `part`, or else the first.
    `detail` fills in `Picture.detailed` from the same decode, and changes nothing else.
    """
    box = None if region is None else _box_of(region)
    shrinkage = shrinkage_to(pixels, box)
    try:
        with quietly():
            decoded = develop(_read(source, part, shrinkage), box, pixels, detail=detail)
    except MemoryError as error:
        raise ImageError(NO_MEMORY) from error
    except Image.DecompressionBombError as error:  # from cropping, which Pillow checks as well
        raise ImageError("the image is too large for Pillow's pixel limit") from error
    if isinstance(source, np.ndarray):  # the caller may fill the same array with the next frame
        rgb, finer = decoded.picture.rgb, decoded.picture.finer
        copies = replace(decoded.picture, rgb=rgb.copy(), finer=None if finer is None else finer.copy())
        return replace(decoded, picture=copies)
    return decoded


def develop(
    stored: Stored, box: Box | None = None, pixels: int = WORKING_PIXELS, *, detail: bool = False
) -> Decoded:
    size = stored.orientation.upright_size(stored.size)
    finer = None
    if detail and (decoded := _decoded_pixels(stored, box)) > pixels:
        finer = _develop(stored, box, min(decoded, DETAILED_PIXELS))
    picture = Picture(_develop(stored, box, pixels), finer, None if box else size)
    return Decoded(picture, *size, stored.format, stored.taken)


def shrinkage_to(pixels: int, box: Box | None = None) -> Shrinkage:
    def shrinkage(size: Size) -> float:
        width, height = size if box is None else (box[2] - box[0], box[3] - box[1])
        return max(1, sqrt(width * height / pixels))

    return shrinkage


def _read(source: ImageSource | Encoded, part: Part | None, shrinkage: Shrinkage) -> Stored:
    if isinstance(source, str | os.PathLike):
        source = read_image_file(source)
    elif isinstance(source, bytearray | memoryview):
        source = bytes(source)
    if isinstance(source, bytes | Streamed):
        if (part and (part.page or 1) > 1) or kind_of(format_of(head_of(source))) != "image":
            with open_series(source) as series:
                if series is not None:
                    shot = next(series.at([part], shrinkage)) if part else series.cover(shrinkage)
                    return shot.stored
        source = held(source)
    return read_stored(source, lambda size: max(1, shrinkage(size) / _OVERSAMPLING))


def scaled_region(region: Region, original: Size, copy: Size) -> Region:
    """The pixels of a scaled copy that cover a region of the original."""
    left, top, right, bottom = _checked_inside(_box_of(region), original)
    left, right = left * copy[0] // original[0], -(-right * copy[0] // original[0])
    top, bottom = top * copy[1] // original[1], -(-bottom * copy[1] // original[1])
    return left, top, right - left, bottom - top


def _open_to_stream(path: str) -> IO[bytes]:
    return open(path, "rb", opener=_open_without_waiting)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))  # a named pipe would wait for a writer


def read_stored(source: ImageSource, slack: Slack) -> Stored:
    """A still image, or the first picture of an animation or a TIFF."""
    if isinstance(source, bytes | bytearray | memoryview):
        return read_bytes(bytes(source), slack)
    if isinstance(source, str | os.PathLike):
        return read_bytes(held(read_image_file(source)), slack)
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


def _decoded_pixels(stored: Stored, box: Box | None) -> int:
    """Within the box: fewer than the original has, if the decoder scaled it."""
    left, top, right, bottom = box or (0, 0, *stored.size)
    return (right - left) * (bottom - top) * prod(size_of(stored.raster)) // prod(stored.size)


def _develop(stored: Stored, box: Box | None, pixels: int) -> Pixels:
    """Shrinking comes first, so that the other steps cost the same at any size."""
    left, top, right, bottom = (0, 0, *stored.size) if box is None else _locate(box, stored)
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


def _locate(box: Box, stored: Stored) -> Box:
    upright = stored.orientation.upright_size(stored.size)
    return stored.orientation.stored_box(_checked_inside(box, upright), stored.size)


def _checked_inside(box: Box, size: Size) -> Box:
    width, height = size
    left, top, right, bottom = box
    if right > width or bottom > height:
        raise InvalidInputError(
            f"the region {left},{top},{right - left},{bottom - top} goes outside the {width}x{height} image"
        )
    return box
