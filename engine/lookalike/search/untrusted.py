"""Requests from other people. They can name what the index holds, and nothing else on this machine."""

from typing import Any, cast, get_args, get_type_hints

import numpy as np

from lookalike.catalog.items import Key
from lookalike.catalog.models import Models
from lookalike.errors import InvalidInputError, MethodError, NotIndexedError
from lookalike.methods.method import Method
from lookalike.search.exclusions import Exclusion, nothing_to_exclude
from lookalike.search.queries import Example
from lookalike.search.request import SearchRequest
from lookalike.sources.keys import is_absolute
from lookalike_indexes.query.snapshot import Snapshot


def confined(snapshot: Snapshot, models: Models, request: SearchRequest) -> SearchRequest:
    """The same request, in which a string is a key and never a file, and an example may be an id."""
    safe = request.copy()
    if (query := request.get("query")) is not None:
        safe["query"] = _example(snapshot, query)
    spec = request.get("method")
    if isinstance(spec, str):
        safe["method"] = _own_method(models, spec) if spec else None
    safe["exclude"] = [_exclusion(snapshot, name) for name in cast(Any, request.get("exclude", ()))]
    safe["like"] = [_example(snapshot, liked) for liked in request.get("like", ())]
    safe["unlike"] = [_example(snapshot, unliked) for unliked in request.get("unlike", ())]
    return safe


def exact_id(snapshot: Snapshot, name: int | str) -> int:
    """For an id, or a key that is spelled exactly as in the index. No path is looked at."""
    if isinstance(name, int):
        if not snapshot.exists(name):
            raise NotIndexedError(
                f"there is no image {name} in the index. It may have changed or been removed"
            )
        return name
    if (id_ := snapshot.id_of(name)) is None:
        raise NotIndexedError(f"'{name}' is not a key of the index. To search with a file, upload it")
    return id_


def _example(snapshot: Snapshot, given: Example | int) -> Example:
    if isinstance(given, int | str):
        return Key(snapshot.keys(np.array([exact_id(snapshot, given)]))[0])
    return given


def _exclusion(snapshot: Snapshot, name: str | int) -> Exclusion:
    if isinstance(name, int):
        return name
    if not is_absolute(name) and snapshot.id_of(name) is None:  # it would mean the current folder's
        raise nothing_to_exclude(name)
    return Key(name)


def _own_method(models: Models, spec: str) -> Method:
    """Options that take free text are refused: one could name a path."""
    labels = models.by_label
    if spec in labels:
        return labels[spec]
    name, _, settings = spec.partition(":")
    namesake = next((method for method in models.methods if method.name == name), None)
    if namesake is None:
        raise MethodError(f"the index has no method '{name}'. Its methods are: {', '.join(labels)}")
    hints = get_type_hints(type(namesake))
    for setting in settings.split(","):
        option = setting.partition("=")[0].strip().replace("-", "_")
        if str in (hint := hints.get(option), *get_args(hint)):
            raise InvalidInputError(f"option '{option}' of '{name}' cannot be set in a request")
    return models.named_method(spec)
