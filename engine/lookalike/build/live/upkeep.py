"""What a build does at its end, a queue does beside its writes: merging, and refitting models."""

import logging
import threading
import time
from collections.abc import Callable

from lookalike.build.live.refit import features_due, refit
from lookalike.errors import IndexLockedError, LookalikeError
from lookalike.render.text import printable
from lookalike.runtime.workers import Workers
from lookalike_indexes.database import Database

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
REST_SECONDS = 2.0  # without a commit, after which the queue counts as at rest
_RETRY_SECONDS = 60.0


class Upkeep:
    """A thread for each chore, since a refit can outlast many merges. Neither runs until there is a write."""

    def __init__(self, database: Database, workers: Workers) -> None:
        self._database, self._workers = database, workers
        self._last_commit: float | None = None
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=chore, name="lookalike-upkeep", daemon=True)
            for chore in (("merge the segments", self._merge), ("refit the models", self._refit))
        ]
        for thread in self._threads:
            thread.start()

    def note_commit(self) -> None:
        self._last_commit = time.monotonic()

    def close(self) -> None:
        """A merge is finished first. A refit is left for later."""
        self._stopped.set()
        self._workers.close()
        for thread in self._threads:
            thread.join()
        self._workers.stop()

    def _repeat(self, purpose: str, chore: Callable[[bool], None]) -> None:
        """While there are commits, and once more when they have stopped."""
        done = None
        while not self._stopped.wait(TICK_SECONDS):
            if (latest := self._last_commit) is None or latest == done:
                continue
            at_rest = time.monotonic() - latest > REST_SECONDS
            try:
                chore(at_rest)
            except IndexLockedError:
                self._stopped.wait(REST_SECONDS)
                continue
            except Exception as error:
                if not self._stopped.is_set():
                    is_fault = not isinstance(error, LookalikeError)
                    log.warning(printable(f"cannot {purpose} now: {error}"), exc_info=is_fault)
                self._stopped.wait(_RETRY_SECONDS)
            done = latest if at_rest else done

    def _merge(self, at_rest: bool) -> None:
        if not at_rest:
            self._database.merge()
            return
        with self._database.writer():  # a draft beside another process's build would only be thrown away
            pass
        self._database.merge()
        with self._database.writer() as writer:
            writer.give_back_space()

    def _refit(self, at_rest: bool) -> None:
        for feature in features_due(self._database, at_rest=at_rest):
            refit(self._database, self._workers, feature)
        if at_rest:
            self._workers.stop()
