"""The indexed originals of one picture, or of each file in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from lookalike.catalog.items import Item, find_id, read_item
from lookalike.catalog.pictures import content_of
from lookalike.duplicates.candidates.catalog import Catalog, problem_with
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.comparing import Finding, compare_with, loaded
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.files import Surroundings, path_of
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.relations import Relation
from lookalike.duplicates.results import Kind, Original, Originals, Unchecked
from lookalike.errors import ImageError
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.images.decode import ImageSource, read_image_file
from lookalike.render.text import counted
from lookalike.sources.content import Content, digest_of
from lookalike.sources.keys import is_url, path_key
from lookalike.sources.local.links import resolved
from lookalike.sources.source import SourceKind
from lookalike_indexes.query.snapshot import Snapshot

PATIENCE = 32  # candidates that may turn out to be no copies, before the rest are given up
MOST_CANDIDATES = 256

# Landmarks do not survive a crop together with a change of proportions, so these are tried in turn.
_STRETCHES = (3 / 4, 4 / 3, 9 / 16, 16 / 9, 4 / 9, 9 / 4)
_SAME_BYTES = Relation((None, None), 0, 0)


class Subject(NamedTuple):
    """The picture whose originals are wanted."""

    image: LoadedImage
    digest: bytes  # empty for pixels
    path: str | None


def find_originals(snapshot: Snapshot, subject: Subject) -> Originals:
    """The indexed images that show the same shot."""
    image, digest, path = subject
    catalog, marks, surroundings = Catalog(snapshot), Marks(snapshot.folder), Surroundings()
    for shape in chain([image], map(image.stretched, _STRETCHES)):
        (lookup,) = lookups(catalog, marks, shape.landmarks, [digest])
        found = lookup.conclude(compare_with(shape, lookup.contents(catalog), PATIENCE), path, surroundings)
        if found.matches or found.unchecked:
            break
    return Originals(found.matches, tuple(dict.fromkeys((*found.unchecked, *catalog.without_landmarks()))))


@dataclass
class Lookup:
    """What the index holds that may be one picture's original."""

    identical: list[Item] = field(default_factory=list)
    candidates: list[list[Item]] = field(default_factory=list)  # the images of each content, likeliest first
    unchecked: list[Unchecked] = field(default_factory=list)

    def contents(self, catalog: Catalog) -> Iterator[Content]:
        return (catalog.content(items[0]) for items in self.candidates)

    def readable(self, items: list[Item]) -> list[Item]:
        problems = [problem_with(item) for item in items]
        self.unchecked += [Unchecked(item.key, why) for item, why in zip(items, problems, strict=True) if why]
        return [item for item, problem in zip(items, problems, strict=True) if not problem]

    def conclude(self, findings: list[Finding], path: str | None, surroundings: Surroundings) -> Originals:
        found, unchecked = [(_SAME_BYTES, item) for item in self.identical], list(self.unchecked)
        for items, finding in zip(self.candidates, findings, strict=False):
            if isinstance(finding, str):
                unchecked += [Unchecked(item.key, finding) for item in items]
            elif finding:
                found += [(finding, item) for item in items]
        if untried := self.candidates[len(findings) :]:
            why = f"is the likeliest of {counted(len(untried), 'look-alike')} that were not compared"
            unchecked.append(Unchecked(untried[0][0].key, why))
        judged = [
            (not relation.has_copy, _match(relation, item, path, surroundings)) for relation, item in found
        ]
        judged.sort(key=lambda each: (each[1].kind == "variant", each[0], each[1].distance))
        matches = (replace(match, rank=rank) for rank, (_, match) in enumerate(judged, 1))
        return Originals(tuple(matches), tuple(unchecked))


def _match(relation: Relation, item: Item, path: str | None, surroundings: Surroundings) -> Original:
    identical = relation is _SAME_BYTES
    is_file = item.source in (SourceKind.LOCAL, SourceKind.REMOTE)
    same_file = identical and is_file and path is not None and resolved(item.key) == resolved(path)
    reason, reverse = relation.objections
    if reason and not reverse:
        reason = "the indexed image is a copy of it"
    elif not (reason or same_file or (identical and item.source is SourceKind.KEPT)):
        reason = surroundings.objection(path, item)
    kind: Kind = "variant" if reason else "identical" if identical else "copy"
    return Original(
        0, item.key, relation.distance, item.width or 0, item.height or 0, identical, same_file, kind, reason
    )


def lookups(catalog: Catalog, marks: Marks, queries: LandmarkRows, digests: list[bytes]) -> list[Lookup]:
    listed = shortlist(queries, catalog.codebook().matches(queries), catalog.landmarks, 1)
    top = listed.place < MOST_CANDIDATES
    askers, candidates = listed.query[top].tolist(), catalog.digests[listed.id[top]].tolist()
    items = catalog.items(sorted({*candidates, *filter(None, digests)}))
    opened = [Lookup() for _ in digests]
    for lookup, digest in zip(opened, digests, strict=True):
        lookup.identical = lookup.readable(items.get(digest, []))
    for asker, other in zip(askers, candidates, strict=True):
        is_open = other != digests[asker] and not marks.on(other) & marks.on(digests[asker])
        if is_open and (readable := opened[asker].readable(items[other])):
            opened[asker].candidates.append(readable)
    return opened


def load_subject(snapshot: Snapshot, image: ImageSource) -> Subject:
    """From a path, bytes, a PIL image, an RGB array, or the key of an indexed image."""
    if not isinstance(image, str | os.PathLike):
        return Subject(LoadedImage(image), digest_of(image) if isinstance(image, bytes) else b"", None)
    id_ = find_id(snapshot, image)
    if id_ is not None and (item := read_item(snapshot, id_)).source is not SourceKind.LOCAL:
        return Subject(
            loaded(content_of(snapshot, item).read(), item.digest), item.digest or b"", path_of(item)
        )
    if is_url(path := path_key(image)):
        raise ImageError(f"{path} is not in the index, and a query is never downloaded")
    try:
        content = read_image_file(path)
        return Subject(LoadedImage(content), digest_of(content), path)
    except OSError as error:
        raise ImageError(f"cannot read {os.fspath(image)}: {error.strerror}") from error
    except ImageError as error:
        raise type(error)(f"{os.fspath(image)}: {error}") from error
