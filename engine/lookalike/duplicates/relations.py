"""How two images relate, decided from the evidence on them. Every threshold of that decision is here.

A file is a *copy* of another if it can be remade from it, holds nothing else, and is known to be the later
of the two. Whatever else shows the same shot is a *variant*, and so is every case of doubt.
"""

from typing import NamedTuple

import numpy as np

from lookalike.duplicates.evidence.likeness import Likeness
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.evidence.pair import Evidence, evidence_on
from lookalike.duplicates.evidence.remake import Remake
from lookalike_indexes import Mask

# Stored relations are dropped when this changes. Raise it when a pair could get another one.
RELATION_VERSION = 2

# The same shot
LEAST_COVERED = 0.13  # of either picture: a quarter of a photo, inside a wide border
LEAST_AGREEING = 16  # cells
LEAST_AGREEMENT = 0.72  # the share of the cells that agree, where both pictures have structure
ONE_SIDED_WEIGHT = 0.3  # of a cell in which only one has any: it may be painted over, or noise

# Nothing that the source lacks. Amounts are in grey levels.
MOST_DIFFERENCE = 14  # between small pictures, on average
MOST_PEAK = 48  # and in any place. These two only spare obvious edits the work at full size
MOST_SURPLUS = 1.3  # over the whole picture
MOST_GRAIN = 0.5  # in its calmest parts, where neither compression nor scaling leaves much
MOST_TINT = 0.35
SPOT_FLOOR = 1.5  # a block may have this much surplus,
SPOT_PER_USUAL = 4  # and this many times what a detailed block usually has,
SPOT_PER_DETAIL = 0.1  # and this share of its detail, where a program's filter or codec is only imitated
SPOT_CHROMA = 2.5  # times all that, in its chroma

# Which came first
EXACT = 0.004  # a surplus below this is none
NEARLY_EXACT = 0.03  # what an exact remake may leave after scaling
ROUGHLY_EXACT = 0.25  # and what it may hide, where a codec's steps are only estimated
CENTRED_BY_CHANCE = 0.66  # two tables' steps can fall together this often
CENTRED_LEAD = 0.08  # by which one file must show more of the other's quantisation than the reverse
SURPLUS_RATIO = 3  # by which a source's surplus must exceed its copy's
ROUGH_SURPLUS_RATIO = 1.6  # the same, where estimated steps leave the copy a surplus in any case
SURPLUS_SLACK = 0.1  # within which two surpluses do not contradict other evidence
SCALED = 1.12  # a ratio of sizes that leaves room for detail which the smaller cannot hold
LEAST_FINE = 0.2  # the share of a larger file's surplus that must be such detail
SEAM = 2.0  # an outline this much stronger than the edges beside it is that of a picture laid on something

_LEAST_DISTANCE = 1e-4  # 0 is kept for the same bytes
_TURNED_LIKENESS = 0.98  # ranks a mirrored or turned match after an upright one

DOUBT = "it is unclear which was made from which"


class Relation(NamedTuple):
    """Of two images that show the same shot."""

    objections: tuple[str | None, str | None]  # why each is no copy of the other. Both None: a true tie
    distance: float  # from 0 to 1: what was cut off, added or altered
    sharpness: float  # of the second over the first, in octaves

    @property
    def has_copy(self) -> bool:
        return None in self.objections

    def reversed(self) -> "Relation":
        return Relation(self.objections[::-1], self.distance, -self.sharpness)


def relate(first: LoadedImage, second: LoadedImage) -> Relation | None:
    """None unless they show the same shot."""
    variant = None
    for evidence in filter(lambda each: is_same_shot(each.likeness), evidence_on(first, second)):
        objections = _objection(evidence, 0), _objection(evidence, 1)
        if None in objections:
            return Relation(objections, _distance(evidence), evidence.sharpness)
        variant = variant or Relation(objections, _distance(evidence), evidence.sharpness)
        if not evidence.likeness.conflicting:  # else a nearly symmetric picture may fit better another way
            break
    return variant


def is_same_shot(likeness: Likeness) -> bool:
    cells = likeness.agreeing + likeness.conflicting + ONE_SIDED_WEIGHT * likeness.one_sided
    is_enough = likeness.agreeing >= max(LEAST_AGREEING, LEAST_AGREEMENT * cells)
    return is_enough and min(likeness.covered) >= LEAST_COVERED


