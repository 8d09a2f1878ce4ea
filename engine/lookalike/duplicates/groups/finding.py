"""Groups of duplicates over a whole collection."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.groups.grouping import Grouping
from lookalike.duplicates.groups.members import copy_group
from lookalike.duplicates.records import Pair, Records, pair_of
from lookalike.duplicates.results import Duplicates
from lookalike.runtime.progress import progress_bar
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot

CANDIDATES = 8  # for each image
_REACH = 16
_QUERIES = 256


def find_groups(
    snapshot: Snapshot,
    *,
    variants: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Duplicates:
    """Identical files and verified copies. A later run examines only what is new.

    variants: also group the images that show the same shot and are not spare.
    """
    from lookalike.runtime.workers import Workers

    processes = Workers(workers, executor)
    catalog, records = Catalog(snapshot), Records(snapshot.folder)
    _shortlist_new(catalog, records, processes.count, progress)
    with progress_bar("Comparing", None, progress, "pairs") as advance:
        grouping = Grouping(catalog, records, processes, advance)
        keepers = grouping.keepers()
        groups = [copy_group(images) for images in keepers if len(images) > 1]
        groups += grouping.variants(keepers) if variants else []
    return Duplicates(
        tuple(sorted(groups, key=lambda group: (group.kind == "variant", -group.frees, group.keys))),
        tuple(sorted({*grouping.unchecked, *catalog.without_landmarks()}, key=lambda each: each.key)),
    )


def _shortlist_new(catalog: Catalog, records: Records, threads: int, progress: bool) -> None:
    """Record the candidates of each image that no earlier run has searched for."""
    ids = catalog.distinct
    searched = np.zeros(len(catalog.digests), "<u4")
    searched[ids] = catalog.digests[ids].view("<u4")[::4] | 1
    before = np.pad(records.searched, (0, len(searched)))
    if not len(new := ids[searched[ids] != before[ids]]):
        return
    codebook = catalog.codebook()

    def candidates(chunk: Ids) -> Iterator[Pair]:
        queries = catalog.landmarks(chunk)
        matches = codebook.matches(queries, _REACH)
        listed = shortlist(queries, matches.where(chunk[matches.query] != matches.id), catalog.landmarks, 2)
        top = listed.place < CANDIDATES
        return map(
            pair_of, *(catalog.digests[side[top]].tolist() for side in (chunk[listed.query], listed.id))
        )

    pairs: set[Pair] = set()
    chunks = np.split(new, range(_QUERIES, len(new), _QUERIES))
    with ThreadPoolExecutor(threads) as executor, progress_bar("Shortlisting", len(new), progress) as advance:
        for chunk, found in zip(chunks, executor.map(candidates, chunks), strict=True):
            pairs.update(found)
            advance(len(chunk))
    records.add_candidates(sorted(pairs), searched)
