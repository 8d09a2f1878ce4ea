"""Telling moved and merely touched files from new ones, by the hash of their content."""

import os
from collections.abc import Sequence

import numpy as np

from lookalike.build.loading import Source, read
from lookalike.folders import folder_of
from lookalike.items import digest_of
from lookalike_indexes import Ids, Mask
from lookalike_indexes.tables import Tables
from lookalike_indexes.transaction import Transaction


class Origins:
    """The rows that a file may have been: those that are `gone` or `changed`, and those renamed from afar."""

    def __init__(self, tables: Tables, gone: Mask, changed: Mask, afar: Mask, inodes: Ids) -> None:
        """A row from `afar` is offline or was not scanned, so a file like it may as well be its backup.

        Only the same inode, among those of the new files, shows that it is the same file.
        """
        self._tables = tables
        self._changed = changed
        self._free = gone | changed
        self._renamed: dict[int, int] = {}  # inode: row
        if len(inodes) and afar.any():
            stored, _ = tables.whole_field("inode")
            ids = np.flatnonzero(afar & (stored > 0) & np.isin(stored, inodes))
            for id_, key in zip(ids.tolist(), tables.keys(ids), strict=True):
                if not os.path.lexists(key):
                    self._renamed[int(stored[id_])] = id_
        candidates = np.append(np.flatnonzero(self._free), np.fromiter(self._renamed.values(), np.int64))
        self._sizes = set(tables.values("size", candidates))
        self._twins: dict[bytes, list[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def claim(self, source: Source) -> int | None:
        """The row that this file was, if any. Only a file of the same size as such a row is read."""
        if source.size not in self._sizes or not isinstance(content := read(source), bytes):
            return None
        digest, own = digest_of(content), self._tables.id_of(source.key)
        if own is not None and self._free[own] and self._has(own, digest):
            return self._take(own)
        if (renamed := self._renamed.pop(source.inode, None)) is not None and self._has(renamed, digest):
            return renamed
        if digest not in self._twins:
            self._twins[digest] = self._tables.ids_with_digest(digest)[::-1].tolist()
        while self._twins[digest]:
            if self._free[twin := self._twins[digest].pop()] and not self._is_in_place(twin, digest):
                return self._take(twin)
        return None

    def _take(self, id_: int) -> int:
        self._free[id_] = False
        return id_

    def _has(self, id_: int, digest: bytes) -> bool:
        return self._tables.values("digest", np.array([id_])) == [digest]

    def _is_in_place(self, id_: int, digest: bytes) -> bool:
        """Whether a row's own file was only touched, so that a copy elsewhere must not take the row."""
        content = read(Source(self._tables.keys(np.array([id_]))[0])) if self._changed[id_] else None
        return isinstance(content, bytes) and digest_of(content) == digest


def put_places(transaction: Transaction, ids: Ids, sources: Sequence[Source]) -> None:
    """The fields that say where, and as of when, these rows are files."""
    transaction.put_values("folder", ids, [folder_of(one.key) if one.is_file else None for one in sources])
    transaction.put_values("mtime", ids, [one.mtime for one in sources])
    transaction.put_values("inode", ids, [one.inode or None for one in sources])
