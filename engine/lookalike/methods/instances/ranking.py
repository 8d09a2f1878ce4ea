"""The order of `objects`: the likeness of whole pictures, votes of local features, and geometry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lookalike.features.feature import Feature
from lookalike.features.objects.geometry import Transform, outline_of
from lookalike.features.objects.query import Examples, ObjectQuery
from lookalike.features.projection import unit
from lookalike.methods.instances.evidence import Evidence, gather, gather_widely
from lookalike.methods.instances.verdict import is_unmoved, is_verified
from lookalike.methods.method import Query
from lookalike_indexes import Ids, Mask, Matrix, Vector

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

SCORED_ALIKE = 200  # of `fisher`'s hits get a score, whatever their votes
CHECKED_ALIKE = 50  # and these are checked by geometry
SEEDS = 5  # verified hits that are asked with in turn (Chum and others, 2007)
MOST_EXAMPLES = 8  # of each kind, the last that were given. The others only steer `fisher`'s vector

# The most postings that a second round compares, or that of a liked or unliked image.
SCANNED_AGAIN = 3_000_000

# A score is in units of `fisher`'s cosine.
VOTE_WEIGHT = 0.05
SUPPORT_WEIGHT = 0.7
SEED_SUPPORT_WEIGHT = 0.7
SEED_LIKENESS_WEIGHT = 1.5  # of the mean cosine with the seeds
SUPPORT_SCALE = 1.0  # well above what chance gives, so that a chance fit does not outweigh the look

# Distances are below 1 for verified hits. Each of these is where another kind starts.
UNVERIFIED = 1
UNWEIGHED = 2  # ranked by `fisher` alone
SCORE_SCALE = 3  # spreads the usual scores over a unit of distance
SAME_LOOK = 1e-3  # between `fisher`'s vectors of one picture


class Ranker:
    """One query on one pool."""

    def __init__(self, local: Feature, look: Feature, query: Query, pool: Candidates) -> None:
        self._local, self._look, self._query, self._pool = local, look, query, pool
        self._examples: Examples = query[local.key]
        self._vector = unit(query[look.key])  # a steered query has any length

    def best(self, k: int) -> Candidates:
        """A smaller `k` gives the head of a larger one."""
        ranked = self.weighed()
        if len(ranked) < min(k, len(self._pool)):
            rest = self._pool.nearest(self._look, self._query, k)
            rest = rest.take(np.flatnonzero(~np.isin(rest.ids, ranked.ids)))
            ids = np.concatenate([ranked.ids, rest.ids])
            distances = np.concatenate([ranked.distances, UNWEIGHED + rest.distances])
            ranked = self._pool.ranked(ids, distances, ranked.outlines)
        ranked = ranked.take(slice(k))
        ranked.is_plain = True
        return ranked

    def weighed(self) -> Candidates:
        """The few hundred rows that get a score. Verified ones come first."""
        sought = self._examples.sought[-MOST_EXAMPLES:]
        alike = self._pool.nearest(self._look, self._query, SCORED_ALIKE).ids
        direct = [gather_widely(self._local, each, self._pool, alike[:CHECKED_ALIKE]) for each in sought]
        transforms = [_verified_transforms(evidence) for evidence in direct]
        outlines = {
            id_: outline_of(transform, each.extent)
            for each, found in zip(sought, transforms, strict=True)
            for id_, transform in found.items()
        }
        gains = [(evidence.ids, _gain(evidence)) for evidence in direct]
        gains += self._marks(self._examples.liked, 1, list(outlines))
        gains += self._marks(self._examples.unliked, -1, list(outlines))
        ids, vectors, scores = self._scored(alike, gains)
        if outlines and len(sought) == 1:
            order = np.lexsort((-scores, ~np.isin(ids, list(outlines))))
            seeds = ids[order[: min(SEEDS, len(outlines))]]
            ids, vectors, scores = self._with_seeds(sought[0], seeds, transforms[0], alike, gains)

        unverified = ~np.isin(ids, list(outlines))
        distances = UNVERIFIED * unverified + 1 / (1 + np.exp(scores / SCORE_SCALE))
        distances[self._is_itself(ids, vectors, sought[0], direct[0])] = 0
        order = np.lexsort((distances, unverified))
        return self._pool.ranked(ids[order], distances[order].astype(np.float32), outlines)

    def _marks(
        self, marks: Sequence[ObjectQuery], sign: int, verified: list[int]
    ) -> list[tuple[Ids, Vector]]:
        """Together they count as much as the query."""
        marks, also = marks[-MOST_EXAMPLES:], np.array(verified, np.int64)
        found = (gather(self._local, mark, self._pool, also, SCANNED_AGAIN) for mark in marks)
        return [(evidence.ids, _gain(evidence) * (sign / len(marks))) for evidence in found]

    def _scored(self, alike: Ids, gains: list[tuple[Ids, Vector]]) -> tuple[Ids, Matrix, Vector]:
        ids = np.unique(np.concatenate([alike, *(some for some, _ in gains)]))
        vectors = self._vectors(ids)
        scores = vectors @ self._vector
        for some, gain in gains:
            scores[np.searchsorted(ids, some)] += gain
        return ids, vectors, scores

    def _with_seeds(
        self,
        query: ObjectQuery,
        seeds: Ids,
        transforms: dict[int, Transform],
        alike: Ids,
        gains: list[tuple[Ids, Vector]],
    ) -> tuple[Ids, Matrix, Vector]:
        """What the seeds show within the query's outline asks again. It reorders, and verifies nothing."""
        records = self._pool.snapshot.records(self._local.key, seeds)
        wider = query.as_seen_in(records, [transforms[id_] for id_ in seeds.tolist()])
        indirect = gather(self._local, wider, self._pool, seeds, SCANNED_AGAIN)
        ids, vectors, scores = self._scored(np.union1d(alike, indirect.ids), gains)
        echo = SEED_LIKENESS_WEIGHT * vectors @ self._vectors(seeds).mean(axis=0)
        echo[np.searchsorted(ids, indirect.ids)] += SEED_SUPPORT_WEIGHT * _strength(indirect)
        # Seeds match themselves, which says nothing. This keeps them in front, and in order.
        echo[np.isin(ids, seeds)] = echo.max()
        return ids, vectors, scores + echo

    def _is_itself(self, ids: Ids, vectors: Matrix, query: ObjectQuery, evidence: Evidence) -> Mask:
        """The look alone cannot tell: fitted on an image or two, it makes all pictures alike."""
        looks_it = np.linalg.norm(vectors - self._vector, axis=1) < SAME_LOOK
        unmoved = evidence.ids[is_unmoved(evidence.fits, query.extent)]
        return np.asarray(looks_it & (query.is_bare | np.isin(ids, unmoved)))

    def _vectors(self, ids: Ids) -> Matrix:
        return self._pool.snapshot.vectors(self._look.key, ids)[0].reshape(len(ids), len(self._vector))


def _verified_transforms(evidence: Evidence) -> dict[int, Transform]:
    passed = np.flatnonzero(is_verified(evidence.fits)).tolist()
    return {int(evidence.ids[number]): evidence.fits.matrix(number) for number in passed}


def _gain(evidence: Evidence) -> Vector:
    return np.asarray(VOTE_WEIGHT * np.log1p(evidence.votes) + SUPPORT_WEIGHT * _strength(evidence))


def _strength(evidence: Evidence) -> Vector:
    return np.asarray(np.log1p(evidence.fits.support / SUPPORT_SCALE))
