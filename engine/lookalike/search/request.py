"""What is asked of a search, whether by Python, the command or HTTP."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TypedDict, Unpack, cast

import numpy as np

from lookalike.catalog.items import PathLike
from lookalike.errors import InvalidInputError
from lookalike.images.decode import Region
from lookalike.methods.method import Method
from lookalike.search.exclusions import Exclusion
from lookalike.search.filters import Filter
from lookalike.search.queries import Example


class SearchOptions(TypedDict, total=False):
    """The keywords of `Collection.search` and its siblings."""

    method: str | Method | None
    max_distance: float | None
    exact: bool
    where: Filter | Iterable[Filter]
    under: PathLike | None
    exclude: Exclusion | Iterable[Exclusion]
    group_by: str | None
    offset: int
    like: Sequence[Example]
    unlike: Sequence[Example]


class SearchRequest(SearchOptions, total=False):
    """It starts from `query`, from `text`, or from `like` alone."""

    query: Example | None
    region: Region | None
    text: str | None
    k: int | None
    with_metadata: bool  # read it at once, for a caller that will want it all


def request_of(options: SearchOptions, /, **rest: Unpack[SearchRequest]) -> SearchRequest:
    if unknown := options.keys() - SearchOptions.__optional_keys__:
        raise TypeError(f"a search got an unexpected keyword argument '{min(unknown)}'")
    return cast(SearchRequest, {**options, **rest})


def check_request(request: SearchRequest) -> None:
    """All that can be said without the index."""
    k, distance, text = request.get("k"), request.get("max_distance"), request.get("text")
    if k is not None and not (isinstance(k, int | Integral) and k > 0):
        raise InvalidInputError(f"k must be a whole number of 1 or more, not {k!r}")
    if not (isinstance(offset := request.get("offset") or 0, int | Integral) and offset >= 0):
        raise InvalidInputError(f"offset must be a whole number of 0 or more, not {offset!r}")
    if not isinstance(field := request.get("group_by"), str | None):
        raise InvalidInputError(f"group_by takes the name of one field, not {field!r:.60}")
    if distance is not None and not (isinstance(distance, int | float | np.number) and distance >= 0):
        raise InvalidInputError(f"the largest distance must be 0 or more, not {distance!r}")
    if text is None:
        return
    if not isinstance(text, str) or not text.strip():
        raise InvalidInputError("there are no words to search by")
    if request.get("query") is not None:
        raise InvalidInputError("words take the place of an image. To add an image to them, use like")
    if request.get("region") is not None:
        raise InvalidInputError("words have no region")
