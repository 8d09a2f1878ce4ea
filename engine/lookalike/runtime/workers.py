"""Running batches in other processes, so that a crash or a hang costs one entry and not the job."""

import atexit
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

import cloudpickle
import loky
import psutil
import xxhash

from lookalike.errors import InvalidInputError, LookalikeError
from lookalike.runtime.settings import storage_settings

Entry = TypeVar("Entry")
Result = TypeVar("Result")

PATIENCE = 120.0  # seconds without an answer, after which a worker counts as hung
MAX_WORKERS = 4096
_HEARTBEAT_SECONDS = 2.0
_IDLE_SECONDS = 60
_FIRST_IMPORT = "lookalike.build.extract.loading"
_ENVIRONMENT = {
    # One thread each: workers fill the cores already, and sums must not depend on how many there are.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict.fromkeys(("VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    # By default glibc hands each picture-sized array back to the kernel, and faults the next one in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # at its default, loky takes a loaded model for a leak
}


@dataclass(frozen=True)
class Lost:
    """Stands for the result of an entry on which the function raised, crashed or hung."""

    reason: str
    fatal: bool  # to the worker


class Workers:
    """Local processes, which are never forked and need no `__main__` guard, or the caller's executor."""

    def __init__(
        self, count: int | None = None, executor: Executor | None = None, *, private: bool = False
    ) -> None:
        """`private` processes are shared with no other build, and stay until they are stopped."""
        if count is not None and not 1 <= count <= MAX_WORKERS:
            raise InvalidInputError(f"the number of workers must be from 1 to {MAX_WORKERS}, not {count}")
        self.count: int = count or loky.cpu_count()
        self.local = executor is None
        self._executor = executor
        self._private, self._closed = private, False

    def start(self) -> None:
        """Have local workers load their libraries now, while the caller loads its own and lists the files."""
        for _ in range(self.count if self.local else 0):
            self.submit(_import, _FIRST_IMPORT)

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """One call, however long it takes."""
        try:
            return self.result_of(self.submit(function, *arguments))
        except KeyboardInterrupt:
            self.stop()
            raise
        except Exception as error:
            self.require_executor()
            if isinstance(error, BrokenExecutor) or _was_dropped(error):
                raise LookalikeError(
                    "a worker died, perhaps for lack of memory. Run the command again"
                ) from error
            raise

    def result_of(self, future: Future[Result], patience: float = math.inf) -> Result:
        """A Dask client that closes can leave its futures waiting for good. It does refuse new work."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return future.result(min(_HEARTBEAT_SECONDS, deadline - time.monotonic()))
            except TimeoutError:
                if future.done():
                    return future.result()
                if time.monotonic() >= deadline:
                    raise
            if not self.local:
                self.submit(int)

    def require_executor(self) -> None:
        """Call it when work has failed: if the caller's executor can run nothing, no image is to blame."""
        try:
            if not self.local:
                self.result_of(self.submit(int), PATIENCE)
        except Exception as error:
            raise LookalikeError(
                "lost the connection to the scheduler or its workers. What was committed is kept: "
                "run the command again to finish"
            ) from error

    def map(
        self,
        function: Callable[[list[Entry]], Result],
        batches: Iterable[list[Entry]],
        effort: Callable[[list[Entry]], float] = lambda _: 1,
    ) -> Iterator[tuple[list[Entry], Result | Lost]]:
        """Each batch with its result, in order. A batch that goes wrong comes back one entry at a time.

        A batch whose `effort` is above 1 is given that many times the patience.
        """
        return Job(self, function, effort).results(batches)

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        with _interrupts_held():
            return self._running().submit(function, *arguments)

    def stop(self) -> None:
        """Kill local workers. New ones start when there is work."""
        if self.local and self._executor is not None:
            executor: Any = self._executor
            self._executor = None
            executor.shutdown(wait=True, kill_workers=True)

    def close(self) -> None:
        """`stop` for good. Work that another thread is waiting for ends in an error."""
        self._closed = True
        self.stop()

    def _running(self) -> Executor:
        if self._closed:
            raise LookalikeError("the workers have been stopped")
        if self._executor is None:
            if multiprocessing.current_process().daemon:
                raise LookalikeError(
                    "a daemonic process cannot start workers. Pass executor=ThreadPoolExecutor()"
                )
            # When these arguments change, workers are replaced: they may lack a module or credentials.
            start = loky.ProcessPoolExecutor if self._private else loky.get_reusable_executor
            self._executor = start(
                self.count,
                timeout=None if self._private else _IDLE_SECONDS,
                initializer=_start_worker,
                initargs=(os.getpid(), tuple(sys.path), storage_settings(), self._private),
                env=_ENVIRONMENT,
            )
        return self._executor


