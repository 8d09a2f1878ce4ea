"""Making and removing marks. It needs no writer's lock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from lookalike.catalog.items import Item, PathLike, read_item, required_id
from lookalike.duplicates.candidates.catalog import require_images
from lookalike.duplicates.marks import MARK, ON_ONE_FILE, TWICE, Marks, value_on
from lookalike.duplicates.results import Mark
from lookalike.errors import InvalidInputError
from lookalike.sources.content import digest_of
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.ledger import Ledger


def all_marks(snapshot: Snapshot) -> list[Mark]:
    return Marks(snapshot.folder).listed(snapshot)


def mark_distinct(snapshot: Snapshot, keys: Iterable[PathLike]) -> str:
    """Record that no two of these images are duplicates. The mark follows their content, not their names."""
    digests = Counter(item.digest or b"" for item in _items(snapshot, keys))
    if digests.total() < 2:
        raise InvalidInputError("name at least two images to mark them as not duplicates of each other")
    name = digest_of(b"".join(sorted(digests.elements())))
    Ledger(snapshot.folder).write({MARK + d + name: TWICE * (n > 1) for d, n in digests.items()})
    return name.hex()


def mark_file(snapshot: Snapshot, key: PathLike, kind: Literal["keep", "apart"]) -> str:
    """The mark follows the file's row. Of identical files, one is to keep, so a new choice replaces it."""
    if kind not in ON_ONE_FILE.values():
        raise InvalidInputError(f"one file is marked as 'keep' or as 'apart', not as {kind!r}")
    (item,) = _items(snapshot, [key])
    digest, value = item.digest or b"", value_on(kind, item)
    name = digest_of(digest + (kind.encode() if kind == "keep" else value))
    Ledger(snapshot.folder).write({MARK + digest + name: value})
    return name.hex()


def unmark(snapshot: Snapshot, keys: Iterable[PathLike]) -> None:
    """Forget every mark on these images."""
    Ledger(snapshot.folder).write({}, clear=[MARK + (item.digest or b"") for item in _items(snapshot, keys)])


def remove_mark(folder: Path, id_: str) -> None:
    try:
        keys = Marks(folder).keys_of(bytes.fromhex(id_))
    except (TypeError, ValueError):
        keys = []
    if not keys:
        raise InvalidInputError(f"there is no mark {id_!r:.60}")
    Ledger(folder).write({}, clear=keys)


def put_back(folder: Path, saved: Iterable[tuple[bytes, Mapping[str, str]]]) -> None:
    """For each digest, what `Marks.saved` gave."""
    entries = {
        MARK + digest + bytes.fromhex(name)[:16]: TWICE * bool(value)
        for digest, marks in saved
        for name, value in marks.items()
    }
    if entries:
        Ledger(folder).write(entries)


def _items(snapshot: Snapshot, keys: Iterable[PathLike]) -> list[Item]:
    if isinstance(keys, str):
        raise InvalidInputError(f"give a list of keys, not the single string {keys!r}")
    require_images(snapshot)
    return [read_item(snapshot, id_) for id_ in dict.fromkeys(required_id(snapshot, key) for key in keys)]
