"""The search for duplicates, run once in the background, and the groups that are left to review."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike import Collection, Item, Reading
from lookalike.duplicates import Duplicates, Group, problem_with
from lookalike.errors import LookalikeError
from lookalike.runtime.child import Child

State: TypeAlias = Literal["unprepared", "idle", "running", "done", "failed"]


@dataclass
class Run:
    state: State = "idle"
    contents: tuple[int, int] = (0, 0)  # of the index, when the run began
    began: float = field(default_factory=time.monotonic)
    problem: str | None = None
    found: Duplicates = field(default_factory=lambda: Duplicates((), ()))
    marked: set[frozenset[str]] = field(default_factory=set)  # since it began
    unmarked: bool = False  # a mark from before the run is gone, so a group may be missing

    def groups(self) -> list[tuple[int, Group]]:
        """Those that have not been dismissed, each with its place among all."""
        marked = list(self.marked)
        touched = frozenset[str]().union(*marked)

        def is_dismissed(keys: list[str]) -> bool:
            return not touched.isdisjoint(keys) and any(len(mark.intersection(keys)) > 1 for mark in marked)

        return [(at, group) for at, group in enumerate(self.found.groups) if not is_dismissed(group.keys)]

    def remaining(self, reading: Reading, group: Group) -> tuple[Group, list[Item]] | None:
        """Without the files that have gone or changed. Nothing is a copy of a best file that has gone."""
        ids = reading.ids_of(group.keys)
        items = [item for item in reading.items(ids[ids < self.contents[0]]) if not problem_with(item)]
        if len(items) < 2 or items[0].key != group.members[0].key:
            return None
        present = {item.key for item in items}
        return Group(tuple(member for member in group.members if member.key in present)), items

    def is_outdated(self, reading: Reading) -> bool:
        return self.unmarked or self.contents != _contents(reading)


class Review:
    def __init__(self, collection: Collection) -> None:
        self.run = Run()
        self._collection = collection
        self._grouping: Child | None = None
        self._changing = threading.Lock()

    def start(self, reading: Reading) -> None:
        """Unless it is running."""
        with self._changing:
            if self.run.state != "running":
                self._grouping = Child(
                    "finding duplicates", f"{__name__}:_find_groups", self._collection.path
                )
                self.run = Run("running", _contents(reading))
                threading.Thread(target=_complete, args=[self.run, self._grouping], daemon=True).start()

    def stop(self) -> None:
        if self._grouping:
            self._grouping.stop()

    def dismiss(self, keys: list[str]) -> None:
        with self._changing:
            self._collection.mark_distinct(keys)
            self.run.marked = self.run.marked | {frozenset(keys)}

    def restore(self, keys: Iterable[str]) -> None:
        keys = frozenset(keys)
        with self._changing:
            self._collection.unmark(list(keys))
            self.run.unmarked |= keys not in self.run.marked
            self.run.marked = {mark - keys for mark in self.run.marked}


def _find_groups(index: Path) -> Duplicates:
    """In a child process. In a thread it would hold the interpreter's lock, and could not be stopped."""
    with Collection.open(index) as collection:
        return collection.duplicates(extract=False, progress=False)


def _complete(run: Run, grouping: Child) -> None:
    try:
        run.found = grouping.result()
        run.state = "done"
    except LookalikeError as error:
        run.problem = str(error)
        run.state = "failed"


def _contents(reading: Reading) -> tuple[int, int]:
    return reading.next_id, len(reading)
