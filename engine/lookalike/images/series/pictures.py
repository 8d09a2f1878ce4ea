"""The pictures of a file that may have several, decoded like any other."""

from collections.abc import Iterator
from typing import NamedTuple

from lookalike.images.decode import Decoded, decode, develop, shrinkage_to
from lookalike.images.encoded import Encoded
from lookalike.images.picture import DETAILED_PIXELS, WORKING_PIXELS, Picture
from lookalike.images.series.opening import open_series
from lookalike.images.series.selection import Glance, glance_at, is_blank
from lookalike.images.series.series import Section, Shrinkage
from lookalike_indexes.store.parts import Part


class Outline(NamedTuple):
    cover: Decoded
    duration: float | None
    pages: int | None
    sections: list[Section]


def outline_of(content: Encoded) -> Outline | None:
    """None for a still image. It decodes one picture."""
    with open_series(content) as series:
        if series is None:
            return None
        cover, sections = develop(series.cover(shrinkage_to(WORKING_PIXELS)).stored), series.sections()
        return Outline(cover, series.duration, series.pages, sections)


def pictures_in(
    content: Encoded, section: Section, detail: bool = False
) -> Iterator[tuple[Part, Decoded, Glance | None]]:
    with open_series(content) as series:
        for part, stored, glance in series.read(section, _shrinkage(detail)) if series else ():
            yield part, develop(stored, detail=detail), glance


def pictures_between(content: Encoded, start: float, stop: float) -> list[tuple[Part, Picture]]:
    with open_series(content) as series:
        shots = series.between(start, stop, shrinkage_to(WORKING_PIXELS)) if series else ()
        return [(shot.part, develop(shot.stored).picture) for shot in shots]


def pictures_across(content: Encoded, count: int, detail: bool = False) -> list[tuple[Part, Picture]]:
    """Up to that many, from all over the file, without the blank ones."""
    with open_series(content) as series:
        if series is not None:
            shots = series.at(series.spread(count), _shrinkage(detail))
            found = [(shot.part, develop(shot.stored, detail=detail).picture) for shot in shots]
            shown = [(part, picture) for part, picture in found if not is_blank(glance_at(picture.rgb))]
            return shown or found[:1]
    return [(Part(), decode(content, detail=detail).picture)]


def _shrinkage(detail: bool) -> Shrinkage:
    return shrinkage_to(DETAILED_PIXELS if detail else WORKING_PIXELS)
