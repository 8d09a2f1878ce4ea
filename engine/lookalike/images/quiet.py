"""Silence for the decoders' warnings, in the decoding thread only.

Pillow warns of flaws that viewers pass over, such as broken EXIF. `warnings.catch_warnings` would hide
them, but it swaps the filters of the whole process, and two threads can leave them swapped for good.
"""

import ctypes
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from PIL import _imaging

_silenced = ContextVar("silenced", default=False)
_TiffHandler = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def _on_tiff_error(module: int, template: int, arguments: int) -> None:
    if _usual_tiff_handler and not _silenced.get():
        _usual_tiff_handler(module, template, arguments)


logging.getLogger("tifffile").addFilter(lambda _: not _silenced.get())  # it logs its warnings
# libtiff writes its errors straight to stderr, and Pillow has no switch for that.
with suppress(AttributeError, OSError):  # where Pillow has no libtiff, or hides it as on Windows
    _set_tiff_handler = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
    _set_tiff_handler.restype = _TiffHandler
    _own_tiff_handler = _TiffHandler(_on_tiff_error)  # must outlive every call
    _usual_tiff_handler = _set_tiff_handler(_own_tiff_handler)


class _MatchesWhileSilenced(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _silenced.get()


class _SilencedWarning(Warning, metaclass=_MatchesWhileSilenced):
    """Stands for every category inside `quietly`, and for none outside."""


@contextmanager
def quietly() -> Iterator[None]:
    if not warnings.filters or warnings.filters[0][2] is not _SilencedWarning:
        warnings.simplefilter("ignore", _SilencedWarning)
    token = _silenced.set(True)
    try:
        yield
    finally:
        _silenced.reset(token)
