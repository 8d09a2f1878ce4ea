"""Pictures: of indexed images by id, and of an upload that a browser could not show itself."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response, UploadFile

from lookalike.images.decode import decode
from lookalike.web.cache import ThumbnailCache
from lookalike.web.renditions import LARGE_PIXELS, THUMBNAIL_PIXELS, Rendition, to_jpeg
from lookalike.web.service import Served, Service


class Jpeg(Response):
    media_type = "image/jpeg"


router = APIRouter(tags=["pictures"], default_response_class=Jpeg)

_UNCHANGED: dict[int | str, dict[str, Any]] = {304: {"description": "It matches If-None-Match."}}


@router.get("/images/{id}/thumbnail", responses=_UNCHANGED)
async def thumbnail(id: int, request: Request, service: Served) -> Response:
    """Up to 150,000 pixels."""
    return await _picture(service, request, id, THUMBNAIL_PIXELS, service.cache)


@router.get("/images/{id}/large", responses=_UNCHANGED)
async def large_picture(id: int, request: Request, service: Served) -> Response:
    """Up to 3 megapixels."""
    return await _picture(service, request, id, LARGE_PIXELS, None)


@router.post("/preview/upload")
async def preview(image: UploadFile, service: Served) -> Response:
    """An upload as a search sees it. `Image-Width` and `Image-Height` give the size that regions refer to."""

    def work() -> Response:
        decoded = decode(image.file.read(), pixels=LARGE_PIXELS // 4)
        size = {"Image-Width": str(decoded.width), "Image-Height": str(decoded.height)}
        return Jpeg(to_jpeg(decoded.picture), headers=size)

    return await service.slow.run(work)


async def _picture(
    service: Service, request: Request, id_: int, pixels: int, cache: ThumbnailCache | None
) -> Response:
    known = request.headers.get("if-none-match", "")

    def look_up() -> tuple[Rendition, str, bytes | None]:
        with service.collection.reading() as reading:
            item = reading.item(id_)
            if item.digest is None:
                raise HTTPException(404, f"'{item.key}' is a vector, and has no picture")
            rendition = Rendition(reading.content(item), pixels)
        name = rendition.name()
        return rendition, name, cache.get(name) if cache and name not in known else None

    def render() -> bytes:
        jpeg = rendition.jpeg()
        if cache:
            cache.put(name, jpeg)
        return jpeg

    rendition, name, cached = await service.quick.run(look_up)
    headers = {"ETag": f'"{name}"'}
    if name in known:
        return Response(status_code=304, headers=headers)
    return Jpeg(cached or await service.slow.run(render), headers=headers)
