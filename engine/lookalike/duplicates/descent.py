"""Whether one file came from another, decided from their remakes out of each other."""

import math
from dataclasses import dataclass

import numpy as np

from lookalike.duplicates import thresholds as limit
from lookalike.duplicates.evidence.remake import Remake
from lookalike_indexes import Mask

DOUBT = "it is unclear which was made from which"


@dataclass(frozen=True)
class Descent:
    """The claim that *this* file is a copy of the other."""

    own: Remake  # this file, remade from the other
    reverse: Remake
    is_stripped: bool  # only the other has a date

    def addition(self) -> str | None:
        """What this file's pixels hold that the other's lack."""
        if self.own.tint > limit.MOST_TINT:
            return (
                "its tones or colours differ"
                if self.own.grain < self.own.tint
                else "it has detail of its own"
            )
        if _shows_more(self.own):
            return "it shows more"
        if self.own.surplus > self._most_surplus or self.own.grain > limit.MOST_GRAIN:
            return "it has detail of its own"
        return "part of it differs" if _spots(self.own)[self.own.inside].any() else None

    def doubt(self) -> str | None:
        """Why this file may be the earlier one. It takes a sign that it is not, and none that it is."""
        if self._is_framed_in_other:
            return "the other has it in a frame"
        if self._left_traces:
            return "the other was made from it"
        is_later = self._has_traces or self._has_lost_detail or self._is_reproduced or self._is_edited
        return None if is_later else DOUBT

    @property
    def is_tie(self) -> bool:
        """Whether each is an exact remake of the other, by the same kind of encoder."""
        is_exact = (
            max(self.own.surplus, self.reverse.surplus) < limit.EXACT and abs(self._lead) < limit.CENTRED_LEAD
        )
        is_alike = self.own.encoding.is_estimated == self.reverse.encoding.is_estimated
        return is_exact and is_alike and self.own.placement.is_whole and self.own.placement.scale == 1

    @property
    def _most_surplus(self) -> float:
        if self._lead < limit.CENTRED_LEAD or self.own.encoding.is_estimated:
            return limit.MOST_SURPLUS
        return limit.MOST_SCALED_SURPLUS if self.own.placement.is_resampled else limit.MOST_UNSCALED_SURPLUS

    @property
    def _lead(self) -> float:
        """How much more this file shows of the other's quantisation than the reverse."""
        return max(self.reverse.centred, limit.CENTRED_UNRELATED) - max(
            self.own.centred, limit.CENTRED_UNRELATED
        )

    # Signs against

    @property
    def _is_framed_in_other(self) -> bool:
        """As in a screenshot. A crop can end at a straight edge too, which only its encoding can show."""
        is_encoded_from_it = self.own.surplus < limit.EXACT and self.reverse.encoding.jpeg is not None
        is_crop = self.reverse.centred > limit.CENTRED_SURELY or (is_encoded_from_it and self._lead >= 0)
        return self.reverse.seam > limit.SEAM and not (is_crop and self._left_no_sure_trace)

    @property
    def _left_no_sure_trace(self) -> bool:
        """Else the other may be this file with something added around it, and saved alike."""
        return self.own.centred < limit.CENTRED_BY_CHANCE

    @property
    def _left_traces(self) -> bool:
        is_far_poorer = self.own.surplus < limit.EXACT or self.reverse.fine > limit.PLAINLY_FINE
        return self._lead < -limit.CENTRED_LEAD and not (
            self._left_no_sure_trace and is_far_poorer and self._has_lost_detail
        )

    # Signs for

    @property
    def _has_traces(self) -> bool:
        """Unless the other is reproduced far better: a master may have been a JPEG with the same steps."""
        is_richer = self.own.surplus > self.reverse.surplus + limit.NO_RICHER
        return self._lead > limit.CENTRED_LEAD and not (is_richer and self.reverse.surplus < limit.EXACT)

    @property
    def _has_lost_detail(self) -> bool:
        least = limit.ROUGHLY_EXACT if self.own.encoding.is_estimated else limit.EXACT
        return self.reverse.surplus > self._loss_factor * self.own.surplus + least

    @property
    def _loss_factor(self) -> float:
        """A filtered or twice-saved file has a surplus too. The less it is like detail, the more it takes."""
        own, reverse = self.own, self.reverse
        if own.encoding.is_estimated:
            return limit.ROUGH_LOSS
        if min(own.centred, reverse.centred) > limit.CENTRED_ALIKE:
            return limit.SLIGHT_LOSS
        if own.surplus < limit.NEARLY_EXACT or reverse.fine > limit.PLAINLY_FINE:
            return limit.LOSS
        if own.centred > limit.CENTRED_FAINTLY:
            return math.inf
        if own.dropped > limit.MOSTLY_DROPPED:
            return limit.LOSS
        # A source with little to drop has lost detail itself, which only coarse steps explain.
        is_coarse = reverse.encoding.luma.mean() > limit.COARSE * own.encoding.luma.mean()
        is_explained = own.dropped > limit.PARTLY_DROPPED or own.encoding.jpeg is None or is_coarse
        return limit.CLEAR_LOSS if is_explained else math.inf

    @property
    def _is_reproduced(self) -> bool:
        """A known encoder gave this file from the other's pixels, and the other's can only be estimated."""
        is_known = self.reverse.encoding.is_estimated and not self.own.encoding.is_estimated
        return is_known and self.own.surplus < limit.NEARLY_EXACT

    @property
    def _is_edited(self) -> bool:
        """Both may come from a third. Then the enlarged, stripped, padded or cropped one is the later."""
        own, theirs = self.own, self.reverse.surplus
        is_enlarged = own.placement.scale * limit.ENLARGED < 1
        is_enlarged &= own.fine <= limit.MOST_FINE_SHARE * own.surplus + limit.EXACT
        slack = min(theirs + limit.EXACT, limit.NO_RICHER)
        is_no_richer = own.surplus <= theirs + (
            limit.ROUGHLY_EXACT if self.reverse.encoding.is_estimated else slack
        )
        is_cropped = self._left_no_sure_trace and _shows_more(self.reverse)
        return is_no_richer and (is_enlarged or self.is_stripped or own.seam > limit.SEAM or is_cropped)


def _shows_more(remade: Remake) -> bool:
    return bool(_spots(remade)[~remade.inside].any())


def _spots(remade: Remake) -> Mask:
    """The blocks that have more surplus than compression and scaling leave."""
    most = np.full_like(
        remade.luma, limit.SPOT_FLOOR + limit.SPOT_PER_USUAL * min(remade.usual, limit.MOST_SURPLUS)
    )
    if remade.placement.is_resampled or remade.encoding.is_estimated:
        most += limit.SPOT_PER_DETAIL * remade.detail
    return np.asarray((remade.luma > most) | (remade.chroma > limit.SPOT_CHROMA * most))
