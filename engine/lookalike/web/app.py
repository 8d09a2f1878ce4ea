"""The ASGI application: the routes and the page, behind the guards."""

import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from lookalike import Collection, Shards
from lookalike.errors import InvalidInputError, LookalikeError
from lookalike.render.thumbnails import ThumbnailCache
from lookalike.web.access import Access, Guard
from lookalike.web.api import browse, duplicates, files, pictures, search, status, writes
from lookalike.web.load import BodyLimits
from lookalike.web.responses import Problem, explain
from lookalike.web.review import Review
from lookalike.web.service import Service

_STATIC = Path(__file__).parent / "static"
_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PROBLEM = {"content": {"application/json": {"schema": Problem.model_json_schema()}}}


def create_app(
    collection: Collection | Shards,
    access: Access | None = None,
    cache: ThumbnailCache | None = None,
    *,
    originals: bool = False,
    set_aside: str | Path | None = None,
    keep_in: Sequence[str | Path] = (),
    workers: int | None = None,
) -> FastAPI:
    if isinstance(collection, Shards) and (set_aside or (access and access.write)):
        raise InvalidInputError(
            "shards are only searched together. To write or set aside, serve each by itself"
        )
    app = FastAPI(
        title="lookalike",
        summary="Find images by their content.",
        description="If the server has a token, send it as `Authorization: Bearer TOKEN`.",
        version=version("lookalike"),
        docs_url=None,  # both of these pages load scripts from other hosts
        redoc_url=None,
        lifespan=_lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError, LookalikeError), explain),
        responses={
            "4XX": {"description": "The request is refused, and `detail` says why.", **_PROBLEM},
            503: {"description": "The server is overloaded.", **_PROBLEM},
        },
    )
    review = Review(collection, set_aside, keep_in) if isinstance(collection, Collection) else None
    service = app.state.service = Service(collection, access or Access(), cache or ThumbnailCache(), review)
    app.state.originals = originals
    for routes in (pictures, files, search, browse, duplicates, status):
        app.include_router(routes.router, prefix="/api")
    if service.access.write:
        app.state.writes = service.collection.write_queue(workers=workers)
        app.include_router(writes.router, prefix="/api")
    app.add_api_route("/", _page, methods=["GET", "HEAD"], include_in_schema=False)
    for suffix, media_type in _TYPES.items():  # Windows' registry may call them plain text
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(BodyLimits)
    app.add_middleware(Guard, service.access)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.service.stop()
    if app.state.service.access.write:
        app.state.writes.close()


async def _page() -> Response:
    return FileResponse(_STATIC / "index.html")
