"""A query's local features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lookalike.features.objects.geometry import Transform, carried
from lookalike.features.objects.local_features import Frames, describe_query, extent_of
from lookalike.features.objects.record import postings_in, size_in, unpack
from lookalike.features.objects.vocabulary import Vocabulary
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Record, Vector

NEGATIVE_TRUST = 0.7  # beside 1 for a feature as it is
FEWEST_PLACES = 32  # a picture with features in fewer places may not even match itself


@dataclass(frozen=True)
class ObjectQuery:
    frames: Frames
    points: Matrix  # projected descriptors
    trust: Vector
    extent: complex
    vocabulary: Vocabulary

    @classmethod
    def of_picture(cls, picture: Picture, vocabulary: Vocabulary) -> Self:
        features = describe_query(picture)
        negative = features.negative()
        points = vocabulary.project(np.vstack([features.descriptors, negative.descriptors]))
        trust = np.repeat(np.array([1, NEGATIVE_TRUST], np.float32), len(features.frames))
        frames = Frames.joined([features.frames, negative.frames])
        return cls(frames, points, trust, extent_of(picture.size), vocabulary)

    @classmethod
    def of_record(cls, record: Record, vocabulary: Vocabulary) -> Self:
        """For an indexed image, without its file."""
        postings = postings_in(record)
        return cls._of_postings(postings, unpack(postings["tag"]), extent_of(size_in(record)), vocabulary)

    @property
    def is_bare(self) -> bool:
        return len(np.unique(self.frames.position)) < FEWEST_PLACES

    def as_seen_in(self, records: Sequence[Record], transforms: Sequence[Transform]) -> Self:
        """The features of these images that lie within the query's outline, moved into the query's place."""
        parts = list(map(postings_in, records))
        inverses = np.linalg.inv(np.array(transforms))
        frames = Frames.joined(
            [carried(back, unpack(part["tag"])) for back, part in zip(inverses, parts, strict=True)]
        )
        x, y = frames.position.real, frames.position.imag
        inside = (x >= 0) & (x <= self.extent.real) & (y >= 0) & (y <= self.extent.imag)
        return self._of_postings(np.concatenate(parts)[inside], frames[inside], self.extent, self.vocabulary)

    @classmethod
    def _of_postings(
        cls, postings: NDArray[np.void], frames: Frames, extent: complex, vocabulary: Vocabulary
    ) -> Self:
        points = vocabulary.decode(postings["word"].astype(np.int64), postings["code"])
        return cls(frames, points, np.ones(len(points), np.float32), extent, vocabulary)


class Examples(NamedTuple):
    """A hit is verified if it holds one of the `sought`. The others only change the order."""

    sought: Sequence[ObjectQuery]
    liked: Sequence[ObjectQuery] = ()
    unliked: Sequence[ObjectQuery] = ()
