"""An image that is being compared, at each size that the comparison needs."""

from copy import copy
from functools import cached_property

from lookalike.duplicates.evidence.extras import Extras, extras_of
from lookalike.duplicates.evidence.samples import Samples, samples_of
from lookalike.features.landmarks.codes import LandmarkRows, Landmarks
from lookalike.features.objects.local_features import LocalFeatures, describe_query
from lookalike.images.decode import ImageSource, decode, read_stored
from lookalike.images.picture import WORKING_PIXELS, Picture, size_for_area
from lookalike.images.quiet import quietly

DETAIL_PIXELS = 750_000  # a 12-megapixel JPEG is still decoded at half scale

DENSE = Landmarks(count=256)


class LoadedImage:
    def __init__(self, source: ImageSource, *, is_stand_in: bool = False) -> None:
        """A stand-in is a picture of an image whose own bytes are not at hand."""
        self._source = source
        self._content = source if isinstance(source, bytes) else None
        self.is_stand_in = is_stand_in
        self._decoded = decode(source, pixels=DETAIL_PIXELS)
        self.detailed = self._decoded.picture

    @cached_property
    def working(self) -> Picture:
        width, height = self.detailed.size
        if width * height <= 2 * WORKING_PIXELS:
            return self.detailed
        return self.detailed.resized(size_for_area((width, height), WORKING_PIXELS))

    @cached_property
    def landmarks(self) -> LandmarkRows:
        """More than the index stores, so that a small crop still meets some of them."""
        return LandmarkRows.of([DENSE.extract(self.working)], DENSE)

    def stretched(self, factor: float) -> "LoadedImage":
        """The same image, with the landmarks that it would have if it were that much wider."""
        (width, height), other = self.working.size, copy(self)
        size = max(1, round(width * factor**0.5)), max(1, round(height / factor**0.5))
        other.landmarks = LandmarkRows.of([DENSE.extract(self.working.resized(size))], DENSE)
        return other

    @cached_property
    def local_features(self) -> LocalFeatures:
        return describe_query(self.detailed)

    def mirrored(self) -> "LoadedImage":
        """For `relate_in_perspective`, which reads neither samples nor extras."""
        return LoadedImage(self.detailed.rgb[:, ::-1])

    @cached_property
    def samples(self) -> Samples:
        with quietly():
            return samples_of(read_stored(self._source, lambda _: 1), self._content)

    @cached_property
    def extras(self) -> Extras:
        with quietly():
            return extras_of(self._content, self._decoded)
