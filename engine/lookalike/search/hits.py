"""Search results, and how they show as pictures."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex, overload

from lookalike.catalog.items import Key, holds_own_vectors
from lookalike.catalog.view import View
from lookalike.errors import LookalikeError
from lookalike.images.decode import Region
from lookalike.images.picture import Picture
from lookalike.search.queries import Example, picture_of
from lookalike_indexes.database import Database

if TYPE_CHECKING:
    from PIL import Image

_SHOWN_IN_A_NOTEBOOK = 59  # ten rows, with the query


class Hit(NamedTuple):
    rank: int  # from 1
    key: str
    distance: float
    id: int  # never reused within an index


class Hits(list[Hit]):
    """A list of hits, best first. A notebook shows it as pictures, also after the collection is closed."""

    def __init__(
        self, hits: Iterable[Hit], folder: Path, query: Example | None = None, region: Region | None = None
    ) -> None:
        super().__init__(hits)
        self._folder = folder
        self._query = query
        self._region = region

    @overload
    def __getitem__(self, position: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> Hits: ...
    def __getitem__(self, position: SupportsIndex | slice) -> Hit | Hits:
        if isinstance(position, slice):
            return Hits(super().__getitem__(position), self._folder, self._query, self._region)
        return super().__getitem__(position)

    def sheet(self, title: str = "") -> Image.Image:
        """A contact sheet of the query and the hits."""
        from lookalike.render.sheet import MAX_TILES, Tile, contact_sheet

        database = Database(self._folder)

        def picture(example: Example, region: Region | None = None) -> Picture | None:
            try:
                with View(database.snapshot(), self._folder, {}) as view:
                    return picture_of(view, example, region)
            except LookalikeError:  # an offline file gets a placeholder
                return None

        with ThreadPoolExecutor() as threads:
            pictures = list(threads.map(picture, [Key(hit.key) for hit in self[:MAX_TILES]]))
        pictures += [None] * (len(self) - len(pictures))
        tiles = [
            Tile(shown, f"{hit.rank}  ·  {hit.distance:.4g}", _short_name(hit.key))
            for hit, shown in zip(self, pictures, strict=True)
        ]
        if self._query is not None and (query := picture(self._query, self._region)):
            name = _short_name(os.fspath(self._query)) if isinstance(self._query, str | os.PathLike) else ""
            tiles.insert(0, Tile(query, "query", name, marked=True))
        return contact_sheet(tiles, title=title)

    def _repr_html_(self) -> str | None:
        with View(Database(self._folder).snapshot(), self._folder, {}) as view:
            if holds_own_vectors(view.snapshot.manifest):
                return None
        encoded = io.BytesIO()
        shown = self[:_SHOWN_IN_A_NOTEBOOK]
        shown.sheet(f"The first {len(shown)} of {len(self):,} hits" * (len(shown) < len(self))).save(
            encoded, "jpeg", quality=88
        )
        source = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        return f'<img src="{source}" alt="{len(self)} hits" style="max-width: 100%">'


def _short_name(key: str) -> str:
    return os.sep.join(key.split(os.sep)[-2:])
