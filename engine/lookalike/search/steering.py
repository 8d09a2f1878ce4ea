"""Steering: moving a query towards some images and away from others (Rocchio's relevance feedback).

Marks reorder the query's subject, and must not replace it. So the query moves only as far as its first
hits stay about as close to the subject as they were.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lookalike.features.feature import Feature, RecordFeature
from lookalike.methods.method import Query
from lookalike_indexes import Matrix
from lookalike_indexes.distances import checked_vectors
from lookalike_indexes.query.candidates import Candidates

# One unliked image says little about what to avoid, so the push grows with their number, towards this.
REPULSION = 2.0
HALF_REPULSION_AT = 3

FIRST_HITS = 10  # they stand for the subject
LEEWAY = 0.15  # how far each may give way, as a share of the way to an unrelated image
STEPS = [(2 / 3) ** number for number in range(10)]  # the shares of the whole move that are tried
_SAMPLE = 64  # images, whose median distance is that of an unrelated one


class Steering:
    """One set of marks on one pool, for any number of queries."""

    def __init__(
        self, features: Sequence[Feature], pool: Candidates, like: Sequence[Query], unlike: Sequence[Query]
    ) -> None:
        self._features = [feature for feature in features if not isinstance(feature, RecordFeature)]
        self._record_features = [feature for feature in features if isinstance(feature, RecordFeature)]
        self._pool = pool
        self._like = like
        self._unlike = unlike
        self._judged = min(FIRST_HITS, len(pool) // 4)  # further down a short list, hits are unrelated anyway

    def steer(self, query: Query | None, *, words: bool = False) -> Query:
        steered = dict(self._moved(query, words)) if self._features else {}
        for feature in self._record_features:
            like, unlike = ([mark[feature.key] for mark in marks] for marks in (self._like, self._unlike))
            steered[feature.key] = feature.steered(query and query[feature.key], like, unlike)
        return steered

    @cached_property
    def _marked(self) -> set[bytes]:
        return {vector.tobytes() for vector in _vectors(self._features[-1], [*self._like, *self._unlike])}

    def _moved(self, query: Query | None, words: bool) -> Query:
        """The mean of the query and the liked images, pushed away from the unliked ones."""
        wanted = self._mean(self._like if query is None else [query, *self._like])
        # Words always name the subject. An image does unless it is outnumbered by other examples.
        subject = wanted if query is None or (len(self._like) > 1 and not words) else self._mean([query])
        if subject is wanted and not self._unlike:
            return wanted
        # Once most of an image's first hits are unliked, they no longer show what its subject is.
        doubt = 0 if words else min(1, len(self._unlike) / FIRST_HITS) ** 2
        target = self._repelled(wanted, doubt) if self._unlike else wanted
        return self._within_subject(subject, target, LEEWAY + (1 - LEEWAY) * doubt)

    def _repelled(self, wanted: Query, doubt: float) -> Query:
        """Moved away from what sets the unliked images apart from the first hits."""
        first, origin = self._first_hits(wanted), wanted
        if len(first):
            origin = _between(
                {each.key: first.vectors(each).mean(axis=0) for each in self._features}, wanted, doubt
            )
        unliked = self._mean(self._unlike)
        repulsion = REPULSION * len(self._unlike) / (len(self._unlike) + HALF_REPULSION_AT)
        return {key: wanted[key] + repulsion * (origin[key] - unliked[key]) for key in wanted}

    def _within_subject(self, subject: Query, target: Query, leeway: float) -> Query:
        """The furthest point towards the target whose first hits, rank for rank, are still on the subject."""
        feature, plain = self._features[-1], self._first_hits(subject).distances
        if not len(plain):
            return target
        sample = self._pool.sample(feature, _SAMPLE)
        unrelated = np.median([*sample.nearest(feature, subject, len(sample)).distances, plain[-1]])
        limits = plain + leeway * (unrelated - plain).clip(min=0)
        for step in STEPS:
            moved = _between(subject, target, step)
            found = self._first_hits(moved).nearest(feature, subject, self._judged).distances
            if all(distance <= limit for distance, limit in zip(found, limits, strict=False)):
                break
        return moved

    def _first_hits(self, query: Query) -> Candidates:
        """Without the marked images, which are meant to come and go."""
        feature = self._features[-1]
        hits = self._pool.nearest(feature, query, self._judged + len(self._marked))
        unmarked = [vector.tobytes() not in self._marked for vector in hits.vectors(feature)]
        return hits.take(np.flatnonzero(unmarked)[: self._judged])

    def _mean(self, examples: Sequence[Query]) -> Query:
        return {feature.key: _vectors(feature, examples).mean(axis=0) for feature in self._features}


def _between(start: Query, end: Query, share: float) -> Query:
    return {key: start[key] + share * (end[key] - start[key]) for key in start}


def _vectors(feature: Feature, examples: Sequence[Query]) -> Matrix:
    """As the index would store them."""
    return checked_vectors(np.array([example[feature.key] for example in examples]), feature.metric, None)
