"""Deciding, just before it is moved, whether a file is still spare, and what goes with it."""

import os
import secrets
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from lookalike.catalog.folders import FolderSet, known_folders
from lookalike.catalog.items import Item, read_items
from lookalike.duplicates.aside.attributes import Attributes
from lookalike.duplicates.aside.journal import Entry
from lookalike.duplicates.aside.steps import NotSpareError, RefusedError, digest_at, refusing
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.groups.selection import Selection
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Records
from lookalike.sources.keys import is_container
from lookalike.sources.local.links import is_link, mount_of
from lookalike.sources.source import SourceKind
from lookalike_indexes.store.tables import Tables


class Verdicts:
    """What holds for a whole run. Groups come from the caller, and may be old or made up."""

    def __init__(self, tables: Tables, keepers: Iterable[str], selection: Selection) -> None:
        self._index, self._selection = tables.folder, selection
        self._kept = set(filter(None, map(_identity, keepers)))

    def objection(self, spare: Item, kept: Item) -> str | None:
        if {spare.source, kept.source} != {SourceKind.LOCAL}:
            return "only files in local folders are moved"
        if self._selection.protects(spare):
            return "it is in a protected folder"
        if not self._selection.has(spare):
            return "it is outside the folder or the filters of this run"
        if is_link(spare.key) or self.is_kept(spare.key):
            return "it is a link, or the same file as one that is kept, so it takes no space"
        if spare.digest != kept.digest:
            relation = self._records.relation(spare.digest or b"", kept.digest or b"")
            if relation is None or relation.objections[0]:
                return f"it is not known to be a copy of {kept.key}"
        return None

    def is_kept(self, path: str) -> bool:
        return _identity(path) in self._kept

    @cached_property
    def _records(self) -> Records:
        return Records(self._index)


class Planner:
    """It reads each folder once, so make a new one for every few hundred files."""

    def __init__(self, tables: Tables, verdicts: Verdicts) -> None:
        self._tables, self._verdicts = tables, verdicts
        self._folders = FolderSet(known_folders(tables.manifest))
        self._marks, self._surroundings = Marks(tables.folder), Surroundings()
        self._linked_to, self._mount_of = cache(self._targets_of_links), cache(mount_of)

    def plan(self, spare_key: str, kept_key: str) -> tuple[list[Entry], bytes]:
        """The spare file and then its sidecars, and the digest that the kept file must have."""
        spare, kept = self._item(spare_key), self._item(kept_key)
        if spare is None or kept is None:
            raise RefusedError("it is not in the index" if kept else f"{kept_key} is not in the index")
        if cause := self._verdicts.objection(spare, kept) or self._objection(spare, kept):
            raise NotSpareError(cause)
        with refusing():
            entry = self._entry(spare.key, (spare.digest or b"").hex(), kept.key)
            return [entry, *self._sidecars(entry)], kept.digest or b""

    def _objection(self, spare: Item, kept: Item) -> str | None:
        if self._marks.separate(spare, kept):
            return "it is marked as no duplicate"
        if spare.digest == kept.digest and self._marks.has(spare, "keep"):
            return "it is marked as the one to keep"
        if link := self._linked_to(spare.digest or b"").get(os.path.realpath(spare.key)):
            return f"a link leads to it: {link}"
        return self._surroundings.objection(spare.key, kept)

    def _sidecars(self, picture: Entry) -> Iterator[Entry]:
        """One that another file has too stays with that file."""
        own = list(filter(os.path.lexists, self._surroundings.named_after(picture.path)))
        kept = list(filter(os.path.isfile, self._surroundings.named_after(picture.kept))) if own else []
        twins = {digest_at(path): path for path in kept}
        for path in own:
            if any(map(os.path.lexists, self._surroundings.owners_of(path) - {picture.path, *own})):
                continue
            item, twin = self._item(path), twins.get(digest := digest_at(path))
            is_marked = item and (self._marks.has(item, "apart") or item.digest in self._marks.twins)
            is_needed = is_marked or is_link(path) or is_container(path) or self._verdicts.is_kept(path)
            if is_needed or not twin or os.path.samefile(twin, path):
                raise NotSpareError(f"it goes with a file that must stay: {path}")
            yield self._entry(path, digest, twin, picture.token)

    def _entry(self, path: str, digest: str, kept: str, picture: str = "") -> Entry:
        item = self._item(path)
        return Entry(
            secrets.token_hex(16),
            path,
            digest,
            os.path.getsize(path),
            kept,
            Attributes.of(path),
            self._folders.enclosing(path) or os.path.dirname(path),
            "".join(self._mount_of(os.path.dirname(path))),
            picture=picture,
            is_indexed=item is not None,
            metadata=item.metadata if item else {},
            marks=self._marks.saved(bytes.fromhex(digest)),
        )

    def _item(self, key: str) -> Item | None:
        return next(iter(read_items(self._tables, self._tables.ids_of([key]))), None)

    def _targets_of_links(self, digest: bytes) -> dict[str, str]:
        keys = self._tables.keys(self._tables.ids_with_digest(digest))
        return {os.path.realpath(key): key for key in keys if os.path.isabs(key) and is_link(key)}


def _identity(path: str) -> object:
    """The same for every path that leads to one file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
