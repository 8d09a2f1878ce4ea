"""An image as verification sees it: at the working size, and in enough detail to read a screenshot."""

from functools import cached_property

import numpy as np

from lookalike.duplicates.screens import is_screen_or_page
from lookalike.features.landmarks import Landmarks, Sketches
from lookalike.images.decode import ImageSource, decode
from lookalike.images.picture import WORKING_PIXELS, Picture, resize, size_for_area

DETAIL_PIXELS = 1920 * 1200

DENSE = Landmarks(count=256)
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
        return Sketches(DENSE.extract(self.working)[None])

    @cached_property
    def is_grey(self) -> bool:
        small = resize(self.working.rgb, (64, 64))
        return int(np.ptp(small, axis=2).max()) <= _LEAST_COLOUR

    @cached_property
    def has_words(self) -> bool:
        return is_screen_or_page(self.working.gray, self.detailed.gray)
