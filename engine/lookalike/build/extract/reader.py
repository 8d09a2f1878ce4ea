"""Sending images through the workers in batches, and the samples on which features are fitted."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from lookalike.build.extract.loading import (
    Entry,
    Loaded,
    Outcome,
    Skipped,
    Task,
    batches,
    each,
    with_contents,
)
from lookalike.features.feature import Feature
from lookalike.images.picture import Picture
from lookalike.runtime.spool import Spool
from lookalike.runtime.workers import Lost, Workers
from lookalike.sources.keys import is_url
from lookalike.sources.source import SourceKind

Result = TypeVar("Result")

_FEWEST_BATCHES = 32
_CACHE_BYTES = 512 << 20


class NoPicturesError(Exception):
    """No image of a sample could be used. The argument is the last one's reason."""


class Reader:
    """What fitting has read is cached on disk where that pays: objects, and large files' working pictures."""

    def __init__(self, workers: Workers, scratch: Path) -> None:
        self.workers = workers
        self._pictures: Spool[Loaded | bytes] = Spool(scratch)
        self._cached: dict[str, int] = {}
        self._deadly: dict[str, Skipped] = {}
        self._shared_storage: bool | None = True if workers.local else None

    def read(
        self,
        entries: Iterable[Entry],
        count: int,
        function: Callable[[list[Picture]], Any],
        *,
        batch_size: int = Feature.batch_size,
        fitting: bool = False,
        keep: Container[SourceKind] = (),
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        """Each batch of about `count` entries, with the function's result on its pictures."""
        # Not sized by the number of workers: matrix products round differently in other batches.
        size = max(1, min(batch_size, count // _FEWEST_BATCHES))
        task = Task(function, fitting, keep)
        for batch, outcome in self.workers.map(task, map(self._prepared, batches(entries, size))):
            if isinstance(outcome, Lost):
                skipped = Skipped(outcome.reason, lasting=outcome.fatal)
                if outcome.fatal:
                    self._deadly[batch[0].key] = skipped
                outcome = Outcome([skipped], None, {}, {})
            for key, loaded in outcome.cached.items():
                if self._pictures.size < _CACHE_BYTES:
                    self._cached[key] = len(self._pictures)
                    self._pictures.append(loaded)
            yield batch, outcome

    def close(self) -> None:
        self._pictures.close()

    def _prepared(self, batch: list[Entry]) -> list[Entry]:
        batch = list(map(self._from_cache, batch))
        here = [at for at, entry in enumerate(batch) if entry.needs_reading and not self._workers_read(entry)]
        for at, entry in zip(here, with_contents([batch[at] for at in here]), strict=True):
            batch[at] = entry
        return batch

    def _from_cache(self, entry: Entry) -> Entry:
        if entry.key in self._deadly:
            return entry._replace(content=self._deadly[entry.key])
        if entry.content is None and entry.key in self._cached:
            return entry._replace(content=self._pictures[self._cached[entry.key]])
        return entry

    def _workers_read(self, entry: Entry) -> bool:
        """Not if they cannot see its file, nor if each of them would have to unpack all that is before it."""
        if entry.member and not entry.member.length:
            return False
        if is_url(file := entry.member.container if entry.member else entry.key):
            return True
        if self._shared_storage is None:
            self._shared_storage = self.workers.run(os.path.exists, file)
        return self._shared_storage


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

    def __len__(self) -> int:
        return self._size

    def first(self, count: int) -> "CollectionSample":
        size = max(1, min(count, self._size))
        return CollectionSample(self._reader, self._shuffled, self._entry_at, self._progress_bar, size)

    def map(self, function: Callable[[Picture], NDArray[Any]]) -> list[NDArray[Any]]:
        with self._progress_bar(self._size) as advance:
            return self._map(function, advance)

    def _map(
        self, function: Callable[[Picture], NDArray[Any]], advance: Callable[[int], object]
    ) -> list[NDArray[Any]]:
        results: list[NDArray[Any]] = []
        taken, reason = 0, ""
        # Later images stand in for unreadable ones.
        while wanted := self._shuffled[taken : taken + self._size - len(results)]:
            taken += len(wanted)
            # Read in the collection's order, which is one pass over a container, and give them shuffled.
            positions, found = iter(sorted(wanted)), {}
            entries = map(self._entry_at, sorted(wanted))
            for batch, outcome in self._reader.read(
                entries, len(wanted), partial(each, function), fitting=True
            ):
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
