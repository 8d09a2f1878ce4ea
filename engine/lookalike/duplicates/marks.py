"""Users' marks that some images are not duplicates of each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from lookalike.catalog.items import PathLike, read_item, required_id
from lookalike.duplicates.candidates.catalog import require_images
from lookalike.errors import InvalidInputError
from lookalike.sources.content import digest_of
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.ledger import Ledger

_MARK = b"m"  # then an image's digest and the mark's name; the value says whether the mark names it twice


class Marks:
    """Two images that share a mark are never in one group."""

    def __init__(self, folder: Path) -> None:
        self._names: dict[bytes, set[bytes]] = defaultdict(set)
        self.twins: set[bytes] = set()  # content whose identical files are kept on purpose
        for key, is_twin in Ledger(folder).read(_MARK).items():
            self._names[key[:16]].add(key[16:])
            if is_twin:
                self.twins.add(key[:16])

    def on(self, digest: bytes) -> set[bytes]:
        return self._names.get(digest, set())


def mark_distinct(folder: Path, images: Iterable[bytes]) -> None:
    """Record that no two of these images are duplicates. The mark follows their content, not their names."""
    digests = Counter(images)
    if digests.total() < 2:
        raise InvalidInputError("name at least two images to mark them as not duplicates of each other")
    name = digest_of(b"".join(sorted(digests.elements())))
    Ledger(folder).write({_MARK + d + name: b"2" if n > 1 else b"" for d, n in digests.items()})


def unmark(folder: Path, images: Iterable[bytes]) -> None:
    """Forget every mark on these images."""
    Ledger(folder).write({}, clear=[_MARK + digest for digest in images])


def marked_content(key: bytes) -> bytes | None:
    """The digest that an entry of the ledger marks, if it is a mark."""
    return key.removeprefix(_MARK)[:16] if key.startswith(_MARK) else None


def digests_of(snapshot: Snapshot, keys: Iterable[PathLike]) -> list[bytes]:
    if isinstance(keys, str):
        raise InvalidInputError(f"give a list of keys, not the single string {keys!r}")
    require_images(snapshot)
    ids = dict.fromkeys(required_id(snapshot, key) for key in keys)
    return [read_item(snapshot, id_).digest or b"" for id_ in ids]
