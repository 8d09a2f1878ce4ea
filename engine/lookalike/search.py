"""The way of a query: choose the method and the pool, describe the query, steer, rank, name the hits."""

from collections.abc import Iterable, Sequence
from itertools import count, islice
from numbers import Integral
from typing import TypedDict

import numpy as np

from lookalike.errors import InvalidInputError, MethodError
from lookalike.filters import Filter
from lookalike.hits import Hit, Hits
from lookalike.images.decode import Region
from lookalike.methods.method import Method, Query
from lookalike.queries import Example, describe, describe_many
from lookalike.steering import steer
from lookalike.view import PathLike, View
from lookalike_indexes.candidates import Candidates
from lookalike_indexes.distances import checked_vectors

DEFAULT_K = 10
_BATCH = 1024


class SearchOptions(TypedDict, total=False):
    method: str | Method | None
    max_distance: float | None
    exact: bool
    where: str | Iterable[Filter]
    under: PathLike | None
    exclude: PathLike | Iterable[PathLike]
    like: Sequence[Example]
    unlike: Sequence[Example]


class Search:
    """One set of options on one snapshot, for any number of queries."""

    def __init__(
        self,
        view: View,
        k: int | None,
        *,
        method: str | Method | None = None,
        max_distance: float | None = None,
        exact: bool = False,
        where: str | Iterable[Filter] = (),
        under: PathLike | None = None,
        exclude: PathLike | Iterable[PathLike] = (),
        like: Sequence[Example] = (),
        unlike: Sequence[Example] = (),
    ) -> None:
        if k is not None and not (isinstance(k, int | Integral) and k > 0):
            raise InvalidInputError(f"k must be a whole number of 1 or more, not {k!r}")
        self._view = view
        self._k = DEFAULT_K if k is None and max_distance is None else k
        self._max_distance = max_distance
        self._method = view.method(method)
        self._pool = view.pool(where, under, exclude, exact=exact)
        self._like = describe_many(view, self._method, list(_several(like, "like")))
        self._unlike = describe_many(view, self._method, list(_several(unlike, "unlike")))

    def by_example(self, example: Example | None, region: Region | None = None) -> Hits:
        if example is not None:
            return self._hits(
                self._steered(describe(self._view, self._method, example, region)), example, region
            )
        if not self._like or region:
            raise InvalidInputError("a search needs an image, words or a vector to start from")
        return self._hits(self._steered(self._like[0], skip=1), None)

    def by_text(self, text: str) -> Hits:
        if not isinstance(text, str) or not text.strip():
            raise InvalidInputError("there are no words to search by")
        return self._hits(self._steered(self._method.describe_text(text)), None)

    def by_examples(self, examples: Iterable[Example]) -> list[Hits]:
        examples = _several(examples, "search_many")
        if self._k is None or self._max_distance is not None or not len(self._pool):
            return [self.by_example(example) for example in examples]
        results: list[Hits] = []
        remaining = iter(examples)
        while batch := list(islice(remaining, _BATCH)):
            queries = [self._steered(query) for query in describe_many(self._view, self._method, batch)]
            ranked = self._method.rank_many(queries, self._pool, min(self._k, len(self._pool)))
            results += map(self._named, ranked, batch)
        return results

    def _steered(self, query: Query, *, skip: int = 0) -> Query:
        if not (self._like or self._unlike) or not self._view.is_ready(self._method):
            return query
        key = self._method.features[-1].key
        space = self._view.snapshot.manifest.spaces[key]
        for example in (
            query,
            *self._like,
            *self._unlike,
        ):  # a given vector, before averaging hides its flaws
            checked_vectors(example[key][None], space.metric, space.width)
        return steer(query, self._like[skip:], self._unlike, self._method.features)

    def _hits(self, query: Query, example: Example | None, region: Region | None = None) -> Hits:
        if not self._view.is_ready(self._method):
            return Hits([], self._view.folder, example, region)
        ranked = self._view.rank(self._method, query, self._pool, self._k, self._max_distance)
        return self._named(ranked, example, region)

    def _named(self, ranked: Candidates, example: Example | None, region: Region | None = None) -> Hits:
        hits = map(Hit, count(1), self._view.keys(ranked.ids), ranked.distances.tolist(), ranked.ids.tolist())
        return Hits(hits, self._view.folder, example, region)


def _several(examples: Iterable[Example] | None, taker: str) -> Iterable[Example]:
    """One image would otherwise pass for a list of its characters, bytes or rows."""
    if isinstance(examples, list | tuple) or examples is None:
        return examples or ()
    pixels = isinstance(examples, np.ndarray) and examples.ndim == 3 and examples.shape[2] <= 4
    if pixels or isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise InvalidInputError(f"{taker} takes a list of queries, not one")
    return examples


def text_method(view: View) -> Method:
    """The first of an index's methods that understands words."""
    for method in view.methods:
        if method.understands_text:
            return method
    raise MethodError(
        f"{view.folder} cannot be searched by words. Add that with: lookalike index --method semantic"
    )
