"""The indexed originals of one picture, or of each file in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from math import ceil
from typing import NamedTuple

from lookalike.catalog.items import Item, find_id, read_item
from lookalike.catalog.models import Models
from lookalike.catalog.pictures import content_of
from lookalike.duplicates.candidates.catalog import Catalog, problem_with
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.candidates.views import has_postings, verified_rows
from lookalike.duplicates.comparing import Candidate, Finding, compare_with, loaded
from lookalike.duplicates.evidence.loaded import DENSE, LoadedImage
from lookalike.duplicates.files import Surroundings, path_of
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.moments import SAMPLED, SHARED, Place, with_gaps_filled
from lookalike.duplicates.relations import Relation
from lookalike.duplicates.results import Kind, Original, Originals, Unchecked
from lookalike.errors import ImageError
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.features.objects.postings import LOCAL_POSTINGS
from lookalike.features.objects.query import Examples
from lookalike.images.decode import ImageSource, read_image_file
from lookalike.images.encoded import Encoded, head_of
from lookalike.images.formats import format_of, kind_of
from lookalike.images.series.pictures import pictures_across
from lookalike.render.text import counted
from lookalike.sources.content import digest_of
from lookalike.sources.keys import is_url, path_key
from lookalike.sources.local.links import resolved
from lookalike.sources.source import SourceKind
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import Part

PATIENCE = 32  # candidates that may turn out to be no copies, before the rest are given up
MOST_CANDIDATES = 256
_PLACES_IN_A_FILE = 3
MOST_IN_PERSPECTIVE = 8

# Landmarks do not survive a crop together with a change of proportions, so these are tried in turn.
_STRETCHES = (3 / 4, 4 / 3, 9 / 16, 16 / 9, 4 / 9, 9 / 4)
_SAME_BYTES = Relation((None, None), 0, 0)


class Subject(NamedTuple):
    """The picture whose originals are wanted."""

    image: LoadedImage | Encoded  # the latter for a video or a document
    digest: bytes  # empty for pixels
    path: str | None

    @property
    def is_still(self) -> bool:
        return isinstance(self.image, LoadedImage)


def find_originals(snapshot: Snapshot, subject: Subject) -> Originals:
    """The indexed images that show the same shot."""
    image, digest, path = subject
    catalog, marks, surroundings = Catalog(snapshot), Marks(snapshot.folder), Surroundings()
    if not isinstance(image, LoadedImage):
        found = originals_of_series(catalog, marks, surroundings, image, digest, path)
        return Originals(found.matches, (*found.unchecked, *catalog.without_landmarks()))
    for shape in chain([image], map(image.stretched, _STRETCHES)):
        (lookup,) = lookups(catalog, marks, shape.landmarks, [digest])
        found = lookup.conclude(compare_with(shape, lookup.contents(catalog), PATIENCE), path, surroundings)
        if found.matches or found.unchecked:
            break
    return Originals(found.matches, tuple(dict.fromkeys((*found.unchecked, *catalog.without_landmarks()))))


def originals_of_series(
    catalog: Catalog,
    marks: Marks,
    surroundings: Surroundings,
    content: Encoded,
    digest: bytes,
    path: str | None,
) -> Originals:
    """A video's are videos, and a document's are documents."""
    parts, pictures = zip(*pictures_across(content, SAMPLED), strict=True)
    queries = LandmarkRows.of([DENSE.extract(picture) for picture in pictures], DENSE)
    each = lookups(catalog, marks, queries, [digest] * len(parts))
    whole = Lookup(each[0].identical, unchecked=list(dict.fromkeys(u for one in each for u in one.unchecked)))
    whole.needed, kind, files = ceil(SHARED * len(parts)), kind_of(format_of(head_of(content))), {}
    for own, lookup in zip(parts, each, strict=True):
        for items in (items for items in lookup.candidates if items[0].kind == kind):
            files[items[0].id] = items
            whole.places.setdefault(items[0].id, []).append(Place(lookup.places[items[0].id][0].part, own))
    whole.places = {id_: with_gaps_filled(places, parts) for id_, places in whole.places.items()}
    whole.candidates = [items for id_, items in files.items() if len(whole.places[id_]) >= whole.needed]
    return whole.conclude(compare_with(content, whole.contents(catalog), PATIENCE), path, surroundings)


def find_in_perspective(snapshot: Snapshot, models: Models, subject: Subject, known: Originals) -> Originals:
    """What is `known` by landmarks, and the originals that only local features find."""
    if not (has_postings(snapshot) and isinstance(subject.image, LoadedImage)):
        return known
    catalog, marks, feature = Catalog(snapshot), Marks(snapshot.folder), models.fitted(LOCAL_POSTINGS)
    for view in (subject.image, subject.image.mirrored()):
        lookup = lookup_in_perspective(snapshot, catalog, marks, feature.query(view.detailed), subject.digest)
        findings = compare_with(view, lookup.contents(catalog), PATIENCE)
        found = lookup.conclude(findings, subject.path, Surroundings())
        if found.matches or found.unchecked:
            break
    matches = (replace(match, rank=rank) for rank, match in enumerate((*known.matches, *found.matches), 1))
    return Originals(
        tuple(matches), tuple({each.key: each for each in (*found.unchecked, *known.unchecked)}.values())
    )


@dataclass
class Lookup:
    """What the index holds that may be one picture's original."""

    identical: list[Item] = field(default_factory=list)
    candidates: list[list[Item]] = field(default_factory=list)  # the images of each content, likeliest first
    unchecked: list[Unchecked] = field(default_factory=list)
    places: dict[int, list[Place]] = field(default_factory=dict)  # by id, for files of several pictures
    needed: int = 0  # see `Candidate`
    in_perspective: bool = False

    def contents(self, catalog: Catalog) -> Iterator[Candidate]:
        for first, *_ in self.candidates:
            yield Candidate(
                catalog.content(first), self.places.get(first.id, ()), self.needed, self.in_perspective
            )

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
    size, place = (item.width or 0, item.height or 0), (relation.time, relation.page)
    return Original(0, item.key, relation.distance, *size, identical, same_file, kind, reason, *place)


