"""Telling a caption, which one picture has on top of the other, from a change in what they show."""

from collections.abc import Iterator

import cv2
import numpy as np

from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.tones import Side, dominant_line
from lookalike.images.picture import Pixels
from lookalike_indexes import Mask, Matrix

_SIDES: tuple[Side, Side] = (0, 1)
_MOST_COVERED = 0.4  # of the height, for all captions together
_LEAST_ELONGATION = 2.0
_LEAST_NEW_EDGES = 0.4


def captioned_side(
    colours: tuple[Pixels, Pixels], changed: Pixels, hosts: tuple[Specimen, Specimen]
) -> Side | None:
    """The picture whose captions account for every changed pixel, if there is one."""
    for turn in (np.asarray, np.transpose):
        mask = turn(changed)
        boxes = list(_boxes(mask))
        heights = [rows.stop - rows.start for rows, _ in boxes]
        if sum(heights) > _MOST_COVERED * len(mask):
            continue
        if any(
            box[1].stop - box[1].start < _LEAST_ELONGATION * h for box, h in zip(boxes, heights, strict=True)
        ):
            continue
        grays = [turn(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in colours]
        for side in _SIDES:
            if all(_is_caption(grays[side], grays[1 - side], mask, box, hosts[1 - side]) for box in boxes):
                return side
    return None


def _boxes(changed: Pixels) -> Iterator[tuple[slice, slice]]:
    """Around each run of rows with changes."""
    rows = np.flatnonzero(changed.any(axis=1))
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > max(2, len(changed) // 40)) + 1):
        columns = np.flatnonzero(changed[run[0] : run[-1] + 1].any(axis=0))
        yield slice(run[0], run[-1] + 1), slice(columns[0], columns[-1] + 1)


def _is_caption(
    painted: Pixels, bare: Pixels, changed: Pixels, box: tuple[slice, slice], host: Specimen
) -> bool:
    own, other = (np.ascontiguousarray(gray[box], np.float32) for gray in (painted, bare))
    here = changed[box] > 0
    if not (_adds_strokes(own, other, here) or _is_band(own, other, here)):
        return False
    # On a screen or a page, new words are new content. Only a broad band of another tone is a caption.
    is_broad = here.shape[0] > 0.06 * len(changed) and here.shape[1] > 0.9 * changed.shape[1]
    return bool(is_broad and here.mean() > 0.8 and _is_band(own, other, here)) or not host.has_words


def _adds_strokes(painted: Matrix, bare: Matrix, changed: Mask) -> bool:
    """Lettering brings edges of its own. A subject that moved, or another word, only shifts them."""
    own, other = ((gray - cv2.blur(gray, (5, 5)))[changed] for gray in (painted, bare))
    return bool(np.sum(own**2) - np.sum(other**2) > _LEAST_NEW_EDGES * np.sum((own - other) ** 2))


def _is_band(painted: Matrix, bare: Matrix, changed: Mask) -> bool:
    """Whether most of the box lies under one tone, opaque or translucent."""
    step = max(1, bare.size // 1500) | 1
    own, other = painted.ravel()[::step], bare.ravel()[::step]
    gain, offset = dominant_line(other, own, (0, float(np.median(own))))
    if np.mean(np.abs(other - np.median(other)) < 5) > 0.6 and not _adds_strokes(painted, bare, changed):
        return False  # the other picture is just as plain here: two bands, or a shape that moved
    return bool(-0.05 < gain < 0.85 and np.mean(np.abs(gain * other + offset - own) < 8) > 0.45)
