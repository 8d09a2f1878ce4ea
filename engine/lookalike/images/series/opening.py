"""From a file's content to its pictures. PyAV and PDFium are imported only for a file that needs them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO

from lookalike.errors import MissingExtraError, NotAnImageError
from lookalike.images.encoded import Encoded, head_of, opened
from lookalike.images.formats import format_of, kind_of
from lookalike.images.quiet import quietly
from lookalike.images.readers import blaming_the_file
from lookalike.images.series.pages import PAGED_FORMATS, open_pages
from lookalike.images.series.series import Series


def may_be_series(content: Encoded) -> bool:
    with suppress(NotAnImageError):
        return (format := format_of(head_of(content))) in PAGED_FORMATS or kind_of(format) != "image"
    return False


@contextmanager
def open_series(content: Encoded) -> Iterator[Series | None]:
    """None for a still image. Whatever a decoder raises inside the block becomes an `ImageError`."""
    format, data = format_of(head_of(content)), content if isinstance(content, bytes) else b""
    with ExitStack() as stack, quietly(), blaming_the_file(data, format):
        if kind_of(format) == "image":
            yield open_pages(data, format)
        else:
            file = stack.enter_context(opened(content))
            yield stack.enter_context(closing(_open(file, format, len(content))))


def _open(file: IO[bytes], format: str, size: int) -> Series:
    try:
        if format == "pdf":
            from lookalike.images.series.pdf import Pdf

            return Pdf(file, size)
        from lookalike.images.series.video import Video

        return Video(file, format, size)
    except ImportError as error:
        purpose, extra = ("Reading PDF", "pdf") if format == "pdf" else ("Reading video", "video")
        raise MissingExtraError(purpose, extra) from error
