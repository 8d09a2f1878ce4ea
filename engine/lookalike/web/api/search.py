"""Searching by key, id, words, vector or upload."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, cast

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import ConfigDict, Field, TypeAdapter, field_validator, model_validator

import lookalike
from lookalike import Reading
from lookalike.errors import InvalidInputError
from lookalike.web.api.embedded_json import parse_field
from lookalike.web.api.records import Body, Filters, Image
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
    group_by: str | None = Field(None, description="A field: only the best hit for each of its values.")
    offset: int = Field(0, ge=0, le=MAX_HITS, description="How many hits to skip.")
    details: bool = Field(False, description="Give each hit its `image`.")


class Options(PlainOptions):
    like: Examples = []  # noqa: RUF012
    unlike: Examples = []  # noqa: RUF012


_OPTIONS = TypeAdapter(Options)
_PASSED_ON = Options.model_fields.keys() - {"details"}


class Upload(PlainOptions):
    """A list is a field that is repeated. `region` may also be `X,Y,W,H`."""

    model_config = ConfigDict(strict=False)  # a form holds only text

    image: UploadFile
    where: list[str] = Field([], max_length=lookalike.MAX_FILTERS)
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
        return self


@dataclass
class Hit:
    rank: int
    key: str
    distance: float
    id: int
    metadata: dict[str, Any]
    verified: bool | None
    box: Annotated[list[int] | None, Field(description="X, Y, width, height.")]
    time: Annotated[float | None, Field(description="Seconds into a video.")]
    page: Annotated[int | None, Field(description="From 1.")]
    image: Image | None


@dataclass
class Results:
    hits: list[Hit]
    truncated: Annotated[bool, Field(description=f"More than {MAX_HITS:,} are within `max_distance`.")]


@router.post("/search", response_model=Results)
async def search(request: SearchRequest, service: Served) -> Response:
    """Search by an indexed image, by words or by a vector."""

    def read(reading: Reading) -> Results:
        given = (request.key, request.id, request.vector)
        query = next((query for query in given if query is not None), None)
        return _results(reading, request, query=query, text=request.text)

    return await service.answer(read, slow=request.text is not None or request.region is not None)


@router.post("/search/upload", response_model=Results)
async def search_by_upload(
    form: Annotated[Upload, Form(media_type="multipart/form-data")], request: Request, service: Served
) -> Response:
    """Search by an image that is sent along. It is not kept."""
    if len((await request.form()).getlist("under")) > 1:  # the form would keep only the last
        raise InvalidInputError("under takes one folder")

    def read(reading: Reading) -> Results:
        options = _joined(form, parse_field("options", form.options, _OPTIONS))
        liked, unliked = ([upload.file.read() for upload in uploads] for uploads in (form.like, form.unlike))
        examples = {"like": [*liked, *options.like], "unlike": [*unliked, *options.unlike]}
        return _results(reading, options, query=form.image.file.read(), **examples)

    return await service.answer(read, slow=True)


def _results(reading: Reading, options: Options, **given: object) -> Results:
    """Each option is the engine's of the same name."""
    request = {name: getattr(options, name) for name in _PASSED_ON} | given | {"with_metadata": True}
    request["region"] = options.region and tuple(options.region)
    if options.k is None and options.max_distance is not None:
        request["k"] = MAX_HITS + 1
    found = reading.search(cast(lookalike.SearchRequest, request), trusted=False)
    hits = [Hit(**hit.to_json(), image=None) for hit in found[:MAX_HITS]]
    if options.details:
        for hit, item in zip(hits, reading.items([hit.id for hit in hits]), strict=True):
            hit.image = Image.of(item)
    return Results(hits, len(found) > MAX_HITS)


def _joined(form: Upload, options: Options) -> Options:
    """Filters and exclusions count wherever they are given. Of other options, the form's own fields win."""
    if form.under and options.under and form.under != options.under:
        raise InvalidInputError("under takes one folder")
    fields = form.model_dump(include=set(PlainOptions.model_fields), exclude_defaults=True)
    where = [filters for filters in (form.where, options.where) if filters]
    fields |= {"where": where, "exclude": form.exclude + options.exclude}
    return options.model_copy(update=fields)
