"""Pixels of any depth, with a palette or with alpha, as opaque 8-bit levels."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import ImageError
from lookalike.images.exif import Box
from lookalike.images.picture import WORKING_PIXELS, Pixels, Size
from lookalike.images.stored import Raster, size_of

# Gives a part of an image as grey (two axes), RGB or CMYK. A huge image is never converted all at once.
Cutter: TypeAlias = Callable[[Box], Pixels]
_Layer: TypeAlias = Callable[[Box, int], Pixels]  # the same, over a background of some level

BIT_DEPTHS = (8, 10, 12, 14, 16)
BLACK, WHITE = 0, 255
FAINTEST_ON_WHITE = 223  # a pixel that is lighter in every channel hardly shows there
_STRIP_PIXELS = 65_536


def cutter_for(raster: Raster) -> Cutter:
    cut, background = _layer_and_background(raster)
    return lambda box: cut(box, background)


def is_laid_over_black(raster: Raster) -> bool:
    return _layer_and_background(raster)[1] == BLACK


def _layer_and_background(raster: Raster) -> tuple[_Layer, int]:
    cut: _Layer
    if isinstance(raster, Image.Image) and not raster.mode.startswith(("I", "F")):
        cut, transparent = partial(_cut_image, raster), raster.has_transparency_data
    else:
        key = raster.info.get("transparency") if isinstance(raster, Image.Image) else None
        array = np.asarray(raster)
        cut, transparent = _array_cutter(array, key), key is not None or _has_alpha(array)
    return cut, _background(cut, size_of(raster)) if transparent else WHITE


def _background(cut: _Layer, size: Size) -> int:
    """White, unless next to nothing shows on it and black shows more.

    The whole image decides, so that its regions and thumbnails agree.
    """
    width, height = size
    rows = max(1, _STRIP_PIXELS // width)
    strips = [(0, top, width, min(top + rows, height)) for top in range(0, height, rows)]
    specks, darkest, lightest = width * height // WORKING_PIXELS, WHITE, BLACK
    for strip in strips[::4] + strips[2::4] + strips[1::2]:  # in this order, a margin delays the answer less
        levels = _darkest_channel(cut(strip, WHITE))
        shown = levels <= FAINTEST_ON_WHITE
        if (specks := specks - int(np.count_nonzero(shown))) < 0:
            return WHITE
        darkest, lightest = int(levels.min(where=~shown, initial=darkest)), max(lightest, int(levels.max()))
    on_black = [cv2.minMaxLoc(_darkest_channel(cut(strip, BLACK)))[:2] for strip in strips]
    return BLACK if np.ptp(on_black) > 2 * (lightest - darkest) + 1 else WHITE


def _darkest_channel(levels: Pixels) -> Pixels:
    return levels if levels.ndim == 2 else reduce(np.minimum, np.moveaxis(levels, 2, 0))


def _cut_image(image: Image.Image, box: Box, background: int) -> Pixels:
    return _opaque(image.crop(box), background)


def _opaque(image: Image.Image, background: int) -> Pixels:
    gray = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        layer = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        image = Image.new("RGB", image.size, (background,) * 3)
        image.paste(layer, mask=layer)
    mode = "L" if gray else "CMYK" if image.mode == "CMYK" else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _has_alpha(array: NDArray[Any]) -> bool:
    return array.ndim == 3 and array.shape[2] in (2, 4)


def _array_cutter(array: NDArray[Any], transparent: int | None) -> _Layer:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_alpha = _has_alpha(array)
    color_range = _range_of(array[..., :-1] if has_alpha else array)
    alpha_range = _range_of(array[..., -1]) if has_alpha else color_range

    def cut(box: Box, background: int) -> Pixels:
        left, top, right, bottom = box
        part = array[top:bottom, left:right]
        if has_alpha:
            layers = _to_bytes(part[..., :-1], *color_range), _to_bytes(part[..., -1], *alpha_range)
            return _opaque(Image.fromarray(np.dstack(layers)), background)
        levels = _to_bytes(part, *color_range)
        return levels if transparent is None else np.where(part == transparent, np.uint8(background), levels)

    return cut


def _range_of(array: NDArray[Any]) -> tuple[float, float]:
    """The values that stand for black and white. Files rarely say, so it is the usual range that fits."""
    if array.dtype == np.uint8:
        return 0, 255
    if array.dtype.kind == "f":
        finite = np.isfinite(array)
        low = float(array.min(where=finite, initial=np.inf))
        high = float(array.max(where=finite, initial=-np.inf))
        if low > high:
            raise ImageError("the image has no finite pixel values")
        # The margins allow for the overshoot that resampling leaves.
        if low >= -0.25 and high <= 1.5:
            return 0, 1
        if low >= -32 and 32 <= high <= 320:
            return 0, 255
    else:
        low, high = float(array.min()), float(array.max())
        if low >= 0 and high < 64:  # masks and faint sensor counts, which would be black at any depth
            return 0, max(1, high)
        if low >= 0 and high < 2**16:
            return 0, next(2**bits - 1 for bits in BIT_DEPTHS if high < 2**bits)
    return low, high if high > low else low + max(1, abs(low))


def _to_bytes(array: NDArray[Any], black: float, white: float) -> Pixels:
    if array.dtype == np.uint8:
        return array
    if array.dtype == np.uint16 and black == 0:  # the usual deep file, in one pass
        return np.asarray(cv2.convertScaleAbs(array, alpha=255 / white), np.uint8).reshape(array.shape)
    levels = (array.astype(np.float64) - black) * (255 / (white - black))
    return np.asarray(np.fmin(np.fmax(levels, 0), 255).round(), dtype=np.uint8)  # fmax makes NaN black
