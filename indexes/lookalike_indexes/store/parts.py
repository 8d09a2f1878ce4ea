"""Parts: the pictures of a file that has several, such as a video's frames or a document's pages.

Each part is a row. A file's rows have consecutive ids, and the first of them is the file's own, which has
the key and the fields. A file of one picture with no time or page has no entry here at all.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Mask

COLUMN_NUMBER = 0  # those of spaces and fields start at 1
ENTRY = np.dtype([("file", "<i8"), ("count", "<i4"), ("page", "<i4"), ("time", "<f8")])


class Part(NamedTuple):
    time: float | None = None  # in seconds
    page: int | None = None  # from 1


def entries(file: int, parts: Sequence[Part]) -> NDArray[Any]:
    rows = [(file, len(parts), page or 0, math.nan if time is None else time) for time, page in parts]
    return np.array(rows, ENTRY)


def decoded(stored: NDArray[Any], found: Mask) -> list[Part]:
    times, pages = np.where(found, stored["time"], math.nan), np.where(found, stored["page"], 0)
    places = zip(times.tolist(), pages.tolist(), strict=True)
    return [Part(None if math.isnan(time) else time, page or None) for time, page in places]


def runs(starts: Ids, counts: Ids) -> Ids:
    """So many consecutive numbers from each start."""
    return np.asarray(np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum()))
