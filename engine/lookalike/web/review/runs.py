"""The searches for duplicates, each run once in the background, and the groups that are left to review."""

import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from lookalike import Collection, Reading
from lookalike.duplicates import Duplicates, FolderStamps, Remainder, Reviewer
from lookalike.runtime.child import Child
from lookalike.runtime.progress import Progress, reporting_to
from lookalike.web.review.jobs import Job
from lookalike.web.review.mover import Mover

_REPORT_SECONDS = 0.2


@dataclass
class Run:
    job: Job[Duplicates] = field(default_factory=lambda: Job(Duplicates((), ())))
    keep_in: Sequence[str] = ()
    bound: int = 0  # the index's next id, when the run began
    images: int = 0  # and its length, with all that the review had set aside
    marks: frozenset[str] = frozenset()  # the ids of those that the search knew of
    unmarked: bool = False  # one of those is gone, so a group may be missing
    left: list[Remainder] = field(default_factory=list)  # of each group, when it was last looked at
    folders: FolderStamps = field(default_factory=FolderStamps)
    progress_file: Path | None = None

    def reviewer(self, reading: Reading) -> Reviewer:
        return Reviewer(reading, self.bound, self.keep_in)

    def check_all(self, reading: Reading) -> None:
        """For the totals. It looks only at the files that may have gone or come back."""
        groups, missing = self.job.result.groups, {each.key for left in self.left for each in left.missing}
        with self.folders.doubting(groups, missing) as doubted:
            self.left = self.reviewer(reading).remainders(groups, doubted.__contains__)

    def check(self, reading: Reading, places: Sequence[int]) -> None:
        groups = [self.job.result.groups[place] for place in places]
        for place, left in zip(places, self.reviewer(reading).remainders(groups), strict=True):
            self.left[place] = left

    def progress(self) -> Progress | None:
        with suppress(OSError, ValueError):  # it is being written
            if self.progress_file:
                self.job.report(Progress(*json.loads(self.progress_file.read_text())))
        return self.job.progress


class Review:
    def __init__(
        self, collection: Collection, set_aside: str | Path | None = None, keep_in: Sequence[str | Path] = ()
    ) -> None:
        self._keep_in = [str(keep_in)] if isinstance(keep_in, str | Path) else list(map(str, keep_in))
        if self._keep_in:  # a mistyped folder is refused before the server starts
            with collection.reading() as reading:
                Reviewer(reading, reading.next_id, self._keep_in)
        self.mover = Mover(collection, set_aside, self._keep_in)
        self.runs = {False: Run(), True: Run()}  # by whether it is for variants
        self._collection = collection
        self._children: dict[bool, Child] = {}
        self._changing = threading.Lock()

    def start(self, reading: Reading, *, variants: bool, extract: bool = False) -> None:
        """Unless it is running."""
        with self._changing:
            if self.runs[variants].job.state == "running":
                return
            marks = frozenset(mark.id for mark in self._collection.marks())
            images, scratch = len(reading) + self.mover.removed, _scratch()
            run = Run(keep_in=self._keep_in, bound=reading.next_id, images=images, marks=marks)
            run.progress_file = Path(scratch.name, "progress")
            arguments = self._collection.path, variants, extract, self._keep_in, run.progress_file
            child = self._children[variants] = Child("finding duplicates", f"{__name__}:_find", *arguments)

            def result() -> Duplicates:
                with scratch:
                    found: Duplicates = child.result()
                return found

            run.job.start(result)
            self.runs[variants] = run

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()

    def forget(self) -> None:
        """For when files have come back, which are in none of the groups."""
        with self._changing:
            self.stop()
            self.runs = {False: Run(), True: Run()}

    def is_outdated(self, run: Run, reading: Reading) -> bool:
        """What the review itself has set aside does not count."""
        has_changed = (run.bound, run.images) != (reading.next_id, len(reading) + self.mover.removed)
        return run.unmarked or has_changed or any(left.missing for left in run.left)

    @contextmanager
    def unmarking(self) -> Iterator[None]:
        with self._changing:
            before = {mark.id for mark in self._collection.marks()}
            yield
            gone = before - {mark.id for mark in self._collection.marks()}
            for run in self.runs.values():
                run.unmarked |= bool(gone & run.marks)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="lookalike-", ignore_cleanup_errors=True)


def _find(index: Path, variants: bool, extract: bool, keep_in: list[str], progress_file: Path) -> Duplicates:
    """In a child process. In a thread it would hold the interpreter's lock, and could not be stopped."""
    with Collection.open(index) as collection, reporting_to(_writer_to(progress_file)):
        found = collection.duplicates(variants=variants, extract=extract, keep_in=keep_in)
    return Duplicates(tuple(g for g in found.groups if (g.kind == "variant") == variants), found.unchecked)


def _writer_to(file: Path) -> Callable[[Progress], None]:
    written = 0.0

    def write(progress: Progress) -> None:
        nonlocal written
        if progress.done in (0, progress.total) or time.monotonic() - written > _REPORT_SECONDS:
            written = time.monotonic()
            with suppress(OSError):  # a full disk is what the user has come to mend
                file.write_text(json.dumps(progress))

    return write
