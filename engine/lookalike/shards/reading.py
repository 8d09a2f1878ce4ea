"""Shards at one commit each, for several reads that must agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lookalike.catalog.items import Item, read_items
from lookalike.catalog.models import Fitted, Models
from lookalike.reading import Reading
from lookalike.runtime.blas import SINGLE_THREADED
from lookalike.search.details import Details
from lookalike.search.hits import Hits
from lookalike.search.request import SearchRequest
from lookalike.shards.contents import FarContent
from lookalike.sources.content import Content
from lookalike_indexes import Ids
from lookalike_indexes.shards.database import ShardedDatabase
from lookalike_indexes.shards.shard import OutdatedError
from lookalike_indexes.shards.snapshot import ShardedSnapshot


class ShardedReading(Reading):
    """Its commits are the latest at its first read."""

    def __init__(self, database: ShardedDatabase, fitted: Fitted, details: Details) -> None:
        self._database, self._fitted, self._details = database, fitted, details

    def __exit__(self, *_: object) -> None:
        SINGLE_THREADED.release()
        self._let_go()

    @cached_property
    def snapshot(self) -> ShardedSnapshot:  # type: ignore[override]
        return self._database.snapshot()

    @cached_property
    def models(self) -> Models:  # type: ignore[override]
        return Models(self.snapshot, self._fitted)

    def search(self, request: SearchRequest, *, trusted: bool = True) -> Hits:
        """Shards seldom change between two searches. Assuming that they have not spares a round trip."""
        options = [value for name, value in request.items() if name != "query"]
        if "snapshot" not in vars(self) and _can_be_read_twice(options):
            self.snapshot = last = self._database.as_last_seen()
            try:
                try:
                    return super().search(request, trusted=trusted)
                finally:
                    last.confirm()  # a refusal may be outdated too
            except OutdatedError:
                self._let_go()
        return super().search(request, trusted=trusted)

    def items(self, ids: Ids | Sequence[int]) -> list[Item]:
        ids = np.asarray(ids, np.int64)
        own = self.snapshot.by_id(read_items, ids)
        return [replace(item, id=id_) for item, id_ in zip(own, ids.tolist(), strict=True)]

    def content(self, item: Item) -> Content:
        content = super().content(item)
        if content.kept is not None or not self._database.transport.is_remote:
            return content
        return FarContent(**vars(content), id=item.id, database=self._database)

    def _let_go(self) -> None:
        vars(self).pop("models", None)
        if (snapshot := vars(self).pop("snapshot", None)) is not None:
            snapshot.__exit__()


def _can_be_read_twice(value: object) -> bool:
    if isinstance(value, list | tuple | Mapping):
        return all(map(_can_be_read_twice, value.values() if isinstance(value, Mapping) else value))
    return not isinstance(value, Iterator)
