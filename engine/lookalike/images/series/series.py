"""What every file of several pictures can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import NamedTuple, TypeAlias, TypeVar

from lookalike.errors import ImageError
from lookalike.images.picture import Size
from lookalike.images.series.selection import Glance
from lookalike.images.stored import Stored
from lookalike_indexes.store.parts import Part

Value = TypeVar("Value")
# Given a picture's size: by what factor its sides will be shrunk in the end.
Shrinkage: TypeAlias = Callable[[Size], float]

MAX_PAGES = 10_000
SECTION_PAGES = 32


class Section(NamedTuple):
    """A stretch of a file that one worker can read alone."""

    start: float  # in seconds or pages
    stop: float
    effort: float  # 1 for a usual section, which takes a few seconds
    parts: tuple[Part, ...] = ()  # the pictures to take. Without them, they are chosen by content


class Shot(NamedTuple):
    part: Part
    stored: Stored
    glance: Glance | None = None  # of a frame that was chosen by content


class Series(ABC):
    """An open file. It serves one thread."""

    @property
    def duration(self) -> float | None:
        return None

    @property
    def pages(self) -> int | None:
        return None

    @abstractmethod
    def sections(self) -> list[Section]:
        """Raises `ImageError` for a file that is past a limit."""

    @abstractmethod
    def read(self, section: Section, shrinkage: Shrinkage) -> Iterator[Shot]: ...

    @abstractmethod
    def at(self, parts: Sequence[Part], shrinkage: Shrinkage) -> Iterator[Shot]:
        """One for each of these, which are in order."""

    def between(self, start: float, stop: float, shrinkage: Shrinkage) -> Iterator[Shot]:
        """The frames of a short stretch of a video, kept or not."""
        return iter(())

    @abstractmethod
    def cover(self, shrinkage: Shrinkage) -> Shot:
        """The picture that stands for the file."""

    @abstractmethod
    def spread(self, count: int) -> list[Part]:
        """Up to that many places, from all over the file."""

    @abstractmethod
    def close(self) -> None: ...


class Paged(Series):
    """Every one of its pictures is kept."""

    _count: int
    _most_sections = MAX_PAGES

    @abstractmethod
    def _page(self, index: int, shrinkage: Shrinkage) -> Stored: ...

    @property
    def pages(self) -> int:
        return self._count

    def sections(self) -> list[Section]:
        if self._count > MAX_PAGES:
            raise ImageError(f"the file has too many pages or frames: the limit is {MAX_PAGES:,}")
        step = max(SECTION_PAGES, ceil(self._count / self._most_sections))
        runs = (range(self._count)[start : start + step] for start in range(0, self._count, step))
        return [
            Section(run.start + 1, run.stop + 1, len(run) / SECTION_PAGES, tuple(map(_page_at, run)))
            for run in runs
        ]

    def read(self, section: Section, shrinkage: Shrinkage) -> Iterator[Shot]:
        return self.at(section.parts, shrinkage)

    def at(self, parts: Sequence[Part], shrinkage: Shrinkage) -> Iterator[Shot]:
        for part in parts:
            if not 1 <= (page := part.page or 1) <= self._count:
                raise ImageError(f"the file has no page {page}")
            yield Shot(part, self._page(page - 1, shrinkage))

    def cover(self, shrinkage: Shrinkage) -> Shot:
        return Shot(_page_at(0), self._page(0, shrinkage))

    def spread(self, count: int) -> list[Part]:
        return list(map(_page_at, evenly(range(self._count), count)))


def evenly(values: Sequence[Value], count: int) -> list[Value]:
    """The middle one of each of `count` equal stretches, or all if there are no more."""
    count = min(count, len(values))
    return [values[(2 * at + 1) * len(values) // (2 * count)] for at in range(count)]


def shrunk(size: Size, factor: float) -> Size:
    return max(1, round(size[0] / factor)), max(1, round(size[1] / factor))


def _page_at(index: int) -> Part:
    return Part(page=index + 1)
