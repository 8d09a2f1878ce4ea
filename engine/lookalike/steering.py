"""Steering: moving a query towards some images and away from others (Rocchio's relevance feedback)."""

from collections.abc import Sequence

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.projection import unit
from lookalike.methods.method import Query
from lookalike_indexes import Matrix, Metric

# One unliked image says little about what to avoid, so the push grows with their number, towards this.
REPULSION = 2.0
HALF_REPULSION_AT = 3


def steer(query: Query, like: Sequence[Query], unlike: Sequence[Query], features: Sequence[Feature]) -> Query:
    """The mean of the query and the liked images, pushed away from the mean of the unliked ones.

    The weights of the examples sum to 1, so the result suits features of any origin and scale.
    """
    repulsion = REPULSION * len(unlike) / (len(unlike) + HALF_REPULSION_AT)
    steered = dict(query)
    for feature in features:
        wanted = _vectors(feature, [query, *like]).mean(axis=0)
        if unlike:
            wanted += repulsion * (wanted - _vectors(feature, unlike).mean(axis=0))
        steered[feature.key] = wanted
    return steered


def _vectors(feature: Feature, examples: Sequence[Query]) -> Matrix:
    vectors = np.array([example[feature.key] for example in examples], np.float32)
    return unit(vectors) if feature.metric is Metric.COSINE else vectors
