"""A collection as duplicate search sees it: distinct contents, their landmarks and their files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lookalike.catalog.items import Item, holds_own_vectors, read_items
from lookalike.catalog.pictures import content_of, file_content
from lookalike.duplicates.candidates.codebook import Codebook
from lookalike.duplicates.comparing import absence_of
from lookalike.duplicates.files import precedence
from lookalike.duplicates.results import Unchecked
from lookalike.errors import MethodError, MissingExtraError
from lookalike.features.landmarks.codes import LANDMARKS, LandmarkRows
from lookalike.features.landmarks.format_1 import from_floats
from lookalike.sources.content import Content
from lookalike.sources.files import files_at
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids, SpaceKind
from lookalike_indexes.query.snapshot import Snapshot

_CHUNK = 8192


def require_images(snapshot: Snapshot) -> None:
    if holds_own_vectors(snapshot.manifest):
        raise MethodError(f"{snapshot.folder} holds vectors, and only images can be compared as duplicates")


def has_landmarks(snapshot: Snapshot) -> bool:
    require_images(snapshot)
    return LANDMARKS.key in snapshot.manifest.spaces or not len(snapshot)


def are_landmarks_due(snapshot: Snapshot) -> bool:
    """Whether an image that lacks them can be read now."""
    return any(problem_with(item) is None for item in _lacking(snapshot))


def problem_with(item: Item) -> str | None:
    """Why the file cannot be counted on to hold what was indexed."""
    if item.source is SourceKind.KEPT:
        return None
    with suppress(OSError, MissingExtraError):
        file = files_at(key := item.member.container if item.member else item.key).stat(key)
        if file.mtime and file.mtime == item.mtime and (item.member or file.size == item.size):
            return None
    return absence_of(file_content(item))


class Catalog:
    """Each content is known by one of its ids, so a thousand identical files cost as much as one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.folder = snapshot.folder
        self.digests, self.distinct, self.repeated = snapshot.keep("contents", self._contents)

    def landmarks(self, ids: Ids) -> LandmarkRows:
        if self._snapshot.manifest.spaces[LANDMARKS.key].kind is SpaceKind.VECTORS:
            return from_floats(self._snapshot.vectors(LANDMARKS.key, ids)[0])
        return LandmarkRows.of(self._snapshot.records(LANDMARKS.key, ids))

    def codebook(self) -> Codebook:
        def parts() -> Iterator[tuple[Ids, LandmarkRows]]:
            for start in range(0, len(self.distinct), _CHUNK):
                yield (ids := self.distinct[start : start + _CHUNK]), self.landmarks(ids)

        return self._snapshot.keep("codebook", lambda: Codebook(parts()))

    def items(self, digests: list[bytes]) -> dict[bytes, list[Item]]:
        """The images with each content, the best one to keep first."""
        ids = np.concatenate([np.zeros(0, np.int64), *map(self._snapshot.ids_with_digest, digests)])
        found: dict[bytes, list[Item]] = {}
        for item in sorted(read_items(self._snapshot, ids), key=precedence):
            found.setdefault(item.digest or b"", []).append(item)
        return found

    def content(self, item: Item) -> Content:
        return content_of(self._snapshot, item)

    def without_landmarks(self) -> list[Unchecked]:
        cause = "has no landmarks yet. Run: lookalike index"
        return [Unchecked(item.key, problem_with(item) or cause) for item in _lacking(self._snapshot)]

    def _contents(self) -> tuple[np.ndarray, Ids, Ids]:
        """Digests by id, an id for each content with landmarks, and one for each that several images have."""
        snapshot = self._snapshot
        digests, lacking = snapshot.whole_field("digest")[0], snapshot.lacking(LANDMARKS.key)
        ids = np.flatnonzero(snapshot.live)
        ids = ids[np.argsort(lacking[ids], kind="stable")]
        _, first, counts = np.unique(digests[ids], return_index=True, return_counts=True)
        return digests, np.sort(ids[first][~lacking[ids[first]]]), ids[first[counts > 1]]


def _lacking(snapshot: Snapshot) -> Iterator[Item]:
    ids = snapshot.keep("without landmarks", lambda: np.flatnonzero(snapshot.lacking(LANDMARKS.key)))
    for start in range(0, len(ids), _CHUNK):
        yield from read_items(snapshot, ids[start : start + _CHUNK])
