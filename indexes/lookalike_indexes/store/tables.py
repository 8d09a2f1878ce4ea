"""Reading rows through an LMDB transaction: what a snapshot and a write transaction have in common."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask, Matrix, Record
from lookalike_indexes.errors import RESTORE, IndexDamagedError
from lookalike_indexes.store import fields, layout, models, parts
from lookalike_indexes.store.columns import Bitmap, Column
from lookalike_indexes.store.environment import newest_store
from lookalike_indexes.store.fields import Value
from lookalike_indexes.store.manifest import Manifest, SpaceInfo
from lookalike_indexes.store.packs import Packs
from lookalike_indexes.store.parts import Part
from lookalike_indexes.store.records import RecordColumn


class Tables:
    """Keys and fields are a file's, and any of its rows reads them. Vectors and records are a row's own."""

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

    def ids_in_order(self, keys: Iterable[str]) -> Ids:
        """One for each key: -1 if it does not exist."""
        names = [layout.named(layout.ID, layout.encode_text(key)) for key in keys]
        found = dict(self.txn.cursor().getmulti(names))
        return np.array([layout.number_of(found[name]) if name in found else -1 for name in names], np.int64)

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
        ids = self.files_of(ids) if self.manifest.parts else ids
        get, numbered, decode = self.txn.get, layout.numbered, layout.decode_text
        return [decode(get(numbered(layout.KEY, id_))) for id_ in ids.tolist()]

    def values(self, name: str, ids: Ids) -> list[Value | None]:
        """One field of these rows; None where a row lacks it."""
        if name not in self.manifest.fields:
            return [None] * len(ids)
        kind, text_of = self.manifest.fields[name].kind, cache(partial(self._text, name))
        stored, found = self.field_column(name).get(self.files_of(ids))
        return [
            fields.decode(kind, value, text_of) if present else None
            for value, present in zip(stored.tolist(), found.tolist(), strict=True)
        ]

    def files_of(self, ids: Ids) -> Ids:
        """The id of each row's file."""
        if not self.manifest.parts:
            return ids
        stored, found = self.part_column().get(ids)
        return np.where(found, stored["file"], ids)

    def rows_of(self, ids: Ids) -> Ids:
        """Every row of each one's file, file after file."""
        if not self.manifest.parts:
            return ids
        stored, found = self.part_column().get(ids)
        return parts.runs(np.where(found, stored["file"], ids), np.where(found, stored["count"], 1))

    def parts(self, ids: Ids) -> list[Part]:
        """Where in its file each row is."""
        if not self.manifest.parts:
            return [Part()] * len(ids)
        return parts.decoded(*self.part_column().get(ids))

    def parts_of_file(self, id_: int) -> list[Part]:
        """As they were given to `Transaction.add`."""
        found = self.parts(self.rows_of(np.array([id_]))) if self.manifest.parts else []
        return [] if found == [Part()] else found

    def all_files(self) -> Ids:
        """`files_of` for every id."""
        files = np.arange(self.manifest.next_id)
        for ids, stored in self.part_column().pages():
            files[ids] = stored["file"]
        return files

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
        """Whether it is among `texts`, or in a field of lists, a member of one."""
        if self.manifest.fields[name].kind == "list":
            member = fields.list_text([text])
            return any(member in members for _, members in self.texts(name))
        code: int = fields.encode(name, "text", text)
        return self.txn.get(self.text_prefix(name) + code.to_bytes(8, "big")) is not None

    def stored_vectors(self, space: str, ids: Ids) -> tuple[Matrix, Mask]:
        """The vectors of these ids, and which of them have one."""
        return self.vector_column(self.manifest.spaces[space]).get(ids)

    def records(self, space: str, ids: Ids) -> list[Record]:
        """Each of these rows must have one."""
        records = self.record_column(self.manifest.spaces[space]).get(ids)
        found = [record for record in records if record is not None]
        if len(found) < len(ids):
            raise IndexDamagedError(f"some records of {space} are missing. {RESTORE}")
        return found

    def lacking(self, space: str) -> Mask:
        """By id: the files that have nothing in a space. A file's rows are filled in one commit."""
        size = self.manifest.next_id
        lacking = self.live_bits().mask(size)
        if space in self.manifest.spaces:
            lacking &= ~self.filled_bits(self.manifest.spaces[space]).mask(size)
        return lacking

    def identity(self, space: str) -> str:
        """The space's full name. Two indexes' vectors compare if theirs are equal."""
        fingerprint = self.manifest.spaces[space].fingerprint
        return f"{space}+{models.fingerprint(self.model(space)) if fingerprint is None else fingerprint}"

    def model(self, space: str) -> dict[str, NDArray[Any]]:
        raw = self.txn.get(layout.numbered(layout.MODEL, self.manifest.spaces[space].number))
        return {} if raw is None else models.unpack(layout.verified(raw, f"the model of {space}"))

    def attachment(self, id_: int) -> bytes | None:
        """None if the row has none, or if a later commit has erased it."""
        if (extent := self.packs.extent(id_)) is None:
            raw = self.txn.get(layout.numbered(layout.INLINE, id_))  # format 1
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

    def record_column(self, space: SpaceInfo) -> RecordColumn:
        return RecordColumn(self.txn, space.number, space.page_size or 1)

    def part_column(self) -> Column:
        return Column(self.txn, parts.COLUMN_NUMBER, parts.ENTRY)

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
