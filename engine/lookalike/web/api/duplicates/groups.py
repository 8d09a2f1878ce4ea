"""Reviewing groups of duplicates, and finding the originals of an upload."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response, UploadFile
from pydantic import Field, TypeAdapter

from lookalike import Reading
from lookalike.duplicates import Originals, Reviewer, describe
from lookalike.render.text import printable
from lookalike.web.api.embedded_json import parse_field
from lookalike.web.api.records import Filters, Image
from lookalike.web.responses import Json
from lookalike.web.review.export import as_csv
from lookalike.web.review.listing import Listed, Listing, revision_of
from lookalike.web.review.runs import Run
from lookalike.web.service import Served, Service

MAX_GROUPS = 200
MAX_SKIPPED = 100
_FILTERS = TypeAdapter(Filters)
_NO_FILTERS = Filters(where=[], under=None)

router = APIRouter(prefix="/duplicates", tags=["duplicates"])


class Csv(Response):
    media_type = "text/csv"


@dataclass
class File:
    image: Image
    role: Annotated[str, Field(description="`best`, `identical`, `link` or `copy`; `sharpest` or `variant`.")]
    frees: Annotated[int, Field(description="The bytes that deleting it would free.")]
    reason: Annotated[str | None, Field(description="Why a variant is no copy of the first file.")]
    loss: Annotated[str | None, Field(description="Why a spare file cannot be kept in place of the first.")]


@dataclass
class DuplicateGroup:
    place: Annotated[int, Field(description="Among all the groups of this search.")]
    revision: str
    kind: Annotated[str, Field(description="`identical`, `copy` or `variant`.")]
    why: Annotated[str, Field(description="Why the first file comes first.")]
    keys: list[str]
    frees: int
    members: list[File]


@dataclass
class Skipped:
    key: str
    label: str
    reason: str

    @classmethod
    def of(cls, key: str, reason: str) -> "Skipped":
        return cls(key, printable(key), printable(reason))


@dataclass
class Counts:
    label: str
    done: int
    total: int | None
    unit: str


@dataclass
class Findings:
    state: Literal["unprepared", "idle", "running", "done", "failed"]
    problem: Annotated[str | None, Field(description="Why it failed.")]
    seconds: Annotated[float, Field(description="Since it began.")]
    progress: Counts | None
    may_prepare: Annotated[bool, Field(description="The index's folder is writable.")]
    aside: Annotated[str | None, Field(description="The folder of `serve --set-aside`.")]
    may_put_back: Annotated[bool, Field(description="Files have been set aside in that folder.")]
    outdated: Annotated[bool, Field(description="The index or the files have changed since.")] = False
    revision: str = ""
    total: int = 0
    spare: Annotated[int, Field(description="Files.")] = 0
    frees: int = 0
    groups: list[DuplicateGroup] = field(default_factory=list)
    next: int | None = None
    unchecked: Annotated[list[Skipped], Field(description=f"The first {MAX_SKIPPED}.")] = field(
        default_factory=list
    )
    unchecked_total: int = 0


async def _filters(
    filters: Annotated[str, Query(description="`where` and `under` as JSON, as a search takes them.")] = "{}",
) -> Filters:
    return parse_field("filters", filters, _FILTERS)


Filtered = Annotated[Filters, Depends(_filters)]
Variants = Annotated[
    bool, Query(description="Edits and bursts, in place of copies. It is a search of its own.")
]


@router.post("", response_model=Findings, status_code=202)
async def find_duplicates(service: Served, variants: Variants = False) -> Response:
    """Start the search, unless it is running or the index is `unprepared`. It can take minutes."""

    def start(reading: Reading) -> Findings:
        if service.collection.has_landmarks():
            service.review.start(reading, variants=variants)
        return _findings(service, reading, variants, _NO_FILTERS)

    return await accepted(service, start)


@router.post("/prepare", response_model=Findings, status_code=202)
async def prepare_duplicates(service: Served, variants: Variants = False) -> Response:
    """The same, after extracting what the index lacks for it. That takes the writer's lock."""

    def start(reading: Reading) -> Findings:
        service.review.start(reading, variants=variants, extract=True)
        return _findings(service, reading, variants, _NO_FILTERS)

    return await accepted(service, start)


