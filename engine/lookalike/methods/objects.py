"""The same object, place or logo, from any viewpoint and anywhere in a picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.fisher.fisher_vector import FisherVector
from lookalike.features.objects.postings import LOCAL_POSTINGS
from lookalike.methods.instances.ranking import UNWEIGHED, Ranker
from lookalike.methods.method import Method, Query

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

LOOK = FisherVector()


@dataclass(frozen=True)
class Objects(Method):
    """The same thing, anywhere in a picture: local features, verified by geometry. It needs no weights."""

    name = "objects"

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [LOCAL_POSTINGS, LOOK]

    def rank(self, query: Query, pool: Candidates, k: int) -> Candidates:
        return Ranker(LOCAL_POSTINGS, LOOK, query, pool).best(k)

    def rank_within(self, query: Query, pool: Candidates, k: int | None, max_distance: float) -> Candidates:
        ranker = Ranker(LOCAL_POSTINGS, LOOK, query, pool)
        ranked = ranker.weighed() if max_distance < UNWEIGHED else ranker.best(k or max(1, len(pool)))
        return ranked.take(np.flatnonzero(ranked.distances <= max_distance)[:k])
