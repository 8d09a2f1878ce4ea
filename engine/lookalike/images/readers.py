"""From a file's bytes to its stored pixels, by the quickest library that reads them right."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from math import ceil

import numpy as np
from PIL import Image, ImageFile

from lookalike.errors import ImageError, LookalikeError, MissingExtraError
from lookalike.images.formats import ends_early, format_of
from lookalike.images.jpeg import JpegFile, read_jpeg
from lookalike.images.jxl import read_jxl
from lookalike.images.opencv import read_at_full_depth, read_rgb
from lookalike.images.raw import read_raw
from lookalike.images.stored import Slack, Stored, checked_size, with_metadata
from lookalike.images.tiff import is_camera_raw, is_deep, read_deep, tiff_tags

# Naming the plug-in keeps clear of `Image.open`, whose registry and pixel limit belong to the host program.
_PILLOW_PLUGINS = {
    "png": "Png",
    "webp": "WebP",
    "gif": "Gif",
    "tiff": "Tiff",
    "avif": "Avif",
    "bmp": "Bmp",
    "jpeg2000": "Jpeg2K",
    "psd": "Psd",
    "pnm": "Ppm",
    "qoi": "Qoi",
    "ico": "Ico",
    "pcx": "Pcx",
}
NO_MEMORY = "there is not enough memory to decode the image"
_SIGNS_OF_TRUNCATION = (
    "truncated",
    "end of file",
    "not enough",
    "not large enough",
    "no more images",
    "failed to read",
)


def read_bytes(data: bytes, slack: Slack) -> Stored:
    format = format_of(data)
    with blaming_the_file(data, format):
        if format == "jpeg":
            return read_jpeg(data, slack)
        if format == "jxl":
            return read_jxl(data, slack)
        if format == "raw" or (format == "tiff" and is_camera_raw(data)):
            return read_raw(data, slack)
        if format == "tiff" and is_deep(tags := tiff_tags(data)):
            return read_deep(data, tags)
        return _read_with_pillow(data, format, slack)


@contextmanager
def blaming_the_file(data: bytes, format: str) -> Iterator[None]:
    """`data` is empty for a file that is streamed, whose storage can fail in the middle."""
    try:
        yield
    except LookalikeError:
        raise
    except MemoryError as error:
        raise ImageError(NO_MEMORY) from error
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise ImageError(
            f"the image is too large: the limit for {format.upper()} is {limit} megapixels"
        ) from error
    except Exception as error:  # on bad data, decoders raise every type there is
        if not data and isinstance(error, OSError) and type(error).__module__ == "builtins":
            raise
        cause = " ".join((getattr(error, "strerror", None) or str(error)).split())
        if (
            isinstance(error, EOFError)
            or ends_early(data, format)
            or any(sign in cause.lower() for sign in _SIGNS_OF_TRUNCATION)
        ):
            raise ImageError(f"the {format.upper()} file is truncated") from error
        raise ImageError(
            f"the {format.upper()} file is damaged or of an unsupported kind ({cause})"
        ) from error


def _read_with_pillow(data: bytes, format: str, slack: Slack) -> Stored:
    image = pillow_plugin(format)(io.BytesIO(data))
    size = checked_size(image.size)
    if format == "webp" and image.mode == "RGB" and not getattr(image, "is_animated", False):
        return with_metadata(read_rgb(data), size, format, image)  # twice as fast

    deep_color = image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile)
    allowed = slack(size)
    drafted = image.draft(None, (ceil(size[0] / allowed), ceil(size[1] / allowed)))
    image.load()
    if deep_color and format == "png" and _is_nearly_black(image):
        # Pillow keeps the high byte of 16-bit colour, and 12-bit data has next to nothing there.
        return with_metadata(read_at_full_depth(data), size, format, image)
    return with_metadata(image, size if drafted else image.size, format, image)


def pillow_plugin(format: str) -> type[ImageFile.ImageFile]:
    if format == "jpeg":
        return JpegFile
    if format == "heic":
        try:
            module, name = import_module("pillow_heif"), "Heif"
        except ImportError as error:
            raise MissingExtraError("Reading HEIC", "heic") from error
    else:
        name = _PILLOW_PLUGINS[format]
        module = import_module(f"PIL.{name}ImagePlugin")
    plugin: type[ImageFile.ImageFile] = getattr(module, f"{name}ImageFile")
    return plugin


def _is_nearly_black(image: Image.Image) -> bool:
    return bool(np.array(image.getextrema())[:3].max() < 64)
