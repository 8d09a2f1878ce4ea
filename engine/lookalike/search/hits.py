"""Search results, and how they show as pictures."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, overload

from lookalike.catalog.items import Key
from lookalike.images.decode import Region
from lookalike.images.picture import Picture, Size
from lookalike.render.text import json_value, place_in_file
from lookalike.search.details import Details, LazyMetadata
from lookalike.search.queries import Example
from lookalike_indexes.store.parts import Part

if TYPE_CHECKING:
    from PIL import Image

_SHOWN_IN_A_NOTEBOOK = 59  # ten rows, with the query


class _Ranked(NamedTuple):
    rank: int  # from 1
    key: str
    distance: float
    id: int  # never reused within an index


class Hit(_Ranked):
    """It unpacks and compares as `(rank, key, distance, id)`. The rest is None where it does not apply."""

    verified: bool | None = None  # by geometry
    box: Region | None = None  # where the query is, in the hit's upright pixels
    time: float | None = None  # seconds into a video
    page: int | None = None  # from 1
    _size: Size = (1, 1)  # of the picture that `box` is in
    _metadata: LazyMetadata | None = None

    @property
    def metadata(self) -> dict[str, Any]:
        return {} if self._metadata is None else self._metadata.by_id()[self.id]

    def to_json(self) -> dict[str, Any]:
        """As `--json` and HTTP give it."""
        where = {"verified": self.verified, "box": self.box, "time": self.time, "page": self.page}
        metadata = {name: json_value(value) for name, value in self.metadata.items()}
        return {**self._asdict(), "metadata": metadata, **where}


class Hits(list[Hit]):
    """A list of hits, best first. A notebook shows it as pictures, also after the collection is closed."""

    def __init__(
        self,
        hits: Iterable[Hit],
        details: Details | None = None,
        query: Example | None = None,
        region: Region | None = None,
    ) -> None:
        super().__init__(hits)
        self._details = details
        self._query = query
        self._region = region

    def attach(self, metadata: LazyMetadata) -> None:
        for hit in self:
            hit._metadata = metadata

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_details": None}  # an open database cannot leave its process

    @overload
    def __getitem__(self, position: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> Hits: ...
    def __getitem__(self, position: SupportsIndex | slice) -> Hit | Hits:
        if isinstance(position, slice):
            return Hits(super().__getitem__(position), self._details, self._query, self._region)
        return super().__getitem__(position)

    def sheet(self, title: str = "") -> Image.Image:
        """A contact sheet of the query and the hits."""
        from lookalike.render.sheet import MAX_TILES, Tile, contact_sheet

        with ThreadPoolExecutor() as threads:
            pictures = list(threads.map(self._matched_picture, self[:MAX_TILES]))
        pictures += [None] * (len(self) - len(pictures))
        tiles = [
            Tile(shown, _caption(hit), _short_name(hit.key), box=_shares(hit))
            for hit, shown in zip(self, pictures, strict=True)
        ]
        if self._query is not None and (query := self._picture(self._query, self._region)):
            name = _short_name(os.fspath(self._query)) if isinstance(self._query, str | os.PathLike) else ""
            tiles.insert(0, Tile(query, "query", name, marked=True))
        return contact_sheet(tiles, title=title)

    def _picture(self, example: Example, region: Region | None = None) -> Picture | None:
        return self._details.picture(example, region) if self._details else None

    def _matched_picture(self, hit: Hit) -> Picture | None:
        return self._details.picture(Key(hit.key), part=Part(hit.time, hit.page)) if self._details else None

    def _repr_html_(self) -> str | None:
        if not (self._details and self._details.has_pictures()):
            return None
        encoded = io.BytesIO()
        shown = self[:_SHOWN_IN_A_NOTEBOOK]
        shown.sheet(f"The first {len(shown)} of {len(self):,} hits" * (len(shown) < len(self))).save(
            encoded, "jpeg", quality=88
        )
        source = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        return f'<img src="{source}" alt="{len(self)} hits" style="max-width: 100%">'


def _shares(hit: Hit) -> tuple[float, ...] | None:
    return hit.box and tuple(length / side for length, side in zip(hit.box, 2 * hit._size, strict=True))


def _caption(hit: Hit) -> str:
    return "  ·  ".join(
        filter(None, (str(hit.rank), f"{hit.distance:.4g}", place_in_file(hit.time, hit.page)))
    )


def _short_name(key: str) -> str:
    return os.sep.join(key.split(os.sep)[-2:])
