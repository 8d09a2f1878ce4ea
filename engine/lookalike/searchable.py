"""What can be asked of one index and of shards alike."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Self, Unpack

from lookalike.catalog.items import Item, PathLike, find_id, required_id
from lookalike.images.decode import Region
from lookalike.images.encoded import held
from lookalike.methods.method import Method
from lookalike.reading import Reading
from lookalike.search.hits import Hits
from lookalike.search.queries import Example
from lookalike.search.request import SearchOptions, request_of


class Searchable(ABC):
    @abstractmethod
    def reading(self) -> Reading:
        """The latest commit, for several reads that must agree. Use it in a `with` block."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(
        self,
        query: Example | None = None,
        k: int | None = None,
        *,
        region: Region | None = None,
        **options: Unpack[SearchOptions],
    ) -> Hits:
        """The images most like a path, bytes, a PIL image, an RGB array, an indexed image's key or a vector.

        k: how many. The default is 10, or all that are within `max_distance` if that is given.
        region: `(x, y, width, height)` of the query to search by, in pixels.
        method: a name such as `"som-dwt:neighbors=4"`, or an object.
        max_distance: inclusive.
        exact: never approximate, however large the collection.
        where, under: filters such as `"width>=2000"`, and a folder.
        exclude: keys to treat as if they were not indexed.
        group_by: a field, to get only the best hit for each of its values.
        offset: how many hits to skip, for a later page.
        like, unlike: more queries to steer towards, and away from.
        """
        with self.reading() as reading:
            return reading.search(request_of(options, query=query, region=region, k=k))

    def search_many(
        self, queries: Iterable[Example], k: int | None = None, **options: Unpack[SearchOptions]
    ) -> list[Hits]:
        """`search` for each query, or each row of a matrix, on one snapshot and in batches."""
        with self.reading() as reading:
            return reading.search_many(queries, request_of(options, k=k))

    def search_text(self, text: str, k: int | None = None, **options: Unpack[SearchOptions]) -> Hits:
        """The images that some words describe. It needs the `semantic` method."""
        with self.reading() as reading:
            return reading.search(request_of(options, text=text or "", k=k))

    def __len__(self) -> int:
        with self.reading() as reading:
            return len(reading)

    def __contains__(self, key: object) -> bool:
        with self.reading() as reading:
            return isinstance(key, str | os.PathLike) and find_id(reading.snapshot, key) is not None

    def __getitem__(self, key: PathLike) -> Item:
        with self.reading() as reading:
            return reading.item(required_id(reading.snapshot, key))

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """In the order of their ids, which in one index is that in which they were added."""
        with self.reading() as reading:
            return reading.snapshot.keys(reading.ids())

    def read(self, key: PathLike) -> bytes:
        """The bytes of an indexed image, as they were indexed. Of one from memory, the kept picture."""
        with self.reading() as reading:
            content = reading.content(reading.item(required_id(reading.snapshot, key)))
        return held(content.read())

    @property
    def methods(self) -> list[Method]:
        with self.reading() as reading:
            return reading.models.methods
