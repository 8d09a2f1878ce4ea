"""Groups of duplicates over a whole collection."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from lookalike.duplicates.candidates.catalog import Catalog
from lookalike.duplicates.candidates.shortlist import shortlist
from lookalike.duplicates.groups.grouping import Grouping
from lookalike.duplicates.groups.members import copy_group
from lookalike.duplicates.groups.selection import Selection
from lookalike.duplicates.records import Records, pair_of
from lookalike.duplicates.results import Duplicates
from lookalike.runtime.progress import progress_bar
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot

CANDIDATES = 8  # for each image
_REACH = 16
_QUERIES = 256
_NAMING_FRAMES = 0.1  # the share of the shorter video that must point to the other


def find_groups(
    snapshot: Snapshot,
    selection: Selection | None = None,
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

    processes, selection = Workers(workers, executor), selection or Selection(snapshot, {})
    catalog, records = Catalog(snapshot), Records(snapshot.folder)
    _shortlist_new(catalog, records, processes.count, progress)
    with progress_bar("Comparing", None, progress, "pairs") as advance:
        grouping = Grouping(catalog, selection, records, processes, advance, progress)
        keepers = grouping.keepers()
        groups = [copy_group(images) for images in keepers if len(images) > 1]
        groups += grouping.variants(keepers) if variants else []
    return Duplicates(
        tuple(sorted(groups, key=lambda group: (group.kind == "variant", -group.frees, group.keys))),
        tuple(
            sorted(
                {*grouping.unchecked, *catalog.without_landmarks(selection.has)}, key=lambda each: each.key
            )
        ),
    )


def _shortlist_new(catalog: Catalog, records: Records, threads: int, progress: bool) -> None:
    """Record the candidates of each image that no earlier run has searched for."""
    ids = catalog.distinct
    searched = np.zeros(len(catalog.digests), "<u4")
    searched[ids] = catalog.digests[ids].view("<u4")[::4] | 1
    before = np.pad(records.searched, (0, len(searched)))
    if not len(new := ids[searched[ids] != before[ids]]):
        return
    codebook, is_video = catalog.codebook(), catalog.is_kind("video")
    is_image = ~(is_video | catalog.is_kind("document"))

    def candidates(chunk: Ids) -> Iterator[tuple[int, int]]:
        """Files: an image by its first picture with images, and a video by every frame with videos."""
        matches = codebook.matches(queries := catalog.landmarks(chunk), _REACH)
        own, other = catalog.files_of(chunk[matches.query]), catalog.files_of(matches.id)
        alike = np.where(is_video[own], is_video[other], is_image[other] & (other == matches.id))
        landmarks_needed = 1 if is_video[catalog.files_of(chunk)[0]] else 2  # frames vouch for each other
        listed = shortlist(
            queries, matches.where(alike & (own != other)), catalog.landmarks, landmarks_needed
        )
        askers, files = chunk[listed.query], catalog.files_of(listed.id)
        top = (listed.place < CANDIDATES) | is_video[files]
        named = np.unique(np.column_stack([askers[top], files[top]]), axis=0)
        return zip(catalog.files_of(named[:, 0]).tolist(), named[:, 1].tolist(), strict=True)

    votes: Counter[tuple[int, int]] = Counter()
    kinds = new[is_image[new]], catalog.rows_of(new[is_video[new]])
    chunks = [rows[start : start + _QUERIES] for rows in kinds for start in range(0, len(rows), _QUERIES)]
    with (
        ThreadPoolExecutor(threads) as executor,
        progress_bar("Shortlisting", sum(map(len, kinds)), progress) as advance,
    ):
        for chunk, found in zip(chunks, executor.map(candidates, chunks), strict=True):
            votes.update(found)
            advance(len(chunk))
    frames = Counter(catalog.files_of(catalog.rows_of(ids[is_video[ids]])).tolist())
    pairs = {
        pair_of(*catalog.digests[list(files)].tolist())
        for files, count in votes.items()
        if count >= _NAMING_FRAMES * min(frames[file] for file in files)
    }
    records.add_candidates(sorted(pairs), searched)
