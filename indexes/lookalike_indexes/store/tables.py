"""Reading rows through an LMDB transaction: what a snapshot and a write transaction have in common."""

import io
import json
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix
from lookalike_indexes.errors import IndexDamagedError
from lookalike_indexes.store import fields, layout
from lookalike_indexes.store.columns import Bitmap, Column
from lookalike_indexes.store.environment import newest_store
from lookalike_indexes.store.fields import Value
from lookalike_indexes.store.manifest import Manifest, SpaceInfo
from lookalike_indexes.store.packs import Packs


class Tables:
    def __init__(self, txn: lmdb.Transaction, manifest: Manifest, folder: Path) -> None:
        self.txn = txn
        self.manifest = manifest
        self.folder = folder

    def __len__(self) -> int:
        return self.manifest.count

    def id_of(self, key: str) -> int | None:
        raw = self.txn.get(layout.named(layout.ID, layout.encode_text(key)))
        return None if raw is None else layout.number_of(raw)

    def ids_of(self, keys: Iterable[str]) -> Ids:
        """The ids of those keys that exist."""
        found = self.txn.cursor().getmulti([layout.named(layout.ID, layout.encode_text(key)) for key in keys])
        return np.array([layout.number_of(number) for _, number in found], np.int64)

    def ids_with_digest(self, digest: bytes) -> Ids:
        found = layout.entries(self.txn, layout.DIGEST + digest)
        return np.array([layout.number_of(key) for key, _ in found], np.int64)

    def first_with_digest(self, digest: bytes) -> int | None:
        return next(
            (layout.number_of(key) for key, _ in layout.entries(self.txn, layout.DIGEST + digest)), None
        )

    def exists(self, id_: int) -> bool:
        return 0 <= id_ < self.manifest.next_id and self.txn.get(layout.numbered(layout.KEY, id_)) is not None

    def keys(self, ids: Ids) -> list[str]:
        get, numbered, decode = self.txn.get, layout.numbered, layout.decode_text
        return [decode(get(numbered(layout.KEY, id_))) for id_ in ids.tolist()]

    def values(self, name: str, ids: Ids) -> list[Value | None]:
        """One field of these rows; None where a row lacks it."""
        if name not in self.manifest.fields:
            return [None] * len(ids)
        kind, text_of = self.manifest.fields[name].kind, cache(partial(self._text, name))
        stored, found = self.field_column(name).get(ids)
        return [
            fields.decode(kind, value, text_of) if present else None
            for value, present in zip(stored.tolist(), found.tolist(), strict=True)
        ]

    def whole_field(self, name: str) -> tuple[NDArray[Any], Mask]:
        """One field as it is stored, indexed by id, and which ids have it."""
        size, info = self.manifest.next_id, self.manifest.fields.get(name)
        stored, found = np.zeros(size, fields.DTYPES[info.kind if info else "number"]), np.zeros(size, bool)
        for ids, rows in self.field_column(name).pages() if info else ():
            stored[ids], found[ids] = rows, True
        return stored, found

    def texts(self, name: str) -> Iterator[tuple[int, str]]:
        """The distinct values of a text field, with the codes that stand for them."""
        for key, raw in layout.entries(self.txn, self.text_prefix(name)):
            yield int.from_bytes(key[-8:], "big"), layout.decode_text(raw)

    def has_text(self, name: str, text: str) -> bool:
        """Whether it is among `texts`."""
        code: int = fields.encode(name, "text", text)
        return self.txn.get(self.text_prefix(name) + code.to_bytes(8, "big")) is not None

    def stored_vectors(self, space: str, ids: Ids) -> tuple[Matrix, Mask]:
        """The vectors of these ids, and which of them have one."""
        return self.vector_column(self.manifest.spaces[space]).get(ids)

    def lacking(self, space: str) -> Mask:
        """By id: the rows that have no vector in a space."""
        size = self.manifest.next_id
        lacking = self.live_bits().mask(size)
        if space in self.manifest.spaces:
            lacking &= ~self.filled_bits(self.manifest.spaces[space]).mask(size)
        return lacking

    def model(self, space: str) -> dict[str, NDArray[Any]]:
        raw = self.txn.get(layout.numbered(layout.MODEL, self.manifest.spaces[space].number))
        if raw is None:
            return {}
        return dict(np.load(io.BytesIO(layout.verified(raw, f"the model of {space}")), allow_pickle=False))

    def attachment(self, id_: int) -> bytes | None:
        """None if the row has none, or if a later commit has erased it."""
        if (extent := self.packs.extent(id_)) is None:
            raw = self.txn.get(layout.numbered(layout.INLINE, id_))
            return None if raw is None else layout.verified(raw, f"the attachment of row {id_}")
        while (content := self.packs.read(extent)) is None:
            store = newest_store(self.folder)
            with store.env.begin() as txn:  # a pack does not wait for readers, as LMDB's pages do
                latest = Packs(txn, self.manifest, self.folder).extent(id_)
            if latest is None:
                return None
            if latest == extent:
                raise IndexDamagedError(
                    f"what the index kept of '{self.keys(np.array([id_]))[0]}' is missing or has changed. "
                    "Remove it from the index, and add it again"
                )
            extent = latest
        return content

    @cached_property
    def packs(self) -> Packs:
        return Packs(self.txn, self.manifest, self.folder)

    def note(self, name: str) -> Any:
        raw = self.txn.get(layout.named(layout.NOTE, layout.encode_text(name)))
        return None if raw is None else _note(raw)[1]

    def notes(self, start: str = "") -> Iterator[tuple[str, Any]]:
        """Those whose names have this start, with their names."""
        for _, raw in layout.entries(self.txn, layout.name_prefix(layout.NOTE, layout.encode_text(start))):
            name, content = _note(raw)
            if name.startswith(start):
                yield name, content

    def note_names(self, start: str = "") -> Iterator[str]:
        return (name for name, _ in self.notes(start))

    def field_column(self, name: str) -> Column:
        info = self.manifest.fields[name]
        return Column(self.txn, info.number, fields.DTYPES[info.kind])

    def vector_column(self, space: SpaceInfo) -> Column:
        return Column(self.txn, space.number, "<f4", (space.width or 1,))

    def live_bits(self) -> Bitmap:
        return Bitmap(self.txn, layout.LIVE)

    def filled_bits(self, space: SpaceInfo) -> Bitmap:
        return Bitmap(self.txn, layout.numbered(layout.FILLED, space.number))

    def unsealed_bits(self, space: SpaceInfo) -> Bitmap:
        return Bitmap(self.txn, layout.numbered(layout.UNSEALED, space.number))

    def text_prefix(self, name: str) -> bytes:
        return layout.numbered(layout.TEXT, self.manifest.fields[name].number)

    def _text(self, name: str, code: int) -> str:
        return layout.decode_text(self.txn.get(self.text_prefix(name) + code.to_bytes(8, "big")))


def _note(raw: bytes) -> Any:
    return json.loads(layout.verified(raw, "a note"))
