"""Camera RAW, by way of the preview that the camera embeds."""

import io
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from lookalike.errors import ImageError, MissingExtraError
from lookalike.images.exif import Orientation, date_taken
from lookalike.images.jpeg import read_jpeg
from lookalike.images.stored import Slack, Stored, checked_size, size_of
from lookalike.images.tiff import tiff_tags

SMALLEST_PREVIEW = 480  # pixels on the long side: below that it is a thumbnail, often with black bars

_LIBRAW_FLIPS = (1, 2, 4, 3, 5, 8, 6, 7)  # as EXIF codes
# A CR3's preview has no EXIF. The box CMT2, near the start, holds that directory as a TIFF of its own.
_CR3_EXIF = re.compile(rb"....ftypcrx .{0,65536}?(....)CMT2(?=II\*\0|MM\0\*)", re.DOTALL)


def read_raw(data: bytes, slack: Slack) -> Stored:
    try:
        import rawpy
    except ImportError as error:
        raise MissingExtraError("Reading camera RAW", "raw") from error

    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(io.BytesIO(data))
            width, height = checked_size((raw.sizes.width, raw.sizes.height))
            orientation = Orientation(_LIBRAW_FLIPS[raw.sizes.flip % 8])
            preview = None
            with suppress(Exception):  # it is missing, damaged, or in H.265 or JPEG XL, which rawpy lacks
                preview = _read_preview(raw.extract_thumb().data, slack((width, height)) / width)
            if preview is None or max(preview.size) < SMALLEST_PREVIEW:
                raw.unpack()
                developed = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
                preview = Stored(developed, (width, height))
    except rawpy.LibRawError as error:
        raise ImageError("the camera RAW file is damaged, or from a camera that LibRaw lacks") from error

    # The preview may be a crop of the sensor, such as 16:9.
    scale = min(width / preview.size[0], height / preview.size[1])
    size = round(preview.size[0] * scale), round(preview.size[1] * scale)
    return Stored(preview.raster, size, "raw", orientation, preview.taken or _taken(data), preview.profile)


def _taken(data: bytes) -> datetime | None:
    if box := _CR3_EXIF.match(data):
        data = data[box.end() : box.start(1) + int.from_bytes(box[1])]
    with suppress(Exception):  # broken EXIF must not cost the photo
        return date_taken(tiff_tags(data)) if data[:2] in (b"II", b"MM") else None
    return None


def _read_preview(preview: Any, slack_per_column: float) -> Stored:
    if isinstance(preview, bytes):
        return read_jpeg(preview, lambda size: slack_per_column * size[0])
    return Stored(preview, size_of(preview))
