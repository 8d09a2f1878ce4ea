"""Deciding which of several files with the same content is which."""

import os
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Protocol


class Trace(Protocol):
    """Where a file is, or was."""

    @property
    def key(self) -> str: ...
    @property
    def inode(self) -> int | None: ...
    @property
    def mtime(self) -> float | None: ...


def is_same_file(one: Trace, other: Trace) -> bool:
    """A rename keeps both. The inode alone is not enough, since that of a deleted file is used again."""
    return bool(one.inode) and (one.inode, one.mtime) == (other.inode, other.mtime)


def pair_up(olds: Sequence[Trace], news: Sequence[Trace], proven_only: Container[int] = ()) -> dict[int, int]:
    """For positions in `news`, one position each in `olds`, by the strongest clue that is left.

    The olds in `proven_only` go only to the same file, or to one at the same path.
    """
    if len(olds) == len(news) == 1 and 0 not in proven_only:
        return {0: 0}
    pairs: dict[int, int] = {}
    free = dict(enumerate(olds))
    for clue, is_proof in _clues(max((trace.key.count(os.sep) for trace in olds), default=0)):
        if not free or len(pairs) == len(news):
            break
        waiting: dict[Hashable, list[int]] = {}
        for position, old in reversed(free.items()):
            if is_proof or position not in proven_only:
                waiting.setdefault(clue(old), []).append(position)
        waiting.pop(None, None)
        for position, new in enumerate(news):
            if position not in pairs and (alike := waiting.get(clue(new))):
                pairs[position] = alike.pop()
                del free[pairs[position]]
    return pairs


def _clues(depth: int) -> Iterator[tuple[Callable[[Trace], Hashable], bool]]:
    """The inode; the path; then ever shorter ends of the path, with the time and without it."""
    lengths = range(depth, -1, -1)
    yield from ((partial(_by_inode, names), True) for names in lengths)
    yield attrgetter("key"), True
    yield from ((partial(clue, names), False) for names in lengths for clue in (_by_time, _by_ending))


def _by_inode(names: int, trace: Trace) -> Hashable:
    return (trace.inode, _by_time(names, trace)) if trace.inode else None


def _by_time(names: int, trace: Trace) -> Hashable:
    return trace.mtime, _by_ending(names, trace)


def _by_ending(names: int, trace: Trace) -> Hashable:
    return tuple(trace.key.split(os.sep)[::-1][:names])
