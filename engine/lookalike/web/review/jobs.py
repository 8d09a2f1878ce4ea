"""Work that outlasts a request: its state and its progress, for a client that polls."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from lookalike.errors import LookalikeError
from lookalike.runtime.progress import Progress

Result = TypeVar("Result")


@dataclass
class Job(Generic[Result]):
    result: Result
    state: Literal["idle", "running", "done", "failed"] = "idle"
    began: float = field(default_factory=time.monotonic)
    progress: Progress | None = None
    problem: str | None = None

    def start(self, work: Callable[[], Result]) -> None:
        self.state, self.began = "running", time.monotonic()
        threading.Thread(target=self._complete, args=[work], daemon=True).start()

    def report(self, progress: Progress) -> None:
        self.progress = progress

    def _complete(self, work: Callable[[], Result]) -> None:
        try:
            self.result, self.state = work(), "done"
        except Exception as error:  # whatever it is, nobody must wait for ever
            self.problem, self.state = str(error), "failed"
            if not isinstance(error, LookalikeError | OSError):
                raise
