"""The one decode path, for indexing, queries, thumbnails and verification alike."""

import io
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lookalike.errors import ImageError, NotAnImageError
from lookalike.images.picture import WORKING_PIXELS, Picture, size_for_area

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]
Region: TypeAlias = tuple[int, int, int, int]  # x, y, width, height, in pixels of the upright original

# Part of every feature's storage key: raise it when the same file would give other pixels.
DECODER_VERSION = 1


@dataclass(frozen=True)
class Decoded:
    picture: Picture
    width: int  # of the upright original
    height: int
    format: str | None  # "jpeg", "png", ...; None for bare pixels
    taken: datetime | None


def read_image_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes. Raises OSError if it cannot be read, and ImageError early if it is no image."""
    return Path(path).read_bytes()


def decode(source: ImageSource, *, pixels: int = WORKING_PIXELS, region: Region | None = None) -> Decoded:
    """The image as a viewer shows it, or a region of it, shrunk to at most about `pixels`."""
    if isinstance(source, str | os.PathLike):
        source = read_image_file(source)
    try:
        if isinstance(source, bytes):
            source = Image.open(io.BytesIO(source))
        image = Image.fromarray(source) if isinstance(source, np.ndarray) else source
        upright = ImageOps.exif_transpose(image).convert("RGB")
    except Image.UnidentifiedImageError as error:
        raise NotAnImageError("not an image") from error
    except OSError as error:
        raise ImageError(str(error)) from error
    x, y, width, height = region or (0, 0, *upright.size)
    picture = Picture(np.asarray(upright)[y : y + height, x : x + width])
    if width * height > pixels:
        picture = picture.resized(size_for_area(picture.size, pixels))
    return Decoded(picture, *upright.size, image.format and image.format.lower(), None)
