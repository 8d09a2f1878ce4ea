"""Whether duplicates can be found without writing to the index."""

from typing import Protocol

from lookalike.errors import MethodError


class _Index(Protocol):
    def has_landmarks(self) -> bool: ...


def is_prepared(collection: _Index) -> bool:
    """Whether the index has landmarks, so that finding duplicates needs no writer's lock."""
    try:
        return collection.has_landmarks()
    except MethodError:  # it holds vectors
        return False
