"""How two images relate, decided from the evidence on them.

A file is a *copy* of another if it can be remade from it, holds nothing else, and is known to be the later
of the two. Whatever else shows the same shot is a *variant*, and so is every case of doubt.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from lookalike.duplicates import thresholds as limit
from lookalike.duplicates.descent import DOUBT, Descent
from lookalike.duplicates.evidence.likeness import Likeness
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.evidence.pair import Evidence, evidence_on
from lookalike.duplicates.evidence.perspective import likeness_in_perspective

# Stored relations are dropped when this changes. Raise it when a pair could get another one.
RELATION_VERSION = 2

_LEAST_DISTANCE = 1e-4  # 0 is kept for the same bytes
_TURNED_LIKENESS = 0.98  # ranks a mirrored or turned match after an upright one

Objections: TypeAlias = tuple[str | None, str | None]  # why each is no copy of the other. None if it is one


class Relation(NamedTuple):
    """Of two images that show the same shot. In a true tie, each is a copy of the other."""

    objections: Objections
    distance: float  # from 0 to 1: what was cut off, added or altered
    sharpness: float  # of the second over the first, in octaves
    time: float | None = None  # where the second shows the first, if it has several pictures
    page: int | None = None

    @property
    def has_copy(self) -> bool:
        return None in self.objections

    def reversed(self) -> "Relation":
        return Relation(self.objections[::-1], self.distance, -self.sharpness)


def relate(first: LoadedImage, second: LoadedImage) -> Relation | None:
    """None unless they show the same shot."""
    variant = None
    for evidence in filter(lambda each: _is_same_shot(each.likeness), evidence_on(first, second)):
        relation = Relation(
            _objections(evidence), _distance(evidence.likeness, evidence.is_turned), evidence.sharpness
        )
        if relation.has_copy:
            return relation
        variant = variant or relation
        if not evidence.likeness.conflicting:  # else a nearly symmetric picture may fit better another way
            break
    return variant


def relate_in_perspective(first: LoadedImage, second: LoadedImage) -> Relation | None:
    """For a picture and a possible original that `relate` cannot align. They are at most variants."""
    likeness = likeness_in_perspective(first.detailed, first.local_features, second.working)
    if likeness is None or max(likeness.covered) < limit.LEAST_CONTAINED:
        return None
    seen = likeness.covered[1]
    least = limit.LEAST_AGREEMENT_OF_A_PRINT if seen >= limit.WHOLLY_SEEN else limit.LEAST_AGREEMENT
    if seen < limit.LEAST_SEEN or not _is_same_shot(likeness, least):
        return None
    return Relation(("it is turned, altered or photographed at an angle",) * 2, _distance(likeness, True), 0)


def _is_same_shot(likeness: Likeness, least_agreement: float = limit.LEAST_AGREEMENT) -> bool:
    tiles = likeness.agreeing + likeness.conflicting + limit.ONE_SIDED_WEIGHT * likeness.one_sided
    is_enough = likeness.agreeing >= max(limit.LEAST_AGREEING, least_agreement * tiles)
    return is_enough and min(likeness.covered) >= limit.LEAST_COVERED


def _objections(evidence: Evidence) -> Objections:
    if obvious := _obvious_objection(evidence):
        return obvious, obvious
    first, second = (image.extras for image in evidence.images)
    held = [
        extra and f"it holds {extra}" for extra in (first.missing_from(second), second.missing_from(first))
    ]
    by_pixels = (None, None) if all(held) else _objections_by_pixels(evidence)
    return held[0] or by_pixels[0], held[1] or by_pixels[1]


def _obvious_objection(evidence: Evidence) -> str | None:
    likeness = evidence.likeness
    if any(image.is_stand_in for image in evidence.images):
        return "the index has only a picture of one of them"
    if min(likeness.covered) < 1:  # what differs may be a bar beside a crop
        return None
    if likeness.difference > limit.MOST_DIFFERENCE:
        return "its tones or colours differ"
    return "part of it differs" if likeness.peak > limit.MOST_PEAK else None


def _objections_by_pixels(evidence: Evidence) -> Objections:
    if evidence.remakes is None:
        return ("it is tilted or seen from elsewhere",) * 2
    own, other = evidence.remakes
    is_dated = [image.extras.taken is not None for image in evidence.images]
    claims = Descent(own, other, is_dated[1] > is_dated[0]), Descent(other, own, is_dated[0] > is_dated[1])
    first, second = (claim.addition() for claim in claims)
    if not (first or second or evidence.is_turned) and claims[0].is_tie:
        return None, None
    first, second = first or claims[0].doubt(), second or claims[1].doubt()
    return (first, second) if first or second else (DOUBT, DOUBT)


def _distance(likeness: Likeness, is_turned: bool) -> float:
    kept = np.prod(likeness.covered) * (1 - likeness.difference / 255)
    return max(_LEAST_DISTANCE, 1 - float(kept) * (_TURNED_LIKENESS if is_turned else 1))
