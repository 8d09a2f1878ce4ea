"""A collection at one commit, for several reads that must agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.items import Item, PathLike, holds_own_vectors, read_items
from lookalike.catalog.models import Fitted, Models
from lookalike.catalog.pictures import content_of, part_near
from lookalike.methods.method import Method
from lookalike.runtime.blas import SINGLE_THREADED
from lookalike.search.details import Details
from lookalike.search.filters import Filter
from lookalike.search.folders import sizes_of_folders
from lookalike.search.hits import Hits
from lookalike.search.neighbours import Neighbours
from lookalike.search.pool import pool_of
from lookalike.search.queries import Example
from lookalike.search.request import SearchRequest
from lookalike.search.searching import Search
from lookalike.search.untrusted import confined, exact_id
from lookalike.sources.content import Content
from lookalike.sources.keys import parent_of
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import Part


class Reading:
    """`Collection.reading` gives one. Use it in a `with` block, briefly and from one thread.

    `snapshot` and `models` are what the engine's own layers take. They are no part of the public API.
    """

    def __init__(self, snapshot: Snapshot, fitted: Fitted, details: Details) -> None:
        self.snapshot = snapshot
        self.models = Models(snapshot, fitted)
        self._details = details

    def __enter__(self) -> Self:
        SINGLE_THREADED.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        SINGLE_THREADED.release()
        self.snapshot.__exit__()

    def __len__(self) -> int:
        return len(self.snapshot)

    def __contains__(self, id_: int) -> bool:
        return self.snapshot.exists(id_)

    def search(self, request: SearchRequest, *, trusted: bool = True) -> Hits:
        """A request that is not trusted names images by exact key or by id, and never a file."""
        if not trusted:
            request = confined(self.snapshot, self.models, request)
        return Search(self.snapshot, self.models, self._details, request).run()

    def search_many(self, queries: Iterable[Example], request: SearchRequest) -> list[Hits]:
        return Search(self.snapshot, self.models, self._details, request).run_each(queries)

    def neighbours(self, request: SearchRequest, start: int, stop: int) -> tuple[list[tuple[str, Hits]], int]:
        """One batch of `Collection.neighbours` from this range of ids, and where the next one starts."""
        return Neighbours(self.snapshot, self.models, self._details, request).run_from(start, stop)

    @property
    def metadata_fields(self) -> list[str]:
        return metadata_fields(self.snapshot.manifest)

    @property
    def methods(self) -> dict[str, Method]:
        """By the names that a search takes."""
        return self.models.by_label

    @property
    def has_pictures(self) -> bool:
        return not holds_own_vectors(self.snapshot.manifest)

    @property
    def next_id(self) -> int:
        """Images that are added later get this id or a higher one."""
        return self.snapshot.manifest.next_id

    @property
    def version(self) -> str:
        """Names the commit."""
        return str(self.snapshot.commit)

    def item(self, name: int | str) -> Item:
        """By id or by exact key, or else `NotIndexedError`."""
        return self.items([exact_id(self.snapshot, name)])[0]

    def items(self, ids: Ids | Sequence[int]) -> list[Item]:
        return read_items(self.snapshot, np.asarray(ids, np.int64))

    def content(self, item: Item) -> Content:
        return content_of(self.snapshot, item)

    def part(self, item: Item, time: float | None = None, page: int | None = None) -> Part | None:
        """Where the file's indexed picture nearest to that time or page is. None for a still image."""
        return part_near(self.snapshot, item, Part(time, page))

    def ids_of(self, keys: Iterable[str]) -> Ids:
        """Of those keys that exist."""
        return self.snapshot.ids_of(keys)

    def ids(
        self, where: Iterable[Filter] = (), under: PathLike | None = None, cell: int | None = None
    ) -> Ids:
        """In the order in which they were added. `cell` is one of the map's."""
        from lookalike.search.color_map import in_cell

        pool = pool_of(self.snapshot, where, under)
        return pool.ids if cell is None else in_cell(self.models, pool, cell)

    @property
    def has_map(self) -> bool:
        from lookalike.search.color_map import map_method

        return map_method(self.models) is not None

    def map_cells(self, where: Iterable[Filter] = (), under: PathLike | None = None) -> list[Ids]:
        """The images in each cell of the `som-dwt` method's square map, row by row."""
        from lookalike.search.color_map import map_cells

        return map_cells(self.models, pool_of(self.snapshot, where, under))

    def folders(self) -> list[tuple[str, int]]:
        """Each with its images at any depth, largest first, from the deepest one that holds every file."""
        return self.snapshot.keep("folder list", lambda: _below_the_top(sizes_of_folders(self.snapshot)))


def _below_the_top(sizes: Counter[str]) -> list[tuple[str, int]]:
    # The folders that are their own parents are the roots: one, or one for each drive, bucket and host.
    total = sum(size for path, size in sizes.items() if path == parent_of(path))
    top = max((path for path, size in sizes.items() if size == total), key=len, default="")
    return [(path, size) for path, size in sizes.most_common() if path.startswith(top)]
