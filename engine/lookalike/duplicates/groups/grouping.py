"""Gathering and comparing in turns, until the groups rest on comparisons alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from lookalike.catalog.items import Item
from lookalike.catalog.pictures import file_content
from lookalike.duplicates.candidates.catalog import Catalog, problem_with
from lookalike.duplicates.comparing import Comparison, absence_of, compare_all
from lookalike.duplicates.files import Surroundings, precedence
from lookalike.duplicates.groups.clusters import Cluster, gather
from lookalike.duplicates.groups.members import Keeping, variant_group
from lookalike.duplicates.groups.selection import Selection
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Records
from lookalike.duplicates.relations import Relation
from lookalike.duplicates.results import Group, Unchecked
from lookalike.runtime.progress import progress_bar
from lookalike.sources.source import SourceKind

if TYPE_CHECKING:
    from lookalike.runtime.workers import Workers

_OTHERS = 16  # in one comparison, so that a large group spreads over the workers
_RELATIONS_PER_COMMIT = 200


class Grouping:
    """An image that cannot be read now is in no group: nothing should be deleted in its favour."""

    def __init__(
        self,
        catalog: Catalog,
        selection: Selection,
        records: Records,
        workers: Workers,
        advance: Callable[[int], object],
        progress: bool,
    ) -> None:
        self._catalog, self._records, self._workers, self._advance = catalog, records, workers, advance
        self._marks, self._surroundings = Marks(catalog.folder), Surroundings()
        self._keeping = Keeping(self._surroundings, self._marks, selection.protects)
        self._items: dict[bytes, list[Item]] = {}
        self._confirmed: set[int] = set()
        self._progress = progress
        self.unchecked: list[Unchecked] = []
        present = set(catalog.digests[catalog.distinct].tolist())
        digests = set(catalog.digests[catalog.repeated].tolist())
        digests.update(*filter(present.issuperset, records.possible_pairs()))
        for digest, items in catalog.items(sorted(digests)).items():
            for item in sorted(items, key=self._keeping.is_wanted, reverse=True):
                if not selection.has(item) or self._marks.has(item, "apart"):
                    continue
                if problem := problem_with(item):
                    self.unchecked.append(Unchecked(item.key, problem))
                elif not (digest in self._marks.twins and digest in self._items):
                    self._items.setdefault(digest, []).append(item)

    def keepers(self) -> list[list[Item]]:
        """Each image that is not spare, followed by those that it makes spare."""
        foreign = {
            item.id for items in self._items.values() for item in items if self._surroundings.is_foreign(item)
        }

        def live(digest: bytes) -> list[Item]:
            return [item for item in self._items.get(digest, ()) if item.id not in foreign]

        while True:
            clusters = self._settle(lambda: self._gather_copies([d for d in self._items if live(d)]))
            families = [[item for d in (each.leader, *each.members) for item in live(d)] for each in clusters]
            if self._confirm(item for family in families if len(family) > 1 for item in family):
                break
        lists = [part for family in families for part in self._split(family)]
        return lists + [[item] for items in self._items.values() for item in items if item.id in foreign]

    def variants(self, keepers: Sequence[Sequence[Item]]) -> list[Group]:
        """Groups of the images that are not spare."""
        kept: dict[bytes, list[Item]] = defaultdict(list)
        stands_for = {item.digest: images[0].digest for images in keepers for item in images}
        for images in keepers:
            kept[images[0].digest or b""].append(images[0])
        stands_for |= {digest: digest for digest in kept}

        def gathered() -> list[Cluster]:
            pairs = {
                (stands_for.get(a) or a, stands_for.get(b) or b) for a, b in self._records.possible_pairs()
            }
            contents = sorted(kept.keys() & self._items.keys(), key=self._merit)
            return gather(
                contents, pairs, lambda *pair: bool(self._records.relation(*pair)), self._records, self._marks
            )

        families = {
            c.leader: [i for d in (c.leader, *c.members) for i in kept[d]] for c in self._settle(gathered)
        }
        return [
            variant_group(images, leader, self._records, self._keeping)
            for leader, images in families.items()
            if len(images) > 1
        ]

    def _split(self, family: list[Item]) -> Iterable[list[Item]]:
        return self._keeping.split(family) if len(family) > 1 else [family]

    def _gather_copies(self, contents: list[bytes]) -> list[Cluster]:
        pairs, derived = [], set()
        images = {digest for digest in contents if self._items[digest][0].kind == "image"}
        for pair in filter(images.issuperset, self._records.possible_pairs()):
            relation = self._records.relation(*pair)
            if relation is None or relation.has_copy:
                pairs.append(pair)
            if relation and relation.objections.count(None) == 1:
                derived.add(pair[relation.objections.index(None)])

        def is_copy(digest: bytes, leader: bytes) -> bool:
            relation = self._records.relation(digest, leader)
            return relation is not None and relation.objections[0] is None

        contents.sort(key=lambda digest: (digest in derived, self._merit(digest)))
        return gather(contents, pairs, is_copy, self._records, self._marks)

    def _merit(self, digest: bytes) -> tuple[object, ...]:
        """The least is the best guess at a source. It decides nothing but ties."""
        item = self._items[digest][0]
        pixels = (item.width or 0) * (item.height or 0)
        return item.source is SourceKind.KEPT, -pixels, not self._keeping.is_wanted(item), precedence(item)

    def _settle(self, gathered: Callable[[], list[Cluster]]) -> list[Cluster]:
        while True:
            clusters = gathered()
            wanted = [
                (cluster.leader, cluster.pending[start : start + _OTHERS])
                for cluster in clusters
                for start in range(0, len(cluster.pending), _OTHERS)
            ]
            if not wanted:
                return clusters
            self._compare(wanted)

    def _compare(self, wanted: list[tuple[bytes, list[bytes]]]) -> None:
        def comparison(leader: bytes, others: list[bytes]) -> Comparison:
            first, *rest = (self._items[digest][0] for digest in (leader, *others))
            candidates = [self._catalog.candidate(first, other) for other in rest]
            return Comparison(self._catalog.content(first), candidates, len(rest))

        relations: dict[tuple[bytes, bytes], Relation | None] = {}
        unreadable: dict[bytes, str] = {}
        pairs = sum(len(others) for _, others in wanted)
        results = compare_all((comparison(*each) for each in wanted), pairs, self._workers)
        for (leader, others), findings in zip(wanted, results, strict=True):
            self._advance(len(others))
            if isinstance(findings, str):
                unreadable[leader] = findings
                continue
            for other, finding in zip(others, findings, strict=True):
                if isinstance(finding, str):
                    unreadable[other] = finding
                else:
                    relations[leader, other] = finding
            if len(relations) >= _RELATIONS_PER_COMMIT:
                self._records.add_relations(relations)
                relations = {}
        self._records.add_relations(relations)
        for digest, reason in unreadable.items():
            self._leave_out(self._items[digest][0], reason)

    def _confirm(self, items: Iterable[Item]) -> bool:
        """Whether these files still have their content. A size and a time prove nothing, so they are read."""
        files = [
            item for item in items if item.source is not SourceKind.KEPT and item.id not in self._confirmed
        ]
        self._confirmed.update(item.id for item in files)
        unchecked = len(self.unchecked)
        with (
            ThreadPoolExecutor(self._workers.count) as threads,
            progress_bar("Checking", len(files), self._progress, "files") as advance,
        ):
            for item, problem in zip(files, threads.map(absence_of, map(file_content, files)), strict=True):
                advance(1)
                if problem:
                    self._leave_out(item, problem)
        return len(self.unchecked) == unchecked

    def _leave_out(self, item: Item, reason: str) -> None:
        self.unchecked.append(Unchecked(item.key, reason))
        self._items[digest := item.digest or b""].remove(item)
        if not self._items[digest]:
            del self._items[digest]
