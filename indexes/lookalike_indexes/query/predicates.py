"""Conditions on fields, and the files that meet them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, repeat
from typing import Any, TypeAlias

import numpy as np

from lookalike_indexes.arrays import Mask
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.scans import ORDERINGS, Decimals, Scan
from lookalike_indexes.query.snapshot import Snapshot
from lookalike_indexes.store import fields

# Hashes cannot answer these, so the field's dictionary does.
_ON_TEXTS: dict[str, Callable[[str, str], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "starts with": str.startswith,
    "has": operator.contains,
}


@dataclass(frozen=True)
class Condition:
    """A file that lacks the field meets no condition on it.

    The comparison is one of = != < <= > >=, "in" a tuple, "starts with", "has" for a list, and "exists".
    """

    field: str
    comparison: str
    value: Any = None


@dataclass(frozen=True)
class Not:
    """Every other file, also those that lack a field."""

    part: "Predicate"


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Predicate", ...]


Predicate: TypeAlias = Condition | Not | AllOf | AnyOf


def matching(snapshot: Snapshot, predicates: Sequence[Predicate]) -> Mask:
    """By id: the files that meet them all."""
    return _meets(snapshot, AllOf(tuple(predicates))) & snapshot.live if predicates else snapshot.live


def _meets(snapshot: Snapshot, predicate: Predicate) -> Mask:
    """A new array, which the caller may change."""
    if isinstance(predicate, Condition):
        return _meets_condition(snapshot, predicate)
    if isinstance(predicate, Not):
        return ~_meets(snapshot, predicate.part)
    if not predicate.parts:
        return np.full(snapshot.manifest.next_id, isinstance(predicate, AllOf))
    join = np.logical_and if isinstance(predicate, AllOf) else np.logical_or
    mask = _meets(snapshot, predicate.parts[0])
    for part in predicate.parts[1:]:
        join(mask, _meets(snapshot, part), out=mask)
    return mask


def _meets_condition(snapshot: Snapshot, condition: Condition) -> Mask:
    if condition.field not in snapshot.manifest.fields:
        return np.zeros(snapshot.manifest.next_id, bool)
    found = snapshot.field(condition.field)[1]
    if condition.comparison == "exists":
        return found.copy()
    mask = _compared(snapshot, condition.field, condition.comparison, condition.value)
    mask &= found
    return mask


def _compared(snapshot: Snapshot, name: str, comparison: str, value: Any) -> Mask:
    kind = snapshot.manifest.fields[name].kind
    scan, scanned = _scan(snapshot, name, kind)
    if comparison in ("=", "!=", "in"):
        mask = scan.among(list(map(scanned, value if comparison == "in" else [value])))
        return ~mask if comparison == "!=" else mask
    if comparison in ORDERINGS and kind not in ("text", "list"):
        return scan.ordered(comparison, scanned(value))
    if not isinstance(value, str) or kind != ("list" if comparison == "has" else "text"):
        raise InvalidInputError(f"'{name}' holds {kind} values, which do not take {comparison} {value!r}")
    texts = snapshot.keep(("texts", name), lambda: dict(snapshot.texts(name)))
    sought = repeat(fields.list_text([value]) if comparison == "has" else value)
    return scan.among(list(compress(texts, map(_ON_TEXTS[comparison], texts.values(), sought))))


def _scan(snapshot: Snapshot, name: str, kind: str) -> tuple[Scan, Callable[[Any], Any]]:
    """With the function that puts a value into its terms."""
    if kind == "decimal":
        decimals = Decimals.of(snapshot, name)
        return decimals.scan, lambda value: decimals.place(fields.as_decimal(value))
    scan = snapshot.keep(("scan", name), lambda: Scan(snapshot.field(name)[0]))
    return scan, partial(fields.encode, name, kind)
