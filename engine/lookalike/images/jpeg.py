"""JPEG, the format that sets the pace of a build."""

import io
import re
import struct
from importlib.util import find_spec
from math import ceil

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from lookalike.images.picture import Pixels, Size
from lookalike.images.stored import Raster, Slack, Stored, checked_size, with_metadata

_HAS_SIMPLEJPEG = find_spec("simplejpeg") is not None  # it has no wheels for the newest Python
_END_OF_IMAGE = b"\xff\xd9"
# libjpeg only warns of these, and makes up the pixels that are missing.
_LOST_PIXELS = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")
_SEGMENT = re.compile(rb"\xff([^\x00\x01\xd0-\xd9\xff])(..)", re.DOTALL)  # its marker and its length
_START_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class JpegFile(JpegImageFile):
    """Without Pillow's limit on pixels, which phones exceed. Callers have `checked_size`."""

    def _open(self) -> None:
        file = self.fp
        assert isinstance(file, io.BytesIO)
        data = file.getvalue()
        at, (width, height) = _stated_size(data)
        if Image.MAX_IMAGE_PIXELS is None or width * height <= Image.MAX_IMAGE_PIXELS:
            super()._open()
            return
        self.fp = io.BytesIO(data[:at] + struct.pack(">HH", 1, 1) + data[at + 4 :])
        super()._open()
        file.seek(self.fp.tell())
        self.fp, self._size = file, (width, height)
        self.tile = [self.tile[0]._replace(extents=(0, 0, width, height))]


def _stated_size(data: bytes) -> tuple[int, Size]:
    """Where the frame's header states its size, and that size."""
    at = 0
    while segment := _SEGMENT.search(data, at):
        if segment[1][0] in _START_OF_FRAME:
            at = segment.end() + 1
            return at, (int.from_bytes(data[at + 2 : at + 4]), int.from_bytes(data[at : at + 2]))
        at = segment.start(2) + int.from_bytes(segment[2])
    return 0, (0, 0)


def read_jpeg(data: bytes, slack: Slack) -> Stored:
    header = JpegFile(io.BytesIO(data))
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
