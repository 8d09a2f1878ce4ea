"""Every image's nearest others, from the stored vectors, a batch at a time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import Protocol, cast

import numpy as np

from lookalike.catalog.items import Key
from lookalike.images.series.series import evenly
from lookalike.methods.method import Query
from lookalike.search.extraction import QUERY_PICTURES
from lookalike.search.hits import Hits
from lookalike.search.pool import rank_page
from lookalike.search.queries import stored_queries
from lookalike.search.request import SearchRequest
from lookalike.search.searching import Search
from lookalike_indexes import Ids
from lookalike_indexes.query.candidates import Candidates
from lookalike_indexes.query.pool import Pool

_MOST_IMAGES = 512
_FEW_IMAGES = 16  # where a query takes over a megabyte, or any number of hits may come
_MOST_HITS = 65_536
_MOST_IDS = 65_536  # that one batch looks through for images of the pool


class _Reading(Protocol):
    @property
    def next_id(self) -> int: ...
    def neighbours(
        self, request: SearchRequest, start: int, stop: int
    ) -> tuple[list[tuple[str, Hits]], int]: ...


def every_neighbour(
    latest: Callable[[], AbstractContextManager[_Reading]], request: SearchRequest
) -> Iterator[tuple[str, Hits]]:
    """No snapshot is open while the caller works: it would keep LMDB from reusing pages."""
    # Each batch reads the request again, and an iterator gives its items only once.
    lists = {name: list(given) for name, given in request.items() if isinstance(given, Iterator)}
    request = cast(SearchRequest, {**request, **lists})
    with latest() as reading:
        stop = reading.next_id
        reading.neighbours(request, 0, 0)  # refuses a bad request now, and not at the first item

    def stream() -> Iterator[tuple[str, Hits]]:
        start = 0
        while start < stop:
            with latest() as reading:
                batch, start = reading.neighbours(request, start, stop)
            yield from batch

    return stream()


class Neighbours(Search):
    """One batch, on one snapshot. The images of the request's pool are its queries as well as its hits."""

    def run_from(self, start: int, stop: int) -> tuple[list[tuple[str, Hits]], int]:
        """The keys and hits of the first images with ids in this range, and where the next batch starts."""
        stop, size = min(stop, start + _MOST_IDS), self._batch_size()
        ids = cast(Pool, self._pool).files_among(np.arange(start, stop))[:size]
        keys = self._snapshot.keys(ids)
        found = map(self._named, self._ranked(ids), map(Key, keys))
        return list(zip(keys, found, strict=True)), stop if len(ids) < size else int(ids[-1]) + 1

    def _batch_size(self) -> int:
        if self._k is None or any(feature.queries_differ for feature in self._method.features):
            return _FEW_IMAGES
        return max(1, min(_MOST_IMAGES, _MOST_HITS // (self._offset + self._k)))

    def _ranked(self, ids: Ids) -> list[Candidates]:
        nothing = self._pool.ranked(ids[:0], np.zeros(0, np.float32))
        if not (len(ids) and self._models.is_ready(self._method)):
            return [nothing] * len(ids)

        def rank(task: tuple[list[Query], Candidates]) -> Candidates:
            queries, others = task
            if not queries:  # its file was offline when the method was added
                return nothing
            return rank_page(self._method, queries, others, self._k, self._max_distance, self._offset)

        tasks = list(zip(self._stored(ids), (self._grouped.without([id_]) for id_ in ids), strict=True))
        return self._pool.map(rank, tasks, self._method.features)

    def _stored(self, ids: Ids) -> list[list[Query]]:
        """For each file, the pictures that a search by its key would use."""
        rows = self._snapshot.rows_of(ids)
        by_file = [
            evenly(some.tolist(), QUERY_PICTURES) for some in np.split(rows, rows.searchsorted(ids[1:]))
        ]
        stored = iter(stored_queries(self._snapshot, self._models, self._method, np.concatenate(by_file)))
        wanted = {feature.key for feature in self._method.features}
        return [
            [self._steered(query) for query in islice(stored, len(some)) if query.keys() == wanted]
            for some in by_file
        ]
