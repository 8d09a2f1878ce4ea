"""Requests that overlap, are repeated after passing errors, and fail in words that can be shown."""

import errno
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from math import inf
from typing import Any, TypeVar

from tenacity import (
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_after_delay,
    wait_exponential,
    wait_random,
)

Value = TypeVar("Value")
Result = TypeVar("Result")

AT_ONCE = 64  # a whole batch, so that a worker waits for one round trip
ATTEMPTS = 5
FIRST_WAIT = 0.1  # seconds, doubled each time
_GIVE_UP_SECONDS = 20  # far below the time after which a worker counts as hung
_DOWN_SECONDS = 10
_PASSING_STATUSES = (408, 429)  # and all from 500 on


class Server:
    """One bucket or host."""

    def __init__(self) -> None:
        self._silent_at = -inf  # when a request last went unanswered in all its attempts

    def request(self, call: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        # Waiting out each of a million requests to a server that is down would take weeks.
        is_down = time.monotonic() - self._silent_at < _DOWN_SECONDS
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(_explained(error), ConnectionError)),
            stop=stop_after_attempt(1 if is_down else ATTEMPTS) | stop_after_delay(_GIVE_UP_SECONDS),
            wait=wait_exponential(FIRST_WAIT) + wait_random(0, FIRST_WAIT),
            reraise=True,
        )
        try:
            result = retrying(call, *arguments, **options)
        except Exception as error:  # each storage's library has errors of its own
            explained = _explained(error)
            if isinstance(explained, ConnectionRefusedError) and not is_down:
                self._silent_at = time.monotonic()
            raise explained from None
        self._silent_at = -inf
        return result


def overlapped(call: Callable[[Value], Result], values: Sequence[Value]) -> Iterator[Result]:
    return map(call, values) if len(values) < 2 else _threads().map(call, values)


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(AT_ONCE, "lookalike-remote")


def _explained(error: BaseException) -> BaseException:
    """A library's own message may quote a signed address or a header, so none of it is passed on."""
    if not isinstance(error, Exception) or (isinstance(error, OSError) and error.errno == errno.ENOTSUP):
        return error
    # fsspec reports any failure to look at a web address as a missing file, with the truth as the cause.
    origin = error.__cause__ or error
    status, name = _status_of(origin), type(origin).__name__
    if status in (404, 410) or (not status and isinstance(origin, FileNotFoundError)):
        return FileNotFoundError(errno.ENOENT, "it is missing")
    if status in (401, 403) or (not status and isinstance(origin, PermissionError)):
        return PermissionError(errno.EACCES, "access was denied")
    if "Credential" in name:
        return PermissionError(errno.EACCES, "no credentials were found")
    if status >= 500 or status in _PASSING_STATUSES:
        return ConnectionError(errno.EIO, f"the server answered with status {status}")
    if status >= 300:
        return OSError(errno.EIO, f"the server answered with status {status}")
    if isinstance(origin, ValueError | TypeError | NotImplementedError) or "Validation" in name:
        return OSError(errno.EIO, "the address is not valid, or the storage is not set up")
    return ConnectionRefusedError(errno.EIO, "the server cannot be reached")


def _status_of(error: BaseException) -> int:
    response = getattr(error, "response", None)
    of_s3 = response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
    statuses = chain([of_s3], (getattr(error, name, None) for name in ("status", "status_code", "code")))
    return next((status for status in statuses if isinstance(status, int)), 0)
