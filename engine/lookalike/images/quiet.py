"""Silence for the decoders' warnings, in the decoding thread only.

Pillow warns of flaws that viewers pass over, such as broken EXIF. `warnings.catch_warnings` would hide
them, but it swaps the filters of the whole process, and two threads can leave them swapped for good.
"""

import ctypes
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from PIL import _imaging

_silenced = ContextVar("silenced", default=False)
_TIFFFILE_LOG = logging.getLogger("tifffile")
_TiffHandler = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class _TiffFilters:
    """libtiff writes its errors straight to stderr, and tifffile logs its warnings. Neither has a switch for
    one thread, so filters stand before both while any thread decodes, and pass on what other threads cause.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._decodes = 0
        self._own = _TiffHandler(self._on_error)
        self._usual = _TiffHandler()

    def __enter__(self) -> None:
        with self._lock:
            self._decodes += 1
            if self._decodes == 1:
                self._usual = self._set_handler(self._own)
                _TIFFFILE_LOG.addFilter(_is_audible)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._decodes -= 1
            if not self._decodes:
                self._set_handler(self._usual)
                _TIFFFILE_LOG.removeFilter(_is_audible)

    @cached_property
    def _set_handler(self) -> Callable[[Any], Any]:
        """It returns the handler that it replaces."""
        try:
            function = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
        except (AttributeError, OSError):  # where Pillow has no libtiff, or hides it as on Windows
            return lambda _: _TiffHandler()
        function.restype = _TiffHandler
        return function

    def _on_error(self, module: int, template: int, arguments: int) -> None:
        if self._usual and not _silenced.get():
            self._usual(module, template, arguments)


def _is_audible(_: logging.LogRecord) -> bool:
    return not _silenced.get()


_TIFF_FILTERS = _TiffFilters()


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
        with _TIFF_FILTERS:
            yield
    finally:
        _silenced.reset(token)