def lookups(catalog: Catalog, marks: Marks, queries: LandmarkRows, digests: list[bytes]) -> list[Lookup]:
    listed = shortlist(queries, catalog.codebook().matches(queries), catalog.landmarks, 1)
    top = listed.place < MOST_CANDIDATES
    places: dict[tuple[int, bytes], list[Part]] = {}  # the likeliest first
    candidates = catalog.digests[catalog.files_of(listed.id[top])].tolist()
    for asker, other, part in zip(
        listed.query[top].tolist(), candidates, catalog.parts(listed.id[top]), strict=True
    ):
        places.setdefault((asker, other), []).append(part)
    items = catalog.items(sorted({*candidates, *filter(None, digests)}))
    opened = [Lookup() for _ in digests]
    for lookup, digest in zip(opened, digests, strict=True):
        lookup.identical = lookup.readable(items.get(digest, []))
    for (asker, other), parts in places.items():
        is_open = other != digests[asker] and not marks.on(other) & marks.on(digests[asker])
        if is_open and (readable := opened[asker].readable(items[other])):
            opened[asker].candidates.append(readable)
            # The first picture of an animation or a TIFF is compared as any image is, and may have copies.
            if readable[0].kind != "image" or (parts[0].page or 1) > 1:
                opened[asker].places[readable[0].id] = list(map(Place, parts[:_PLACES_IN_A_FILE]))
    return opened


def lookup_in_perspective(
    snapshot: Snapshot, catalog: Catalog, marks: Marks, examples: Examples, digest: bytes
) -> Lookup:
    rows = verified_rows(snapshot, *examples.sought)
    contents = dict.fromkeys(catalog.digests[rows[snapshot.files_of(rows) == rows]].tolist())
    others = [other for other in contents if other != digest and not marks.on(other) & marks.on(digest)]
    items, lookup = catalog.items(others := others[:MOST_IN_PERSPECTIVE]), Lookup(in_perspective=True)
    stills = (items[other] for other in others if items[other][0].kind == "image")
    lookup.candidates = list(filter(None, map(lookup.readable, stills)))
    return lookup


def load_subject(snapshot: Snapshot, image: ImageSource) -> Subject:
    """From a path, bytes, a PIL image, an RGB array, or the key of an indexed image."""
    if isinstance(image, bytes):
        return Subject(loaded(image, digest := digest_of(image)), digest, None)
    if not isinstance(image, str | os.PathLike):
        return Subject(LoadedImage(image), b"", None)
    id_ = find_id(snapshot, image)
    if id_ is not None and (item := read_item(snapshot, id_)).source is not SourceKind.LOCAL:
        return Subject(
            loaded(content_of(snapshot, item).read(), item.digest), item.digest or b"", path_of(item)
        )
    if is_url(path := path_key(image)):
        raise ImageError(f"{path} is not in the index, and a query is never downloaded")
    try:
        content = read_image_file(path)
        return Subject(loaded(content, digest := digest_of(content)), digest, path)
    except OSError as error:
        raise ImageError(f"cannot read {os.fspath(image)}: {error.strerror}") from error
    except ImageError as error:
        raise type(error)(f"{os.fspath(image)}: {error}") from error
