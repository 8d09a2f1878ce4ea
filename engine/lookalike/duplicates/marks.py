"""What users have decided about duplicates. Marks are kept in the ledger, by content."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from lookalike.catalog.items import Item
from lookalike.duplicates.results import Mark, MarkKind
from lookalike_indexes.store.ledger import Ledger
from lookalike_indexes.store.tables import Tables

MARK = b"m"  # then an image's digest and the mark's name
TWICE = b"2"  # the value if a mark names the content twice. That of a mark on one file is its kind and id
ON_ONE_FILE: dict[bytes, MarkKind] = {b"keep": "keep", b"apart": "apart"}


class Marks:
    """Two images that share a mark are never in one group."""

    def __init__(self, folder: Path) -> None:
        self._entries: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)  # by digest, then by name
        self._names: dict[bytes, set[bytes]] = defaultdict(set)
        self.twins: set[bytes] = set()  # content whose identical files are kept on purpose
        for key, value in Ledger(folder).read(MARK).items():
            self._entries[digest := key[:16]][key[16:]] = value
            if value in (b"", TWICE):
                self._names[digest].add(key[16:])
            if value == TWICE:
                self.twins.add(digest)

    def on(self, digest: bytes) -> set[bytes]:
        return self._names.get(digest, set())

    def has(self, item: Item, kind: Literal["keep", "apart"]) -> bool:
        return value_on(kind, item) in self._entries.get(item.digest or b"", {}).values()

    def separate(self, one: Item, other: Item) -> bool:
        """Whether the two must not be in one group."""
        if self.has(one, "apart") or self.has(other, "apart"):
            return True
        if one.digest == other.digest:
            return one.digest in self.twins
        return bool(self.on(one.digest or b"") & self.on(other.digest or b""))

    def together(self, items: list[Item]) -> list[Item]:
        """The first, and those of the others that no mark separates from one before them."""
        marked, joined = list[Item](), []
        for item in items:
            if item.digest not in self._names:
                joined.append(item)
            elif not any(self.separate(item, other) for other in marked):
                joined.append(item)
                marked += [item] * all(item.digest != other.digest for other in marked)
        return joined

    def saved(self, digest: bytes) -> dict[str, str]:
        """For `put_back`, since `compact` erases the marks on content that has left the index."""
        return {name.hex(): self._entries[digest][name].hex() for name in self.on(digest)}

    def listed(self, tables: Tables) -> list[Mark]:
        """Those that bear on the files that are indexed now."""
        kinds: dict[bytes, MarkKind] = {}
        keys: dict[bytes, list[str]] = defaultdict(list)
        for digest, name, value in self._all():
            ids, (kind, _, id_) = tables.ids_with_digest(digest), value.partition(b" ")
            kinds[name] = ON_ONE_FILE.get(kind, "distinct")
            named = ids[ids == int(id_)] if id_ else ids if value == TWICE else ids[:1]
            keys[name] += tables.keys(named)
        marks = (Mark(name.hex(), kind, tuple(sorted(keys[name]))) for name, kind in kinds.items())
        return sorted(
            (m for m in marks if len(m.keys) > (m.kind == "distinct")), key=lambda m: (m.keys, m.id)
        )

    def keys_of(self, name: bytes) -> list[bytes]:
        return [MARK + digest + name for digest, names in self._entries.items() if name in names]

    def _all(self) -> Iterator[tuple[bytes, bytes, bytes]]:
        return ((digest, *entry) for digest, entries in self._entries.items() for entry in entries.items())


def marked_content(key: bytes) -> bytes | None:
    """The digest that an entry of the ledger marks, if it is a mark."""
    return key.removeprefix(MARK)[:16] if key.startswith(MARK) else None


def value_on(kind: str, item: Item) -> bytes:
    return f"{kind} {item.id}".encode()
