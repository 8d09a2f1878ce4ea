"""What the server has to offer, whether it is up, and signing in."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from lookalike import Info, Method, Shards
from lookalike.web import load
from lookalike.web.commands import index_option
from lookalike.web.responses import Json
from lookalike.web.service import Served

router = APIRouter(tags=["status"])


@dataclass
class Health:
    status: Literal["ok"]


@dataclass
class Overview:
    name: str
    version: Annotated[str, Field(description="It changes when the index does.")]
    index_option: Annotated[str, Field(description="Names this index in a command, quoted for the shell.")]
    images: int
    methods: list[str]
    text_methods: list[str]
    purposes: Annotated[dict[str, str], Field(description="By method, a line that says what it is for.")]
    has_pictures: bool
    has_map: bool
    has_duplicates: Annotated[bool, Field(description="Whether they can be looked for: not over shards.")]
    has_originals: Annotated[bool, Field(description="Whether the files themselves are given out.")]
    has_token: bool
    upload_bytes: int


@router.get("/health", response_model=Health)
async def health() -> Response:
    """Answers at once, however busy the server is, and needs no token."""
    return Json(Health("ok"))


@router.get("/info", response_model=Info)
async def info(service: Served) -> Response:
    """What `lookalike info --json` prints."""
    return await service.slow.run(lambda: Json(service.searched.info()))


@router.get("/overview", response_model=Overview)
async def overview(request: Request, service: Served) -> Response:
    """What a client can offer on this index. Unlike `/api/info` it reads no folder, so it suits polling."""
    return await service.answer(
        lambda reading: Overview(
            service.paths[0].name if len(service.paths) == 1 else f"{len(service.paths)} shards",
            reading.version,
            index_option(service.paths),
            len(reading),
            list(reading.methods),
            [label for label, method in reading.methods.items() if method.understands_text],
            {label: _purpose(method) for label, method in reading.methods.items()},
            reading.has_pictures,
            reading.has_map,
            reading.has_pictures and not isinstance(service.searched, Shards),
            request.app.state.originals,
            service.access.token is not None,
            load.UPLOAD_BYTES,
        )
    )


@router.post("/session", status_code=204)
async def sign_in(request: Request, service: Served) -> Response:
    """Trade the token for a cookie, which a browser also sends for pictures. It lasts until a restart."""
    return service.access.sign_in(request.headers)


@router.delete("/session", status_code=204)
async def sign_out(service: Served) -> Response:
    """End this browser's session."""
    return service.access.sign_out()


def _purpose(method: Method) -> str:
    """The first sentence of its docstring. A dataclass that has none is given its signature instead."""
    text = " ".join((type(method).__doc__ or "").split())
    return "" if text.startswith(f"{type(method).__name__}(") else re.split(r"(?<=\.) ", text)[0]
