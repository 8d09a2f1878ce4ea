"""The queue: any thread hands in writes, workers extract them, and one thread commits them in groups."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from math import ceil
from typing import Any, Self

from numpy.typing import ArrayLike

from lookalike.build.extract.loading import Entry
from lookalike.build.ingest.own_vectors import OwnVectors
from lookalike.build.live import writes
from lookalike.build.live.extraction import Extractor
from lookalike.build.live.upkeep import Upkeep
from lookalike.build.live.writes import AddedVectors, Edit, Upload, Write
from lookalike.catalog.items import Item, check_key, holds_own_vectors
from lookalike.catalog.settings import kept_features
from lookalike.catalog.share import Share
from lookalike.errors import (
    BusyError,
    IndexDamagedError,
    IndexLockedError,
    InvalidInputError,
    LookalikeError,
    MethodError,
    StorageError,
)
from lookalike.features.feature import Feature
from lookalike.methods.vectors import NO_IMAGES
from lookalike.render import thumbnails
from lookalike.runtime.workers import Workers
from lookalike_indexes.database import Database
from lookalike_indexes.writer import Writer

QUEUE_LIMIT = 256
LOCKED_SECONDS = 5.0  # that a write waits for a build in another process
_GROUP_SHARE = 0.6  # of the writes in progress make a group. The workers have the others to do meanwhile
_GROUP_SECONDS = 0.05  # the longest that a commit waits for them
_MOST_WORKERS = 8  # by default. More would only wait for the one interpreter that takes requests and commits


class WriteQueue:
    """`Collection.write_queue` gives one. Close it, or use it in a `with` block.

    Each method returns at once. Its future is done when the write is durable and searchable, or has failed.
    Writes that wait at the same time may land in any order. Arguments that are plainly wrong raise at once,
    and a full queue raises `BusyError`.
    """

    def __init__(
        self,
        database: Database,
        before_commit: Callable[[], None],
        workers: int | None = None,
        executor: Executor | None = None,
        limit: int = QUEUE_LIMIT,
    ) -> None:
        self._database, self._before_commit, self._limit = database, before_commit, limit
        with suppress(IndexLockedError), database.writer():  # a read-only index is refused now
            pass
        count = _worker_count(database, workers)
        with database.snapshot() as snapshot:
            self._share = Share.of(snapshot.manifest)
        self._lock = threading.Lock()
        self._can_extract, self._can_commit = threading.Condition(self._lock), threading.Condition(self._lock)
        self._uploads: deque[Upload] = deque()  # to extract
        self._ready: deque[Write] = deque()  # to commit
        self._unanswered = 0
        self._crowd = 0  # the most that were unanswered at once, since the last group was taken
        self._is_closed = False
        self._upkeep = Upkeep(database, Workers(max(1, count // 2), executor, private=True))
        first_fit = threading.Lock()
        self._extractors = [
            Extractor(database, Workers(1, executor, private=True), first_fit) for _ in range(count)
        ]
        loops: list[Callable[[], None]] = [self._keep_committing]
        loops += [partial(self._keep_extracting, one) for one in self._extractors]
        self._threads = [threading.Thread(target=loop, name="lookalike-queue", daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def add(self, key: str, image: bytes, metadata: Mapping[str, Any] | None = None) -> Future[int]:
        """Add or replace the bytes of an image, and give its id. The key is never taken for a path or URL."""
        if not self._extractors:
            raise MethodError(NO_IMAGES)
        if not isinstance(image, bytes):
            raise InvalidInputError(f"a queue takes an image as bytes, not {type(image).__name__}")
        self._require_own([check_key(key)])
        return self._submit(Upload(Entry(key, len(image), content=image), dict(metadata or {})))

    def add_vectors(
        self, keys: Iterable[str], vectors: ArrayLike, metadata: Mapping[str, Iterable[Any]] | None = None
    ) -> Future[AddedVectors]:
        """As `Collection.add_vectors`, in one commit."""
        with self._database.snapshot() as snapshot:
            columns = {} if metadata is None else writes.typed_columns(snapshot, metadata)
        rows = OwnVectors(keys, vectors, columns)
        self._require_own(rows.keys)
        return self._submit(Edit(partial(writes.add_vectors, rows)))

    def set_metadata(self, id_: int, values: Mapping[str, Any]) -> Future[Item]:
        """None clears a field. Gives the image as it is then."""
        return self._submit(Edit(partial(writes.set_metadata, id_, dict(values))))

    def remove(self, id_: int) -> Future[Item]:
        """Gives the image as it was."""
        return self._submit(Edit(partial(writes.remove, id_), _erase_thumbnails))

    def close(self) -> None:
        """Make the writes that are waiting, and stop the workers."""
        with self._lock:
            self._is_closed = True
            self._wake_all()
        for thread in self._threads:
            thread.join()
        self._upkeep.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_own(self, keys: Iterable[str]) -> None:
        if self._share:
            for key in keys:
                self._share.require(key)

    def _submit(self, write: Write) -> Future[Any]:
        write.future.set_running_or_notify_cancel()  # from here on it cannot be taken back
        with self._lock:
            if self._is_closed:
                raise BusyError("the queue of writes is closed")
            if self._unanswered >= self._limit:
                raise BusyError(f"{self._limit} writes are waiting already. Try again in a moment")
            self._unanswered += 1
            self._crowd = max(self._crowd, self._unanswered)
        self._enqueue([write], is_ready=not isinstance(write, Upload))
        return write.future

    def _enqueue(self, some: Sequence[Any], *, is_ready: bool) -> None:
        with self._lock:
            (self._ready if is_ready else self._uploads).extend(some)
            (self._can_commit if is_ready else self._can_extract).notify(len(some))

    def _answer(self, results: Mapping[Any, Any]) -> None:
        with self._lock:
            self._unanswered -= len(results)
            if self._has_ended():
                self._wake_all()
        for write, result in results.items():
            (write.future.set_exception if isinstance(result, Exception) else write.future.set_result)(result)

    def _has_ended(self) -> bool:
        return self._is_closed and not self._unanswered

    def _wake_all(self) -> None:
        self._can_extract.notify_all()
        self._can_commit.notify_all()

    def _keep_extracting(self, extractor: Extractor) -> None:
        with suppress(Exception):  # the first upload is told
            extractor.warm_up()
        while uploads := self._next_uploads():
            failed: Mapping[Upload, Exception]
            try:
                failed = extractor.extract(uploads)
            except IndexLockedError as error:
                failed = dict.fromkeys(uploads, BusyError(str(error)))
            except Exception as error:
                failed = dict.fromkeys(uploads, error)
            self._enqueue([upload for upload in uploads if upload not in failed], is_ready=True)
            self._answer(failed)
        extractor.workers.close()

    def _next_uploads(self) -> list[Upload]:
        """One worker's share of those that wait."""
        with self._lock:
            self._can_extract.wait_for(lambda: self._uploads or self._has_ended())
            share = min(Feature.batch_size, ceil(len(self._uploads) / len(self._extractors)))
            return _take(self._uploads, share)

    def _keep_committing(self) -> None:
        while group := self._next_group():
            try:
                self._before_commit()
                with self._database.writer() as writer:
                    results = _commit(writer, group)
                    writer.erase()
            except IndexLockedError as error:
                late = [write for write in group if time.monotonic() - write.since > LOCKED_SECONDS]
                self._enqueue([write for write in group if write not in late], is_ready=True)
                self._answer(dict.fromkeys(late, BusyError(str(error))))
                continue
            except Exception as error:
                results = dict.fromkeys(group, error)
            self._upkeep.note_commit()
            self._enqueue([write for write in group if write not in results], is_ready=False)
            self._answer(results)

    def _next_group(self) -> list[Write]:
        """A commit costs as much for one write as for many, and a client that was answered sends another."""
        with self._lock:
            self._can_commit.wait_for(lambda: self._ready or self._has_ended())
            self._can_commit.wait_for(lambda: len(self._ready) >= _GROUP_SHARE * self._crowd, _GROUP_SECONDS)
            self._crowd = self._unanswered
            return _take(self._ready, len(self._ready))


