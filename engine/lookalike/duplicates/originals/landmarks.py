"""The originals that landmarks find."""

from __future__ import annotations

from itertools import chain

from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.comparing import compare_with
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.originals.lookup import PATIENCE, lookups
from lookalike.duplicates.originals.series import originals_of_series
from lookalike.duplicates.originals.subject import Subject
from lookalike.duplicates.results import Originals
from lookalike_indexes.query.snapshot import Snapshot

# Landmarks do not survive a crop together with a change of proportions, so these are tried in turn.
_STRETCHES = (3 / 4, 4 / 3, 9 / 16, 16 / 9, 4 / 9, 9 / 4)


def find_originals(snapshot: Snapshot, subject: Subject) -> Originals:
    """The indexed images that show the same shot."""
    image, digest, path, _ = subject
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
