"""Grey, RGB or CMYK levels as sRGB, through the image's ICC profile where it has one."""

from __future__ import annotations

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from lookalike.images.picture import Pixels

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def to_srgb(pixels: Pixels, profile: bytes | None) -> Pixels:
    mode = "L" if pixels.ndim == 2 else "RGB" if pixels.shape[2] == 3 else "CMYK"
    if profile and (transform := _transform(profile, mode)):
        return np.asarray(transform.apply(_as_image(pixels, mode)))
    if mode == "L":
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB))
    return pixels if mode == "RGB" else np.asarray(_as_image(pixels, mode).convert("RGB"))


def differs_from_srgb(profile: bytes) -> bool:
    return _transform(profile, "RGB") is not None


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for a profile that changes nothing, and for a broken one, which viewers ignore too."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":  # most embedded profiles are sRGB itself, in one of its many editions
        colors = np.asarray(np.indices((16, 16, 16)).T.reshape(64, 64, 3) * 17, dtype=np.uint8)
        if np.abs(np.asarray(transform.apply(_as_image(colors, mode)), dtype=int) - colors).mean() < 0.25:
            return None
    return transform


def _as_image(pixels: Pixels, mode: str) -> Image.Image:
    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
