"""The form of a filter for programs, and the predicate that it stands for. No value is read as syntax."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral
from typing import Any, TypeAlias, get_args

from lookalike.catalog.fields import require_field, stored_name
from lookalike.catalog.items import KIND
from lookalike.errors import InvalidInputError
from lookalike.images.formats import Kind
from lookalike.search.filters.text import MAX_DEPTH, TOO_DEEP, Reader
from lookalike.search.filters.values import EXAMPLES, format_named, has_fixed_values, period
from lookalike_indexes.query.predicates import AllOf, AnyOf, Condition, Not, Predicate
from lookalike_indexes.store import fields
from lookalike_indexes.store.tables import Tables

# Text; a field, a comparison and a value; or "and", "or" or "not" with the filters that it applies to.
Filter: TypeAlias = str | tuple[str, str, Any] | Sequence[Any] | Mapping[str, Any]

MAX_FILTERS = 64
MAX_CONDITIONS = 256  # each is a pass over a column
MAX_VALUES = 100_000

_ORDERINGS = ("<", "<=", ">", ">=")
_COMPARISONS = ("=", "==", "!=", *_ORDERINGS, "in", "not in", "has", "is", "is not")
_OPPOSITES = ("!=", "not in")


def parse_filters(filters: Filter | Iterable[Filter], tables: Tables) -> list[Predicate]:
    is_one = _is_triple(filters) or not _is_several(filters)
    listed: list[Any] = [filters] if is_one else list(filters)
    if len(listed) > MAX_FILTERS:
        raise InvalidInputError(f"a search takes at most {MAX_FILTERS} filters")
    return list(map(_Translator(tables).predicate, listed))


class _Translator:
    """Of the filters of one request, which share the limits."""

    def __init__(self, tables: Tables) -> None:
        self._manifest, self._reader = tables.manifest, Reader(tables)
        self._conditions = self._values = 0

    def predicate(self, one: Any, depth: int = 0) -> Predicate:
        if depth > MAX_DEPTH:
            raise InvalidInputError(TOO_DEEP)
        if isinstance(one, str):
            one = self._reader.read(one)
        if _is_triple(one):
            return self._condition(one[0].strip(), one[1].replace("==", "="), one[2])
        if isinstance(one, list | tuple) and not (one and one[0] in list(self._reader.kinds)):
            one = {"and": one}
        word, parts = next(iter(one.items())) if isinstance(one, Mapping) and len(one) == 1 else (None, None)
        if word == "not":
            return Not(self.predicate(parts, depth + 1))
        if word in ("and", "or") and isinstance(parts, list | tuple) and parts and not _is_triple(parts):
            joined = tuple(self.predicate(part, depth + 1) for part in parts)
            return AllOf(joined) if word == "and" else AnyOf(joined)
        raise InvalidInputError(
            f"cannot read the filter {one!r:.200}. Give text, or a field, one of {', '.join(_COMPARISONS)} "
            'and a value, or one of {"and": [filters]}, {"or": [filters]} and {"not": filter}'
        )

    def _condition(self, name: str, comparison: str, value: Any) -> Predicate:
        require_field(name, self._reader.kinds)
        kind, field = self._reader.kinds[name], stored_name(self._manifest, name)
        values = self._counted(name, kind, comparison, value)
        if field == KIND:
            return _on_kind(comparison, values)
        exists = Condition(field, "exists")
        if comparison in ("is", "is not"):
            if value is not None:
                raise InvalidInputError(
                    f"'{comparison}' takes only None, and tests whether '{name}' is missing"
                )
            return Not(exists) if comparison == "is" else exists
        if (kind == "list") != (comparison == "has"):
            way = (
                f"lists. Test for one member, as in: {name} has x"
                if kind == "list"
                else "no lists. Use = or in"
            )
            raise InvalidInputError(f"'{name}' holds {way}")
        values = [self._checked(name, kind, one, comparison) for one in values]
        if comparison in _ORDERINGS and kind == "time":  # `taken<=2020` takes in all of 2020
            first, last = values[0]
            return Condition(field, comparison, first if comparison in ("<", ">=") else last)
        if comparison in (*_ORDERINGS, "has"):
            return Condition(field, comparison, values[0])
        among = _in_periods(field, values) if kind == "time" else Condition(field, "in", tuple(values))
        return AllOf((exists, Not(among))) if comparison in _OPPOSITES else among

    def _counted(self, name: str, kind: str, comparison: str, value: Any) -> list[Any]:
        is_list = comparison in ("in", "not in")
        if is_list and not _is_several(value):
            raise InvalidInputError(f"'{name} {comparison}' takes a list of values, not {value!r:.60}")
        values = list(value) if is_list else [value]
        self._conditions += max(1, len(values)) if kind == "time" else 1
        self._values += len(values)
        if self._conditions > MAX_CONDITIONS or self._values > MAX_VALUES:
            raise InvalidInputError(
                f"the filters of a search can have at most {MAX_CONDITIONS} conditions or dates, "
                f"and {MAX_VALUES:,} values"
            )
        return values

    def _checked(self, name: str, kind: str, value: Any, comparison: str) -> Any:
        """As the predicate takes it. A time becomes the first and last moments of its period."""
        if value is None:
            raise InvalidInputError(f"to test whether '{name}' is missing, use the comparison 'is' with None")
        if has_fixed_values(self._manifest, name):
            return format_named(str(value))
        try:
            if kind == "time" and isinstance(value, str | date | Integral):
                return period(
                    value if isinstance(value, date) else str(value), whole=comparison not in _ORDERINGS
                )
            if kind in ("number", "decimal") and fields.is_missing(value):
                raise ValueError(value)
        except (ValueError, OverflowError):
            raise InvalidInputError(f"'{name}' needs {EXAMPLES[kind]}, not {value!r:.200}") from None
        if isinstance(value, Decimal) and kind == "number":
            value = float(value)
        fields.encode(name, "text" if kind == "list" else kind, value)  # refuses a value of another kind
        return fields.as_decimal(value) if kind == "decimal" else value


def _on_kind(comparison: str, values: list[Any]) -> Predicate:
    """Images have no stored kind, so that those of any older index are images too."""
    kinds, named = set(get_args(Kind)), {str(value).lower().removesuffix("s") for value in values}
    if not named <= kinds or comparison not in ("=", "in", *_OPPOSITES):
        raise InvalidInputError(f"'kind' takes = or != or in, and one of: {', '.join(get_args(Kind))}")
    wanted = kinds - named if comparison in _OPPOSITES else named
    if "image" in wanted:
        return Not(Condition(KIND, "in", tuple(sorted(kinds - wanted))))
    return Condition(KIND, "in", tuple(sorted(wanted)))


def _in_periods(field: str, periods: list[tuple[datetime, datetime]]) -> Predicate:
    return AnyOf(
        tuple(AllOf((Condition(field, ">=", first), Condition(field, "<=", last))) for first, last in periods)
    )


def _is_triple(one: object) -> bool:
    if not (isinstance(one, tuple | list) and len(one) == 3):
        return False
    return isinstance(one[0], str) and isinstance(one[1], str) and one[1] in _COMPARISONS


def _is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
