"""Sending images through the workers in batches, and the samples on which features are fitted."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from lookalike.build.extract.loading import Entry, Loaded, Outcome, Skipped, Task, each, read
from lookalike.build.spool import Spool
from lookalike.features.feature import Feature
from lookalike.images.picture import Picture
from lookalike.runtime.workers import Lost, Workers

Result = TypeVar("Result")

_FEWEST_BATCHES = 32
_BATCH_BYTES = 32 << 20
_CACHE_BYTES = 512 << 20


class NoPicturesError(Exception):
    """No image of a sample could be used. The argument is the last one's reason."""


class Reader:
    """Large files that fitting has decoded are cached on disk as working pictures, and not decoded again."""

    def __init__(self, workers: Workers, scratch: Path) -> None:
        self.workers = workers
        self._pictures: Spool[Loaded] = Spool(scratch)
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
        keep_files: bool = False,
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        """Each batch of about `count` entries, with the function's result on its pictures."""
        # Not sized by the number of workers: matrix products round differently in other batches.
        size = max(1, min(batch_size, count // _FEWEST_BATCHES))
        task = Task(function, fitting, keep_files)
        for batch, outcome in self.workers.map(task, _batches(map(self._prepared, entries), size)):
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

    def _prepared(self, entry: Entry) -> Entry:
        if entry.key in self._deadly:
            return entry._replace(content=self._deadly[entry.key])
        if entry.content is not None or not entry.is_file:
            return entry
        if entry.key in self._cached:
            return entry._replace(content=self._pictures[self._cached[entry.key]])
        if self._shared_storage is None:
            self._shared_storage = self.workers.run(os.path.exists, entry.key)
        return entry if self._shared_storage else entry._replace(content=read(entry))


def _batches(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    weight = 0
    for entry in entries:
        batch.append(entry)
        weight += entry.size or len(entry.kept or b"")
        if len(batch) >= size or weight >= _BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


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
            entries = map(self._entry_at, wanted)
            for batch, outcome in self._reader.read(
                entries, len(wanted), partial(each, function), fitting=True
            ):
                results += outcome.result or []
                reason = outcome.facts[0].reason if isinstance(outcome.facts[0], Skipped) else reason
                advance(len(batch))
        if not results:
            raise NoPicturesError(reason)
        return results

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._reader.workers.run(function, *arguments)
