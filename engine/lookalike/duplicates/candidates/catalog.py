"""A collection as duplicate search sees it: distinct contents, their landmarks and their files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

import numpy as np

from lookalike.catalog.items import Item, holds_own_vectors
from lookalike.duplicates.candidates.codebook import Codebook
from lookalike.duplicates.comparing import absence_of
from lookalike.duplicates.files import precedence
from lookalike.duplicates.results import Unchecked
from lookalike.errors import IndexLockedError, MethodError
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.methods.landmarks import LANDMARKS, LandmarkMethod
from lookalike.sources.content import Content
from lookalike_indexes import Ids

if TYPE_CHECKING:
    from lookalike.build.session import BuildOptions
    from lookalike.catalog.view import View
    from lookalike.collection import Collection

_CHUNK = 8192


def require_images(view: View) -> None:
    if holds_own_vectors(view.snapshot.manifest):
        raise MethodError(f"{view.folder} holds vectors, and only images can be compared as duplicates")


def is_prepared(collection: Collection) -> bool:
    """Whether the index has landmarks, so that finding duplicates needs no writer's lock."""
    with collection.reading() as view:
        return view.is_ready(LandmarkMethod()) or not len(view)


def prepare(collection: Collection, *, extract: bool, **options: Unpack[BuildOptions]) -> None:
    """Extract the landmarks on first use, and later those of files that were offline then."""
    with collection.reading() as view:
        require_images(view)
        is_ready = view.is_ready(LandmarkMethod())
        is_due = extract and any(problem_with(item) is None for item in _lacking(view))
        if not is_ready and len(view) and not extract:
            raise MethodError(
                f"{view.folder} has no landmarks yet. To extract them, run: lookalike duplicates"
            )
    if is_due:
        # Once the index has the method, the build that holds the lock fills in the rest.
        with suppress(*[IndexLockedError] * is_ready):
            collection.add_method(LandmarkMethod(), **options)


def problem_with(item: Item) -> str | None:
    """Why the file cannot be counted on to hold what was indexed."""
    if item.folder is None:
        return None
    with suppress(OSError):
        status = os.stat(item.key)
        if (status.st_size, status.st_mtime) == (item.size, item.mtime):
            return None
    return absence_of(Content(item.key, item.digest))


class Catalog:
    """Each content is known by one of its ids, so a thousand identical files cost as much as one."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.digests, self.distinct, self.repeated = view.snapshot.keep("contents", self._contents)

    def landmarks(self, ids: Ids) -> LandmarkRows:
        return LandmarkRows(self.view.snapshot.vectors(LANDMARKS.key, ids)[0])

    def codebook(self) -> Codebook:
        def parts() -> Iterator[tuple[Ids, LandmarkRows]]:
            for start in range(0, len(self.distinct), _CHUNK):
                yield (ids := self.distinct[start : start + _CHUNK]), self.landmarks(ids)

        return self.view.snapshot.keep("codebook", lambda: Codebook(parts()))

    def items(self, digests: list[bytes]) -> dict[bytes, list[Item]]:
        """The images with each content, the best one to keep first."""
        ids = np.concatenate([np.zeros(0, np.int64), *map(self.view.snapshot.ids_with_digest, digests)])
        found: dict[bytes, list[Item]] = {}
        for item in sorted(self.view.items(ids), key=precedence):
            found.setdefault(item.digest or b"", []).append(item)
        return found

    def without_landmarks(self) -> list[Unchecked]:
        cause = "has no landmarks yet. Run: lookalike index"
        return [Unchecked(item.key, problem_with(item) or cause) for item in _lacking(self.view)]

    def _contents(self) -> tuple[np.ndarray, Ids, Ids]:
        """Digests by id, an id for each content with landmarks, and one for each that several images have."""
        snapshot = self.view.snapshot
        digests, lacking = snapshot.whole_field("digest")[0], snapshot.lacking(LANDMARKS.key)
        ids = np.flatnonzero(snapshot.live)
        ids = ids[np.argsort(lacking[ids], kind="stable")]
        _, first, counts = np.unique(digests[ids], return_index=True, return_counts=True)
        return digests, np.sort(ids[first][~lacking[ids[first]]]), ids[first[counts > 1]]


def _lacking(view: View) -> Iterator[Item]:
    ids = view.snapshot.keep(
        "without landmarks", lambda: np.flatnonzero(view.snapshot.lacking(LANDMARKS.key))
    )
    for start in range(0, len(ids), _CHUNK):
        yield from view.items(ids[start : start + _CHUNK])
