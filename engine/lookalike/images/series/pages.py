"""The pages of a TIFF and the frames of an animation, through Pillow."""

import io
from functools import cached_property

from PIL import ImageFile

from lookalike.images.readers import pillow_plugin, read_bytes
from lookalike.images.series.series import MAX_PAGES, Paged, Shrinkage
from lookalike.images.stored import Stored, checked_size, with_metadata
from lookalike.images.tiff import Tag, directories, is_camera_raw, is_deep, starting_at, tiff_tags

PAGED_FORMATS = ("gif", "png", "tiff", "webp")

_NO_PAGE = 0b101  # a TIFF directory that is another's preview, or its mask
_ANIMATED_WEBP = 0b10


class _PillowPages(Paged):
    def __init__(self, data: bytes, format: str) -> None:
        self._data, self._format = data, format

    @cached_property
    def _image(self) -> ImageFile.ImageFile:
        return pillow_plugin(self._format)(io.BytesIO(self._data))

    def close(self) -> None:
        pass

    def _frame(self, index: int) -> Stored:
        self._image.seek(index)
        checked_size(self._image.size)
        self._image.load()
        return with_metadata(self._image, self._image.size, self._format, self._image)


class Animation(_PillowPages):
    _most_sections = 4  # a frame is drawn over all those before it

    def __init__(self, data: bytes, format: str) -> None:
        super().__init__(data, format)
        self._count = getattr(self._image, "n_frames", 1)

    def _page(self, index: int, shrinkage: Shrinkage) -> Stored:
        return self._frame(index)


class Tiff(_PillowPages):
    def __init__(self, data: bytes, offsets: list[int]) -> None:
        super().__init__(data, "tiff")
        self._pages = [
            (position, offset)
            for position, offset in enumerate(offsets)
            if not (position and tiff_tags(data, offset).get(Tag.NewSubfileType, 0) & _NO_PAGE)
        ]
        self._count = len(self._pages)

    def _page(self, index: int, shrinkage: Shrinkage) -> Stored:
        position, offset = self._pages[index]
        if is_deep(tiff_tags(self._data)) or is_deep(tiff_tags(self._data, offset)):
            return read_bytes(starting_at(self._data, offset), shrinkage)
        return self._frame(position)


def open_pages(data: bytes, format: str) -> Paged | None:
    """None for a file of one picture, which is told without opening it where that is possible."""
    pages: Paged | None = None
    if format == "tiff":
        if len(offsets := directories(data, 2 * MAX_PAGES + 1)) > 1 and not is_camera_raw(data):
            pages = Tiff(data, offsets)
    elif (
        format == "gif"
        or (format == "png" and data.find(b"acTL", 0, data.find(b"IDAT")) >= 0)
        or (format == "webp" and data[12:16] == b"VP8X" and data[20] & _ANIMATED_WEBP)
    ):
        pages = Animation(data, format)
    return pages if pages and pages.pages > 1 else None
