"""Searching by key, id, words, vector or upload."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self, cast, get_args, get_type_hints

import numpy as np
from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from lookalike.catalog.items import Key
from lookalike.catalog.view import View
from lookalike.errors import InvalidInputError, MethodError
from lookalike.images.decode import Region
from lookalike.methods.method import Method
from lookalike.search.exclusions import Exclusion, nothing_to_exclude
from lookalike.search.queries import Example
from lookalike.search.searching import Search, text_method
from lookalike.web.api.records import Body, Filters, Image, images, indexed_key
from lookalike.web.load import JSON_BYTES
from lookalike.web.service import Served

MAX_HITS = 10_000
MAX_EXAMPLES = 64
MAX_TEXT = 2_000

router = APIRouter(tags=["search"])

Vector = Annotated[list[float], Field(min_length=1)]
Examples = Annotated[
    list[str | int | Vector], Field(max_length=MAX_EXAMPLES, description="Keys, ids or vectors.")
]


class PlainOptions(Filters):
    """Those that fit in the fields of a form."""

    k: int | None = Field(None, ge=1, le=MAX_HITS, description="10, or all within `max_distance`.")
    method: str | None = Field(None, description="One of the index's, such as `som-dwt:neighbors=4`.")
    max_distance: float | None = Field(None, ge=0)
    exact: bool = False
    region: list[int] | None = Field(None, min_length=4, max_length=4, description="X, Y, width, height.")
    exclude: list[str | int] = Field([], max_length=MAX_HITS, description="Keys, ids or folders.")
    details: bool = Field(False, description="Give each hit its `image`.")


class Options(PlainOptions):
    like: Examples = []  # noqa: RUF012
    unlike: Examples = []  # noqa: RUF012


class Upload(PlainOptions):
    """A list is a field that is repeated. `region` may also be `X,Y,W,H`."""

    model_config = ConfigDict(strict=False)  # a form holds only text

    image: UploadFile
    like: list[UploadFile] = Field([], max_length=MAX_EXAMPLES)
    unlike: list[UploadFile] = Field([], max_length=MAX_EXAMPLES)
    options: str = Field(
        "{}",
        max_length=JSON_BYTES,
        description="Options of `/api/search` as a JSON object, for ids and for indexed examples.",
    )

    @field_validator("region", mode="before")
    @classmethod
    def _split(cls, parts: list[object] | None) -> list[object] | None:
        return parts and [number for part in parts for number in str(part).split(",")]


class Query(Body):
    key: str | None = Field(None, description="Of an indexed image. It is never read as a path.")
    id: int | None = None
    text: str | None = Field(None, max_length=MAX_TEXT)
    vector: Vector | None = None


class SearchRequest(Options, Query):
    """One of `key`, `id`, `text` and `vector`, or `like` alone."""

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if sum(query is not None for query in (self.key, self.id, self.text, self.vector)) > 1:
            raise ValueError("give only one of key, id, text and vector. Others can go in like")
        if self.text is not None and self.region:
            raise ValueError("words have no region")
        return self


@dataclass
class Hit:
    rank: int
    key: str
    distance: float
    id: int
    image: Image | None


@dataclass
class Results:
    hits: list[Hit]
    truncated: Annotated[bool, Field(description=f"More than {MAX_HITS:,} are within `max_distance`.")]


@router.post("/search", response_model=Results)
async def search(request: SearchRequest, service: Served) -> Response:
    """Search by an indexed image, by words or by a vector."""

    def read(view: View) -> Results:
        given = (request.key, request.id, request.vector)
        example = next((_example(view, query) for query in given if query is not None), None)
        return _search(view, request, example, request.text)

    return await service.answer(read, slow=request.text is not None or request.region is not None)


@router.post("/search/upload", response_model=Results)
async def search_by_upload(
    form: Annotated[Upload, Form(media_type="multipart/form-data")], request: Request, service: Served
) -> Response:
    """Search by an image that is sent along. It is not kept."""
    if len((await request.form()).getlist("under")) > 1:  # the form would keep only the last
        raise InvalidInputError("under takes one folder")

    def read(view: View) -> Results:
        options = _joined(form, _parse_options(form.options))
        liked, unliked = ([upload.file.read() for upload in uploads] for uploads in (form.like, form.unlike))
        return _search(view, options, form.image.file.read(), like=liked, unlike=unliked)

    return await service.answer(read, slow=True)


def _search(
    view: View,
    options: Options,
    example: Example | None,
    text: str | None = None,
    *,
    like: Sequence[bytes] = (),
    unlike: Sequence[bytes] = (),
) -> Results:
    default = None if text is None else text_method(view)
    method = view.method(index_method(view, options.method) if options.method else default)
    search = Search(
        view,
        MAX_HITS + 1 if options.k is None and options.max_distance is not None else options.k,
        method=method,
        max_distance=options.max_distance,
        exact=options.exact,
        where=options.where,
        under=options.under,
        exclude=[_exclusion(view, name) for name in options.exclude],
        like=[*like, *(_example(view, liked) for liked in options.like)],
        unlike=[*unlike, *(_example(view, unliked) for unliked in options.unlike)],
    )
    region = cast(Region | None, options.region and tuple(options.region))
    found = search.by_example(example, region) if text is None else search.by_text(text)
    hits = [Hit(*hit, None) for hit in found[:MAX_HITS]]
    if options.details:
        for hit, image in zip(hits, images(view, np.array([hit.id for hit in hits], np.int64)), strict=True):
            hit.image = image
    return Results(hits, len(found) > MAX_HITS)


def methods_by_label(view: View) -> dict[str, Method]:
    return view.snapshot.keep("labels", lambda: {view.label(each): each for each in view.methods})


def index_method(view: View, spec: str) -> Method:
    """One of the index's methods. Options that take free text are refused: one could name a path."""
    labels = methods_by_label(view)
    if spec in labels:
        return labels[spec]
    name, _, settings = spec.partition(":")
    namesake = next((method for method in view.methods if method.name == name), None)
    if namesake is None:
        raise MethodError(f"the index has no method '{name}'. Its methods are: {', '.join(labels)}")
    hints = get_type_hints(type(namesake))
    for setting in settings.split(","):
        option = setting.partition("=")[0].strip().replace("-", "_")
        if str in (hint := hints.get(option), *get_args(hint)):
            raise InvalidInputError(f"option '{option}' of '{name}' cannot be set in a request")
    return view.named_method(spec)


def _example(view: View, given: str | int | list[float]) -> Example:
    return given if isinstance(given, list) else Key(indexed_key(view, given))


def _exclusion(view: View, name: str | int) -> Exclusion:
    """The server's current folder and its files are none of a request's business."""
    if isinstance(name, int):
        return name
    if not os.path.isabs(name) and view.snapshot.id_of(name) is None:
        raise nothing_to_exclude(name)
    return Key(name)


def _joined(form: Upload, options: Options) -> Options:
    """Filters and exclusions count wherever they are given. Of other options, the form's own fields win."""
    if form.under and options.under and form.under != options.under:
        raise InvalidInputError("under takes one folder")
    fields = form.model_dump(include=set(PlainOptions.model_fields), exclude_defaults=True)
    fields |= {"where": form.where + options.where, "exclude": form.exclude + options.exclude}
    return options.model_copy(update=fields)


def _parse_options(text: str) -> Options:
    try:
        return Options.model_validate(json.loads(text))  # Pydantic's own parser refuses \udc80
    except ValidationError as error:
        flaws = [{**flaw, "loc": ("body", "options", *flaw["loc"])} for flaw in error.errors()]
        raise RequestValidationError(flaws) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"options must be a JSON object: {error}") from None
