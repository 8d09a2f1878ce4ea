"""Steering: moving a query towards some images and away from others (Rocchio's relevance feedback)."""

from collections.abc import Sequence

import numpy as np

from lookalike.features.feature import Feature
from lookalike.methods.method import Query

REPULSION = 0.5


def steer(query: Query, like: Sequence[Query], unlike: Sequence[Query], features: Sequence[Feature]) -> Query:
    """The mean of the query and the liked images, pushed away from the mean of the unliked ones."""
    steered = dict(query)
    for key in (feature.key for feature in features):
        wanted = np.mean([example[key] for example in (query, *like)], axis=0)
        if unlike:
            wanted += REPULSION * (wanted - np.mean([example[key] for example in unlike], axis=0))
        steered[key] = wanted.astype(np.float32)
    return steered
