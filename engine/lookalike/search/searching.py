"""The way of a query: choose the method and the pool, describe the query, steer, rank, name the hits."""

import os
from collections.abc import Iterable
from itertools import count, islice

import numpy as np

from lookalike.catalog.fields import metadata_fields
from lookalike.catalog.models import Models
from lookalike.errors import ImageError, InvalidInputError, MethodError, MissingExtraError, OfflineError
from lookalike.images.decode import Region
from lookalike.methods.method import Method, Query
from lookalike.search.boxes import mark_verified
from lookalike.search.details import Details
from lookalike.search.hits import Hit, Hits
from lookalike.search.pool import grouped, pool_of, rank_page
from lookalike.search.queries import Example, describe, describe_many
from lookalike.search.request import SearchRequest, check_request
from lookalike.search.steering import Steering
from lookalike_indexes.distances import checked_vectors
from lookalike_indexes.query.candidates import Candidates
from lookalike_indexes.query.snapshot import Snapshot

DEFAULT_K = 10
_BATCH = 1024
_BATCH_OF_LARGE_QUERIES = 32  # local features take over a megabyte
_FAULTS_OF_A_QUERY = (ImageError, InvalidInputError, MethodError, MissingExtraError, OfflineError)


class Search:
    """One request on one snapshot."""

    def __init__(self, snapshot: Snapshot, models: Models, details: Details, request: SearchRequest) -> None:
        check_request(request)
        self._snapshot, self._models, self._details, self._request = snapshot, models, details, request
        self._k, self._max_distance = request.get("k"), request.get("max_distance")
        if self._k is None and self._max_distance is None:
            self._k = DEFAULT_K
        by_words = request.get("text") is not None and not request.get("method")
        self._method = models.method(self._text_method() if by_words else request.get("method"))
        filters = request.get("where"), request.get("under"), request.get("exclude")
        self._pool = pool_of(snapshot, *filters, exact=request.get("exact", False))
        self._grouped, self._offset = grouped(self._pool, request.get("group_by")), request.get("offset") or 0
        self._has_metadata = snapshot.keep("has metadata", lambda: bool(metadata_fields(snapshot.manifest)))
        self._like = self._marks(request.get("like"), "like")
        unliked = self._marks(request.get("unlike"), "unlike")
        self._steering = None
        if (self._like or unliked) and models.is_ready(self._method):
            marks = (list(map(self._checked, queries)) for queries in (self._like, unliked))
            self._steering = Steering(self._method.query_features, self._pool, *marks)

    def run(self) -> Hits:
        example, region = self._request.get("query"), self._request.get("region")
        if example is not None:
            return self._by_query(example, region)
        if (text := self._request.get("text")) is not None:
            return self._hits([self._steered(self._method.describe_text(text), words=True)], None)
        if not self._like or region:
            raise InvalidInputError("a search needs an image, words or a vector to start from")
        return self._hits([self._steered(None)], None)

    def run_each(self, examples: Iterable[Example]) -> list[Hits]:
        """With each of these as the request's query."""
        results: list[Hits] = []
        remaining = iter(_several(examples, "search_many"))
        are_large = any(feature.queries_differ for feature in self._method.features)
        while batch := list(islice(remaining, _BATCH_OF_LARGE_QUERIES if are_large else _BATCH)):
            try:
                results += self._together(batch)
            except _FAULTS_OF_A_QUERY:  # a batch cannot tell whose fault it is
                results += map(self._alone, count(len(results)), batch)
        return results

    def _together(self, batch: list[Example]) -> list[Hits]:
        if self._k is None or self._max_distance is not None or not len(self._pool):
            return [self._by_query(example) for example in batch]
        queries = [list(map(self._steered, each)) for each in self._described(batch)]
        ranked = self._pool.map(self._page, queries, self._method.features)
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
        queries = describe(self._snapshot, self._models, self._method, example, region)
        return self._hits(list(map(self._steered, queries)), example, region)

    def _steered(self, query: Query | None, *, words: bool = False) -> Query:
        """Without a query, the liked images stand for it."""
        if self._steering is None:
            return self._like[0] if query is None else query
        return self._steering.steer(query and self._checked(query), words=words)

    def _checked(self, query: Query) -> Query:
        """A given vector's flaws must show before averaging hides them."""
        key = self._method.features[-1].key
        space = self._snapshot.manifest.spaces[key]
        checked_vectors(query[key][None], space.metric, space.width)
        return query

    def _hits(self, queries: list[Query], example: Example | None, region: Region | None = None) -> Hits:
        if not self._models.is_ready(self._method):
            return Hits([], self._details, example, region)
        return self._named(self._page(queries), example, region)

    def _page(self, queries: list[Query]) -> Candidates:
        return rank_page(self._method, queries, self._grouped, self._k, self._max_distance, self._offset)

    def _named(self, ranked: Candidates, example: Example | None, region: Region | None = None) -> Hits:
        has_parts = self._snapshot.manifest.parts
        ids = ranked.files if has_parts else ranked.ids
        ranks = count(self._offset + 1)
        found = map(Hit, ranks, self._snapshot.keys(ids), ranked.distances.tolist(), ids.tolist())
        hits = Hits(found, self._details, example, region)
        for hit, part in zip(hits, self._snapshot.parts(ranked.ids), strict=True) if has_parts else ():
            hit.time, hit.page = part
        if ranked.outlines is not None:
            mark_verified(hits, ranked, ranked.outlines)
        if self._has_metadata:
            hits.attach(metadata := self._details.metadata(ids))
            if self._request.get("with_metadata"):
                metadata.read(self._snapshot)
        return hits

    def _marks(self, examples: Iterable[Example] | None, taker: str) -> list[Query]:
        """A file of several pictures counts once, by the one in its middle."""
        described = [] if examples is None else self._described(list(_several(examples, taker)))
        return [queries[len(queries) // 2] for queries in described]

    def _described(self, examples: list[Example]) -> list[list[Query]]:
        return describe_many(self._snapshot, self._models, self._method, examples)

    def _text_method(self) -> Method:
        for method in self._models.methods:
            if method.understands_text:
                return method
        raise MethodError(
            f"{self._snapshot.folder} cannot be searched by words. "
            "Add that with: lookalike index --method semantic"
        )


def _several(examples: Iterable[Example] | None, taker: str) -> Iterable[Example]:
    """One image would otherwise pass for a list of its characters, bytes or rows."""
    if isinstance(examples, list | tuple) or examples is None:
        return examples or ()
    pixels = isinstance(examples, np.ndarray) and examples.ndim == 3 and examples.shape[2] <= 4
    if pixels or isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise InvalidInputError(f"{taker} takes a list of queries, not one")
    return examples
