"""An image as its file stores it, before it is cropped, shrunk, turned and converted to sRGB."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import ImageError
from lookalike.images.exif import Orientation, date_taken, orientation_of
from lookalike.images.picture import Size

Raster: TypeAlias = Image.Image | NDArray[Any]
# Given an image's size: by what factor a reader may shrink its sides, where that saves work.
Slack: TypeAlias = Callable[[Size], float]

MAX_PIXELS = 250_000_000

_EXIF_CARRIERS = frozenset({"exif", "xmp", "Raw profile type exif"})


class Stored(NamedTuple):
    raster: Raster  # at `size`, or at a reduced scale
    size: Size
    format: str | None = None
    orientation: Orientation = Orientation.UPRIGHT
    taken: datetime | None = None
    profile: bytes | None = None  # ICC
    # How much of the raster is image, if its last pixels are partial.
    extent: tuple[float, float] | None = None


def with_metadata(raster: Raster, size: Size, format: str | None, header: Image.Image) -> Stored:
    """Pixels, together with what Pillow has found beside them."""
    orientation, taken = Orientation.UPRIGHT, None
    if header.format == "TIFF" or not _EXIF_CARRIERS.isdisjoint(header.info):
        with suppress(Exception):  # broken EXIF must not cost the photo
            exif = header.getexif()
            orientation, taken = orientation_of(exif), date_taken(exif)
    profile = header.info.get("icc_profile")
    return Stored(raster, size, format, orientation, taken, profile if isinstance(profile, bytes) else None)


def size_of(raster: Raster) -> Size:
    return raster.size if isinstance(raster, Image.Image) else (raster.shape[1], raster.shape[0])


def checked_size(size: Size) -> Size:
    """Call it on a header's word, before any memory is spent on pixels."""
    width, height = size
    if width < 1 or height < 1:
        raise ImageError(f"the image has no pixels ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"the image is too large: {width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return size
