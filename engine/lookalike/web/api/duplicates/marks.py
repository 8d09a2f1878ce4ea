"""The marks that users put on duplicates. They change no file, and need no writer's lock."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import Field

from lookalike import Reading
from lookalike.web.api.records import Body, Image
from lookalike.web.responses import Json
from lookalike.web.service import Served, Service

MAX_MARKS = 200
MAX_SHOWN = 12

router = APIRouter(prefix="/duplicates", tags=["duplicates"])

Kind = Annotated[
    Literal["distinct", "keep", "apart"],
    Field(description="No duplicates of each other; the one to keep of identical files; in no group."),
]


class Selection(Body):
    images: list[str | int] = Field(min_length=2, description="Keys or ids.")


class NewMark(Body):
    kind: Kind
    images: list[str | int] = Field(min_length=1, description="Keys or ids: one, unless they are distinct.")


@dataclass
class MarkId:
    id: str


@dataclass
class Mark:
    id: str
    kind: Kind
    images: Annotated[list[Image], Field(description=f"The first {MAX_SHOWN}.")]
    count: int


@dataclass
class Marks:
    total: int
    marks: list[Mark]


@router.get("/marks", response_model=Marks)
async def marks(
    service: Served,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_MARKS)] = 50,
) -> Response:
    """In the order of their files' keys."""

    def read(reading: Reading) -> Marks:
        every, page = service.collection.marks(), []
        for mark in every[offset : offset + limit]:
            images = list(map(Image.of, reading.items(reading.ids_of(mark.keys[:MAX_SHOWN]))))
            page.append(Mark(mark.id, mark.kind, images, len(mark.keys)))
        return Marks(len(every), page)

    return await service.answer(read, slow=True)


@router.post("/marks", response_model=MarkId)
async def add_mark(mark: NewMark, service: Served) -> Response:
    """Its id undoes it."""

    def work() -> Response:
        keys = _keys(service, mark.images)
        if mark.kind == "distinct":
            return Json(MarkId(service.collection.mark_distinct(keys)))
        if len(keys) > 1:
            raise HTTPException(422, f"a mark of the kind '{mark.kind}' is on one image")
        return Json(MarkId(service.collection.mark_file(keys[0], mark.kind)))

    return await service.slow.run(work)


@router.delete("/marks/{id}", status_code=204)
async def remove_mark(id: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], service: Served) -> Response:
    """Undo one mark, and no other on the same images."""

    def work() -> Response:
        with service.review.unmarking():
            service.collection.remove_mark(id)
        return Response(status_code=204)

    return await service.slow.run(work)


@router.post("/dismiss", status_code=204)
async def dismiss(selection: Selection, service: Served) -> Response:
    """Record that no two of these images are duplicates."""
    await service.slow.run(lambda: service.collection.mark_distinct(_keys(service, selection.images)))
    return Response(status_code=204)


@router.post("/restore", status_code=204)
async def restore(selection: Selection, service: Served) -> Response:
    """Forget every mark on these images."""

    def work() -> Response:
        with service.review.unmarking():
            service.collection.unmark(_keys(service, selection.images))
        return Response(status_code=204)

    return await service.slow.run(work)


def _keys(service: Service, images: list[str | int]) -> list[str]:
    with service.collection.reading() as reading:
        return [reading.item(name).key for name in images]
