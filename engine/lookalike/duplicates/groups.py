"""Groups of duplicates over a whole collection."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from lookalike.duplicates.catalog import Catalog, prepare, problem_with
from lookalike.duplicates.comparing import Comparison, compare_all
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.members import group_of
from lookalike.duplicates.records import Pair, Records, pair_of
from lookalike.duplicates.results import Duplicates, Unchecked
from lookalike.duplicates.shortlist import shortlist
from lookalike.duplicates.stars import Star, gather
from lookalike.duplicates.verify import Verdict
from lookalike.items import Item
from lookalike.progress import progress_bar
from lookalike_indexes import Ids

if TYPE_CHECKING:
    from lookalike.build.workers import Workers
    from lookalike.collection import Collection

CANDIDATES = 8  # for each image
_REACH = 16
_QUERIES = 256
_OTHERS = 16  # in one comparison, so that a large group spreads over the workers
_VERDICTS_PER_COMMIT = 200


def find_groups(
    collection: Collection,
    *,
    extract: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Duplicates:
    """Identical files and verified copies. A later run examines only what is new.

    extract: False never takes the writer's lock, and raises MethodError unless `is_prepared`.
    """
    from lookalike.build.workers import Workers

    pool = Workers(workers, executor)
    prepare(collection, extract=extract, workers=workers, executor=executor, progress=progress)
    with collection.reading() as view:
        catalog, records, marks = Catalog(view), Records(view.folder), Marks(view.folder)
        _shortlist_new(catalog, records, pool.count, progress)
        grouping = _Grouping(catalog, records, marks)
        with progress_bar("Comparing", None, progress, "pairs") as advance:
            stars = grouping.settle(pool, advance)
        groups = [group_of(star, grouping.items, records.verdicts, marks) for star in stars]
        return Duplicates(
            tuple(sorted((g for g in groups if len(g.members) > 1), key=lambda g: (-g.frees, g.keys))),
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
        queries = catalog.sketches(chunk)
        matches = codebook.matches(queries, _REACH)
        listed = shortlist(queries, matches.where(chunk[matches.query] != matches.id), catalog.sketches, 2)
        top = listed.place < CANDIDATES
        return map(
            pair_of, *(catalog.digests[side[top]].tolist() for side in (chunk[listed.query], listed.id))
        )

    pairs: set[Pair] = set()
    chunks = np.split(new, range(_QUERIES, len(new), _QUERIES))
    with ThreadPoolExecutor(threads) as pool, progress_bar("Shortlisting", len(new), progress) as advance:
        for chunk, found in zip(chunks, pool.map(candidates, chunks), strict=True):
            pairs.update(found)
            advance(len(chunk))
    records.add_candidates(sorted(pairs), searched)


class _Grouping:
    """An image that cannot be read now is in no group: nothing should be deleted in its favour."""

    def __init__(self, catalog: Catalog, records: Records, marks: Marks) -> None:
        self._catalog, self._records, self._marks = catalog, records, marks
        present = set(catalog.digests[catalog.distinct].tolist())
        digests = set(catalog.digests[catalog.repeated].tolist())
        for pair, verdict in records.verdicts.items():
            if (verdict is None or verdict.is_copy) and present.issuperset(pair):
                digests.update(pair)
        self.items: dict[bytes, list[Item]] = {}
        self.unchecked: list[Unchecked] = []
        for digest, items in catalog.items(sorted(digests)).items():
            for item in items:
                if problem := problem_with(item):
                    self.unchecked.append(Unchecked(item.key, problem))
                else:
                    self.items.setdefault(digest, []).append(item)

    def settle(self, workers: Workers, advance: Callable[[int], object]) -> list[Star]:
        """Gather and verify in turns, until the stars rest on verdicts alone."""
        while True:
            stars = gather(
                {d: items[0] for d, items in self.items.items()}, self._records.verdicts, self._marks
            )
            wanted = [
                (star.best, star.unverified[start : start + _OTHERS])
                for star in stars
                for start in range(0, len(star.unverified), _OTHERS)
            ]
            if not wanted:
                return stars
            self._verify(wanted, workers, advance)

    def _verify(
        self, wanted: list[tuple[bytes, list[bytes]]], workers: Workers, advance: Callable[[int], object]
    ) -> None:
        def comparison(best: bytes, others: list[bytes]) -> Comparison:
            first, *rest = (self._catalog.content(self.items[digest][0]) for digest in (best, *others))
            return Comparison(first, rest, len(rest))

        verdicts: dict[Pair, Verdict] = {}
        unreadable: dict[bytes, str] = {}
        results = compare_all((comparison(*each) for each in wanted), sum(len(o) for _, o in wanted), workers)
        for (best, others), findings in zip(wanted, results, strict=True):
            advance(len(others))
            if isinstance(findings, str):
                unreadable[best] = findings
                continue
            for other, finding in zip(others, findings, strict=True):
                if isinstance(finding, str):
                    unreadable[other] = finding
                else:
                    verdicts[pair_of(best, other)] = finding if best < other else finding.reversed()
            if len(verdicts) >= _VERDICTS_PER_COMMIT:
                self._records.add_verdicts(verdicts)
                verdicts = {}
        self._records.add_verdicts(verdicts)
        for digest, reason in unreadable.items():
            self.unchecked.append(Unchecked(self.items[digest].pop(0).key, reason))
            if not self.items[digest]:
                del self.items[digest]
