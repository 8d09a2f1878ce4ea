"""What the index holds that may be a picture's original, and what follows from comparing with it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lookalike.catalog.items import Item
from lookalike.duplicates.candidates.catalog import Catalog, problem_with
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.comparing import Candidate, Finding
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.moments import Place
from lookalike.duplicates.relations import Relation
from lookalike.duplicates.results import Kind, Original, Originals, Unchecked
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.render.text import counted
from lookalike.sources.local.links import resolved
from lookalike.sources.source import SourceKind
from lookalike_indexes.store.parts import Part

PATIENCE = 32  # candidates that may turn out to be no copies, before the rest are given up
MOST_CANDIDATES = 256
_PLACES_IN_A_FILE = 3
_SAME_BYTES = Relation((None, None), 0, 0)


@dataclass
class Lookup:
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
