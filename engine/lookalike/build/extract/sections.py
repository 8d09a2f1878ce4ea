"""Files of several pictures go through the workers a section at a time.

So all the workers share a long video, each answers soon, and none holds more than a batch of its pictures.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.build.extract.loading import Entry, Skipped, skipped_for, with_contents
from lookalike.errors import ImageError, MissingExtraError
from lookalike.images.picture import Picture
from lookalike.images.series.pictures import pictures_in
from lookalike.images.series.selection import Glance, adds_to, is_blank
from lookalike.images.series.series import Section
from lookalike_indexes.store.parts import Part

Columns: TypeAlias = Mapping[str, NDArray[Any]]  # each has a row for every picture
PICTURES = "pictures"


class Rows(NamedTuple):
    parts: list[Part]
    columns: Columns
    glances: Sequence[Glance] = ()  # of the first and the last picture, if they were chosen by content
    blank: Container[Part] = ()  # pages of a new file that need no row


class Job(NamedTuple):
    entry: Entry
    section: Section
    decoded: Rows | None = None  # its `PICTURES`, if fitting has left them


@dataclass(frozen=True)
class SectionTask:
    function: Callable[[list[Picture]], Columns]
    batch_size: int
    most: int | None = None  # pictures of a section
    detail: bool = False

    def __call__(self, jobs: list[Job]) -> Rows | Skipped:
        ((entry, section, decoded),) = jobs
        if decoded is not None:
            return decoded._replace(columns=self._columns(iter(decoded.columns[PICTURES])))
        (entry,) = with_contents([entry], trusting=True)
        if isinstance(content := entry.content or entry.kept, Skipped):
            return content
        parts: list[Part] = []
        glances: list[Glance] = []
        blank: set[Part] = set()

        def pictures(content: Any) -> Iterator[Picture]:
            for part, shown, glance in islice(pictures_in(content, section, self.detail), self.most):
                parts.append(part)
                glances[1:] = [] if glance is None else [glance]
                if entry.id is None and part.page and is_blank(shown.picture.rgb):
                    blank.add(part)
                yield shown.picture

        try:
            return Rows(parts, self._columns(pictures(content)), glances, blank)
        except (ImageError, MissingExtraError, OSError) as error:
            return skipped_for(error)

    def _columns(self, pictures: Iterator[Picture]) -> Columns:
        return _joined(map(self.function, iter(lambda: list(islice(pictures, self.batch_size)), [])))


def as_pictures(pictures: list[Picture]) -> Columns:
    return {PICTURES: np.fromiter(pictures, object, len(pictures))}


def whole_file(sections: Sequence[Rows]) -> Rows | Skipped:
    """A section starts with a picture whatever that shows. Those that add nothing go, as do blank pages."""
    parts: list[Part] = []
    wanted: list[bool] = []
    last: Glance | None = None
    for rows in filter(lambda rows: rows.parts, sections):
        is_new = not rows.glances or adds_to(rows.glances[0], last)
        parts += rows.parts
        wanted += [(is_new or at > 0) and part not in rows.blank for at, part in enumerate(rows.parts)]
        if rows.glances and (is_new or len(rows.parts) > 1):
            last = rows.glances[-1]
    if not parts:
        return Skipped("none of its pictures can be decoded", lasting=True)
    kept = np.flatnonzero(wanted) if any(wanted) else np.zeros(1, np.int64)
    columns = _joined(rows.columns for rows in sections)
    return Rows([parts[at] for at in kept], {name: column[kept] for name, column in columns.items()})


def _joined(pieces: Iterable[Columns]) -> Columns:
    filled = list(filter(None, pieces))
    return {name: np.concatenate([piece[name] for piece in filled]) for name in (filled[0] if filled else ())}
