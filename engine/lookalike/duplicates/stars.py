"""Gathering copies around their best image. Each member is a copy of that one, so groups do not chain."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from lookalike.duplicates.marks import Marks
from lookalike.duplicates.records import Pair, pair_of
from lookalike.duplicates.verify import Verdict
from lookalike.items import Item


@dataclass
class Star:
    best: bytes
    copies: list[bytes] = field(default_factory=list)
    unverified: list[bytes] = field(default_factory=list)  # held for it until they have been compared


def gather(images: Mapping[bytes, Item], verdicts: Mapping[Pair, Verdict | None], marks: Marks) -> list[Star]:
    """A star for every content that no better one claims, as far as the verdicts go.

    A star tries its best's candidates, and those of its verified copies. So n copies take n verdicts.
    """
    neighbours, poorer = defaultdict(list), set()
    for pair, verdict in verdicts.items():
        if pair[0] in images and pair[1] in images and (verdict is None or verdict.is_copy):
            neighbours[pair[0]].append(pair[1])
            neighbours[pair[1]].append(pair[0])
            if verdict and (side := _poorer(images[pair[0]], images[pair[1]], verdict)) is not None:
                poorer.add(pair[side])

    def merit(digest: bytes) -> tuple[object, ...]:
        item = images[digest]
        is_file, is_dated, age = item.folder is not None, item.taken is not None, -(item.mtime or 0)
        return is_file, _pixels(item), digest not in poorer, is_dated, age, item.size or 0, digest

    stars, taken = [], set()
    for best in sorted(images, key=merit, reverse=True):
        if best in taken:
            continue
        stars.append(star := Star(best))
        taken.add(best)
        marked, reached = set(marks.on(best)), list(neighbours[best])
        for other in reached:
            verdict = verdicts.get(pair_of(best, other))
            if other in taken or marked & marks.on(other) or (verdict and not verdict.is_copy):
                continue
            taken.add(other)
            (star.copies if verdict else star.unverified).append(other)
            if verdict:
                marked |= marks.on(other)
                reached += neighbours[other]
        star.copies.sort(key=merit, reverse=True)
    return stars


def _poorer(first: Item, second: Item, verdict: Verdict) -> int | None:
    """Of two with as many pixels, the one that shows less or is compressed much harder."""
    if _pixels(first) != _pixels(second):
        return None
    sizes = [first.size or 0, second.size or 0]
    if verdict.poorer is None and first.format == second.format and min(sizes) < 0.6 * max(sizes):
        return sizes.index(min(sizes))
    return verdict.poorer


def _pixels(item: Item) -> int:
    return (item.width or 0) * (item.height or 0)
