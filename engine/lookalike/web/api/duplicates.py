"""Reviewing groups of duplicates, and finding the originals of an upload. No file is ever deleted."""

import time
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response, UploadFile
from pydantic import Field

from lookalike import Reading
from lookalike.duplicates import Group, Originals, describe
from lookalike.render.text import printable
from lookalike.web.api.records import Body, Image
from lookalike.web.export import as_csv
from lookalike.web.responses import Json
from lookalike.web.review import State
from lookalike.web.service import Served, Service

MAX_GROUPS = 200
MAX_UNCHECKED = 100

router = APIRouter(prefix="/duplicates", tags=["duplicates"])


class Csv(Response):
    media_type = "text/csv"


class Selection(Body):
    images: list[str | int] = Field(min_length=2, description="Keys or ids.")


@dataclass
class File:
    image: Image
    role: Annotated[str, Field(description="`best`, `identical`, `link` or `copy`.")]
    frees: Annotated[int, Field(description="The bytes that deleting it would free.")]


@dataclass
class DuplicateGroup:
    kind: Annotated[str, Field(description="`identical` or `copy`.")]
    keys: list[str]
    frees: int
    members: list[File]


@dataclass
class Skipped:
    key: str
    label: str
    reason: str


@dataclass
class Findings:
    state: State
    problem: Annotated[str | None, Field(description="Why it failed.")]
    seconds: Annotated[float, Field(description="Since it began.")]
    outdated: Annotated[bool, Field(description="The index or the files have changed since.")]
    total: int
    frees: int
    groups: list[DuplicateGroup]
    next: int | None
    unchecked: Annotated[list[Skipped], Field(description=f"The first {MAX_UNCHECKED}.")]
    unchecked_total: int


@router.post("", response_model=Findings, status_code=202)
async def find_duplicates(service: Served) -> Response:
    """Start the search, unless it is running or the index is `unprepared`. It can take minutes."""

    def start(reading: Reading) -> Findings:
        if service.collection.has_landmarks():
            service.review.start(reading)
        return _findings(service, reading, -1, 20)

    response = await service.answer(start, slow=True)
    response.status_code = 202
    return response


@router.get("", response_model=Findings)
async def duplicates(
    service: Served, after: int = -1, limit: Annotated[int, Query(ge=1, le=MAX_GROUPS)] = 20
) -> Response:
    """The state of the search and, once it is `done`, a page of groups. Pass `next` as `after` for more."""
    return await service.answer(lambda reading: _findings(service, reading, after, limit), slow=True)


@router.get("/export", response_class=Csv)
async def export_duplicates(service: Served) -> Response:
    """Every group that has not been dismissed, a row for each file."""
    run = service.review.run
    if run.state != "done":
        raise HTTPException(
            409, "there are no groups yet. POST to /api/duplicates, and wait until it is done"
        )

    def work() -> Response:
        with service.collection.reading() as reading:
            table = as_csv(left[0] for _, group in run.groups() if (left := run.remaining(reading, group)))
        return Csv(table, headers={"Content-Disposition": 'attachment; filename="duplicates.csv"'})

    return await service.slow.run(work)


@router.post("/dismiss", status_code=204)
async def dismiss(selection: Selection, service: Served) -> Response:
    """Record that no two of these images are duplicates."""
    await service.slow.run(lambda: service.review.dismiss(_keys(service, selection)))
    return Response(status_code=204)


@router.post("/restore", status_code=204)
async def restore(selection: Selection, service: Served) -> Response:
    """Forget every dismissal of these images."""
    await service.slow.run(lambda: service.review.restore(_keys(service, selection)))
    return Response(status_code=204)


@router.post("/originals/upload", response_model=Originals)
async def originals(image: UploadFile, service: Served) -> Response:
    """The indexed images of which an upload is a copy or a variant."""
    return await service.slow.run(
        lambda: Json(service.collection.originals(image.file.read(), extract=False, progress=False))
    )


def _keys(service: Service, selection: Selection) -> list[str]:
    with service.collection.reading() as reading:
        return [reading.item(name).key for name in selection.images]


def _findings(service: Service, reading: Reading, after: int, limit: int) -> Findings:
    run = service.review.run
    state = run.state if service.collection.has_landmarks() else "unprepared"
    groups = run.groups() if state == "done" else []
    page = list(islice(((at, group) for at, group in groups if at > after), limit))
    shown = [left for _, group in page if (left := run.remaining(reading, group))]
    shrunk = [group for group, _ in shown] != [group for _, group in page]
    return Findings(
        state,
        run.problem and printable(run.problem),
        seconds=0 if run.state == "idle" else time.monotonic() - run.began,
        outdated=state == "done" and (shrunk or run.is_outdated(reading)),
        total=len(groups),
        frees=sum(group.frees for _, group in groups),
        groups=[_described(group, list(map(Image.of, items))) for group, items in shown],
        next=page[-1][0] if page and page[-1][0] < groups[-1][0] else None,
        unchecked=[
            Skipped(each.key, printable(each.key), printable(each.reason))
            for each in run.found.unchecked[:MAX_UNCHECKED]
        ],
        unchecked_total=len(run.found.unchecked),
    )


def _described(group: Group, images: list[Image]) -> DuplicateGroup:
    members = [
        File(image, describe(group, member)[0], member.frees)
        for member, image in zip(group.members, images, strict=True)
    ]
    return DuplicateGroup(group.kind, group.keys, group.frees, members)
