"""An image as verification sees it: at the working size, and in enough detail to read a screenshot."""

from functools import cached_property

import cv2
import numpy as np

from lookalike.features.landmarks import Landmarks, Sketches
from lookalike.images.decode import ImageSource, decode
from lookalike.images.picture import WORKING_PIXELS, Picture, Pixels, resize, size_for_area

DETAIL_PIXELS = 1920 * 1200

_DENSE = Landmarks(count=256)
_LEAST_COLOUR = 4


class Specimen:
    def __init__(self, source: ImageSource) -> None:
        decoded = decode(source, pixels=DETAIL_PIXELS)
        self.detailed = decoded.picture
        self.pixels = decoded.width * decoded.height
        self.taken = decoded.taken

    @cached_property
    def working(self) -> Picture:
        width, height = self.detailed.size
        if width * height <= 2 * WORKING_PIXELS:
            return self.detailed
        return self.detailed.resized(size_for_area((width, height), WORKING_PIXELS))

    @cached_property
    def sketch(self) -> Sketches:
        """More landmarks than the index stores, so that a small crop still meets some of them."""
        return Sketches(_DENSE.extract(self.working)[None])

    @cached_property
    def is_grey(self) -> bool:
        small = resize(self.working.rgb, (64, 64))
        return int(np.ptp(small, axis=2).max()) <= _LEAST_COLOUR

    @cached_property
    def has_words(self) -> bool:
        """Whether it looks like a screen or a page: words on even tones, or even tones and no photo."""
        even, words = _even_share(self.working.gray), _word_count(self.detailed.gray)
        if even < 0.3:
            return words >= (12 if even > 0.12 else 100)
        shaded = cv2.erode((contrast(self.working.gray, 3) > 1).view(np.uint8), np.ones((9, 9), np.uint8))
        return words >= 5 or np.count_nonzero(shaded) < 0.04 * shaded.size


def contrast(gray: Pixels, side: int) -> Pixels:
    """The range of grey levels around each pixel."""
    return np.asarray(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)))


def _even_share(gray: Pixels) -> float:
    """The share of the picture that its three commonest tones fill without any texture."""
    smooth = cv2.blur(gray, (3, 3))
    counts = np.bincount(smooth[contrast(smooth, 3) <= 1], minlength=256)
    filled = 0
    for _ in range(3):
        tone = int(counts.argmax())
        near = slice(max(0, tone - 1), tone + 2)
        filled += int(counts[near].sum())
        counts[near] = 0
    return filled / gray.size


def _word_count(gray: Pixels) -> int:
    """The small, sharp marks that stand clear of everything else."""
    edges = contrast(gray, 3)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((edges > 24).view(np.uint8))
    is_sharp = np.bincount(labels[edges > 80], minlength=len(boxes)) > 0.35 * boxes[:, cv2.CC_STAT_AREA]
    thickness = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].min(axis=1)
    return int(np.count_nonzero(is_sharp & (thickness >= 5) & (thickness < 0.12 * min(gray.shape))))
