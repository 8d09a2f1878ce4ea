"""Adding, changing and removing images, with `serve --write`. An answer comes once the write is durable."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AfterValidator, Field, TypeAdapter
from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

from lookalike import WriteQueue
from lookalike.errors import BusyError, InvalidInputError, KeyTakenError
from lookalike.web.api.embedded_json import parse_field
from lookalike.web.api.records import Body, Image
from lookalike.web.responses import Json

Result = TypeVar("Result")

router = APIRouter(tags=["writes"])

# The route reads its form itself, which saves a sixth of an upload's time in the server.
_FORM: dict[str, Any] = {
    "type": "object",
    "required": ["image", "key"],
    "additionalProperties": False,
    "properties": {
        "image": {"type": "string", "format": "binary"},
        "key": {"type": "string", "description": "Any text. It is never read as a path or a URL."},
        "metadata": {"type": "string", "description": "Fields, as a JSON object."},
    },
}
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


def _finite(value: Any) -> Any:
    """The index refuses other things itself, but would take NaN for a gap."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number must be finite")
    return value


Value = Annotated[
    Any, AfterValidator(_finite), Field(description="A number, text, a list of text or a bool.")
]
_METADATA = TypeAdapter(dict[str, Value])


class NewMetadata(Body):
    metadata: dict[str, Value] = Field(description="Other fields stay as they are, and null clears one.")


class NewVectors(Body):
    keys: list[str]
    vectors: list[list[float]] = Field(description="One for each key.")
    metadata: dict[str, list[Value] | dict[str, Value]] | None = Field(
        None, description="For each field, its values: in the order of the keys, or by key."
    )


@dataclass
class Written:
    id: int
    key: str


@dataclass
class WrittenVectors:
    ids: Annotated[list[int], Field(description="In the order of the keys.")]
    added: int
    updated: int


@router.post("/images", response_model=Written, openapi_extra=_UPLOAD)
async def add_image(request: Request) -> Response:
    """Add an image, or replace the one that was uploaded under its key. New content gets a new id."""
    for lane in (request.app.state.service.slow, request.app.state.service.quick):
        await lane.give_way()
    try:
        async with request.form(max_files=2, max_fields=8) as form:
            key, file, metadata = _parts_of(form)
            image = await file.read()
    except (ClientDisconnect, FormParserError):
        raise HTTPException(400, "the form is malformed, or was cut off") from None
    return Json(Written(await _made(request, lambda queue: queue.add(key, image, metadata)), key))


@router.patch("/images/{id}", response_model=Image)
async def set_metadata(id: int, body: NewMetadata, request: Request) -> Response:
    """Set some fields of an image."""
    return Json(Image.of(await _made(request, lambda queue: queue.set_metadata(id, body.metadata))))


@router.delete("/images/{id}", response_model=Written)
async def remove_image(id: int, request: Request) -> Response:
    """Remove an image from the index. No file is touched."""
    return Json(Written(id, (await _made(request, lambda queue: queue.remove(id))).key))


@router.post("/vectors", response_model=WrittenVectors)
async def add_vectors(body: NewVectors, request: Request) -> Response:
    """Add or replace rows of an index of your own vectors: all of them, or none."""
    done = await _made(request, lambda queue: queue.add_vectors(body.keys, body.vectors, body.metadata))
    return Json(WrittenVectors(*done))


async def _made(request: Request, submit: Callable[[WriteQueue], Future[Result]]) -> Result:
    try:
        return await asyncio.wrap_future(submit(request.app.state.writes))
    except BusyError as error:
        raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
    except KeyTakenError as error:
        raise HTTPException(409, str(error)) from None


def _parts_of(form: FormData) -> tuple[str, UploadFile, dict[str, Any]]:
    for name in form:
        if name not in _FORM["properties"]:
            raise InvalidInputError(f"the form has no field '{name}'. Fields of your own go in metadata")
        if len(form.getlist(name)) > 1:
            raise InvalidInputError(f"the form has more than one '{name}'. Send a request for each image")
    key, image, metadata = form.get("key"), form.get("image"), form.get("metadata") or "{}"
    if not (isinstance(image, UploadFile) and isinstance(key, str) and isinstance(metadata, str)):
        raise InvalidInputError(
            "send a form with the file 'image', the text 'key', and any 'metadata' as text"
        )
    return key, image, parse_field("metadata", metadata, _METADATA)
