"""Telling moved and merely touched files from new ones, by the hash of their content."""

import os
from collections.abc import Callable, Iterable

import numpy as np

from lookalike.build.extract.loading import Entry, digests_of
from lookalike.build.history import vanished
from lookalike.build.scan.findings import chunks
from lookalike.catalog.items import Item, read_items, read_members
from lookalike.sources.files import identity_at
from lookalike.sources.local.pairing import pair_up
from lookalike_indexes import Ids, Mask
from lookalike_indexes.store.tables import Tables


class Origins:
    """The rows that a file may have been: those that are `gone` or `changed`, and those renamed from afar."""

    def __init__(self, tables: Tables, gone: Mask, changed: Mask, afar: Mask, inodes: Ids) -> None:
        """A row from `afar` is offline or was not scanned, so a file like it may as well be its backup.

        Only the same inode, among those of the new files, shows that it is the same file.
        """
        self._tables = tables
        self._changed = changed
        self._afar = afar
        self._free = gone | changed
        if len(inodes) and afar.any():
            stored, _ = tables.whole_field("inode")
            ids = np.flatnonzero(afar & (stored > 0) & np.isin(stored, inodes))
            for id_, key in zip(ids.tolist(), tables.keys(ids), strict=True):
                self._free[id_] = identity_at(key) != stored[id_]
        self._sizes = set(tables.values("size", np.flatnonzero(self._free)))
        self._has_members = bool(self._sizes) and any(read_members(tables, np.flatnonzero(self._free)))

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def moves(self, entries: Iterable[Entry], advance: Callable[[int], object]) -> dict[int, Entry]:
        """By row, the file that it now is. Only a file of the same size as such a row is read."""
        by_digest: dict[bytes, list[Entry]] = {}
        for chunk in chunks(entries):
            alike = list(filter(self._may_be_known, chunk))
            for entry, digest in zip(alike, digests_of(alike), strict=True):
                if digest and self._tables.first_with_digest(digest) is not None:
                    by_digest.setdefault(digest, []).append(entry)
            advance(len(chunk))
        twins = {digest: self._tables.ids_with_digest(digest) for digest in by_digest}
        rows = np.concatenate([np.zeros(0, np.int64), *twins.values()])
        items = {item.id: item for item in read_items(self._tables, rows[self._free[rows]], metadata=False)}
        moves: dict[int, Entry] = {}
        for digest, files in by_digest.items():
            free = [items[id_] for id_ in twins[digest].tolist() if id_ in items]
            # A file that vanished earlier and is back must not take the row of a twin that has gone since.
            back = {
                (old.inode, old.mtime) for old in vanished.with_content(self._tables, digest) if old.inode
            }
            back -= {(row.inode, row.mtime) for row in free}
            moves |= self._paired(free, [file for file in files if (file.inode, file.mtime) not in back])
        return moves

    def _may_be_known(self, entry: Entry) -> bool:
        """A table does not tell the sizes of its images."""
        return self._has_members if entry.member and entry.member.column else entry.size in self._sizes

    def _paired(self, rows: list[Item], files: list[Entry]) -> dict[int, Entry]:
        by_key = {file.key: file for file in files}
        # A file that was only touched, or edited in place, keeps its row from any copy of what it was.
        staying = {
            row.id
            for row in rows
            if self._changed[row.id] and row.inode and identity_at(row.key) == row.inode
        }
        moves = {row.id: by_key.pop(row.key) for row in rows if row.id in staying and row.key in by_key}
        rows, files = [row for row in rows if row.id not in staying], list(by_key.values())
        afar = {position for position, row in enumerate(rows) if self._afar[row.id]}
        for new, old in pair_up(rows, files, proven_only=afar).items():
            if not (self._changed[rows[old].id] and _is_editors_backup(files[new].key, rows[old].key)):
                moves[rows[old].id] = files[new]
        return moves


def _is_editors_backup(path: str, of: str) -> bool:
    """Such as `a.jpg~` and `a.jpg_original`."""
    return path != of and path.startswith(of) and os.sep not in path.removeprefix(of)
