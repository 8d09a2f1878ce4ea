"""The changes that one commit can make. All of them land, or none."""

import json
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from lookalike_indexes.arrays import Ids, Matrix, Record
from lookalike_indexes.distances import checked_vectors
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.metric import Metric
from lookalike_indexes.records import SpaceKind, split_postings
from lookalike_indexes.store import fields, layout
from lookalike_indexes.store.manifest import FieldInfo, SpaceInfo
from lookalike_indexes.store.models import Model, fingerprint, pack
from lookalike_indexes.store.parts import Part, entries, runs
from lookalike_indexes.store.records import page_size_for
from lookalike_indexes.store.tables import Tables


class Transaction(Tables):
    def add(self, keys: Sequence[str], parts: Sequence[Sequence[Part]] = ()) -> Ids:
        """New files, with ids that were never used. A file that has one of the keys already is removed.

        `parts` lists each file's pictures, or none for a plain one. `rows_of` then gives all their ids.
        """
        counts = np.array([len(some) or 1 for some in parts]) if parts else np.ones(len(keys), np.int64)
        ids: Ids = self.manifest.next_id + counts.cumsum() - counts
        self._assign_keys(ids, keys)
        self.live_bits().set(ids, True)
        self.manifest.next_id += int(counts.sum())
        self.manifest.count += len(keys)
        if any(parts):
            stored = np.concatenate(
                [entries(id_, some) for id_, some in zip(ids.tolist(), parts, strict=True)]
            )
            self.part_column().put(runs(ids, np.array(list(map(len, parts)))), stored)
            self.manifest.parts += len(stored)
        return ids

    def rename(self, ids: Ids, keys: Sequence[str]) -> None:
        """Give files other keys. They may swap; any other file that has one of the keys is removed."""
        self._release_keys(ids)
        self._assign_keys(ids, keys)

    def remove(self, ids: Ids) -> None:
        """Remove existing files. Their copies in segments stay until a merge, behind a cleared live bit."""
        ids = np.unique(self.files_of(ids))
        rows = self.rows_of(ids)
        self._release_keys(ids)
        for id_ in ids.tolist():
            self.txn.delete(layout.numbered(layout.KEY, id_))
        self.detach(ids)
        for name in self.manifest.fields:
            self._clear_values(name, ids)
        for space in self.manifest.spaces.values():
            holds_vectors = space.kind is SpaceKind.VECTORS
            (self.vector_column(space) if holds_vectors else self.record_column(space)).delete(rows)
            self.filled_bits(space).set(rows, False)
            self.unsealed_bits(space).set(rows, False)
        if self.manifest.parts:
            self.manifest.parts -= int(self.part_column().get(rows)[1].sum())
            self.part_column().delete(rows)
        self.live_bits().set(ids, False)
        self.manifest.count -= len(ids)

    def put_vectors(self, name: str, ids: Ids, vectors: Matrix) -> None:
        """Give vectors to rows that have none in this space."""
        if not len(ids):
            return
        space = self.manifest.spaces[name]
        vectors = checked_vectors(vectors, space.metric, space.width)
        space.width = vectors.shape[1]
        self.vector_column(space).put(ids, vectors)
        self.filled_bits(space).set(ids, True)
        self.unsealed_bits(space).set(ids, True)

    def put_records(self, name: str, ids: Ids, records: Sequence[Record]) -> None:
        """Give records to rows that have none in this space."""
        if not len(ids):
            return
        space = self.manifest.spaces[name]
        if space.kind is SpaceKind.POSTINGS:
            for record in records:  # one that cannot be read would fail every later seal
                split_postings(record)
            self.unsealed_bits(space).set(ids, True)
        space.page_size = space.page_size or page_size_for(records)
        self.record_column(space).put(ids, records)
        self.filled_bits(space).set(ids, True)

    def put_values(self, name: str, ids: Ids, values: Sequence[Any]) -> None:
        """Set one field of some files; None clears it. A field's first value decides its kind."""
        present = np.array([not fields.is_missing(value) for value in values], bool)
        values = list(compress(values, present.tolist()))
        if name in self.manifest.fields:
            self._clear_values(name, ids if self.manifest.fields[name].kind == "digest" else ids[~present])
        if not values:
            return
        known = self.manifest.fields.get(name)
        kind, stored = fields.encode_all(name, known.kind if known else None, values)
        self.manifest.fields[name] = known or FieldInfo(self.manifest.take_number(), kind)
        ids = ids[present]
        self.field_column(name).put(ids, stored)
        if kind in fields.IN_A_DICTIONARY:
            for code, value in dict(zip(stored.tolist(), values, strict=True)).items():
                text = layout.encode_text(fields.as_text(kind, value))
                self.txn.put(self.text_prefix(name) + code.to_bytes(8, "big"), text)
        if kind == "digest":
            for id_, digest in zip(ids.tolist(), values, strict=True):
                self.txn.put(layout.numbered(layout.DIGEST + digest, id_), b"")

    def attach(self, id_: int, content: bytes) -> None:
        """Keep some bytes with a row, in a form that can be erased."""
        self.packs.append(id_, content)

    def detach(self, ids: Ids) -> None:
        """Drop the attachments of these files' rows. `Writer.tidy` erases the bytes."""
        for id_ in self.rows_of(ids).tolist() if any(layout.entries(self.txn, layout.PACK)) else ():
            self.packs.release(id_)

    def put_note(self, name: str, content: Any) -> None:
        """Keep a JSON value under a name that belongs to no row; None removes it."""
        key = layout.named(layout.NOTE, layout.encode_text(name))
        layout.replace(self.txn, key, None if content is None else json.dumps([name, content]).encode())

    def create_space(
        self, name: str, metric: Metric, model: Model, kind: SpaceKind = SpaceKind.VECTORS, **details: Any
    ) -> None:
        """The model lives and dies with the vectors or records that were made with it."""
        self.drop_space(name)
        space = self.manifest.spaces[name] = SpaceInfo(
            self.manifest.take_number(), metric, details=details, kind=kind, fingerprint=fingerprint(model)
        )
        if model:
            self.txn.put(layout.numbered(layout.MODEL, space.number), layout.with_checksum(pack(model)))

    def rename_space(self, name: str, new_name: str) -> None:
        """Put a space in the place of another, if there is one."""
        self.drop_space(new_name)
        self.manifest.spaces[new_name] = self.manifest.spaces.pop(name)

    def drop_space(self, name: str) -> None:
        if space := self.manifest.spaces.pop(name, None):
            for prefix in (layout.COLUMN, layout.FILLED, layout.UNSEALED, layout.MODEL):
                layout.delete_entries(self.txn, layout.numbered(prefix, space.number))

    def drop_unused_texts(self) -> None:
        for name, info in self.manifest.fields.items():
            if info.kind in fields.IN_A_DICTIONARY:
                known = np.array([code for code, _ in self.texts(name)], np.uint64)
                stored, found = self.whole_field(name)
                for code in np.setdiff1d(known, stored[found]).tolist():
                    self.txn.delete(self.text_prefix(name) + code.to_bytes(8, "big"))

    def _assign_keys(self, ids: Ids, keys: Sequence[str]) -> None:
        if len(set(keys)) < len(keys):
            raise InvalidInputError("a key is repeated")
        encoded = list(map(layout.encode_text, keys))
        names = [layout.named(layout.ID, key) for key in encoded]
        cursor = self.txn.cursor()
        if replaced := cursor.getmulti(names):
            self.remove(np.array([layout.number_of(number) for _, number in replaced], np.int64))
        cursor.putmulti(zip(layout.numbered_all(layout.KEY, ids), encoded, strict=True))
        cursor.putmulti(zip(names, layout.numbered_all(b"", ids), strict=True))

    def _release_keys(self, ids: Ids) -> None:
        for key in self.keys(ids):
            self.txn.delete(layout.named(layout.ID, layout.encode_text(key)))

    def _clear_values(self, name: str, ids: Ids) -> None:
        if self.manifest.fields[name].kind == "digest":
            for id_, digest in zip(ids.tolist(), self.values(name, ids), strict=True):
                if isinstance(digest, bytes):
                    self.txn.delete(layout.numbered(layout.DIGEST + digest, id_))
        self.field_column(name).delete(ids)
