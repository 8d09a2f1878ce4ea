"""Adding, changing and removing images, with `serve --write`. An answer comes once the write is durable."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from pydantic import ConfigDict, Field, ValidationError

from lookalike import WriteQueue
from lookalike.errors import BusyError, InvalidInputError, KeyTakenError
from lookalike.web.api.records import Body, Image
from lookalike.web.load import JSON_BYTES
from lookalike.web.responses import Json

Result = TypeVar("Result")
Value = bool | int | float | str | list[str] | None

router = APIRouter(tags=["writes"])


class NewImage(Body):
    model_config = ConfigDict(strict=False)  # a form holds only text

    image: UploadFile
    key: str = Field(description="Any text. It is never read as a path or a URL.")
    metadata: str = Field("{}", max_length=JSON_BYTES, description="Fields, as a JSON object.")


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


@router.post("/images", response_model=Written)
async def add_image(
    form: Annotated[NewImage, Form(media_type="multipart/form-data")], request: Request
) -> Response:
    """Add an image, or replace the one that was uploaded under its key. New content gets a new id."""
    sent = await request.form()
    if repeated := [name for name in sent if len(sent.getlist(name)) > 1]:  # all but the last would be lost
        raise InvalidInputError(f"the form has more than one '{repeated[0]}'. Send a request for each image")
    metadata, image = _parse_metadata(form.metadata), await form.image.read()
    return Json(Written(await _made(request, lambda queue: queue.add(form.key, image, metadata)), form.key))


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


def _parse_metadata(text: str) -> dict[str, Any]:
    try:
        return NewMetadata(metadata=json.loads(text)).metadata
    except ValidationError:
        cause = "its values are finite numbers, text, lists of text, true, false or null"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise InvalidInputError(f"metadata must be a JSON object: {cause}")
