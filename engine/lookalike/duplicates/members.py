"""The files of a group, and what deleting each of them would free."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Pair, pair_of
from lookalike.duplicates.results import Group, Member
from lookalike.duplicates.stars import Star
from lookalike.duplicates.verify import Verdict
from lookalike.items import Item


def group_of(
    star: Star, items: Mapping[bytes, list[Item]], verdicts: Mapping[Pair, Verdict | None], marks: Marks
) -> Group:
    members: list[Member] = []
    seen: set[tuple[int, int]] = set()
    for digest in (star.best, *star.copies):
        pair = pair_of(star.best, digest)
        verdict = verdicts.get(pair)
        richer = verdict is not None and verdict.poorer == pair.index(star.best)
        for item in items[digest][:1] if digest in marks.twins else items[digest]:
            link, frees = False, 0
            with suppress(OSError):  # it was there a moment ago
                if item.folder is not None:
                    status = os.lstat(item.key)
                    link = stat.S_ISLNK(status.st_mode) or status.st_nlink > 1
                    if not link and status.st_ino and (status.st_dev, status.st_ino) in seen:
                        continue  # one file by another path: deleting it would delete both
                    seen.add((status.st_dev, status.st_ino))
                    frees = status.st_size if members and not link else 0
            width, height, size = item.width or 0, item.height or 0, item.size or 0
            members.append(Member(item.key, width, height, size, frees, digest == star.best, link, richer))
    return Group(tuple(members))
