"""All that can be measured of two aligned images. The costly parts are measured only when they are read."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lookalike.duplicates.evidence.alignment import Transform
from lookalike.duplicates.evidence.likeness import Likeness, likeness_of, sharpness_gain
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.evidence.placement import between_samples, placement_of
from lookalike.duplicates.evidence.registration import alignments
from lookalike.duplicates.evidence.remake import Remake, remake


class Evidence:
    def __init__(
        self, first: LoadedImage, second: LoadedImage, transform: Transform, likeness: Likeness
    ) -> None:
        self.images = first, second
        self.transform = transform
        self.likeness = likeness

    @property
    def is_turned(self) -> bool:
        """Or mirrored, as a viewer shows the two."""
        return bool(self.transform.diagonal().min() <= abs(self.transform[0, 1]))

    @cached_property
    def sharpness(self) -> float:
        """Of the second over the first."""
        return sharpness_gain(self.images[0].detailed, self.images[1].detailed, self.transform)

    @cached_property
    def remakes(self) -> tuple[Remake, Remake] | None:
        """Each from the other, at full size. None if that would take a tilt."""
        first, second = (image.samples for image in self.images)
        transform = between_samples(first, second, self.transform)
        placements = (
            placement_of(second, first, transform),
            placement_of(first, second, np.linalg.inv(transform)),
        )
        if placements[0] is None or placements[1] is None:
            return None
        own, other = remake(second, first, placements[0]), remake(first, second, placements[1])
        return (own, other) if own and other else None


def evidence_on(first: LoadedImage, second: LoadedImage) -> Iterator[Evidence]:
    """For each way in which the two can be aligned, the likeliest first."""
    for transform in alignments(first, second):
        if likeness := likeness_of(first.working, second.working, transform):
            yield Evidence(first, second, transform, likeness)
