"""Sending images through the workers in batches, and files of several pictures in sections."""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Any

from lookalike.build.extract.loading import (
    Entry,
    Loaded,
    Outcome,
    Skipped,
    Task,
    batches,
    skipped_for,
    with_contents,
)
from lookalike.build.extract.sections import PICTURES, Job, Rows, SectionTask, as_pictures, whole_file
from lookalike.errors import ImageError
from lookalike.features.feature import Feature
from lookalike.images.encoded import Streamed, held
from lookalike.images.picture import Picture
from lookalike.images.series.series import Section, evenly
from lookalike.runtime.progress import progress_bar
from lookalike.runtime.spool import Spool
from lookalike.runtime.workers import Lost, Workers
from lookalike.sources.keys import is_url
from lookalike.sources.source import SourceKind

_FEWEST_BATCHES = 32
_CACHE_BYTES = 512 << 20
_USUAL_BYTES = 500 << 20  # that the slowest storage gives in the time that a worker is allowed
_DRAWN_FROM_A_SECTION = 8
_MOST_DECODED = 256  # pictures of one section that a sample is drawn from


class Reader:
    """What fitting has read is cached on disk where that pays: objects, and large files' working pictures."""

    def __init__(self, workers: Workers, scratch: Path, progress: bool = False, detail: bool = False) -> None:
        self.workers = workers
        self._scratch, self._progress, self._detail = scratch, progress, detail
        self._pictures: Spool[Any] = Spool(scratch)
        self._cached: dict[str | tuple[str, Section], int] = {}
        self._deadly: dict[str, Skipped] = {}
        self._shared_storage: bool | None = True if workers.local else None

    def read(
        self,
        entries: Iterable[Entry],
        count: int,
        function: Callable[[list[Picture]], Any],
        *,
        batch_size: int = Feature.batch_size,
        keep: Container[SourceKind] = (),
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        """Each batch of about `count` entries, with the function's columns for its pictures.

        Files of several pictures come last, each alone.
        """
        with closing(Spool[tuple[Entry, Loaded]](self._scratch)) as long:
            yield from self._stills(
                entries, count, Task(function, keep=keep, detail=self._detail), batch_size, long
            )
            sections = self._sections(long, SectionTask(function, batch_size, detail=self._detail))
            for position, found in groupby(sections, lambda each: each[0]):
                (entry, loaded), results = long[position], [result for *_, result in found]
                failure = next((result for result in results if isinstance(result, Skipped)), None)
                rows = failure or whole_file([result for result in results if isinstance(result, Rows)])
                if isinstance(rows, Skipped):
                    yield [entry], Outcome([rows], None, {}, {})
                    continue
                is_kept = isinstance(entry.content, bytes) and entry.source in keep
                kept: dict[str, Any] = {entry.key: entry.content} if is_kept else {}
                yield [entry], Outcome([loaded.facts], rows.columns, {}, kept, {entry.key: rows.parts})

    def read_covers(
        self,
        entries: Iterable[Entry],
        count: int,
        function: Callable[[list[Picture]], Any],
        *,
        fitting: bool = False,
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        """Like `read`, in order and with one picture of each file."""
        return self._batches(
            entries, count, Task(function, fitting, covers=True, detail=self._detail), Feature.batch_size
        )

    def draw(self, entries: Iterable[Entry], count: int, share: int) -> dict[str, list[int]]:
        """By key, tickets for up to `share` pictures from all over each file that has several."""
        tickets: dict[str, list[int]] = {}
        with closing(Spool[tuple[Entry, Loaded]](self._scratch)) as long:
            for _ in self._stills(
                entries, count, Task(len, fitting=True, detail=self._detail), Feature.batch_size, long
            ):
                pass
            task = SectionTask(as_pictures, _MOST_DECODED, _MOST_DECODED, self._detail)
            for _, job, siblings, rows in self._sections(long, task, ceil(share / _DRAWN_FROM_A_SECTION)):
                if isinstance(rows, Skipped) or not rows.parts:
                    continue
                if len(rows.parts) < _MOST_DECODED:
                    self._cache((job.entry.key, job.section), rows)
                for picture in evenly(rows.columns[PICTURES].tolist(), max(1, share // siblings)):
                    tickets.setdefault(job.entry.key, []).append(len(self._pictures))
                    self._pictures.append(Entry(job.entry.key, content=Loaded({}, picture)))
        return tickets

    def drawn(self, ticket: int) -> Entry:
        entry: Entry = self._pictures[ticket]
        return entry

    def close(self) -> None:
        self._pictures.close()

    def _batches(
        self, entries: Iterable[Entry], count: int, task: Task, batch_size: int
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        # Not sized by the number of workers: matrix products round differently in other batches.
        size = max(1, min(batch_size, count // _FEWEST_BATCHES))
        for batch, outcome in self.workers.map(task, map(self._prepared, batches(entries, size)), _bulk):
            if isinstance(outcome, Lost):
                outcome = Outcome([self._blamed(batch[0], outcome)], None, {}, {})
            for key, loaded in outcome.cached.items():
                self._cache(key, loaded)
            yield batch, outcome

    def _stills(
        self,
        entries: Iterable[Entry],
        count: int,
        task: Task,
        batch_size: int,
        long: Spool[tuple[Entry, Loaded]],
    ) -> Iterator[tuple[list[Entry], Outcome]]:
        """The other files are put aside in `long`."""
        for batch, outcome in self._batches(entries, count, task, batch_size):
            for entry in batch if outcome.long else ():
                if entry.key in outcome.long:
                    long.append(
                        (entry._replace(content=None) if entry.is_file else entry, outcome.long[entry.key])
                    )
            if stills := [entry for entry in batch if entry.key not in outcome.long]:
                yield stills, outcome

    def _sections(
        self, long: Spool[tuple[Entry, Loaded]], task: SectionTask, most: int | None = None
    ) -> Iterator[tuple[int, Job, int, Rows | Skipped]]:
        """For all the sections of each file, or `most` of them: its position, how many, and the result."""
        counts = [min(len(loaded.sections), most or len(loaded.sections)) for _, loaded in long]
        positions: dict[str, int] = {}
        failed: set[str] = set()

        def jobs() -> Iterator[list[Job]]:
            for position, (entry, loaded) in enumerate(long):
                positions[entry.key] = position
                entry = self._prepared([entry._replace(digest=loaded.facts["digest"])], cached=False)[0]
                for section in evenly(loaded.sections, counts[position]):
                    if entry.key not in failed:
                        ticket = self._cached.get((entry.key, section))
                        yield [Job(entry, section, None if ticket is None else self._pictures[ticket])]

        if not counts:
            return
        with progress_bar("Reading frames and pages", sum(counts), self._progress, "sections") as advance:
            for (job,), result in self.workers.map(task, jobs(), lambda batch: batch[0].section.effort):
                result = self._blamed(job.entry, result) if isinstance(result, Lost) else result
                failed.update([job.entry.key] if isinstance(result, Skipped) else ())
                advance(1)
                yield (position := positions[job.entry.key]), job, counts[position], result

    def _blamed(self, entry: Entry, lost: Lost) -> Skipped:
        skipped = Skipped(lost.reason, lasting=lost.fatal)
        if lost.fatal:
            self._deadly[entry.key] = skipped
        return skipped

    def _cache(self, name: str | tuple[str, Section], value: object) -> None:
        if self._pictures.size < _CACHE_BYTES:
            self._cached[name] = len(self._pictures)
            self._pictures.append(value)

    def _prepared(self, batch: list[Entry], *, cached: bool = True) -> list[Entry]:
        batch = list(map(self._from_cache, batch)) if cached else batch
        here = [at for at, entry in enumerate(batch) if entry.needs_reading and not self._workers_read(entry)]
        for at, entry in zip(here, with_contents([batch[at] for at in here]), strict=True):
            batch[at] = _in_hand(entry)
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


def _in_hand(entry: Entry) -> Entry:
    """A worker that cannot see a file cannot stream it."""
    try:
        return entry._replace(content=held(entry.content)) if isinstance(entry.content, Streamed) else entry
    except (ImageError, OSError) as error:
        return entry._replace(content=skipped_for(error)._replace(lasting=False))


def _bulk(batch: list[Entry]) -> float:
    return sum(entry.size for entry in batch) / _USUAL_BYTES
