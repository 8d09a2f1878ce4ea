"""What the inverted file and geometry say about a query. `ranking` decides what that means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lookalike.features.feature import Feature
from lookalike.features.objects.geometry import Correspondences, Fits, fit_transforms
from lookalike.features.objects.query import ObjectQuery
from lookalike.features.objects.record import unpack
from lookalike.methods.instances import weights
from lookalike.methods.instances.probes import plan_probes
from lookalike.methods.instances.verdict import is_verified
from lookalike_indexes import Ids, Vector

if TYPE_CHECKING:
    from lookalike_indexes.query.candidates import Candidates

SCANNED = 12_000_000  # the most postings that a query compares, so that its time levels off in a large index
SHORTLIST = 400  # images with the most rough votes, whose matches are weighed in full
CHECKED = 150  # those of them whose geometry is checked
WIDENING = 10  # times as many of both, if most of those checked are verified


@dataclass(frozen=True)
class Evidence:
    ids: Ids  # ascending
    votes: Vector
    fits: Fits


def gather_widely(feature: Feature, query: ObjectQuery, pool: Candidates, also: Ids) -> Evidence:
    """`gather`, and again with more images if there seem to be more that hold the query's subject."""
    evidence = gather(feature, query, pool, also)
    if 2 * np.count_nonzero(is_verified(evidence.fits)) > CHECKED and len(evidence.ids) < pool.row_count:
        return gather(feature, query, pool, also, width=WIDENING)
    return evidence


def gather(
    feature: Feature, query: ObjectQuery, pool: Candidates, also: Ids, budget: int = SCANNED, width: int = 1
) -> Evidence:
    """About the images with the most votes, and about those in `also`."""
    probes = plan_probes(query, pool.snapshot.list_sizes(feature.key), budget)
    matches = pool.matches(feature, probes.words, probes.codes, weights.RADIUS)
    features, likeness = probes.feature[matches.probe], weights.likeness(matches)
    worth = weights.rarity(features, likeness, pool.row_count) * query.trust[features]
    listed = np.union1d(_highest(np.bincount(matches.id, likeness * worth), width * SHORTLIST), also)

    kept = np.flatnonzero(np.isin(matches.id, listed))
    matches, features = matches.where(kept), features[kept]
    source, target = query.frames[features], unpack(matches.tag)
    weight = likeness[kept] * weights.colour_agreement(source, target)
    weight = weights.without_bursts(weight, features, matches) * worth[kept]
    votes = np.bincount(matches.id, weight * weights.uprightness(source, target), listed.max(initial=0) + 1)
    checked = np.union1d(_highest(votes, width * CHECKED), also)

    kept = np.flatnonzero(np.isin(matches.id, checked))
    numbers = np.zeros(len(votes), np.intp)
    numbers[checked] = np.arange(len(checked))
    pairs = Correspondences(numbers[matches.id[kept]], weight[kept], source[kept], target[kept])
    return Evidence(checked, votes[checked].astype(np.float32), fit_transforms(pairs, len(checked)))


def _highest(scores: NDArray[np.number], count: int) -> Ids:
    """The places of at most that many scores above 0."""
    places = np.flatnonzero(scores > 0)
    return places if len(places) <= count else places[np.argpartition(-scores[places], count)[:count]]
