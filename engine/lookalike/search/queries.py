"""From what a user searches with (a file, bytes, pixels, a key or a vector) to the query's vectors."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import numpy as np

from lookalike.catalog.items import Key, PathLike, holds_own_vectors
from lookalike.catalog.models import Models
from lookalike.errors import ImageError, InvalidInputError, MethodError
from lookalike.features.feature import Feature, wants_detail
from lookalike.images.decode import ImageSource, Region, decode, read_image_file
from lookalike.images.encoded import Encoded
from lookalike.images.picture import Picture
from lookalike.methods.method import Method, Query
from lookalike.methods.vectors import NO_IMAGES
from lookalike.search.extraction import Extractor, extract_many
from lookalike.search.indexed import Indexed, by_digest, by_name, picture_under
from lookalike.sources.content import digest_of
from lookalike.sources.keys import is_url, path_key, without_credentials
from lookalike_indexes import Ids
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store.parts import Part

Example: TypeAlias = ImageSource | Key | Sequence[float]


def describe(
    snapshot: Snapshot, models: Models, method: Method, example: Example, region: Region | None = None
) -> list[Query]:
    """One for an image, and one for each of a few pictures of a file that has several."""
    if _is_vector(example):
        return [_vector_query(method, example, region)]
    extractor = _extractor(models, method, region)
    found = _look_up(snapshot, extractor, example)
    with _naming(example):
        return found if isinstance(found, list) else extractor(found)


def describe_many(
    snapshot: Snapshot, models: Models, method: Method, examples: Sequence[Example]
) -> list[list[Query]]:
    if all(map(_is_vector, examples)):
        return [[_vector_query(method, example, None)] for example in examples]
    if len(examples) == 1 or all(isinstance(example, Key) for example in examples):
        return [describe(snapshot, models, method, example) for example in examples]
    extractor = _extractor(models, method, None)
    queries: dict[int, list[Query]] = {}
    awaited: deque[int] = deque()

    def sources() -> Iterator[Any]:
        for position, example in enumerate(examples):
            if _is_vector(example):
                queries[position] = [_vector_query(method, example, None)]
            elif isinstance(found := _look_up(snapshot, extractor, example), list):
                queries[position] = found
            else:
                awaited.append(position)
                yield found

    for extracted in extract_many(extractor, sources()):
        with _naming(examples[position := awaited.popleft()]):
            queries[position] = extracted()
    return [queries[position] for position in range(len(examples))]


def stored_queries(snapshot: Snapshot, models: Models, method: Method, ids: Ids) -> list[Query]:
    """Indexed images as queries. A feature that one of them lacks is absent from its query."""
    stored = [(models.fitted(feature), snapshot.stored(feature.key, ids)) for feature in method.features]
    return [
        {each.key: each.stored_query(value) for each, values in stored if (value := values[row]) is not None}
        for row in range(len(ids))
    ]


def picture_of(
    snapshot: Snapshot, example: Example, region: Region | None = None, part: Part | None = None
) -> Picture:
    """The query as a person would see it."""
    with _naming(example):
        if isinstance(source := _source(snapshot, example, []), Indexed):
            return picture_under(snapshot, source.key, region, part)
        return decode(source, region=region).picture


def _extractor(models: Models, method: Method, region: Region | None) -> Extractor:
    # An empty index has no models. The query is decoded all the same, so that a bad one is noticed.
    features = list(map(models.fitted, method.query_features)) if models.is_ready(method) else []
    return Extractor(features, wants_detail(method.features), region)


def _look_up(snapshot: Snapshot, extractor: Extractor, example: Any) -> Any:
    """All that needs the snapshot, which serves one thread: a list of stored queries, or what to extract."""
    if holds_own_vectors(snapshot.manifest):
        if not isinstance(example, str):
            shape = f"a query is one vector, not an array of shape {np.shape(example)}"
            raise InvalidInputError(shape) if isinstance(example, np.ndarray) else MethodError(NO_IMAGES)
        example = Key(example)
    features, region = extractor.features, extractor.region
    with _naming(example):
        source = _source(snapshot, example, features if region is None else [])
        if not isinstance(source, Indexed):
            return source
        if source.rows:
            return [{each.key: each.stored_query(row[each.key]) for each in features} for row in source.rows]
        return picture_under(snapshot, source.key, region, detail=extractor.detail)


def _source(snapshot: Snapshot, example: Any, features: Sequence[Feature]) -> Any:
    """Something to decode, or an `Indexed` where that has these features or there is no file to read."""
    spaces, named = [feature.key for feature in features], None
    if isinstance(example, str | os.PathLike):
        named = by_name(snapshot, example, spaces)
        if isinstance(example, Key) and named is None:
            raise InvalidInputError(f"'{without_credentials(example)}' is not in the index")
        if named and (isinstance(example, Key) or not named.is_local):
            return named
        example = _file(example, named)
    elif isinstance(example, bytearray | memoryview):
        example = bytes(example)
    if not (isinstance(example, bytes) and spaces) or any(each.queries_differ for each in features):
        return example
    digest = digest_of(example)  # content that is in the index has its vectors there already
    same = named if named and named.digest == digest else by_digest(snapshot, digest, spaces)
    return same if same and same.rows else example


def _file(name: PathLike, indexed: Indexed | None) -> Encoded | Indexed:
    if is_url(path := path_key(name)):
        raise ImageError("it is not in the index, and a query is never downloaded")
    try:
        return read_image_file(path)
    except (OSError, ValueError) as error:  # a NUL in the path is the latter
        if indexed is None:
            raise ImageError(getattr(error, "strerror", error)) from error
        return indexed


def _is_vector(example: object) -> bool:
    return example.ndim == 1 if isinstance(example, np.ndarray) else isinstance(example, list | tuple)


def _vector_query(method: Method, example: Any, region: Region | None) -> Query:
    if len(method.features) > 1 or region is not None:
        cause = "a vector has no region" if region else f"'{method.name}' has several features"
        raise InvalidInputError(f"cannot search by a vector: {cause}")
    with suppress(ValueError):  # from rows of unequal length
        if (vector := np.asarray(example)).dtype.kind in "fiub":
            return {method.features[0].key: vector}
    raise InvalidInputError(
        "a list must be a vector of numbers. To search with several images, use search_many"
    )


@contextmanager
def _naming(example: object) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        name = (
            without_credentials(os.fspath(example))
            if isinstance(example, str | os.PathLike)
            else "that image"
        )
        raise type(error)(f"cannot search with {name}: {error}") from error
