"""The pool: the images that a search may return, and a method's ranking of them."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from lookalike.catalog.fields import grouping_field
from lookalike.catalog.items import PathLike, spelling_of
from lookalike.errors import InvalidInputError
from lookalike.methods.method import Method, Query
from lookalike.search.exclusions import Exclusion, excluded_ids
from lookalike.search.filters import Filter, parse_filters
from lookalike.search.folders import has_files_under
from lookalike.sources.keys import as_folder
from lookalike_indexes.query.candidates import Candidates
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.shards.candidates import ScatteredPool
from lookalike_indexes.shards.snapshot import ShardedSnapshot


def pool_of(
    snapshot: Snapshot,
    where: Filter | Iterable[Filter] | None = None,
    under: PathLike | None = None,
    exclude: Exclusion | Iterable[Exclusion] | None = None,
    *,
    exact: bool = False,
) -> Candidates:
    conditions = parse_filters(where, snapshot) if where else []
    if under is not None:
        if not (isinstance(under, str | os.PathLike) and os.fspath(under)):
            raise InvalidInputError(f"under takes one folder, not {under!r:.60}")
        folder = spelling_of(snapshot, under)
        conditions.append(Condition("folder", "starts with", as_folder(folder)))
    if isinstance(snapshot, ShardedSnapshot):
        pool: Candidates = ScatteredPool.of(snapshot, conditions, exact=exact)
    else:
        pool = Pool.of(snapshot, conditions, exact=exact)
    if under is not None and not len(pool) and not has_files_under(snapshot, folder):
        raise InvalidInputError(f"the index has no images under {folder}")
    if exclude is not None and len(excluded := excluded_ids(snapshot, exclude)):
        return pool.without(excluded)
    return pool


def grouped(pool: Candidates, name: str | None) -> Candidates:
    """Of which a ranking has one hit for each value of a field."""
    if name is None:
        return pool
    manifest = pool.snapshot.manifest
    field = pool.snapshot.keep(("grouping field", name), lambda: grouping_field(manifest, name))
    return pool.grouped_by(field) if field in manifest.fields else pool


def rank_page(
    method: Method,
    queries: Sequence[Query],
    pool: Candidates,
    k: int | None,
    max_distance: float | None,
    offset: int,
) -> Candidates:
    """The `k` hits, or all, that follow the first `offset`."""
    ranked = rank_by_any(method, queries, pool, None if k is None else offset + k, max_distance)
    if not offset:
        return ranked
    if ranked.is_plain and pool.snapshot.estimated_recall(method.features[-1].key) is None:
        return ranked.take(slice(offset, None))
    # A deeper search can find what a shorter one missed. That must not push an earlier hit onto this page.
    earlier = rank_by_any(method, queries, pool, offset, max_distance)
    both = pool.ranked(np.append(earlier.ids, ranked.ids), np.append(earlier.distances, ranked.distances))
    return ranked.take(np.flatnonzero(np.isin(ranked.ids, both.ids) & ~np.isin(ranked.ids, earlier.ids))[:k])


def rank(
    method: Method, query: Query, pool: Candidates, k: int | None, max_distance: float | None = None
) -> Candidates:
    """The method's best `k`, or all, of the images within `max_distance`."""
    if max_distance is not None:
        return method.rank_within(query, pool, k, max_distance)
    return method.rank(query, pool, max(1, len(pool) if k is None else min(k, len(pool))))


def rank_by_any(
    method: Method, queries: Sequence[Query], pool: Candidates, k: int | None, max_distance: float | None
) -> Candidates:
    """For the pictures of one file: their rankings merged by distance, each in its own order."""
    rankings = [rank(method, query, pool, k, max_distance) for query in queries]
    if len(rankings) == 1:
        return rankings[0]
    ids = np.concatenate([each.ids for each in rankings])
    distances = np.concatenate([each.distances for each in rankings])
    # A method that re-ranks gives unsorted distances. Sorting them would make the head depend on `k`.
    order = np.argsort(
        np.concatenate([np.maximum.accumulate(each.distances) for each in rankings]), kind="stable"
    )
    order = order[np.sort(np.unique(ids[order], return_index=True)[1])]
    outlines = None
    if any(each.outlines is not None for each in rankings):
        found = [each.outlines or {} for each in rankings for _ in range(len(each))]
        outlines = {row: found[at][row] for at in order.tolist() if (row := int(ids[at])) in found[at]}
    return pool.ranked(ids[order], distances[order], outlines).take(slice(k))
