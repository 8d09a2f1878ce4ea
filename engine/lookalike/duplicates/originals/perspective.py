"""The originals of a picture that is turned, altered or photographed at an angle, by local features."""

from __future__ import annotations

from dataclasses import replace

from lookalike.catalog.models import Models
from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.candidates.views import has_postings, verified_rows
from lookalike.duplicates.comparing import compare_with
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.originals.lookup import PATIENCE, Lookup
from lookalike.duplicates.originals.subject import Subject
from lookalike.duplicates.results import Originals
from lookalike.features.objects.postings import LOCAL_POSTINGS
from lookalike.features.objects.query import Examples
from lookalike_indexes.query.snapshot import Snapshot

MOST_IN_PERSPECTIVE = 8


def find_in_perspective(snapshot: Snapshot, models: Models, subject: Subject, known: Originals) -> Originals:
    """What is `known` by landmarks, and the originals that only local features find."""
    if not (has_postings(snapshot) and isinstance(subject.image, LoadedImage)):
        return known
    catalog, marks, feature = Catalog(snapshot), Marks(snapshot.folder), models.fitted(LOCAL_POSTINGS)
    for view in (subject.image, subject.image.mirrored()):
        lookup = _lookup(snapshot, catalog, marks, feature.query(view.detailed), subject.digest)
        findings = compare_with(view, lookup.contents(catalog), PATIENCE)
        found = lookup.conclude(findings, subject.path, Surroundings())
        if found.matches or found.unchecked:
            break
    matches = (replace(match, rank=rank) for rank, match in enumerate((*known.matches, *found.matches), 1))
    return Originals(
        tuple(matches), tuple({each.key: each for each in (*found.unchecked, *known.unchecked)}.values())
    )


def _lookup(snapshot: Snapshot, catalog: Catalog, marks: Marks, examples: Examples, digest: bytes) -> Lookup:
    rows = verified_rows(snapshot, *examples.sought)
    contents = dict.fromkeys(catalog.digests[rows[snapshot.files_of(rows) == rows]].tolist())
    others = [other for other in contents if other != digest and not marks.on(other) & marks.on(digest)]
    items, lookup = catalog.items(others := others[:MOST_IN_PERSPECTIVE]), Lookup(in_perspective=True)
    stills = (items[other] for other in others if items[other][0].kind == "image")
    lookup.candidates = list(filter(None, map(lookup.readable, stills)))
    return lookup
