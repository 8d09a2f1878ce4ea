"""Decoding queries and extracting their features: in this thread, in several, or in the build's workers."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NoReturn

from lookalike.errors import ImageError
from lookalike.features.feature import Feature
from lookalike.images.decode import Region, decode
from lookalike.images.encoded import Streamed
from lookalike.images.picture import Picture
from lookalike.images.series.opening import may_be_series
from lookalike.images.series.pictures import pictures_across
from lookalike.methods.method import Query

QUERY_PICTURES = 12  # of a video or a document
WORTH_WORKERS = 256  # small files, which take one core about as long as workers take to start
_HELD_BYTES = 64 << 20  # of files that wait. Larger ones are mostly decoding, which threads do side by side
_IN_THREADS, _IN_A_WORKER = 64, 16  # sources at a time


@dataclass(frozen=True)
class Extractor:
    features: Sequence[Feature]
    detail: bool
    region: Region | None = None

    def __call__(self, source: Any) -> list[Query]:
        pictures = self._pictures(source)
        return [{feature.key: feature.query(picture) for feature in self.features} for picture in pictures]

    def of_files(self, files: list[bytes | None]) -> list[list[Query] | None]:
        return [None if file is None else self(file) for file in files]

    def _pictures(self, source: Any) -> list[Picture]:
        if isinstance(source, Picture):
            return [source]
        if self.region is None and isinstance(source, bytes | Streamed) and may_be_series(source):
            return [picture for _, picture in pictures_across(source, QUERY_PICTURES, self.detail)]
        return [decode(source, region=self.region, detail=self.detail).picture]


def extract_many(extractor: Extractor, sources: Iterator[Any]) -> Iterator[Callable[[], list[Query]]]:
    """For each source in turn, a call that gives its queries or raises its error."""
    head, held = [], 0
    for source in sources:
        head.append(source)
        held += len(source) if isinstance(source, bytes) else _HELD_BYTES
        if len(head) == WORTH_WORKERS or held >= _HELD_BYTES:
            break
    are_light = len(head) == WORTH_WORKERS and not any(each.worker_limit() for each in extractor.features)
    return (_in_workers if are_light else _in_threads)(extractor, chain(head, sources))


def _in_threads(extractor: Extractor, sources: Iterator[Any]) -> Iterator[Callable[[], list[Query]]]:
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        while pending := [threads.submit(extractor, source) for source in islice(sources, _IN_THREADS)]:
            yield from (future.result for future in pending)


def _in_workers(extractor: Extractor, sources: Iterator[Any]) -> Iterator[Callable[[], list[Query]]]:
    """Workers only save time. What they cannot do is done here, and raises here what it would have anyway."""
    from lookalike.runtime.workers import Lost, Workers

    waiting: deque[Any] = deque()
    faults: list[Exception] = []  # of reading the sources, which must not pass for the workers'

    def batches() -> Iterator[list[bytes | None]]:
        try:
            while batch := list(islice(sources, _IN_A_WORKER)):
                waiting.extend(batch)
                yield [source if isinstance(source, bytes) else None for source in batch]
        except Exception as error:
            faults.append(error)

    # They may not start in this process, or not load a feature. Pickling one can raise anything.
    with suppress(Exception):
        for _, results in Workers().map(extractor.of_files, batches()):
            for result in [results] if isinstance(results, Lost) else results:
                source = waiting.popleft()
                if isinstance(result, Lost) and result.fatal:
                    yield partial(_refuse, result.reason)
                else:
                    yield result.copy if isinstance(result, list) else partial(extractor, source)
    if faults:
        raise faults[0]
    yield from _in_threads(extractor, chain(waiting, sources))


def _refuse(reason: str) -> NoReturn:
    raise ImageError(reason)
