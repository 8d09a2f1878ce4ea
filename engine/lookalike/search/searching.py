"""The way of a query: choose the method and the pool, describe the query, steer, rank, name the hits."""

import os
from collections.abc import Iterable, Sequence
from itertools import count, islice
from numbers import Integral
from typing import TypedDict

import numpy as np

from lookalike.catalog.view import PathLike, View, checked_distance
from lookalike.errors import ImageError, InvalidInputError, MethodError, MissingExtraError, OfflineError
from lookalike.images.decode import Region
from lookalike.methods.method import Method, Query
from lookalike.search.exclusions import Exclusion
from lookalike.search.filters import Filter
from lookalike.search.hits import Hit, Hits
from lookalike.search.queries import Example, describe, describe_many
from lookalike.search.steering import Steering
from lookalike_indexes.distances import checked_vectors
from lookalike_indexes.query.candidates import Candidates

DEFAULT_K = 10
_BATCH = 1024
_FAULTS_OF_A_QUERY = (ImageError, InvalidInputError, MethodError, MissingExtraError, OfflineError)


class SearchOptions(TypedDict, total=False):
    method: str | Method | None
    max_distance: float | None
    exact: bool
    where: str | Iterable[Filter]
    under: PathLike | None
    exclude: Exclusion | Iterable[Exclusion]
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
        exclude: Exclusion | Iterable[Exclusion] = (),
        like: Sequence[Example] = (),
        unlike: Sequence[Example] = (),
    ) -> None:
        if k is not None and not (isinstance(k, int | Integral) and k > 0):
            raise InvalidInputError(f"k must be a whole number of 1 or more, not {k!r}")
        self._view = view
        self._k = DEFAULT_K if k is None and max_distance is None else k
        self._max_distance = None if max_distance is None else checked_distance(max_distance)
        self._method = view.method(method)
        self._pool = view.pool(where, under, exclude, exact=exact)
        self._like = describe_many(view, self._method, list(_several(like, "like")))
        unliked = describe_many(view, self._method, list(_several(unlike, "unlike")))
        self._steering = None
        if (self._like or unliked) and view.is_ready(self._method):
            marks = (list(map(self._checked, queries)) for queries in (self._like, unliked))
            self._steering = Steering(self._method.features, self._pool, *marks)

    def by_example(self, example: Example | None, region: Region | None = None) -> Hits:
        if example is not None:
            return self._by_query(example, region)
        if not self._like or region:
            raise InvalidInputError("a search needs an image, words or a vector to start from")
        return self._hits(self._steered(None), None)

    def by_text(self, text: str) -> Hits:
        if not isinstance(text, str) or not text.strip():
            raise InvalidInputError("there are no words to search by")
        return self._hits(self._steered(self._method.describe_text(text), words=True), None)

    def by_examples(self, examples: Iterable[Example]) -> list[Hits]:
        results: list[Hits] = []
        remaining = iter(_several(examples, "search_many"))
        while batch := list(islice(remaining, _BATCH)):
            try:
                results += self._together(batch)
            except _FAULTS_OF_A_QUERY:  # a batch cannot tell whose fault it is
                results += map(self._alone, count(len(results)), batch)
        return results

    def _together(self, batch: list[Example]) -> list[Hits]:
        if self._k is None or self._max_distance is not None or not len(self._pool):
            return [self._by_query(example) for example in batch]
        queries = [self._steered(query) for query in describe_many(self._view, self._method, batch)]
        ranked = self._method.rank_many(queries, self._pool, min(self._k, len(self._pool)))
        return list(map(self._named, ranked, batch))

    def _alone(self, position: int, example: Example) -> Hits:
        """As one of many, so that its failure says which."""
        try:
            return self._by_query(example)
        except _FAULTS_OF_A_QUERY as error:
            name = os.fspath(example) if isinstance(example, str | os.PathLike) else ""
            which = f"query {position} (counting from 0)" + ("" if name in str(error) else f", {name}")
            if isinstance(error, MissingExtraError):
                raise MissingExtraError(f"{which}: {error.purpose}", error.extra) from error
            raise type(error)(f"{which}: {error}") from error

    def _by_query(self, example: Example, region: Region | None = None) -> Hits:
        return self._hits(self._steered(describe(self._view, self._method, example, region)), example, region)

    def _steered(self, query: Query | None, *, words: bool = False) -> Query:
        """Without a query, the liked images stand for it."""
        if self._steering is None:
            return self._like[0] if query is None else query
        return self._steering.steer(query and self._checked(query), words=words)

    def _checked(self, query: Query) -> Query:
        """A given vector's flaws must show before averaging hides them."""
        key = self._method.features[-1].key
        space = self._view.snapshot.manifest.spaces[key]
        checked_vectors(query[key][None], space.metric, space.width)
        return query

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
