"""The indexed files themselves, to play or to save, where the server was started with `--originals`."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from lookalike.render.originals import OPAQUE_TYPE, VIDEO_TYPES, OriginalFile
from lookalike.web.service import Served

LARGEST_HASHED = 256_000_000  # a larger video or PDF is taken on its size and time, or it would start late
_REMEMBERED = 1_000
_ONE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")
_FILE: dict[str, Any] = {"content": {kind: {} for kind in (OPAQUE_TYPE, *VIDEO_TYPES.values())}}

router = APIRouter(tags=["pictures"])
_hashed: set[object] = set()  # each content, with a version of its file that had the right digest


@router.get("/images/{id}/original", response_class=Response, responses={200: _FILE, 206: _FILE})
async def original(id: int, request: Request, service: Served) -> Response:
    """The file with its EXIF, if it is what was indexed. It needs `--originals`, and takes a `Range`."""
    if not request.app.state.originals:
        raise HTTPException(404, "the files themselves are given out only with `lookalike serve --originals`")

    def work() -> Response:
        with service.searched.reading() as reading:
            content = reading.content(item := reading.item(id))
        if content.kept is not None or content.digest is None:
            raise HTTPException(404, f"'{item.key}' was added from memory, so there is no file of it")
        seen = (content, version := content.version())
        if seen not in _hashed and content.size <= LARGEST_HASHED:
            content = replace(content, mtime=None)
        file = OriginalFile(item.key, content.read())
        response = _response(file, f'"{(item.digest or b"").hex()}"', request)
        if content.version() != version:  # between the check and the opening
            raise HTTPException(409, f"{item.key} is being changed")
        if len(_hashed) >= _REMEMBERED:
            _hashed.clear()
        _hashed.add(seen)
        return response

    return await service.slow.run(work)


def _response(file: OriginalFile, tag: str, request: Request) -> Response:
    size = len(file.content)
    headers = {
        "Accept-Ranges": "bytes",
        "ETag": tag,
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
    }
    is_current = request.headers.get("if-range", tag) == tag
    if span := _span(request.headers.get("range", ""), size) if is_current else None:
        headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{size}"
    sent = span or range(size)
    headers["Content-Length"] = str(len(sent))
    return StreamingResponse(file.read(sent), 206 if span else 200, headers, file.media_type)


def _span(header: str, size: int) -> range | None:
    """None for the whole file, which is also a right answer to several ranges or a malformed one."""
    if not (match := _ONE_RANGE.fullmatch(header)):
        return None
    first, last, tail = match.groups()
    if last and int(last) < int(first):
        return None
    whole = range(size)
    span = whole[max(0, size - int(tail)) :] if tail else whole[int(first) : int(last or size) + 1]
    if not span:
        raise HTTPException(416, f"the file has only {size:,} bytes", {"Content-Range": f"bytes */{size}"})
    return span
