"""JPEG, the format that sets the pace of a build."""

import io
from importlib.util import find_spec
from math import ceil

from PIL.JpegImagePlugin import JpegImageFile

from lookalike.images.picture import Pixels, Size
from lookalike.images.stored import Raster, Slack, Stored, checked_size, with_metadata

_HAS_SIMPLEJPEG = find_spec("simplejpeg") is not None  # it has no wheels for the newest Python
_END_OF_IMAGE = b"\xff\xd9"
# libjpeg only warns of these, and makes up the pixels that are missing.
_LOST_PIXELS = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")


def read_jpeg(data: bytes, slack: Slack) -> Stored:
    header = JpegImageFile(io.BytesIO(data))
    size = checked_size(header.size)
    allowed = min(slack(size), *size)
    # libjpeg can scale by any number of eighths, but only these are faster than a full decode.
    factor = 8 if allowed >= 8 else 4 if allowed >= 4 else 2 if allowed >= 2 else 1
    raster: Raster | None = None
    try:
        if _HAS_SIMPLEJPEG:
            raster = _decode_strictly(data, header.mode, (ceil(size[0] / factor), ceil(size[1] / factor)))
    except ValueError as error:
        if any(symptom in str(error).lower() for symptom in _LOST_PIXELS):
            raise
    if raster is None or header.mode == "CMYK":
        # Pillow copes with harmless flaws and rare subsampling, and knows which way round CMYK is stored.
        header.draft(None, (size[0] // factor, size[1] // factor))
        header.load()
        raster = header
    return with_metadata(raster, size, "jpeg", header)._replace(extent=(size[0] / factor, size[1] / factor))


def _decode_strictly(data: bytes, mode: str, size: Size) -> Pixels:
    import simplejpeg

    space = "GRAY" if mode == "L" else mode
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(data, space, min_width=size[0], min_height=size[1])
    except ValueError as error:
        if "Premature end of JPEG file" not in str(error):
            raise
        try:  # some cameras leave out nothing but the end marker
            pixels = simplejpeg.decode_jpeg(
                data + _END_OF_IMAGE, space, min_width=size[0], min_height=size[1]
            )
        except ValueError:
            raise EOFError from error
    return pixels
