"""Comparing a picture with a page or a moment of another file. Whatever is found this way is a variant."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_low
from typing import NamedTuple

import numpy as np

from lookalike.duplicates.candidates.codebook import Codebook
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.evidence.loaded import DETAIL_PIXELS, LoadedImage
from lookalike.duplicates.relations import Relation, relate
from lookalike.features.landmarks.codes import LANDMARKS, LandmarkRows
from lookalike.images.decode import decode
from lookalike.images.encoded import Encoded
from lookalike.images.picture import Picture
from lookalike.images.series.pictures import pictures_between
from lookalike.images.series.selection import change, glance_at
from lookalike_indexes.store.parts import Part

SAMPLED = 8  # pictures of a video or a document, by which it is compared with another
SHARED = 0.5  # of those, that a variant shows too
_LEAST_PLACED = 0.25  # of those, for the rest to be looked for
REACH_SECONDS = 1.5  # a screenshot is of a frame that was not kept: how far from a kept one it is looked for


class Place(NamedTuple):
    """Where in a file a picture may be."""

    part: Part
    own: Part | None = None  # where that picture is in its own file, if it has several


def with_gaps_filled(places: Sequence[Place], sampled: Sequence[Part]) -> list[Place]:
    """Two videos keep different frames, so landmarks find only some. The others lie at the same offset."""
    offsets = [
        p.part.time - p.own.time
        for p in places
        if p.own and p.own.time is not None and p.part.time is not None
    ]
    if len(offsets) < _LEAST_PLACED * len(sampled):
        return list(places)
    offset, placed = median_low(offsets), {place.own for place in places}
    times = ((own, (own.time or 0) + offset) for own in sampled if own not in placed)
    return [*places, *(Place(Part(time), own) for own, time in times if time >= 0)]


def stand_in(picture: Picture) -> LoadedImage:
    return LoadedImage(picture.rgb, is_stand_in=True)


def relate_to_part(subject: LoadedImage, other: Encoded, places: Iterable[Place]) -> Relation | None:
    """To the closest of the pictures at these places."""
    found = (relation for place in places for relation in _relations(subject, other, place.part))
    if (best := min(found, key=lambda relation: relation.distance, default=None)) is None:
        return None
    picture = "a page" if best.page else "a frame"
    return best._replace(objections=(f"it shows {picture} of the other", f"the other shows {picture} of it"))


def relate_files(subject: Encoded, other: Encoded, places: Sequence[Place], needed: int) -> Relation | None:
    """Of two videos or documents, if that many of these places show the same in both."""
    found: list[Relation] = []
    for tried, place in enumerate(places):
        if len(found) >= needed or len(found) + len(places) - tried < needed:
            break
        own = stand_in(decode(subject, pixels=DETAIL_PIXELS, part=place.own).picture)
        found += islice(_relations(own, other, place.part), 1)
    if len(found) < needed:
        return None
    distance, sharpness = np.median([(each.distance, each.sharpness) for each in found], axis=0).tolist()
    reason = f"it shows the same {'pages' if found[0].page else 'footage'}"
    return found[0]._replace(objections=(reason, reason), distance=distance, sharpness=sharpness)


def _relations(subject: LoadedImage, other: Encoded, part: Part) -> Iterator[Relation]:
    for place in dict.fromkeys([*_likeliest_frames(subject, other, part), part]):
        if relation := relate(subject, stand_in(decode(other, pixels=DETAIL_PIXELS, part=place).picture)):
            yield relation._replace(time=place.time, page=place.page)


def _likeliest_frames(subject: LoadedImage, other: Encoded, part: Part) -> Iterator[Part]:
    """Of those around a kept one: the most alike as a whole, and by landmarks, which see past bars."""
    if part.time is None:
        return
    frames = pictures_between(other, part.time - REACH_SECONDS, part.time + REACH_SECONDS)
    if not frames:
        return
    wanted = glance_at(subject.working.rgb)
    yield min(frames, key=lambda frame: change(wanted, glance_at(frame[1].rgb)))[0]
    records = [LANDMARKS.extract(picture) for _, picture in frames]
    codebook = Codebook([(np.arange(len(frames)), LandmarkRows.of(records))])
    listed = shortlist(
        subject.landmarks,
        codebook.matches(subject.landmarks),
        lambda ids: LandmarkRows.of([records[at] for at in ids]),
        1,
    )
    yield from (frames[at][0] for at in listed.id[:2])
