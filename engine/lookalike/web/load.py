"""Bounds on what requests may cost: their bodies, and the work that waits for a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.render.text import byte_size
from lookalike.web.responses import overloaded, refusal

Result = TypeVar("Result")

UPLOAD_BYTES = 100_000_000
JSON_BYTES = 1_000_000
VECTOR_BYTES = 20_000_000
BYTES_AT_ONCE = 400_000_000  # of all the requests in progress
SILENT_SECONDS = 30
_GIVE_WAY_SECONDS = 0.025
_JSON_GROWTH = 30  # a list of digits takes that many times its length once it is parsed
_VECTOR_GROWTH = 8  # only the holder of the token gets that far, and real vectors have many digits


class Lane:
    """A few threads, and a short queue for them. Use it from the event loop only."""

    def __init__(self, threads: int, queue: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "lookalike-web")
        self._room = self._size = threads + queue
        self._idle, self._passing = asyncio.Event(), asyncio.Lock()
        self._idle.set()

    async def run(self, work: Callable[[], Result]) -> Result:
        if not self._room:
            raise overloaded()
        self._room -= 1
        self._idle.clear()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._room += 1
            if self._room == self._size:
                self._idle.set()

    async def give_way(self) -> None:
        """For requests that can wait a moment. They go on one at a time, when this lane has nothing to do.

        A thread that shares the interpreter with a busy event loop waits for it after every call into NumPy.
        """
        deadline = asyncio.get_running_loop().time() + _GIVE_WAY_SECONDS
        async with self._passing:
            await asyncio.sleep(0)  # the loop takes in new requests
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await self._idle.wait()


@dataclass
class BodyLimits:
    """Middleware. It refuses on the header's word if it can, and otherwise as the bytes arrive."""

    app: ASGIApp
    held: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, growth = _limit_for(scope["path"])
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and float(declared) > limit:
            return await refusal(_too_large(limit))(scope, receive, send)
        received = 0

        async def receive_counted() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"no part of the body came for {SILENT_SECONDS} seconds") from None
            size = len(message.get("body", b""))
            received += size
            self.held += size * growth
            if received > limit:
                raise _too_large(limit)
            if self.held > BYTES_AT_ONCE:
                raise overloaded()
            return message

        try:
            return await self.app(scope, receive_counted, send)
        finally:
            self.held -= received * growth


def _limit_for(path: str) -> tuple[int, int]:
    """On the body's bytes, and the memory that each of them may come to take."""
    if path.endswith("/upload") or path == "/api/images":
        return UPLOAD_BYTES, 1
    return (VECTOR_BYTES, _VECTOR_GROWTH) if path == "/api/vectors" else (JSON_BYTES, _JSON_GROWTH)


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the request is too large: the limit is {byte_size(limit)}")
