"""Telling screenshots and pages, where words are the content, from photos, where words are a caption."""

import cv2
import numpy as np

from lookalike.duplicates.changes import contrast
from lookalike.images.picture import Pixels

_INK = 40  # grey levels from the paper
_PAPER = 14


def is_screen_or_page(small: Pixels, large: Pixels) -> bool:
    """The more of it is even, the fewer words it takes. One that is even and shows no photo needs none."""
    smooth = np.asarray(cv2.blur(small, (3, 3)), np.uint8)
    textured = contrast(smooth, 3) > 1
    tones = _common_tones(smooth[~textured])
    even = sum(tones.values()) / small.size
    words = sum(_word_count(large, tone) for tone, count in tones.items() if count > 0.01 * small.size)
    if even < 0.3:
        return words >= (20 if even > 0.1 else 60)
    shaded = cv2.erode(textured.view(np.uint8), np.ones((11, 11), np.uint8))
    panels = [tone for tone, count in tones.items() if count > 0.04 * small.size]
    has_panels = bool(panels) and max(panels) - min(panels) > _PAPER
    return bool(words >= (1 if has_panels else 5) or np.count_nonzero(shaded) < 0.04 * small.size)


def _common_tones(levels: Pixels) -> dict[int, int]:
    """The three commonest grey levels, and how many pixels have about each."""
    counts = np.bincount(levels, minlength=256)
    tones: dict[int, int] = {}
    for _ in range(3):
        tone = int(counts.argmax())
        near = slice(max(0, tone - 2), tone + 3)
        tones.setdefault(tone, int(counts[near].sum()))
        counts[near] = 0
    return tones


def _word_count(gray: Pixels, paper: int) -> int:
    """The marks of thin strokes that have this tone all around them."""
    ink = cv2.absdiff(gray, np.full_like(gray, paper))
    pen = max(7, min(gray.shape) // 60)
    is_thin = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((pen, pen), np.uint8)) < _PAPER
    is_clear = cv2.blur(cv2.inRange(ink, 0, _PAPER // 2), (3 * pen, 3 * pen)) > 0.4 * 255
    inked = ink > _INK
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(inked.view(np.uint8))
    area = boxes[:, cv2.CC_STAT_AREA]
    on_paper = np.bincount(labels[inked & is_thin & is_clear], minlength=len(boxes)) > 0.8 * area
    is_sharp = np.bincount(labels[ink > 1.5 * _INK], minlength=len(boxes)) >= 3
    return int(np.count_nonzero(on_paper & is_sharp & (area >= 8)))
