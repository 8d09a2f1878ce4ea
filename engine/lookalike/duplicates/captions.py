"""Telling a caption, which one picture has on top of the other, from a change in what they show."""

from collections.abc import Iterator
from itertools import product
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.changes import contrast
from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.tones import LUMA, Side, dominant_line
from lookalike.images.picture import Pixels
from lookalike_indexes import Mask

Box: TypeAlias = tuple[slice, slice]
Colours: TypeAlias = NDArray[np.float32]  # height x width x 3

_MOST_COVERED = 0.4  # of the height, for all captions together
_MOST_HIDDEN = 0.45
_LEAST_ELONGATION = 2.4
_LEAST_STROKES = 5  # that one row of pixels crosses
_INKS = np.array(list(product((0, 255), repeat=3)), np.float32)
_SAMPLES = 1500


def captioned_side(
    colours: tuple[Pixels, Pixels], changed: Pixels, specimens: tuple[Specimen, Specimen]
) -> Side | None:
    """The picture whose captions account for every changed pixel, if there is one."""
    for axis in (0, 1):  # a turned copy has its captions down the side
        mask = changed.swapaxes(0, axis)
        boxes = list(_boxes(mask))
        heights, widths = np.transpose([mask[box].shape for box in boxes])
        if heights.sum() > _MOST_COVERED * len(mask) or (widths < _LEAST_ELONGATION * heights).any():
            continue
        sides, all_broad = set(), True
        for box, height, width in zip(boxes, heights, widths, strict=True):
            first, second = (np.ascontiguousarray(rgb.swapaxes(0, axis)[box], np.float32) for rgb in colours)
            side = _banded_side(first, second)
            is_broad = height > 0.06 * len(mask) and width > 0.9 * mask.shape[1] and mask[box].mean() > 0.6
            all_broad &= bool(side is not None and is_broad)
            sides.add(_lettered_side(first, second) if side is None else side)
        if len(sides) == 1 and (side := sides.pop()) is not None:
            if _hidden_share(np.ascontiguousarray(colours[1 - side].swapaxes(0, axis)), boxes) > _MOST_HIDDEN:
                return None
            # On a screen or a page, new words are new content. Only a broad band is a caption there.
            return side if all_broad or not specimens[1 - side].has_words else None
    return None


def _boxes(changed: Pixels) -> Iterator[Box]:
    """Around each run of rows with changes."""
    rows = np.flatnonzero(changed.any(axis=1))
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > max(2, len(changed) // 40)) + 1):
        columns = np.flatnonzero(changed[run[0] : run[-1] + 1].any(axis=0))
        yield slice(run[0], run[-1] + 1), slice(columns[0], columns[-1] + 1)


def _lettered_side(first: Colours, second: Colours) -> Side | None:
    """Letters bring edges of their own, or are all of one ink. A subject that moved only shifts its edges."""
    difference = first - second
    lighter = difference @ LUMA
    strength = np.abs(difference).max(axis=2)
    is_plain = _is_lettering(strength)
    # A letter's outline fills the gaps between its strokes, but differs in the other direction.
    if not is_plain and not any(_is_lettering(part, 0.3 * strength.max()) for part in (lighter, -lighter)):
        return None
    own, other = (rgb - cv2.blur(rgb, (5, 5)) for rgb in (first, second))
    new_edges = np.sum(own**2 - other**2) / np.sum((own - other) ** 2)
    inked = strength > 0.45 * strength.max()
    inks = first[inked], second[inked]
    if abs(new_edges) > 0.45:
        side: Side = 0 if new_edges > 0 else 1
        goes_one_way = abs(np.mean(np.sign(lighter[inked]))) > 0.9
        is_stark = abs(new_edges) > 0.7 or np.mean(np.abs(inks[side] @ LUMA - 128) > 55) > 0.75
        return side if goes_one_way or is_stark or _is_one_ink(inks[side], inks[1 - side]) else None
    side = 0 if np.std(inks[0], axis=0).sum() < np.std(inks[1], axis=0).sum() else 1
    return side if is_plain and _is_one_ink(inks[side], inks[1 - side]) else None


def _hidden_share(bare: Pixels, boxes: list[Box]) -> float:
    """How much of a picture's detail lies under the captions. The rest is all the evidence there is."""
    detail = cv2.subtract(
        contrast(np.asarray(cv2.cvtColor(bare, cv2.COLOR_RGB2GRAY)), 3), np.full(bare.shape[:2], 6, np.uint8)
    )
    return float(sum(detail[box].sum() for box in boxes) / max(1, detail.sum()))


def _banded_side(first: Colours, second: Colours) -> Side | None:
    grays = first @ LUMA, second @ LUMA
    return 0 if _is_band(*grays) else 1 if _is_band(*grays[::-1]) else None


def _is_band(painted: NDArray[Any], bare: NDArray[Any]) -> bool:
    """Whether the box lies under one tone, opaque or translucent, with letters on that."""
    step = max(1, bare.size // _SAMPLES) | 1
    own, other = painted.ravel()[::step], bare.ravel()[::step]
    gain, offset = dominant_line(other, own, (0, float(np.median(own))))
    if np.std(other) < 6:  # over an even tone, any gain would fit
        gain, offset = 0, float(np.median(own))
    on_band = np.abs(gain * bare + offset - painted)
    fits, is_altered = on_band < 10, np.abs(painted - bare) > 10
    if not -0.05 < gain < 0.85 or fits.mean() < 0.5 or (fits & is_altered).mean() < 0.2:
        return False
    if (fits & ~is_altered).mean() > 0.3 and _is_lettering(np.abs((gain - 1) * bare + offset)):
        return False  # the other picture has the same band, with other words
    margin = min(3, len(painted) // 5)
    return _is_lettering(on_band[margin : len(painted) - margin], 0.3 * np.abs(painted - bare).max())


def _is_lettering(difference: NDArray[Any], least: float = 0) -> bool:
    """Whether the strongest differences, of at least that much, form many thin strokes."""
    inked: Mask = difference > max(12, least, 0.55 * np.percentile(difference.max(axis=0), 85))
    crossed = np.count_nonzero(inked[:, 1:] & ~inked[:, :-1], axis=1)
    pen = max(4, round(0.4 * np.count_nonzero(crossed)))
    thick = cv2.morphologyEx(inked.view(np.uint8), cv2.MORPH_OPEN, np.ones((pen, pen), np.uint8))
    return bool(np.sort(crossed)[-3:].min() >= _LEAST_STROKES and thick.sum() < 0.2 * inked.sum())


def _is_one_ink(painted: NDArray[Any], bare: NDArray[Any]) -> bool:
    """Whether nearly every pixel has moved towards black, white or the same pure colour."""
    step = max(1, len(bare) // _SAMPLES)
    moved, towards = (painted - bare)[::step], _INKS[:, None] - bare[::step]
    lengths = np.linalg.norm(moved, axis=1) * np.linalg.norm(towards, axis=2)
    return bool(np.mean((moved * towards).sum(axis=2) > 0.8 * lengths, axis=1).max() > 0.95)
