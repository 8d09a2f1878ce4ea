"""Looking through the collection: in order, by folder, and on its self-organising map."""

import os
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from pydantic import Field

from lookalike.catalog.folders import folder_sizes
from lookalike.catalog.view import View
from lookalike.errors import InvalidInputError, MethodError
from lookalike.methods.som_dwt import SomDwt
from lookalike.render.text import printable
from lookalike.web.api.records import Filters, Image, existing, images
from lookalike.web.service import Served
from lookalike_indexes import Ids
from lookalike_indexes.query.candidates import Candidates

MAX_PAGE = 1_000
MAX_FOLDERS = 100
_SAMPLES = 9

router = APIRouter(tags=["browse"])


class PageRequest(Filters):
    after: int = Field(-1, ge=-1, lt=2**63, description="The `next` of the page before.")
    limit: int = Field(60, ge=1, le=MAX_PAGE)
    cell: int | None = Field(None, ge=0, description="Only this cell of the map.")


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

    def read(view: View) -> Page:
        pool = view.pool(request.where, request.under)
        ids = pool.ids if request.cell is None else _in_cell(view, pool, request.cell)
        rest = ids[np.searchsorted(ids, request.after, side="right") :]
        page = rest[: request.limit]
        return Page(images(view, page), len(ids), int(page[-1]) if len(rest) > len(page) else None)

    return await service.answer(read)


@router.get("/images/{id}", response_model=Image)
async def image(id: int, service: Served) -> Response:
    """What the index knows of one image."""
    return await service.answer(lambda view: images(view, existing(view, id))[0])


@router.post("/map", response_model=Map)
async def color_map(filters: Filters, service: Served) -> Response:
    """The cells of the `som-dwt` method's map. Neighbouring cells hold similar colours."""

    def read(view: View) -> Map:
        pool, side = view.pool(filters.where, filters.under), _required_map(view).side
        members = (_in_cell(view, pool, cell) for cell in range(side**2))
        return Map(
            side, [Cell(len(ids), ids[:: len(ids) // _SAMPLES or 1][:_SAMPLES].tolist()) for ids in members]
        )

    return await service.answer(read)


@router.get("/folders", response_model=list[Folder])
async def folders(service: Served, contains: str = "") -> Response:
    """The 100 largest folders whose paths contain some text, in any case."""

    def read(view: View) -> list[Folder]:
        wanted, known = contains.casefold(), view.snapshot.keep("folder list", lambda: _folders(view))
        found = islice((folder for folder in known if wanted in folder.label.casefold()), MAX_FOLDERS)
        return sorted(found, key=lambda folder: folder.path.split(os.sep))

    return await service.answer(read)


def map_method(view: View) -> SomDwt | None:
    return next((method for method in view.methods if isinstance(method, SomDwt)), None)


def _required_map(view: View) -> SomDwt:
    if method := map_method(view):
        return method
    raise MethodError("the index has no map. Add one with: lookalike index --method som-dwt")


def _in_cell(view: View, pool: Candidates, cell: int) -> Ids:
    method = _required_map(view)
    if cell >= method.side**2:
        raise InvalidInputError(f"the map's cells are 0 to {method.side**2 - 1}, not {cell}")
    return (pool.among(method.cluster, [cell]) if view.is_ready(method) else pool.take(slice(0))).ids


def _folders(view: View) -> list[Folder]:
    """Largest first, from the deepest one that holds every file."""
    sizes = folder_sizes(view.snapshot)
    # The folders that are their own parents are the roots: one, or one for each drive.
    total = sum(size for path, size in sizes.items() if path == os.path.dirname(path))
    top = max((path for path, size in sizes.items() if size == total), key=len, default="")
    return [Folder(path, printable(path), size) for path, size in sizes.most_common() if path.startswith(top)]
