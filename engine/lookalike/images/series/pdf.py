"""PDF, through pypdfium2."""

import threading
from contextlib import closing
from typing import IO

import cv2
import pypdfium2
import pypdfium2.raw as pdfium

from lookalike.errors import ImageError
from lookalike.images.series.series import Paged, Shrinkage, shrunk
from lookalike.images.stored import Stored

DOTS_PER_INCH = 150  # gives a page the size in pixels that regions and boxes refer to
MAX_PAGE_PIXELS = 25_000_000  # a larger page has fewer to the inch
_LONGEST_SIDE = 30_000
_POINTS_PER_INCH = 72
_TAIL_BYTES = 1 << 16
_FLAGS = pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER
_WHITE = 0xFFFFFFFF

_PDFIUM = threading.RLock()  # it must never run in two threads, even on different files


class Pdf(Paged):
    def __init__(self, file: IO[bytes], size: int) -> None:
        file.seek(max(0, size - _TAIL_BYTES))
        _, end_marker, trailer = file.read().rpartition(b"%%EOF")
        if not end_marker or b" obj" in trailer:  # a marker ends every revision, and junk may follow the last
            raise EOFError  # PDFium would show what is left, with blanks for the rest
        with _PDFIUM:
            # A file of no pages is refused with the last failure's code, which may be another file's.
            pdfium.FPDF_LoadMemDocument(b"", 0, None)
            try:
                self._document = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                    raise ImageError("the PDF is encrypted, and needs a password") from error
                raise
            self._count = len(self._document)

    def close(self) -> None:
        with _PDFIUM:
            self._document.close()

    def _page(self, index: int, shrinkage: Shrinkage) -> Stored:
        with _PDFIUM, closing(self._document[index]) as page:
            width, height = (side * DOTS_PER_INCH / _POINTS_PER_INCH for side in page.get_size())
            excess = max(1, (width * height / MAX_PAGE_PIXELS) ** 0.5, max(width, height) / _LONGEST_SIDE)
            size = shrunk((width, height), excess)
            final = shrunk(size, shrinkage(size))
            layout = pdfium.FPDFBitmap_BGRx
            with closing(pypdfium2.PdfBitmap.new_native(*final, layout, rev_byteorder=True)) as bitmap:
                pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, *final, _WHITE)
                pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *final, 0, _FLAGS)
                return Stored(cv2.cvtColor(bitmap.to_numpy(), cv2.COLOR_RGBA2RGB), size, "pdf")
