"""A progress bar on stderr, with rate and time left, where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Progress(NamedTuple):
    label: str
    done: int
    total: int | None
    unit: str


_listener: ContextVar[Callable[[Progress], object] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Callable[[Progress], object]) -> Iterator[None]:
    """The bars that this thread opens meanwhile tell a function of each step, and draw nothing."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress_bar(
    label: str, total: int | None, shown: bool, unit: str = "images"
) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each number of steps done."""
    if listener := _listener.get():
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            listener(Progress(label, done := done + steps, total, unit))

        advance(0)
        yield advance
        return
    if not shown or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=0.3, smoothing=0.05, dynamic_ncols=True) as bar:
        yield bar.update
