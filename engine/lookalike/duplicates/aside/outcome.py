"""Collecting what a run has moved, and what it has not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lookalike.duplicates.aside.journal import Entry
from lookalike.duplicates.aside.steps import NotSpareError, RefusedError
from lookalike.duplicates.results import Left, Moved, Moves, Unchecked


@dataclass
class Outcome:
    moved: dict[str, Moved] = field(default_factory=dict)
    left: list[Left] = field(default_factory=list)
    unchecked: tuple[Unchecked, ...] = ()

    def add(self, entry: Entry, place: str) -> None:
        self.moved[entry.path] = Moved(entry.path, place, entry.kept, entry.size)

    def leave(self, path: str, reason: str, *, failed: bool = True) -> None:
        self.left.append(Left(path, reason, failed))

    @contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        """One file's refusal stops no other."""
        try:
            yield
        except RefusedError as refusal:
            self.leave(path, str(refusal), failed=not isinstance(refusal, NotSpareError))

    def moves(self) -> Moves:
        return Moves(tuple(self.moved.values()), tuple(self.left), self.unchecked)
