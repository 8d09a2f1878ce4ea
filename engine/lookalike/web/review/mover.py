"""Setting files aside and putting them back for the page, one job at a time."""

import os
import threading
from collections.abc import Callable

from fastapi import HTTPException

from lookalike import Collection
from lookalike.duplicates import Group, Moves, check_aside_folder, has_journal
from lookalike.runtime.progress import reporting_to
from lookalike.web.review.jobs import Job


class Mover:
    """The folder is named when the server starts. No request names a path."""

    def __init__(
        self, collection: Collection, folder: str | os.PathLike[str] | None, keep_in: list[str]
    ) -> None:
        self._collection, self._keep_in, self._starting = collection, keep_in, threading.Lock()
        self.job, self.folder = Job(Moves((), ())), None
        self.removed = 0  # how many images it has taken out of the index
        if folder is not None:
            with collection.reading() as reading:
                self.folder = check_aside_folder(reading, folder)

    def set_aside(self, groups: list[Group]) -> None:
        def work(folder: str) -> Moves:
            before = len(self._collection)
            try:
                return self._collection.set_aside(folder, groups, keep_in=self._keep_in)
            finally:
                self.removed += before - len(self._collection)

        self._start(work)

    def put_back(self, when_some_are_back: Callable[[], None]) -> None:
        def work(folder: str) -> Moves:
            if (moves := self._collection.restore(folder)).moved:
                when_some_are_back()
            return moves

        self._start(work)

    def may_put_back(self) -> bool:
        return self.folder is not None and has_journal(self.folder)

    def required_folder(self) -> str:
        if self.folder is None:
            raise HTTPException(
                409, "this server moves no files. Start it with: lookalike serve --set-aside DIR"
            )
        return self.folder

    def _start(self, work: Callable[[str], Moves]) -> None:
        folder, job = self.required_folder(), Job(Moves((), ()))

        def reported() -> Moves:
            with reporting_to(job.report):
                return work(folder)

        with self._starting:
            if self.job.state == "running":
                raise HTTPException(409, "files are being moved. Try again when that has finished")
            job.start(reported)
            self.job = job