def _objection(evidence: Evidence, side: int) -> str | None:
    """Why the image on that side is no copy of the other."""
    own, other = evidence.images[side], evidence.images[1 - side]
    if own.is_stand_in or other.is_stand_in:
        return "the index has only a picture of one of them"
    if evidence.likeness.difference > MOST_DIFFERENCE:
        return "its tones or colours differ"
    if evidence.likeness.peak > MOST_PEAK:
        return "part of it differs"
    if extra := own.extras.missing_from(other.extras):
        return f"it holds {extra}"
    if evidence.remakes is None:
        return "it is tilted or seen from elsewhere"
    remade, reverse = evidence.remakes[side], evidence.remakes[1 - side]
    is_stripped = other.extras.taken is not None and own.extras.taken is None
    return _what_it_adds(remade) or _why_it_may_be_first(remade, reverse, is_stripped, evidence.is_turned)


def _what_it_adds(remade: Remake) -> str | None:
    if remade.tint > MOST_TINT:
        return "its tones or colours differ"
    if _shows_more(remade):
        return "it shows more"
    if _surplus(remade) > MOST_SURPLUS or _grain(remade) > MOST_GRAIN:
        return "it has detail of its own"
    return "part of it differs" if _spots(remade)[remade.inside].any() else None


def _why_it_may_be_first(remade: Remake, reverse: Remake, is_stripped: bool, is_turned: bool) -> str | None:
    """For an image that adds nothing to the other. `is_stripped` if only the other has a date."""
    surplus, theirs, scale = _surplus(remade), _surplus(reverse), remade.placement.scale
    if reverse.seam > SEAM:
        return "the other has it in a frame"
    has_lost = theirs > SURPLUS_RATIO * surplus + EXACT
    if remade.encoding.is_estimated:
        has_lost = theirs > ROUGH_SURPLUS_RATIO * surplus + ROUGHLY_EXACT

    # A file that was made from a JPEG keeps the traces of its quantisation.
    lead = max(reverse.centred, 0.5) - max(remade.centred, 0.5)
    if lead < -CENTRED_LEAD and (remade.centred > CENTRED_BY_CHANCE or not has_lost):
        return "the other was made from it"
    if lead > CENTRED_LEAD:
        return DOUBT if theirs < NEARLY_EXACT and surplus > theirs + SURPLUS_SLACK else None

    # A source has what its copy lost.
    if scale > SCALED**2 and reverse.fine < LEAST_FINE * min(1, theirs):
        return "the other may be an enlargement of it"
    if has_lost:
        return None
    if reverse.encoding.is_estimated and not remade.encoding.is_estimated and surplus < NEARLY_EXACT:
        return None

    # Both may come from a third. Then what was done to this one decides.
    is_enlarged = scale < 1 / SCALED and remade.fine <= LEAST_FINE * surplus + EXACT
    if is_enlarged or is_stripped or remade.seam > SEAM or _shows_more(reverse):
        slack = ROUGHLY_EXACT if reverse.encoding.is_estimated else min(theirs + EXACT, SURPLUS_SLACK)
        return None if surplus <= theirs + slack else DOUBT
    is_same_frame = remade.placement.size == remade.placement.source_size and not is_turned
    is_tie = is_same_frame and max(surplus, theirs) < EXACT
    return None if is_tie and remade.encoding.is_estimated == reverse.encoding.is_estimated else DOUBT


def _surplus(remade: Remake) -> float:
    return float(np.sqrt(np.mean(remade.luma[remade.inside] ** 2 + remade.chroma[remade.inside] ** 2 / 2)))


def _grain(remade: Remake) -> float:
    detail = remade.detail[remade.inside]
    return float(np.median(remade.luma[remade.inside][detail <= np.quantile(detail, 0.15)]))


def _shows_more(remade: Remake) -> bool:
    return bool(_spots(remade)[~remade.inside].any())


def _spots(remade: Remake) -> Mask:
    """The blocks that have more surplus than compression and scaling leave."""
    detail = remade.detail[remade.inside]
    usual = float(np.median(remade.luma[remade.inside][detail >= np.quantile(detail, 0.75)]))
    is_rough = remade.placement.is_resampled or remade.encoding.is_estimated
    limit = (
        SPOT_FLOOR + SPOT_PER_USUAL * min(usual, MOST_SURPLUS) + SPOT_PER_DETAIL * is_rough * remade.detail
    )
    return np.asarray((remade.luma > limit) | (remade.chroma > SPOT_CHROMA * limit))


def _distance(evidence: Evidence) -> float:
    likeness = evidence.likeness
    kept = np.prod(likeness.covered) * (1 - likeness.difference / 255)
    return max(_LEAST_DISTANCE, 1 - float(kept) * (_TURNED_LIKENESS if evidence.is_turned else 1))