def _take(waiting: deque[Any], most: int) -> list[Any]:
    """From the front, and no two uploads with one key."""
    taken: dict[object, Write] = {}
    while waiting and len(taken) < most:
        if (name := waiting[0].entry.key if isinstance(waiting[0], Upload) else waiting[0]) in taken:
            break
        taken[name] = waiting.popleft()
    return list(taken.values())


def _commit(writer: Writer, group: Sequence[Write]) -> dict[Write, Any]:
    """Each write's result or error. A group that is refused is halved, until the write to blame is alone."""
    try:
        with writer.transaction() as transaction:
            results = writes.apply_group(transaction, group)
    except Exception as error:
        if len(group) == 1 or isinstance(error, StorageError | IndexDamagedError):
            return dict.fromkeys(group, error)
        half = len(group) // 2
        return _commit(writer, group[:half]) | _commit(writer, group[half:])
    for write in group:
        if isinstance(write, Edit) and write.afterwards:
            try:
                write.afterwards(results[write])
            except LookalikeError as error:
                results[write] = error
    return results


def _erase_thumbnails(item: Item) -> None:
    if item.digest:
        thumbnails.erase([item.digest])


def _worker_count(database: Database, chosen: int | None) -> int:
    with database.snapshot() as snapshot:
        if holds_own_vectors(snapshot.manifest):
            return 0
        limits = [feature.worker_limit() for feature in kept_features(snapshot.manifest).values()]
    count = Workers(chosen).count
    return count if chosen else min(count, _MOST_WORKERS, *filter(None, limits))
