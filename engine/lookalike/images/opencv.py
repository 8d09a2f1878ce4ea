"""OpenCV's decoders, for the few files on which they beat Pillow's."""

from typing import Any

import cv2
import numpy as np
from cv2.utils import logging
from numpy.typing import NDArray

from lookalike.images.picture import Pixels


def read_rgb(data: bytes) -> Pixels:
    return _read(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def read_at_full_depth(data: bytes) -> NDArray[Any]:
    """Grey, RGB or RGBA."""
    pixels = _read(data, cv2.IMREAD_UNCHANGED)
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _read(data: bytes, flags: int) -> NDArray[Any]:
    level = logging.setLogLevel(logging.LOG_LEVEL_SILENT)  # or it prints about damaged files
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    finally:
        if level != logging.LOG_LEVEL_SILENT:  # else the thread that came first puts it back
            logging.setLogLevel(level)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return np.asarray(pixels)
