"""What the routes share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response

from lookalike import Collection, Reading, Shards
from lookalike.render.thumbnails import ThumbnailCache
from lookalike.web.access import Access
from lookalike.web.load import Lane
from lookalike.web.responses import Json
from lookalike.web.review import Review

_THREADS = min(4, max(2, os.cpu_count() or 1))
_ONE_INDEX_ONLY = "this works on one index, and not over shards. Serve a shard by itself"


@dataclass
class Service:
    searched: Collection | Shards
    access: Access
    cache: ThumbnailCache
    _review: Review | None  # None over shards
    # Decoding and networks have a lane of their own, so that a search by key never waits behind them.
    quick: Lane = field(default_factory=lambda: Lane(_THREADS, queue=256))
    slow: Lane = field(default_factory=lambda: Lane(_THREADS, queue=64))

    @property
    def collection(self) -> Collection:
        """For what shards cannot do."""
        if isinstance(self.searched, Shards):
            raise HTTPException(409, _ONE_INDEX_ONLY)
        return self.searched

    @property
    def review(self) -> Review:
        if self._review is None:
            raise HTTPException(409, _ONE_INDEX_ONLY)
        return self._review

    @property
    def paths(self) -> list[Path]:
        return self.searched.paths if isinstance(self.searched, Shards) else [self.searched.path]

    def stop(self) -> None:
        if self._review:
            self._review.stop()

    async def answer(self, read: Callable[[Reading], object], *, slow: bool = False) -> Response:
        """As JSON: what a function reads from the latest commit."""

        def work() -> Response:
            with self.searched.reading() as reading:
                return Json(read(reading))

        return await (self.slow if slow else self.quick).run(work)


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service_of)]
