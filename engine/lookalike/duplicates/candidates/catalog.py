"""A collection as duplicate search sees it: distinct contents, their landmarks and their files."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import ceil

import numpy as np

from lookalike.catalog.items import KIND, Item, holds_own_vectors, read_items
from lookalike.catalog.pictures import content_of, file_content
from lookalike.duplicates.candidates.codebook import Codebook
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.comparing import Candidate, absence_of
from lookalike.duplicates.files import precedence
from lookalike.duplicates.moments import SAMPLED, SHARED, Place, with_gaps_filled
from lookalike.duplicates.results import Unchecked
from lookalike.errors import MethodError, MissingExtraError
from lookalike.features.feature import Feature
from lookalike.features.landmarks.codes import LANDMARKS, LandmarkRows
from lookalike.features.landmarks.format_1 import from_floats
from lookalike.images.formats import Kind
from lookalike.images.series.series import evenly
from lookalike.sources.content import Content
from lookalike.sources.files import files_at
from lookalike.sources.source import SourceKind
from lookalike_indexes import Ids, Mask, SpaceKind
from lookalike_indexes.query.predicates import Condition, matching
from lookalike_indexes.query.snapshot import Snapshot

_CHUNK = 8192


def require_images(snapshot: Snapshot) -> None:
    if holds_own_vectors(snapshot.manifest):
        raise MethodError(f"{snapshot.folder} holds vectors, and only images can be compared as duplicates")


def has_landmarks(snapshot: Snapshot) -> bool:
    require_images(snapshot)
    return LANDMARKS.key in snapshot.manifest.spaces or not len(snapshot)


def is_due(snapshot: Snapshot, feature: Feature) -> bool:
    """Whether an image that lacks it can be read now."""
    return any(problem_with(item) is None for item in _lacking(snapshot, feature))


def problem_with(item: Item) -> str | None:
    """Why the file cannot be counted on to hold what was indexed."""
    if item.source is SourceKind.KEPT:
        return None
    with suppress(OSError, MissingExtraError):
        file = files_at(key := item.member.container if item.member else item.key).stat(key)
        is_same = file.mtime and file.mtime == item.mtime and (item.member or file.size == item.size)
        if is_same and not file.problem:
            return None
    return absence_of(file_content(item))


class Catalog:
    """Each content is known by one of its ids, so a thousand identical files cost as much as one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.folder = snapshot.folder
        self.digests, self.distinct, self.repeated = snapshot.keep("contents", self._contents)
        self.files_of, self.rows_of, self.parts = snapshot.files_of, snapshot.rows_of, snapshot.parts

    def landmarks(self, ids: Ids) -> LandmarkRows:
        if self._snapshot.manifest.spaces[LANDMARKS.key].kind is SpaceKind.VECTORS:
            return from_floats(self._snapshot.vectors(LANDMARKS.key, ids)[0])
        return LandmarkRows.of(self._snapshot.records(LANDMARKS.key, ids))

    def codebook(self) -> Codebook:
        """Of every picture, so its ids are those of rows."""
        return self._snapshot.keep("codebook", lambda: self._codebook_of(self.distinct))

    def is_kind(self, kind: Kind) -> Mask:
        """By id, for files that are no images."""
        return matching(self._snapshot, [Condition(KIND, "=", kind)])

    def candidate(self, subject: Item, other: Item) -> Candidate:
        """For two videos, it says where the longer may show each of a few frames of the shorter."""
        if subject.kind == "image":
            return Candidate(self.content(other))
        shorter, longer = sorted((subject, other), key=lambda item: item.duration or 0)
        sampled = np.array(evenly(self.rows_of(np.array([shorter.id])).tolist(), SAMPLED))
        queries = self.landmarks(sampled)
        matches = self._codebook_of(np.array([longer.id])).matches(queries)
        listed = shortlist(queries, matches, self.landmarks, 1)
        own, theirs = (self.parts(rows[listed.place == 0]) for rows in (sampled[listed.query], listed.id))
        places = with_gaps_filled(list(map(Place, theirs, own)), self.parts(sampled))
        if shorter is not subject:
            places = [Place(place.own, place.part) for place in places if place.own]
        return Candidate(self.content(other), places, ceil(SHARED * len(sampled)))

    def items(self, digests: list[bytes]) -> dict[bytes, list[Item]]:
        """The images with each content, the best one to keep first."""
        ids = np.concatenate([np.zeros(0, np.int64), *map(self._snapshot.ids_with_digest, digests)])
        found: dict[bytes, list[Item]] = {}
        for item in sorted(read_items(self._snapshot, ids), key=precedence):
            found.setdefault(item.digest or b"", []).append(item)
        return found

    def content(self, item: Item) -> Content:
        return content_of(self._snapshot, item)

    def without_landmarks(self, is_wanted: Callable[[Item], bool] = bool) -> list[Unchecked]:
        cause = "has no landmarks yet. Run: lookalike index"
        return [
            Unchecked(item.key, problem_with(item) or cause)
            for item in _lacking(self._snapshot, LANDMARKS)
            if is_wanted(item)
        ]

    def _codebook_of(self, files: Ids) -> Codebook:
        rows = self.rows_of(files)
        chunks = (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
        return Codebook((chunk, self.landmarks(chunk)) for chunk in chunks)

    def _contents(self) -> tuple[np.ndarray, Ids, Ids]:
        """Digests by id, an id for each content with landmarks, and one for each that several images have."""
        snapshot = self._snapshot
        digests, lacking = snapshot.whole_field("digest")[0], snapshot.lacking(LANDMARKS.key)
        ids = np.flatnonzero(snapshot.live)
        ids = ids[np.argsort(lacking[ids], kind="stable")]
        _, first, counts = np.unique(digests[ids], return_index=True, return_counts=True)
        return digests, np.sort(ids[first][~lacking[ids[first]]]), ids[first[counts > 1]]


def _lacking(snapshot: Snapshot, feature: Feature) -> Iterator[Item]:
    ids = snapshot.keep(("without", feature.key), lambda: np.flatnonzero(snapshot.lacking(feature.key)))
    for start in range(0, len(ids), _CHUNK):
        yield from read_items(snapshot, ids[start : start + _CHUNK])
