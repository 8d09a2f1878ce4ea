"""The smallest picture that can stand in for an image when its features are extracted again."""

import cv2
import numpy as np

from lookalike.images.picture import Pixels

# A working picture as a JPEG of this quality seldom takes more, so a smaller file is kept as it is.
_SMALL_FILE = 64_000
_QUALITY_FOR_FILES = 95
# Pixels that were decoded from a JPEG lose next to nothing at its own quality, and gain nothing above it.
_USUAL_QUALITIES = (50, 75)
_QUALITY_FOR_PIXELS = 88
_FAITHFUL_DECIBELS = 42
_PRICE_OF_EXACTNESS = 1.2  # a PNG may be this many times the size of the JPEG, as for drawings and masks
_LONGEST_JPEG_SIDE = 65_500


def picture_to_keep(rgb: Pixels, original: bytes | None, *, is_file: bool) -> bytes:
    """The image's own bytes, or its working picture where that is smaller."""
    if original and len(original) <= _SMALL_FILE:
        return original
    bgr = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), np.uint8)
    if max(rgb.shape) > _LONGEST_JPEG_SIDE or (original and not is_file):
        encoded = _png(bgr)
    elif is_file:
        encoded = _jpeg(bgr, _QUALITY_FOR_FILES)
    else:
        lossy, exact = _faithful_jpeg(bgr), _png(bgr)
        encoded = exact if len(exact) <= _PRICE_OF_EXACTNESS * len(lossy) else lossy
    return min(encoded, original or encoded, key=len)


def _faithful_jpeg(bgr: Pixels) -> bytes:
    for quality in _USUAL_QUALITIES:
        encoded = _jpeg(bgr, quality)
        decoded = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
        if decoded is not None and cv2.PSNR(bgr, decoded) >= _FAITHFUL_DECIBELS:
            return encoded
    return _jpeg(bgr, _QUALITY_FOR_PIXELS)


def _jpeg(bgr: Pixels, quality: int) -> bytes:
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        quality,
        cv2.IMWRITE_JPEG_OPTIMIZE,
        int(quality < _QUALITY_FOR_FILES),
    ]
    return cv2.imencode(".jpg", bgr, options)[1].tobytes()


def _png(bgr: Pixels) -> bytes:
    return cv2.imencode(".png", bgr)[1].tobytes()
