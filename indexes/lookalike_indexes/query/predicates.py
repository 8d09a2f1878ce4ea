"""Conditions on fields, and the files that meet them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike_indexes.arrays import Mask
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store import fields
from lookalike_indexes.store.fields import Value

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "starts with": lambda text, start: text.startswith(start),
    "outside": lambda value, span: (value < span[0]) | (value > span[1]),
}


@dataclass(frozen=True)
class Condition:
    """A file that lacks the field meets no condition on it but "is not", the opposite of "="."""

    field: str
    comparison: str
    value: Value | tuple[Value, Value]


def matching(snapshot: Snapshot, conditions: Sequence[Condition]) -> Mask:
    """By id: the files that meet them all."""
    mask = snapshot.live
    for condition in conditions:
        mask = mask & _meets(snapshot, condition)
    return mask


def _meets(snapshot: Snapshot, condition: Condition) -> Mask:
    if condition.comparison == "is not":
        return ~_meets(snapshot, Condition(condition.field, "=", condition.value))
    name, value, compare = condition.field, condition.value, COMPARISONS[condition.comparison]
    if name not in snapshot.manifest.fields:
        return np.zeros(snapshot.manifest.next_id, bool)
    kind = snapshot.manifest.fields[name].kind
    stored, found = snapshot.field(name)
    meets: Mask
    if kind == "text" and condition.comparison not in ("=", "!="):
        if not isinstance(value, str):
            raise InvalidInputError(f"'{name}' holds text values, and {value!r} is not one")
        codes = [code for code, text in snapshot.texts(name) if compare(text, value)]
        meets = np.isin(stored, np.array(codes, np.uint64))
    elif isinstance(value, tuple):
        meets = compare(stored, [fields.encode(name, kind, end) for end in value])
    else:
        meets = compare(stored, np.array(fields.encode(name, kind, value), stored.dtype))
    return meets & found
