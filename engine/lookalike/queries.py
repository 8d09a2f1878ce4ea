"""From what a user searches with (a file, bytes, pixels, a key or a vector) to the query's vectors."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from lookalike.errors import ImageError, InvalidInputError, MethodError
from lookalike.images.decode import ImageSource, Region, decode, read_image_file
from lookalike.images.picture import Picture
from lookalike.items import Key, digest_of, find_id, path_key
from lookalike.methods.method import Method, Query
from lookalike.methods.vectors import NO_IMAGES, Vectors
from lookalike.view import View

Example: TypeAlias = ImageSource | Key | Sequence[float]


class _Row(int):
    """The id of an indexed image whose file is not to be read."""


def describe(view: View, method: Method, example: Example, region: Region | None = None) -> Query:
    if _is_vector(example):
        return _vector_query(method, example, region)
    with _naming(example):
        found = _resolve(view, method, example, region)
    if not isinstance(found, Picture):
        return found
    if not view.is_ready(method):  # an empty index has no models; the query has been checked all the same
        return {}
    return {feature.key: view.fitted(feature).extract(found) for feature in method.features}


def picture_of(view: View, example: Example, region: Region | None = None) -> Picture:
    """The query as a person would see it."""
    with _naming(example):
        return _picture(view, _source(view, example), region)


def _resolve(view: View, method: Method, example: Any, region: Region | None) -> Query | Picture:
    if isinstance(method, Vectors) and (
        not isinstance(example, str) or find_id(view.snapshot, example) is None
    ):
        raise MethodError(NO_IMAGES)
    source = _source(view, example)
    # Content that is in the index has its vectors there already.
    id_ = view.snapshot.first_with_digest(digest_of(source)) if isinstance(source, bytes) else source
    if isinstance(source, bytes | _Row) and id_ is not None and region is None and view.is_ready(method):
        stored = view.stored_queries(method, np.array([id_]))[0]
        if all(feature.key in stored for feature in method.features):
            return stored
    return _picture(view, source, region)


def _picture(view: View, source: Any, region: Region | None) -> Picture:
    if isinstance(source, _Row):
        return view.picture(view.items(np.array([source]))[0], region=region)
    return decode(source, region=region).picture


def _source(view: View, example: Any) -> Any:
    """A `_Row`, or something to decode."""
    if not isinstance(example, str | os.PathLike):
        return bytes(example) if isinstance(example, bytearray | memoryview) else example
    id_ = find_id(view.snapshot, example)
    if isinstance(example, Key):
        return _Row(view.item(example).id if id_ is None else id_)
    if id_ is not None and view.snapshot.values("folder", np.array([id_])) == [None]:
        return _Row(id_)
    try:
        return read_image_file(path_key(example))
    except OSError as error:
        if id_ is None:
            raise ImageError(error.strerror) from error
        return _Row(id_)


def _is_vector(example: object) -> bool:
    return example.ndim == 1 if isinstance(example, np.ndarray) else isinstance(example, list | tuple)


def _vector_query(method: Method, example: Any, region: Region | None) -> Query:
    if len(method.features) > 1 or region is not None:
        cause = "a vector has no region" if region else f"'{method.name}' has several features"
        raise InvalidInputError(f"cannot search by a vector: {cause}")
    vector = np.asarray(example)
    if vector.dtype.kind not in "fiub":
        raise InvalidInputError(
            "a list must be a vector of numbers. To search with several images, use search_many"
        )
    return {method.features[0].key: vector}


@contextmanager
def _naming(example: object) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        name = os.fspath(example) if isinstance(example, str | os.PathLike) else "that image"
        raise type(error)(f"cannot search with {name}: {error}") from error
