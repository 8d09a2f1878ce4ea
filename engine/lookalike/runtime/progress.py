"""A progress bar on stderr, with rate and time left, where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    label: str, total: int | None, shown: bool, unit: str = "images"
) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each number of steps done."""
    if not shown or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=0.3, smoothing=0.05, dynamic_ncols=True) as bar:
        yield bar.update
