"""The verdict on two images: is one an edit of the other?

They are laid over each other, and every difference must then have an innocent cause: the framing, a
change of tone, compression, or a caption. Anything else makes them two pictures.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from lookalike.duplicates.alignment import Overlay, Transform, guesses, overlaid, refined
from lookalike.duplicates.captions import captioned_side
from lookalike.duplicates.changes import (
    changed_pixels,
    excess,
    has_fresh_noise,
    is_blank,
    recoloured,
    shared_contrast,
)
from lookalike.duplicates.framing import framing_objection, shared_part
from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.tones import Side, match_tones

# Stored verdicts are dropped when this changes. Raise it when a pair could get another verdict.
VERDICT_VERSION = 1

_UNALIGNED = "they cannot be aligned"


@dataclass(frozen=True)
class Verdict:
    objection: str | None  # why they are not copies
    distance: float = 1.0  # from 0 to 1: what was cut off, added or altered
    poorer: Side | None = None  # the one that has lost its colour, highlights or pixels under a caption

    @property
    def is_copy(self) -> bool:
        return self.objection is None


def verify(first: Specimen, second: Specimen) -> Verdict:
    if np.array_equal(first.detailed.rgb, second.detailed.rgb) and first.sketch.weak_bits().any():
        return Verdict(None, 1e-6)
    if first.taken and second.taken and first.taken != second.taken:
        return Verdict("they were taken at different times")
    verdicts = [Verdict(_UNALIGNED)]
    for guess in guesses(first.sketch, second.sketch):
        verdicts.append(_judge(first, second, guess))
        if verdicts[-1].is_copy:
            return verdicts[-1]
    return next((verdict for verdict in verdicts if verdict.objection != _UNALIGNED), verdicts[0])


def _judge(first: Specimen, second: Specimen, guess: Transform) -> Verdict:
    """The working size turns most pairs down cheaply. The others are then compared in detail."""
    transform = refined(first.working, second.working, guess, slack=2)
    levels = [(first.working, second.working)]
    if first.working is not first.detailed or second.working is not second.detailed:
        levels.append((first.detailed, second.detailed))
    for own, other in levels:
        if transform is not None:
            transform = refined(own, other, transform, slack=int(own is not first.working))
        if transform is None or (overlay := overlaid(own, other, transform)) is None:
            return Verdict(_UNALIGNED)
        if own is first.detailed and other is second.detailed:
            if objection := framing_objection(first, second, transform):
                return Verdict(objection)
        verdict = _compare(first, second, overlay)
        if not verdict.is_copy:
            return verdict
    shared = shared_part(transform) * shared_part(np.linalg.inv(transform))
    return Verdict(None, max(1e-6, 1 - shared * (1 - verdict.distance)), verdict.poorer)


def _compare(first: Specimen, second: Specimen, overlay: Overlay) -> Verdict:
    valid = np.asarray(cv2.erode(overlay.valid, np.ones((7, 7), np.uint8), borderValue=0))
    if np.count_nonzero(valid) < 400:
        return Verdict("they share too little")
    pictures = overlay.first, overlay.second
    grey: Side | None = None if first.is_grey == second.is_grey else 0 if first.is_grey else 1
    if (toned := match_tones(pictures, valid, grey)) is None:
        return Verdict("their tones differ")
    around = shared_contrast(*toned.grays)
    if is_blank(around * valid):
        return Verdict("they are blank")
    changed, poorer = changed_pixels(excess(*toned.grays, around, valid)), toned.poorer
    if not first.is_grey and not second.is_grey:
        changed |= recoloured(*toned.colours, valid)
    if changed.any():
        if (poorer := captioned_side(toned.colours, changed, (first, second))) is None:
            return Verdict("part of the picture differs")
    elif not overlay.resampled and has_fresh_noise(*pictures, around):
        return Verdict("they are separate exposures")
    altered = np.mean(cv2.mean(cv2.absdiff(*pictures), valid)[:3]) / 255
    return Verdict(None, float(altered), poorer)
