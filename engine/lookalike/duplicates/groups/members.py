"""The files of a group, and what deleting each of them would free."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lookalike.catalog.items import Item
from lookalike.duplicates.descent import DOUBT
from lookalike.duplicates.files import Surroundings, path_of
from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Records
from lookalike.duplicates.results import Group, Member
from lookalike.sources.source import SourceKind

_SHARPNESS_STEP = 0.04  # octaves: compression alone changes it by less


@dataclass
class Keeping:
    """Which files are kept: by their places, by the user's marks, and by the folders that are protected."""

    surroundings: Surroundings
    marks: Marks
    is_protected: Callable[[Item], bool] = lambda _: False

    def is_wanted(self, item: Item) -> bool:
        """In place of its twins. A link never is: its file would be spare."""
        return (self.is_protected(item) or self.marks.has(item, "keep")) and not _is_symlink(item)

    def objection(self, item: Item, kept: Item) -> str | None:
        """Why a file is needed even if `kept` has all that is in it."""
        if self.is_protected(item):
            return "it is in a protected folder"
        return self.surroundings.objection(path_of(item), kept)

    def split(self, images: Sequence[Item]) -> Iterator[list[Item]]:
        """Lists of an image to keep and those that it makes spare.

        The images are those of one content and of its copies, the best first. One that the first cannot stand
        for, because of a sidecar, can still stand for its own twins.
        """
        places: dict[object, Item] = {}
        for item in images:
            places.setdefault(_place(item, self.surroundings), item)
        left, source = list(places.values()), images[0].digest
        while left:
            twins = [item for item in left if item.digest == left[0].digest]
            keeper = self._keeper_among(twins)
            others = [item for item in (left if keeper.digest == source else twins) if item is not keeper]
            needed = [item for item in others if self._is_needed(item, keeper)]
            linked_to = {os.path.realpath(item.key) for item in needed if _is_symlink(item)}
            kept = {item.id for item in needed}
            kept |= {
                item.id
                for item in others
                if linked_to
                and item.source is SourceKind.LOCAL
                and self.surroundings.real_path(item.key) in linked_to
            }
            yield (part := [keeper, *(item for item in others if item.id not in kept)])
            gone = {item.id for item in part}
            left = [item for item in left if item.id not in gone]

    def _is_needed(self, item: Item, keeper: Item) -> bool:
        is_chosen = item.digest == keeper.digest and self.marks.has(item, "keep")
        return is_chosen or self.objection(item, keeper) is not None

    def _keeper_among(self, twins: Sequence[Item]) -> Item:
        """The first, unless a later file is wanted, goes with a photo, or has more sidecars."""
        files = [
            item
            for item in twins
            if item.source in (SourceKind.LOCAL, SourceKind.REMOTE) and not _is_symlink(item)
        ]
        return max(files, key=self.company, default=twins[0])

    def company(self, item: Item) -> tuple[bool, bool, int]:
        is_paired = item.kind != "image" and self.surroundings.goes_with_a_photo(item.key)
        return self.is_wanted(item), is_paired, len(self.surroundings.sidecars(item.key))


def _is_symlink(item: Item) -> bool:
    return item.source is SourceKind.LOCAL and os.path.islink(item.key)


def copy_group(images: Sequence[Item]) -> Group:
    keeper, *spare = (_member(item, images[0]) for item in images)
    return Group((replace(keeper, frees=0), *spare))


def variant_group(images: Sequence[Item], leader: bytes, records: Records, keeping: Keeping) -> Group:
    """The images have the leader's content, or one that is related to it."""

    def sharpness(item: Item) -> float:
        relation = records.relation(leader, item.digest or b"")
        return round(relation.sharpness / _SHARPNESS_STEP) if relation else 0

    first, *others = sorted(images, key=sharpness, reverse=True)

    def reason(item: Item) -> str:
        relation = records.relation(item.digest or b"", first.digest or b"")
        if relation is None and item.digest != first.digest:
            return "it shows the same shot"
        return (relation and relation.objections[0]) or keeping.objection(item, first) or DOUBT

    variants = (replace(_member(item, first), frees=0, richer=True, reason=reason(item)) for item in others)
    return Group((replace(_member(first, first), frees=0), *variants))


def _member(item: Item, first: Item) -> Member:
    link, frees = False, (item.size or 0) if item.source is SourceKind.REMOTE else 0
    with suppress(OSError):  # it was there a moment ago
        if item.source is SourceKind.LOCAL:
            status = os.lstat(item.key)
            link = stat.S_ISLNK(status.st_mode) or status.st_nlink > 1
            frees = 0 if link else status.st_size
    return Member(
        item.key, item.width or 0, item.height or 0, item.size or 0, frees, item.digest == first.digest, link
    )


def _place(item: Item, surroundings: Surroundings) -> object:
    """The same for two paths to one entry of a folder, since deleting either would delete both."""
    if item.source is not SourceKind.LOCAL:
        return item.id
    with suppress(OSError):
        status, folder = os.lstat(item.key), os.stat(os.path.dirname(item.key))
        if status.st_ino:  # which also sees through bind mounts, and disks that ignore letter case
            name = os.path.basename(item.key).casefold()
            return status.st_dev, status.st_ino, (folder.st_ino, name) if status.st_nlink > 1 else None
    return surroundings.real_path(item.key)
