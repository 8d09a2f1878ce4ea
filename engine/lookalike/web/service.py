"""What the routes share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request, Response

from lookalike import Collection, Reading
from lookalike.render.thumbnails import ThumbnailCache
from lookalike.web.access import Access
from lookalike.web.load import Lane
from lookalike.web.responses import Json
from lookalike.web.review import Review

_THREADS = min(4, max(2, os.cpu_count() or 1))


@dataclass
class Service:
    collection: Collection
    access: Access
    cache: ThumbnailCache
    review: Review
    # Decoding and networks have a lane of their own, so that a search by key never waits behind them.
    quick: Lane = field(default_factory=lambda: Lane(_THREADS, queue=256))
    slow: Lane = field(default_factory=lambda: Lane(_THREADS, queue=64))

    async def answer(self, read: Callable[[Reading], object], *, slow: bool = False) -> Response:
        """As JSON: what a function reads from the latest commit."""

        def work() -> Response:
            with self.collection.reading() as reading:
                return Json(read(reading))

        return await (self.slow if slow else self.quick).run(work)


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service_of)]