class Job(Generic[Entry, Result]):
    """A function can carry megabytes of models, so workers keep it and later batches send only its hash."""

    def __init__(
        self,
        workers: Workers,
        function: Callable[[list[Entry]], Result],
        effort: Callable[[list[Entry]], float],
    ) -> None:
        self._workers, self._effort = workers, effort
        self._pickled: bytes = cloudpickle.dumps(function)
        self._token = xxhash.xxh3_128_digest(self._pickled)
        self._window = 2 * workers.count + 1
        # The workers of an earlier build may have it still. Any that do not will say so.
        self._to_send = 0 if self._token in _sent else self._window
        _sent.append(self._token)

    def results(self, batches: Iterable[list[Entry]]) -> Iterator[tuple[list[Entry], Result | Lost]]:
        flying: deque[tuple[list[Entry], Future[Any]]] = deque()
        try:
            for batch in batches:
                flying.append((batch, self._submit(batch, with_function=self._to_send > 0)))
                self._to_send -= 1
                if len(flying) >= self._window:
                    yield from self._land_oldest(flying)
            while flying:
                yield from self._land_oldest(flying)
        except KeyboardInterrupt:
            self._workers.stop()
            raise
        finally:
            if not self._workers.local:  # loky trips over cancelled work when it is stopped
                for _, future in flying:
                    future.cancel()

    def _land_oldest(
        self, flying: deque[tuple[list[Entry], Future[Any]]]
    ) -> Iterator[tuple[list[Entry], Result | Lost]]:
        batch, future = flying.popleft()
        result = self._await(batch, future)
        if not isinstance(result, Lost):
            yield batch, result
            return
        yield from self._one_by_one(batch)
        # A broken executor takes every batch in flight with it. Run those alone, so that blame is clear.
        while result.fatal and self._workers.local and flying:
            batch, _ = flying.popleft()
            again = self._await(batch, self._submit(batch, with_function=True))
            yield from self._one_by_one(batch) if isinstance(again, Lost) else [(batch, again)]

    def _one_by_one(self, batch: list[Entry]) -> Iterator[tuple[list[Entry], Result | Lost]]:
        for entry in batch:
            result = self._await([entry], self._submit([entry], with_function=False))
            if isinstance(result, Lost) and result.fatal:  # it may have been another batch, or a stray kill
                result = self._await([entry], self._submit([entry], with_function=True))
            yield [entry], result

    def _submit(self, batch: list[Entry], *, with_function: bool) -> Future[Any]:
        try:
            return self._workers.submit(_call, self._token, self._pickled if with_function else None, batch)
        except LookalikeError:
            raise
        except Exception as error:  # `_await` works out who is to blame
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _await(self, batch: list[Entry], future: Future[Any]) -> Result | Lost:
        patience = PATIENCE * max(1, self._effort(batch))
        try:
            result: Result = self._workers.result_of(future, patience if self._workers.local else math.inf)
            return result
        except _UnknownFunctionError:
            return self._await(batch, self._submit(batch, with_function=True))
        except LookalikeError:
            raise
        except Exception as error:
            self._workers.require_executor()
            if future.done() and not isinstance(error, BrokenExecutor):
                return Lost(f"{type(error).__name__}: {error}", fatal=False)
            reason = "crashed on it" if future.done() else f"gave no answer in {patience:g} seconds"
        self._workers.stop()
        self._workers.run(_load, self._token, self._pickled)  # raises unless workers can start at all
        return Lost(f"a worker {reason}", fatal=True)


def _was_dropped(error: Exception) -> bool:
    """Dask gives up on a call that keeps killing workers with an error of its own."""
    return isinstance(error, CancelledError) or type(error).__name__ == "KilledWorker"


class _UnknownFunctionError(Exception):
    pass


_KEPT_FUNCTIONS = 4
_sent: deque[bytes] = deque(maxlen=_KEPT_FUNCTIONS)  # in the parent
_loaded: dict[bytes, Callable[[Any], Any]] = {}  # in a worker


def _import(module: str) -> None:
    import_module(module)


def _load(token: bytes, pickled: bytes) -> None:
    try:
        function = pickle.loads(pickled)
    except Exception as error:
        raise LookalikeError(
            f"a worker cannot load the features: {error}. Is their code installed there?"
        ) from error
    for old in list(_loaded)[: 1 - _KEPT_FUNCTIONS]:
        _loaded.pop(old, None)
    _loaded[token] = function


def _call(token: bytes, pickled: bytes | None, batch: list[Any]) -> Any:
    if token not in _loaded:
        if pickled is None:
            raise _UnknownFunctionError
        _load(token, pickled)
    return _loaded[token](batch)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that starts now inherits this, and so is deaf to Ctrl-C before it can ignore it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int, _import_path: tuple[str, ...], _settings: int, private: bool) -> None:
    if private:  # these work beside a server, whose searches come first
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", psutil.Process().nice() + 5))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    atexit.register(os._exit, 0)  # runs last. The parent would wait while every module is taken apart
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    # POSIX gives an orphan a new parent; Windows keeps the dead one's number.
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
