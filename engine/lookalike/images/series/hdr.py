"""High dynamic range as sRGB. The curves and the level of white are those of ITU-R BT.2100 and BT.2408."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.images.picture import Pixels

PQ, HLG = 16, 18  # as transfer characteristics are numbered in H.273

_WHITE_NITS = 203
_HLG_PEAK_NITS = 1000
_HLG_GAMMA = 1.2
_KNEE = 0.6  # as a share of white: brighter light is compressed, so that highlights keep some detail
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_SRGB = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_STEPS = 4096


def tone_mapped(signal: NDArray[np.uint16], transfer: int) -> Pixels:
    """From RGB with the primaries of BT.2020."""
    light = _to_light(transfer)[signal >> 4]
    if transfer == HLG:
        light *= (cv2.transform(light, _LUMINANCE) ** (_HLG_GAMMA - 1))[..., None]
        light *= _HLG_PEAK_NITS / _WHITE_NITS
    light = cv2.transform(light, _BT2020_TO_SRGB).clip(min=0)
    # All channels by the same factor, which keeps the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(min=_KNEE)
    over = (peak - _KNEE) / (1 - _KNEE)
    light *= ((_KNEE + (1 - _KNEE) * over / (1 + over)) / peak)[..., None]
    return np.asarray(_to_srgb()[(light * (_STEPS - 1) + 0.5).astype(np.intp)])


@cache
def _to_light(transfer: int) -> NDArray[np.float32]:
    """By signal: the display's light over white for PQ, and the scene's from 0 to 1 for HLG."""
    signal = np.linspace(0, 1, _STEPS)
    if transfer == HLG:
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, high).astype(np.float32)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.asarray(nits / _WHITE_NITS, np.float32)


@cache
def _to_srgb() -> Pixels:
    light = np.linspace(0, 1, _STEPS)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.round(255 * levels).astype(np.uint8)
