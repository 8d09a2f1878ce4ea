"""The samples on which features are fitted."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from math import ceil
from typing import Any, TypeVar

from numpy.typing import NDArray

from lookalike.build.extract.loading import Entry, Skipped
from lookalike.build.extract.reader import Reader
from lookalike.images.formats import has_image_suffix
from lookalike.images.picture import Picture
from lookalike.images.series.opening import may_be_series

Result = TypeVar("Result")

# Among more files than this, one of several pictures counts once. Fewer files make up the number with more.
ENOUGH_PICTURES = 400
_BESIDE_FEW_STILLS = 32
_PAGED_SUFFIXES = (".gif", ".tif", ".tiff", ".webp", ".apng")


class Population:
    """What a sample is drawn from. No file has more than its share of the pictures, however long it is."""

    def __init__(self, reader: Reader, files: int, file_at: Callable[[int], Entry]) -> None:
        self._reader, self._file_at = reader, file_at
        self._stills: Sequence[int] = range(files)
        self._pictures: list[int] = []
        if 0 < files < ENOUGH_PICTURES:
            keys = {entry.key: at for at in self._stills if _may_have_parts(entry := file_at(at))}
            stills, share = files - len(keys), ceil(ENOUGH_PICTURES / files)
            share = min(share, max(stills, _BESIDE_FEW_STILLS)) if stills else share
            drawn = reader.draw(map(file_at, keys.values()), len(keys), share) if keys else {}
            self._stills = sorted(set(self._stills) - {keys[key] for key in drawn})
            self._pictures = [ticket for tickets in drawn.values() for ticket in tickets]

    def __len__(self) -> int:
        return len(self._stills) + len(self._pictures)

    def __getitem__(self, position: int) -> Entry:
        if position < len(self._stills):
            return self._file_at(self._stills[position])
        return self._reader.drawn(self._pictures[position - len(self._stills)])


def _may_have_parts(entry: Entry) -> bool:
    """A name can mislead, and then the file counts once."""
    if entry.id is not None:
        return bool(entry.parts)
    if not entry.is_file:
        return isinstance(entry.content, bytes) and may_be_series(entry.content)
    return not has_image_suffix(entry.key) or os.path.splitext(entry.key)[1].lower() in _PAGED_SUFFIXES


class NoPicturesError(Exception):
    """No image of a sample could be used. The argument is the last one's reason."""


class CollectionSample:
    """The `Sample` that learned features see."""

    def __init__(
        self,
        reader: Reader,
        shuffled: Sequence[int],
        entry_at: Callable[[int], Entry],
        progress_bar: Callable[[int], AbstractContextManager[Callable[[int], object]]],
        size: int,
    ) -> None:
        self._reader = reader
        self._shuffled = shuffled
        self._entry_at = entry_at
        self._progress_bar = progress_bar
        self._size = min(size, len(shuffled))
        self._mapped: list[bytes] = []  # the fingerprints of the last `map`'s pictures
        self.offered: dict[bytes, NDArray[Any]] = {}

    def __len__(self) -> int:
        return self._size

    def first(self, count: int) -> "CollectionSample":
        size = max(1, min(count, self._size))
        return CollectionSample(self._reader, self._shuffled, self._entry_at, self._progress_bar, size)

    def map(self, function: Callable[[Picture], NDArray[Any]]) -> list[NDArray[Any]]:
        with self._progress_bar(self._size) as advance:
            results = self._map(partial(_with_fingerprints, function), advance)
        self._mapped = [fingerprint for fingerprint, _ in results]
        return [result for _, result in results]

    def offer(self, vectors: Iterable[NDArray[Any]]) -> None:
        self.offered = dict(zip(self._mapped, vectors, strict=True))

    def _map(
        self, function: Callable[[list[Picture]], list[Result]], advance: Callable[[int], object]
    ) -> list[Result]:
        results: list[Result] = []
        taken, reason = 0, ""
        # Later images stand in for unreadable ones.
        while wanted := self._shuffled[taken : taken + self._size - len(results)]:
            taken += len(wanted)
            # Read in the collection's order, which is one pass over a container, and give them shuffled.
            positions, found = iter(sorted(wanted)), {}
            entries = map(self._entry_at, sorted(wanted))
            for batch, outcome in self._reader.read_covers(entries, len(wanted), function, fitting=True):
                values = iter(outcome.result or ())
                for facts, position in zip(outcome.facts, positions, strict=False):
                    if isinstance(facts, Skipped):
                        reason = facts.reason
                    else:
                        found[position] = next(values)
                advance(len(batch))
            results += [found[position] for position in wanted if position in found]
        if not results:
            raise NoPicturesError(reason)
        return results

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._reader.workers.run(function, *arguments)


def _with_fingerprints(
    function: Callable[[Picture], Result], pictures: list[Picture]
) -> list[tuple[bytes, Result]]:
    return [(picture.fingerprint, function(picture)) for picture in pictures]
