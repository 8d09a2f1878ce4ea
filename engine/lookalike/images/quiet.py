"""Silence for the decoders' warnings, in the decoding thread only.

Pillow warns of flaws that viewers pass over, such as broken EXIF. `warnings.catch_warnings` would hide
them, but it swaps the filters of the whole process, and two threads can leave them swapped for good.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_silenced = ContextVar("silenced", default=False)
logging.getLogger("tifffile").addFilter(lambda _: not _silenced.get())  # it logs its warnings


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
