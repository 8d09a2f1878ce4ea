"""Which frames of a video are kept: those that show something that the last kept one does not."""

from math import inf
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.images.picture import Pixels, resize

Glance: TypeAlias = NDArray[np.float32]  # a frame at a size at which noise has averaged out

SAMPLED_SIZE = 256, 192  # of the pixels from which a glance is made
_GLANCE_SIZE = 32, 24

LOOK_SECONDS = 0.09  # between the frames that are looked at
SHORTEST_GAP = 0.18  # between those that are kept
# Changes are root mean squares, in levels of 255.
LEAST_CHANGE = 4.0  # any less is the same scene, however long ago that was kept
MOTION = 12.0  # a change times the seconds since the last kept frame, at which another is due
_MOTION_SECONDS = 0.6  # motion alone keeps frames no more often
CUT = 20.0  # from one look to the next,
_CUT_LEAD = 2.0  # and this many times the change before it
_BRIGHTEST_BLACK = 12
_DARKEST_WHITE = 253


def glance_at(sampled: Pixels) -> Glance:
    return resize(sampled, _GLANCE_SIZE).astype(np.float32)


def change(first: Glance, second: Glance) -> float:
    return float(cv2.norm(first, second) / first.size**0.5)


def is_blank(picture: Glance | Pixels) -> bool:
    """Every film has black frames and every book white pages, and they would all match each other."""
    return bool(picture.min() >= _DARKEST_WHITE or picture.max() <= _BRIGHTEST_BLACK)


def adds_to(glance: Glance, kept: Glance | None) -> bool:
    return not is_blank(glance) and (kept is None or change(glance, kept) >= LEAST_CHANGE)


class Selection:
    """Show it frames in order. It keeps the first, whatever that shows."""

    def __init__(self, shortest_gap: float = SHORTEST_GAP) -> None:
        self._shortest_gap = shortest_gap
        self._kept: Glance | None = None
        self._seen: Glance | None = None
        self._kept_at = -inf
        self._pace = 0.0
        self._has_cut = False

    def keeps(self, time: float, until: float, glance: Glance) -> bool:
        """`until` is when the next frame comes, which at a variable rate can be minutes later."""
        if self._seen is not None:
            step = change(glance, self._seen)
            self._has_cut |= step >= max(CUT, _CUT_LEAD * self._pace) or is_blank(self._seen)
            self._pace = (self._pace + min(step, CUT + self._pace)) / 2
        self._seen = glance
        if self._kept is not None and not self._is_due(glance, self._kept, until - self._kept_at):
            return False
        self._kept, self._kept_at, self._has_cut = glance, time, False
        return True

    def _is_due(self, glance: Glance, kept: Glance, elapsed: float) -> bool:
        if elapsed < self._shortest_gap or not adds_to(glance, kept):
            return False
        return self._has_cut or (elapsed >= _MOTION_SECONDS and change(glance, kept) * elapsed >= MOTION)
