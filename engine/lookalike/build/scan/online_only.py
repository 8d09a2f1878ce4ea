"""What a scan does with online-only files, which it must neither read nor take for deleted."""

import os
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.findings import Findings
from lookalike.catalog.items import Item, read_items
from lookalike.images.formats import has_known_suffix
from lookalike.render.text import counted
from lookalike.sources.files import identity_at
from lookalike.sources.local.pairing import is_same_file, pair_up
from lookalike.sources.source import SourceKind


class OnlineOnly:
    def __init__(self, findings: Findings) -> None:
        self._found = findings
        self.paths: set[str] = set()  # all that the scan has met
        self._new: list[Entry] = []
        self._waiting: set[str] = set()

    def put_off(self, entry: Entry, id_: int) -> None:
        """A new or changed one. A row that it has stays as it is."""
        if id_ < 0:
            self._new.append(entry)
        if id_ >= 0 or has_known_suffix(entry.key):
            self._waiting.add(entry.key)

    def keep(self, paths: Iterable[str]) -> None:
        """Those of which only the name is known."""
        for path in paths:
            if (id_ := self._found.tables.id_of(path)) is not None:
                self._found.seen[id_] = True
            elif has_known_suffix(path):
                self._waiting.add(path)

    def follow_moves(self) -> None:
        """With no content to go by, it takes the size, the mtime, and either the inode or the name."""
        if not self._new:
            return
        found, tables = self._found, self._found.tables
        unseen = tables.live_bits().mask(len(found.seen)) & ~found.seen
        unseen[[*found.moves]] = False
        unseen &= np.isin(tables.whole_field("mtime")[0], [entry.mtime or 0 for entry in self._new])
        alike = defaultdict[object, tuple[list[Item], list[Entry]]](lambda: ([], []))
        for row in read_items(tables, np.flatnonzero(unseen), metadata=False):
            if row.source is SourceKind.LOCAL and (found.gone[row.id] or identity_at(row.key) != row.inode):
                alike[row.size, row.mtime][0].append(row)
        for entry in self._new:
            alike[entry.size, entry.mtime][1].append(entry)
        for rows, entries in alike.values():
            for new, old in pair_up(rows, entries).items():
                row, entry = rows[old], entries[new]
                is_namesake = os.path.basename(row.key) == os.path.basename(entry.key)
                if is_same_file(row, entry) or (is_namesake and found.gone[row.id]):
                    found.moves[row.id], found.gone[row.id] = entry, False
                    self._waiting.discard(entry.key)

    def notes(self) -> list[str]:
        if not self._waiting:
            return []
        return [
            f"passed over {counted(len(self._waiting), 'online-only file')}, such as {min(self._waiting)}. "
            "Once they are downloaded, the next build takes them in"
        ]
