"""Looking through the collection: in order, by folder, and on its self-organising map."""

import math
import os
import unicodedata
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from pydantic import Field

from lookalike import Reading
from lookalike.render.text import printable
from lookalike.web.api.records import Filters, Image
from lookalike.web.service import Served

MAX_PAGE = 1_000
MAX_FOLDERS = 100
_SAMPLES = 9

router = APIRouter(tags=["browse"])


class PageRequest(Filters):
    after: int = Field(-1, ge=-1, lt=2**63, description="The `next` of the page before.")
    before: int | None = Field(None, ge=0, lt=2**63, description="An id: gives the page that ends below it.")
    limit: int = Field(60, ge=1, le=MAX_PAGE)
    cell: int | None = Field(None, ge=0, description="Only this cell of the map.")
    keys: list[str] | None = Field(None, max_length=MAX_PAGE, description="Only the images with these keys.")


@dataclass
class Page:
    images: list[Image]
    total: int
    next: int | None


@dataclass
class Cell:
    count: int
    samples: Annotated[list[int], Field(description="The ids of a few of its images.")]


@dataclass
class Map:
    side: int
    cells: Annotated[list[Cell], Field(description="Row by row.")]


@dataclass
class Folder:
    path: str
    label: str
    images: Annotated[int, Field(description="At any depth.")]


@router.post("/browse", response_model=Page)
async def browse(request: PageRequest, service: Served) -> Response:
    """Images in the order in which they were added. A build never shifts the pages."""

    def read(reading: Reading) -> Page:
        ids = reading.ids(request.where, request.under, request.cell)
        if request.keys is not None:
            ids = np.intersect1d(ids, reading.ids_of(request.keys))
        start = int(np.searchsorted(ids, request.after, side="right"))
        end = len(ids) if request.before is None else int(np.searchsorted(ids, request.before))
        if request.before is not None:
            start = max(start, end - request.limit)
        page = ids[start:end][: request.limit]
        images = list(map(Image.of, reading.items(page)))
        return Page(images, len(ids), int(page[-1]) if len(page) and page[-1] < ids[-1] else None)

    return await service.answer(read)


@router.get("/images/{id}", response_model=Image)
async def image(id: int, service: Served) -> Response:
    """What the index knows of one image."""
    return await service.answer(lambda reading: Image.of(reading.item(id)))


@router.post("/map", response_model=Map)
async def color_map(filters: Filters, service: Served) -> Response:
    """The cells of the `som-dwt` method's map. Neighbouring cells hold similar colours."""

    def read(reading: Reading) -> Map:
        members = reading.map_cells(filters.where, filters.under)
        cells = [Cell(len(ids), ids[:: len(ids) // _SAMPLES or 1][:_SAMPLES].tolist()) for ids in members]
        return Map(math.isqrt(len(cells)), cells)

    return await service.answer(read)


@router.get("/folders", response_model=list[Folder])
async def folders(service: Served, contains: str = "") -> Response:
    """The 100 largest folders whose paths contain some text, in any case. `Total-Count` counts them all."""
    total = 0

    def read(reading: Reading) -> list[Folder]:
        nonlocal total
        wanted = _folded(contains)
        matching = [each for each in reading.folders() if not wanted or wanted in _folded(printable(each[0]))]
        total = len(matching)
        found = [Folder(path, printable(path), size) for path, size in matching[:MAX_FOLDERS]]
        return sorted(found, key=lambda folder: folder.path.split(os.sep))

    response = await service.answer(read)
    response.headers["Total-Count"] = str(total)
    return response


def _folded(text: str) -> str:
    """A Mac stores an accent apart from its letter, and a keyboard does not."""
    return unicodedata.normalize("NFC", text.strip()).casefold()
