"""The feature of `objects`: a posting for each local feature, in a vocabulary fitted on the collection."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial

import numpy as np

from lookalike.features.feature import LearnedFeature, Model, RecordFeature, Sample
from lookalike.features.objects.local_features import describe
from lookalike.features.objects.query import Examples, ObjectQuery
from lookalike.features.objects.record import encode
from lookalike.features.objects.vocabulary import TRAINING_DESCRIPTORS, TRAINING_PICTURES, Vocabulary
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Record, SpaceKind


@dataclass(frozen=True)
class LocalPostings(RecordFeature, LearnedFeature):
    kind = SpaceKind.POSTINGS
    wants_detail = True
    queries_differ = True

    def fit(self, sample: Sample) -> Model:
        few = sample.first(TRAINING_PICTURES)
        drawn = few.map(partial(self._draw_descriptors, count=TRAINING_DESCRIPTORS // len(few)))
        return asdict(sample.run(Vocabulary.fit, np.vstack(drawn), self.seed))

    def extract(self, image: Picture) -> Record:
        return encode(image.detailed, self._vocabulary)

    def query(self, image: Picture) -> Examples:
        return Examples([ObjectQuery.of_picture(image.detailed, self._vocabulary)])

    def stored_query(self, stored: Record) -> Examples:
        return Examples([ObjectQuery.of_record(stored, self._vocabulary)])

    def steered(
        self, query: Examples | None, like: Sequence[Examples], unlike: Sequence[Examples]
    ) -> Examples:
        liked, unliked = ([each for mark in marks for each in mark.sought] for marks in (like, unlike))
        return Examples(liked, (), unliked) if query is None else Examples(query.sought, liked, unliked)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(**self.model)

    def _draw_descriptors(self, image: Picture, count: int) -> Matrix:
        return np.random.default_rng(self.seed).permutation(describe(image.detailed).descriptors)[:count]


LOCAL_POSTINGS = LocalPostings()
