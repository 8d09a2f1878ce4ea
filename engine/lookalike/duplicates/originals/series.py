"""The originals of a video or a document, by pictures from across it."""

from __future__ import annotations

from math import ceil

from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.comparing import compare_with
from lookalike.duplicates.evidence.loaded import DENSE
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.moments import SAMPLED, SHARED, Place, with_gaps_filled
from lookalike.duplicates.originals.lookup import PATIENCE, Lookup, lookups
from lookalike.duplicates.results import Originals
from lookalike.features.landmarks.codes import LandmarkRows
from lookalike.images.encoded import Encoded, head_of
from lookalike.images.formats import format_of, kind_of
from lookalike.images.series.pictures import pictures_across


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