@router.get("", response_model=Findings)
async def duplicates(
    service: Served,
    filters: Filtered,
    variants: Variants = False,
    after: int = -1,
    limit: Annotated[int, Query(ge=1, le=MAX_GROUPS)] = 20,
    only: Annotated[int | None, Query(description="The `place` of one group, in place of a page.")] = None,
) -> Response:
    """The state of the search and, once it is `done`, a page of groups. Pass `next` as `after` for more."""
    return await service.answer(
        lambda reading: _findings(service, reading, variants, filters, after, limit, only), slow=True
    )


@router.get("/export", response_class=Csv)
async def export_duplicates(service: Served, filters: Filtered, variants: Variants = False) -> Response:
    """Every group that is left, a row for each file."""

    def work() -> Response:
        with service.collection.reading() as reading:
            run = finished_run(service, reading, variants=variants)
            listed = Listing(reading, run, filters).checked(list(range(len(run.left))))
        name = "variants" if variants else "duplicates"
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return Csv(as_csv(each.group for each in listed), headers=headers)

    return await service.slow.run(work)


@router.post("/originals/upload", response_model=Originals)
async def originals(image: UploadFile, service: Served) -> Response:
    """The indexed images of which an upload is a copy or a variant."""
    return await service.slow.run(
        lambda: Json(service.collection.originals(image.file.read(), extract=False, progress=False))
    )


async def accepted(service: Service, start: Callable[[Reading], object]) -> Response:
    response = await service.answer(start, slow=True)
    response.status_code = 202
    return response


def finished_run(service: Service, reading: Reading, *, variants: bool) -> Run:
    if (run := service.review.runs[variants]).job.state != "done":
        raise HTTPException(
            409, "the search for duplicates has not been run since the server started. Look again"
        )
    if not run.left:
        run.check_all(reading)
    return run


def _findings(
    service: Service,
    reading: Reading,
    variants: bool,
    filters: Filters,
    after: int = -1,
    limit: int = 20,
    only: int | None = None,
) -> Findings:
    run, folder = service.review.runs[variants], service.review.mover.folder
    state, progress = run.job.state, run.progress()
    findings = Findings(
        "unprepared" if state != "running" and not service.collection.has_landmarks() else state,
        run.job.problem and printable(run.job.problem),
        seconds=0 if state == "idle" else time.monotonic() - run.job.began,
        progress=progress and Counts(*progress),
        may_prepare=os.access(service.collection.path, os.W_OK),
        aside=folder and printable(folder),
        may_put_back=service.review.mover.may_put_back(),
    )
    if state != "done":
        return findings
    if (after < 0 and only is None) or not run.left:  # the first page's totals are those of this moment
        run.check_all(reading)
    listing, reviewer = Listing(reading, run, filters), run.reviewer(reading)
    page = listing.page(after, limit) if only is None else listing.checked([only])
    every = list(listing)
    unchecked = [*run.job.result.unchecked, *(each for left in run.left for each in left.missing)]
    findings.outdated, findings.revision = service.review.is_outdated(run, reading), revision_of(every)
    findings.total, findings.frees = len(every), sum(each.group.frees for each in every)
    findings.spare = 0 if variants else sum(len(each.group.members) - 1 for each in every)
    findings.groups = [_described(reading, reviewer, each) for each in page]
    findings.next = page[-1].place if page and every and page[-1].place < every[-1].place else None
    findings.unchecked = [Skipped.of(each.key, each.reason) for each in unchecked[:MAX_SKIPPED]]
    findings.unchecked_total = len(unchecked)
    return findings


def _described(reading: Reading, reviewer: Reviewer, listed: Listed) -> DuplicateGroup:
    place, group = listed
    items, kind = reading.items(reading.ids_of(group.keys)), group.kind
    members = [
        File(
            Image.of(item),
            describe(group, member)[0],
            member.frees,
            member.reason,
            None if kind == "variant" or item is items[0] else reviewer.loss_if_kept(item, items[0]),
        )
        for member, item in zip(group.members, items, strict=True)
    ]
    why = reviewer.why_first(group, items)
    return DuplicateGroup(place, revision_of([listed]), kind, why, group.keys, group.frees, members)
