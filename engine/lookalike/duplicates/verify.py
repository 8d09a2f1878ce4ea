"""The verdict on two images: is one an edit of the other?

They are laid over each other, and every difference must then have an innocent cause: the framing, a
change of tone, compression, or a caption. Anything else makes them two pictures.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import cv2
import numpy as np

from lookalike.duplicates.alignment import Overlay, Transform, overlaid, refined
from lookalike.duplicates.captions import captioned_side
from lookalike.duplicates.changes import (
    beyond_aliasing,
    changed_pixels,
    excess,
    has_fresh_noise,
    has_smooth_error,
    is_blank,
    recoloured,
    shared_contrast,
)
from lookalike.duplicates.framing import framing_objection, shared_part, shows_more, without_borders
from lookalike.duplicates.guessing import by_landmarks, frame_to_frame
from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.tones import Side, match_tones
from lookalike.images.picture import Picture

# Stored verdicts are dropped when this changes. Raise it when a pair could get another verdict.
VERDICT_VERSION = 1

_UNALIGNED = "they cannot be aligned"
_BOLD = 2.2  # a caption exceeds the tolerance by at least this factor
_LEAST_DISTANCE = 1e-4  # 0 is kept for the same bytes


@dataclass(frozen=True)
class Verdict:
    objection: str | None  # why they are not copies
    distance: float = 1.0  # from 0 to 1: what was cut off, added or altered
    poorer: Side | None = None  # the one that shows less: cropped, captioned, grey or clipped

    @property
    def is_copy(self) -> bool:
        return self.objection is None

    def reversed(self) -> "Verdict":
        """With the two images changing places."""
        return self if self.poorer is None else replace(self, poorer=0 if self.poorer else 1)


def verify(first: Specimen, second: Specimen) -> Verdict:
    if np.array_equal(first.detailed.rgb, second.detailed.rgb) and first.sketch.weak_bits().any():
        return Verdict(None, _LEAST_DISTANCE)
    if first.taken and second.taken and _are_other_moments(first.taken, second.taken):
        return Verdict("they were taken at different times")
    verdicts = []
    for transform in _alignments(first, second):
        verdicts.append(_judge(first, second, transform))
        if verdicts[-1].is_copy:
            return verdicts[-1]
    return verdicts[0] if verdicts else Verdict(_UNALIGNED)


def _are_other_moments(first: datetime, second: datetime) -> bool:
    if first.microsecond and second.microsecond:
        return first != second
    return first.replace(microsecond=0) != second.replace(microsecond=0)  # an editor may drop the fraction


def _alignments(first: Specimen, second: Specimen) -> Iterator[Transform]:
    is_aligned = False
    for guess in by_landmarks(first.sketch, second.sketch):
        if (transform := _fitted(first.working, second.working, guess)) is not None:
            is_aligned = True
            yield transform
    if not is_aligned and (frame := frame_to_frame(first.sketch, second.sketch)) is not None:
        transform = _fitted(first.working, second.working, frame)
        yield frame if transform is None else transform


def _fitted(first: Picture, second: Picture, guess: Transform) -> Transform | None:
    rough = refined(first, second, guess, slack=2)
    return None if rough is None else refined(first, second, rough, slack=0)


def _judge(first: Specimen, second: Specimen, transform: Transform) -> Verdict:
    own, other, growth = first.working, second.working, second.pixels / first.pixels
    if own is not first.detailed or other is not second.detailed:
        if objection := framing_objection(own, other, transform, growth):  # spares most bursts the rest
            return Verdict(objection)
        finer = refined(first.detailed, second.detailed, transform, slack=1)
        transform = transform if finer is None else finer
    if objection := framing_objection(first.detailed, second.detailed, transform, growth):
        return Verdict(objection)
    if (overlay := overlaid(first.detailed, second.detailed, transform)) is None:
        return Verdict(_UNALIGNED)
    verdict = _compare(first, second, overlay)
    if not verdict.is_copy and (inner := without_borders(overlay)) and _are_photos(first, second):
        verdict = _compare(first, second, inner)
    if not verdict.is_copy:
        return verdict
    inverse, poorer = np.linalg.inv(transform), verdict.poorer
    if (is_wider := shows_more(own, other, inverse)) != shows_more(other, own, transform):
        poorer = 1 if is_wider else 0
    shared = shared_part(transform) * shared_part(inverse)
    shared *= 1 if transform.diagonal().min() > abs(transform[0, 1]) else 0.98  # mirrored or turned
    return Verdict(None, max(_LEAST_DISTANCE, 1 - shared * (1 - verdict.distance)), poorer)


def _are_photos(first: Specimen, second: Specimen) -> bool:
    return not first.has_words and not second.has_words


def _compare(first: Specimen, second: Specimen, overlay: Overlay) -> Verdict:
    valid = np.asarray(cv2.erode(overlay.valid, np.ones((7, 7), np.uint8), borderValue=0), np.uint8)
    if np.count_nonzero(valid) < 400:
        return Verdict("they share too little")
    pictures = overlay.first, overlay.second
    grey: Side | None = None if first.is_grey == second.is_grey else 0 if first.is_grey else 1
    if (toned := match_tones(pictures, valid, grey)) is None:
        return Verdict("their tones differ")
    around = shared_contrast(*toned.grays)
    if is_blank(around * valid):
        return Verdict("they are blank")
    over, poorer = excess(*toned.grays, around, valid), toned.poorer
    changed = changed_pixels(over)
    if changed.any() and (overlay.resampled or poorer is not None) and _are_photos(first, second):
        changed = changed_pixels(beyond_aliasing(over, toned.colours))
    if not first.is_grey and not second.is_grey:
        changed |= recoloured(*toned.colours, valid)
    if changed.any():
        poorer = captioned_side(toned.colours, changed, (first, second)) if over.max() > _BOLD else None
        if poorer is None:
            return Verdict("part of the picture differs")
    elif has_smooth_error(toned.grays, toned.colours, valid):
        return Verdict("their shading differs")
    elif not overlay.resampled and has_fresh_noise(*pictures, around):
        return Verdict("they are separate exposures")
    altered = np.mean(cv2.mean(cv2.absdiff(*pictures), valid)[:3]) / 255
    return Verdict(None, float(altered), poorer)
