"""Groups that were found some time ago: what is left of them, and why each has the first file that it has."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from lookalike.catalog.items import Item, PathLike, read_items
from lookalike.duplicates.candidates.catalog import problem_with
from lookalike.duplicates.files import PRECEDENCE_IN_WORDS, Surroundings, precedence
from lookalike.duplicates.groups.members import Keeping, copy_group
from lookalike.duplicates.groups.selection import Selection
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.results import Group, Unchecked
from lookalike.duplicates.searches import Commit
from lookalike.sources.keys import is_url
from lookalike.sources.local.links import is_link


class Remainder(NamedTuple):
    group: Group | None  # None if nothing is left to show
    ids: list[int]  # of its members
    missing: list[Unchecked]  # files that are indexed, but have gone or changed


class FolderStamps:
    """A deletion changes its folder's stamp, so the files of other folders need no second look."""

    def __init__(self) -> None:
        self._stamps: dict[str, object] = {}

    @contextmanager
    def doubting(self, groups: Sequence[Group], missing: set[str]) -> Iterator[set[str]]:
        """The local files that were missing, or whose folders have changed since this last ran to its end."""
        folder_of = {key: os.path.dirname(key) for group in groups for key in group.keys if not is_url(key)}
        stamps = {folder: _stamp(folder) for folder in set(folder_of.values())}
        same = {folder for folder, stamp in stamps.items() if stamp and stamp == self._stamps.get(folder)}
        yield {key for key, folder in folder_of.items() if folder not in same or key in missing}
        self._stamps = stamps


class Reviewer:
    """For one commit, and today's marks. Files from the id `bound` on are newer than the groups."""

    def __init__(self, reading: Commit, bound: int, keep_in: Sequence[PathLike] = ()) -> None:
        self._snapshot, self._bound = reading.snapshot, bound
        self._marks = Marks(reading.snapshot.folder)
        self._keeping = Keeping(Surroundings(), self._marks)
        if keep_in:
            self._keeping.is_protected = Selection(reading.snapshot, {"keep_in": keep_in}).protects

    def remainders(
        self, groups: Sequence[Group], is_doubted: Callable[[str], bool] = lambda _: True
    ) -> list[Remainder]:
        """The files that are not doubted are taken to be as the index has them."""
        ids = self._snapshot.ids_of([key for group in groups for key in group.keys])
        by_key = {
            item.key: item for item in read_items(self._snapshot, ids[ids < self._bound], metadata=False)
        }
        problems = {key: problem_with(item) for key, item in by_key.items() if is_doubted(key)}

        def remainder(group: Group) -> Remainder:
            missing = [Unchecked(key, problem) for key in group.keys if (problem := problems.get(key))]
            items = [by_key[key] for key in group.keys if key in by_key and not problems.get(key)]
            return Remainder(*self._left(group, items), missing)

        return list(map(remainder, groups))

    def _left(self, group: Group, items: list[Item]) -> tuple[Group | None, list[int]]:
        """Nothing is a copy of a first file that has gone."""
        items = [item for item in items if not self._marks.has(item, "apart")]
        if not items or items[0].key != group.members[0].key:
            return None, []
        items = self._marks.together(items)
        keys = {item.key for item in items}
        left = Group(tuple(member for member in group.members if member.key in keys))
        if group.kind != "variant" and any(self._marks.has(item, "keep") for item in items[1:]):
            twins = [item for item in items if item.digest == items[0].digest]
            first = max(twins, key=self._keeping.is_wanted)
            items = next(self._keeping.split([first, *(item for item in items if item is not first)]))
            left = copy_group(items)
        return left if len(items) > 1 else None, [item.id for item in items]

    def why_first(self, group: Group, items: list[Item]) -> str:
        """In whole sentences."""
        if group.kind == "variant":
            return "The first is the sharpest. None is spare: each may hold something that the others lack."
        first, *others = items
        twins = [item for item in others if item.digest == first.digest]
        copies = [item for item in others if item.digest != first.digest]
        sentences = ["Every copy can be remade from the first file, and holds nothing more."] * bool(copies)
        if any(_pixels(copy) > _pixels(first) for copy in copies):
            sentences.append("A copy with more pixels has no more detail.")
        if twins:
            sentences.append(
                f"It is kept in place of its identical twins because {self._tie_break(first, twins[0])}."
            )
        return " ".join(sentences)

    def loss_if_kept(self, item: Item, first: Item) -> str | None:
        """What speaks against keeping a spare file in place of the first. None if that loses nothing."""
        if item.digest != first.digest:
            return "It was made from the first file, so keeping only this one could lose detail or metadata."
        if is_link(item.key):
            return "It is only a link."
        objection = self._keeping.objection(first, item)
        return objection and f"The first file would still be needed: {objection}."

    def _tie_break(self, first: Item, twin: Item) -> str:
        words = (
            "it is in a protected folder" if self._keeping.is_protected(first) else "you chose it",
            "it goes with a photo beside it",
            "it has more sidecars",
            *PRECEDENCE_IN_WORDS,
        )
        own, other = ((*self._company(item), *precedence(item)) for item in (first, twin))
        return next(word for word, a, b in zip(words, own, other, strict=False) if a != b)

    def _company(self, item: Item) -> tuple[object, ...]:
        return self._keeping.company(item) if item.folder else (self._keeping.is_wanted(item), False, 0)


def _stamp(folder: str) -> object:
    with suppress(OSError, ValueError):  # the key of an image from memory may be any text
        return (status := os.stat(folder)).st_dev, status.st_ino, status.st_mtime_ns
    return None


def _pixels(item: Item) -> int:
    return (item.width or 0) * (item.height or 0)
