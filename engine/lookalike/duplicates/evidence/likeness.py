"""How far two aligned pictures show the same thing, whatever their tones."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.evidence.alignment import Overlay, Transform, overlaid
from lookalike.images.picture import Picture, resize, size_for_area
from lookalike_indexes import Matrix

_PIXELS = 160 * 160  # what is compared: coarse enough for hard compression, blur and a little parallax
_TILE = 8
_FAINTEST = 1.5  # grey levels: a tile with less structure than this says nothing
_CORRELATED = 0.75
_SHARPNESS_TILE = 32
_GRID = np.vstack([(np.mgrid[:64, :64].reshape(2, -1) + 0.5) / 64, np.ones(64 * 64)])


@dataclass(frozen=True)
class Likeness:
    covered: tuple[float, float]  # the share of each picture that lies within the other
    agreeing: int  # tiles in which both have structure, and the same
    conflicting: int  # tiles in which both have structure, and not the same
    one_sided: int  # tiles in which only one has any
    difference: float  # between their colours, on average, from 0 to 255
    peak: float  # the same, in the place where it is greatest


def likeness_of(first: Picture, second: Picture, transform: Transform) -> Likeness | None:
    if (overlay := overlaid(first.rgb, second.rgb, transform)) is None:
        return None
    return likeness_in(overlay, (_covered(np.linalg.inv(transform)), _covered(transform)))


def likeness_in(overlay: Overlay, covered: tuple[float, float]) -> Likeness:
    size = overlay.valid.shape[1], overlay.valid.shape[0]
    size = min(size, size_for_area(size, _PIXELS))
    own, other = (resize(rgb, size) for rgb in (overlay.first, overlay.second))
    valid = cv2.erode(cv2.resize(overlay.valid, size), np.ones((3, 3), np.uint8))
    a, b = (_band(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 0.8) * valid for rgb in (own, other))
    strengths = np.sqrt([_tile_means(a * a, _TILE), _tile_means(b * b, _TILE)])
    correlated = _tile_means(a * b, _TILE) > _CORRELATED * strengths.prod(axis=0)
    in_either, in_both = strengths.max(axis=0) > _FAINTEST, strengths.min(axis=0) > _FAINTEST
    differences = own.astype(np.float32) - other
    inner = cv2.erode(valid, np.ones((_TILE, _TILE), np.uint8), borderValue=0) > 0
    return Likeness(
        covered,
        int(np.sum(in_either & correlated)),
        int(np.sum(in_both & ~correlated)),
        int(np.sum(in_either & ~in_both & ~correlated)),
        float(np.mean(cv2.mean(np.abs(differences), valid)[:3])),
        float(np.abs(cv2.blur(differences, (_TILE // 2, _TILE // 2)))[inner].max(initial=0)),
    )


def sharpness_gain(first: Picture, second: Picture, transform: Transform) -> float:
    """How much more fine detail the second has for its coarse detail, in octaves, in a typical place."""
    if (overlay := overlaid(first.gray, second.gray, transform, on_finer=True)) is None:
        return 0
    fine, coarse = (
        np.array([_tile_means(_band(gray, sigma) ** 2, _SHARPNESS_TILE) for gray in overlay[:2]]) + 0.1
        for sigma in (0.7, 2.0)
    )
    gains = np.log2(fine[1] / coarse[1] * coarse[0] / fine[0]) / 2
    weights = coarse.min(axis=0) ** 0.5  # the weaker of the two, so that a caption counts for nothing
    return float(np.quantile(gains, 0.5, weights=weights, method="inverted_cdf"))


def _band(gray: NDArray[Any], sigma: float) -> Matrix:
    smooth = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), sigma)
    return np.asarray(smooth - cv2.GaussianBlur(smooth, (0, 0), 2 * sigma))


def _tile_means(values: Matrix, side: int) -> Matrix:
    size = max(1, values.shape[1] // side), max(1, values.shape[0] // side)
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32).ravel()


def _covered(transform: Transform) -> float:
    """The share of the second picture that the first covers."""
    return float(np.mean(np.abs(np.linalg.inv(transform)[:2] @ _GRID - 0.5).max(axis=0) < 0.5))
