"""Where verified hits hold the query, in their own upright pixels."""

from typing import Any

import numpy as np

from lookalike.search.hits import Hits
from lookalike_indexes.query.candidates import Candidates, Outlines


def mark_verified(hits: Hits, ranked: Candidates, outlines: Outlines) -> None:
    """`hits` are those of `ranked`."""
    from lookalike.features.objects.geometry import box_of
    from lookalike.features.objects.postings import LOCAL_POSTINGS
    from lookalike.features.objects.record import size_in

    snapshot, rows = ranked.snapshot, ranked.ids[np.isin(ranked.ids, list(outlines))]
    columns: list[list[Any]] = [snapshot.values(side, rows) for side in ("width", "height")]
    sizes = dict(zip(rows.tolist(), zip(*columns, strict=True), strict=True))
    if snapshot.manifest.parts:  # the fields give the size of a document's first page, and others may differ
        pages = rows[[(part.page or 1) > 1 for part in snapshot.parts(rows)]]
        sizes |= zip(pages.tolist(), map(size_in, snapshot.records(LOCAL_POSTINGS.key, pages)), strict=True)
    for hit, row in zip(hits, ranked.ids.tolist(), strict=True):
        hit.verified = row in outlines
        if hit.verified:
            hit.box, hit._size = box_of(outlines[row], sizes[row]), sizes[row]
