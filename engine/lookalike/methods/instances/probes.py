"""The inverted lists that a query's local features look in."""

from dataclasses import dataclass

import numpy as np

from lookalike.features.objects.query import ObjectQuery
from lookalike.features.objects.vocabulary import Codes
from lookalike_indexes import Ids

WORDS_PER_FEATURE = 8


@dataclass(frozen=True)
class Probes:
    feature: Ids  # of the query
    words: Ids
    codes: Codes


def plan_probes(query: ObjectQuery, list_sizes: Ids, budget: int) -> Probes:
    """Within a budget of postings, near words and short lists come first: a rare word says more."""
    words = query.vocabulary.nearest_words(query.points, WORDS_PER_FEATURE)
    sizes = list_sizes[words].ravel()
    chosen = np.flatnonzero(sizes)
    if sizes.sum() > budget:
        promise = query.trust[:, None] ** 2 / np.arange(1, WORDS_PER_FEATURE + 1)
        chosen = chosen[np.argsort((sizes / promise.ravel())[chosen], kind="stable")]
        chosen = np.sort(chosen[np.cumsum(sizes[chosen]) <= budget])
    features, words = chosen // WORDS_PER_FEATURE, words.ravel()[chosen]
    return Probes(features, words, query.vocabulary.codes(query.points, features, words))
