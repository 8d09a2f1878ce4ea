"""Moving spare files to the folder of `serve --set-aside`, and back."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from lookalike import Reading
from lookalike.render.text import printable
from lookalike.web.api.duplicates.groups import MAX_SKIPPED, Counts, Skipped, accepted, finished_run
from lookalike.web.api.records import Body, Filters
from lookalike.web.responses import Json
from lookalike.web.review.listing import Listing, revision_of
from lookalike.web.service import Served, Service

router = APIRouter(prefix="/duplicates", tags=["duplicates"])


class SpareFiles(Filters):
    group: int | None = Field(None, description="The `place` of one group. By default all that pass.")
    revision: str = Field(description="That of the group, or of the findings, under the same filters.")


class Everything(Body):
    """An empty object. A form on another site cannot send JSON."""


@dataclass
class Moving:
    state: Literal["idle", "running", "done", "failed"]
    problem: Annotated[str | None, Field(description="Why it failed.")]
    progress: Counts | None
    moved: Annotated[int, Field(description="Files, with their sidecars.")]
    size: int
    left: Annotated[list[Skipped], Field(description=f"The first {MAX_SKIPPED} that stay, and why.")]
    left_total: int


@router.post("/set-aside", response_model=Moving, status_code=202)
async def set_aside(spare: SpareFiles, service: Served) -> Response:
    """Start moving the spare files. It is refused if they are not the ones that the client has seen."""
    service.review.mover.required_folder()

    def start(reading: Reading) -> Moving:
        run = finished_run(service, reading, variants=False)
        places = list(range(len(run.left))) if spare.group is None else [spare.group]
        listed = Listing(reading, run, spare).checked(places)
        if revision_of(listed) != spare.revision:
            raise HTTPException(409, "the groups have changed since they were shown, so nothing was moved")
        service.review.mover.set_aside([each.group for each in listed])
        return _moving(service)

    return await accepted(service, start)


@router.post("/put-back", response_model=Moving, status_code=202)
async def put_back(_: Everything, service: Served) -> Response:
    """Start what `lookalike restore` does."""
    service.review.mover.put_back(service.review.forget)
    return Json(_moving(service), 202)


@router.get("/moves", response_model=Moving)
async def moves(service: Served) -> Response:
    """How the latest of those two is going."""
    return Json(_moving(service))


def _moving(service: Service) -> Moving:
    job = service.review.mover.job
    state = job.state  # read first: the result is there before the state says so
    left = [Skipped.of(each.key, each.reason) for each in job.result.left[:MAX_SKIPPED]]
    return Moving(
        state,
        job.problem and printable(job.problem),
        job.progress and Counts(*job.progress),
        len(job.result.moved),
        job.result.size,
        left,
        len(job.result.left),
    )
