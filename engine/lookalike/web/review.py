"""The search for duplicates, run once in the background, and the groups that are left to review."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike.build.workers import Workers
from lookalike.collection import Collection
from lookalike.duplicates import Duplicates, Group
from lookalike.duplicates.catalog import problem_with
from lookalike.errors import LookalikeError
from lookalike.items import Item
from lookalike.view import View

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

    def remaining(self, view: View, group: Group) -> tuple[Group, list[Item]] | None:
        """Without the files that have gone or changed. Nothing is a copy of a best file that has gone."""
        ids = view.snapshot.ids_of(group.keys)
        items = [item for item in view.items(ids[ids < self.contents[0]]) if not problem_with(item)]
        if len(items) < 2 or items[0].key != group.members[0].key:
            return None
        present = {item.key for item in items}
        return Group(tuple(member for member in group.members if member.key in present)), items

    def is_outdated(self, view: View) -> bool:
        return self.unmarked or self.contents != _contents(view)


class Review:
    """The search has a process of its own: it would hold the interpreter's lock, and could not be stopped."""

    def __init__(self, collection: Collection) -> None:
        self.run = Run()
        self._collection = collection
        self._process = Workers(1)
        self._changing = threading.Lock()

    def start(self, view: View) -> None:
        """Unless it is running."""
        with self._changing:
            if self.run.state != "running":
                self.run = Run("running", _contents(view))
                threading.Thread(target=self._complete, args=[self.run], daemon=True).start()

    def stop(self) -> None:
        if self.run.state == "running":
            self._process.stop()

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

    def _complete(self, run: Run) -> None:
        try:
            run.found = self._process.run(_find_groups, self._collection.path)
            run.state = "done"
        except Exception as error:
            run.problem = str(error) if isinstance(error, LookalikeError) else repr(error)
            run.state = "failed"


def _find_groups(index: Path) -> Duplicates:
    with Collection.open(index) as collection:
        return collection.duplicates(extract=False, progress=False)


def _contents(view: View) -> tuple[int, int]:
    return view.snapshot.manifest.next_id, len(view)
