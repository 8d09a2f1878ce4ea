"""The files of a group, and what deleting each of them would free."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from lookalike.catalog.items import Item
from lookalike.duplicates.files import Surroundings
from lookalike.duplicates.records import Records
from lookalike.duplicates.descent import DOUBT
from lookalike.duplicates.results import Group, Member


def split_by_keeper(images: Sequence[Item], surroundings: Surroundings) -> Iterator[list[Item]]:
    """Lists of an image to keep and those that it makes spare.

    The images are those of one content and of its copies, the best first. One that the first cannot stand
    for, because of a sidecar, can still stand for its own twins.
    """
    left = list({_place(item, surroundings): item for item in reversed(images)}.values())[::-1]
    is_first = True
    while left:
        twins = [item for item in left if item.digest == left[0].digest]
        files = [item for item in twins if item.folder is not None and not os.path.islink(item.key)]
        keeper = max(
            files or twins[:1], key=lambda item: len(surroundings.sidecars(item.key)) if files else 0
        )
        spare = [
            item
            for item in (left if is_first else twins)
            if item is not keeper and not surroundings.objection(_path(item), keeper)
        ]
        yield [keeper, *spare]
        gone = {keeper.id, *(item.id for item in spare)}
        left, is_first = [item for item in left if item.id not in gone], False


def copy_group(images: Sequence[Item]) -> Group:
    keeper, *spare = (_member(item, images[0]) for item in images)
    return Group((replace(keeper, frees=0), *spare))


def variant_group(
    images: Sequence[Item], leader: bytes, records: Records, surroundings: Surroundings
) -> Group:
    """The images have the leader's content, or one that is related to it."""

    def sharpness(item: Item) -> float:
        relation = records.relation(leader, item.digest or b"")
        return relation.sharpness if relation else 0

    first, *others = sorted(images, key=sharpness, reverse=True)

    def reason(item: Item) -> str:
        relation = records.relation(item.digest or b"", first.digest or b"")
        if relation is None and item.digest != first.digest:
            return "it shows the same shot"
        return (relation and relation.objections[0]) or surroundings.objection(_path(item), first) or DOUBT

    variants = (replace(_member(item, first), frees=0, richer=True, reason=reason(item)) for item in others)
    return Group((replace(_member(first, first), frees=0), *variants))


def _member(item: Item, first: Item) -> Member:
    link, frees = False, 0
    with suppress(OSError):  # it was there a moment ago
        if item.folder is not None:
            status = os.lstat(item.key)
            link = stat.S_ISLNK(status.st_mode) or status.st_nlink > 1
            frees = 0 if link else status.st_size
    return Member(
        item.key, item.width or 0, item.height or 0, item.size or 0, frees, item.digest == first.digest, link
    )


def _path(item: Item) -> str | None:
    return None if item.folder is None else item.key


def _place(item: Item, surroundings: Surroundings) -> object:
    """The same for two paths to one entry of a folder, since deleting either would delete both."""
    if item.folder is None:
        return item.id
    with suppress(OSError):
        status, folder = os.lstat(item.key), os.stat(os.path.dirname(item.key))
        if status.st_ino:  # which also sees through bind mounts, and disks that ignore letter case
            name = os.path.basename(item.key).casefold()
            return status.st_dev, status.st_ino, (folder.st_ino, name) if status.st_nlink > 1 else None
    return surroundings.real_path(item.key)
