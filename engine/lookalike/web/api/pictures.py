"""Pictures: of indexed images by id, and of an upload that a browser could not show itself."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response, UploadFile

from lookalike import Item
from lookalike.render import renditions
from lookalike.render.renditions import LARGE_PIXELS, THUMBNAIL_PIXELS, Rendition
from lookalike.render.text import counted
from lookalike.render.thumbnails import erase
from lookalike.web.service import Served, Service


class Jpeg(Response):
    media_type = "image/jpeg"


router = APIRouter(tags=["pictures"], default_response_class=Jpeg)

_UNCHANGED: dict[int | str, dict[str, Any]] = {304: {"description": "It matches If-None-Match."}}
_SLACK_SECONDS = 1  # a container may understate its duration

Time = Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="A hit's, in a video.")]
Page = Annotated[int | None, Query(ge=1, description="A hit's, in a document or an animation.")]


@router.get("/images/{id}/thumbnail", responses=_UNCHANGED)
async def thumbnail(
    id: int, request: Request, service: Served, time: Time = None, page: Page = None
) -> Response:
    """Up to 150,000 pixels."""
    return await _picture(service, request, id, THUMBNAIL_PIXELS, time, page)


@router.get("/images/{id}/large", responses=_UNCHANGED)
async def large_picture(
    id: int, request: Request, service: Served, time: Time = None, page: Page = None
) -> Response:
    """Up to 3 megapixels."""
    return await _picture(service, request, id, LARGE_PIXELS, time, page)


@router.post("/preview/upload")
async def preview(image: UploadFile, service: Served) -> Response:
    """An upload as a search sees it. `Image-Width` and `Image-Height` give the size that regions refer to."""

    def work() -> Response:
        jpeg, (width, height) = renditions.preview(image.file.read())
        return Jpeg(jpeg, headers={"Image-Width": str(width), "Image-Height": str(height)})

    return await service.slow.run(work)


async def _picture(
    service: Service, request: Request, id_: int, pixels: int, time: Time, page: Page
) -> Response:
    known, cache = request.headers.get("if-none-match", ""), service.cache

    def look_up() -> tuple[Rendition, str, bytes | None, bytes | None]:
        with service.searched.reading() as reading:
            item = reading.item(id_)
            if item.digest is None:
                raise HTTPException(404, f"'{item.key}' is a vector, and has no picture")
            _check_place(item, time, page)
            content, part = reading.content(item), reading.part(item, time, page)
        if page and part and content.kept is None:  # also a page that the index skipped as a repeat
            part = part._replace(page=page)
        rendition = Rendition(content, pixels, part)
        name = rendition.name()
        # An image from memory exists in the index alone, and stays there.
        digest = item.digest if pixels == THUMBNAIL_PIXELS and content.kept is None else None
        return rendition, name, digest, cache.get(digest, name) if digest and name not in known else None

    def render() -> bytes:
        jpeg = rendition.jpeg()
        if digest:
            cache.put(digest, name, jpeg)
            with service.searched.reading() as reading:
                if id_ not in reading:  # it was removed meanwhile, perhaps before there was a file to erase
                    erase([digest], cache.folder)
        return jpeg

    rendition, name, digest, cached = await service.quick.run(look_up)
    headers = {"ETag": f'"{name}"'}
    if name in known:
        return Response(status_code=304, headers=headers)
    return Jpeg(cached or await service.slow.run(render), headers=headers)


def _check_place(item: Item, time: Time, page: Page) -> None:
    if item.kind != "video":
        if time is not None:
            raise HTTPException(404, f"'{item.key}' is no video, so it has no picture at a time")
        if page and page > (pages := item.pages or 1):
            raise HTTPException(404, f"'{item.key}' has only {counted(pages, 'page')}")
    elif page:
        raise HTTPException(404, f"'{item.key}' is a video, and has no pages")
    elif time and item.duration and time > item.duration + _SLACK_SECONDS:
        raise HTTPException(404, f"'{item.key}' lasts only {item.duration:.1f} seconds")
