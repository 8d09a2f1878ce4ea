"""A filter that is written as text, put into the form for programs.

Values need no quotes, so some text has two readings. The index's fields and values decide between them, and
where they cannot, the filter is refused.
"""

import re
from contextlib import suppress
from typing import Any

from lookalike.catalog.fields import field_kinds, require_field
from lookalike.errors import InvalidInputError
from lookalike.search.filters.grammar import (
    BARE_NAME,
    JOINT,
    QUOTED,
    UnreadableError,
    Written,
    quoted,
    syntax_of,
    unquoted,
)
from lookalike.search.filters.values import EXAMPLES, has_fixed_values, typed
from lookalike_indexes.store.tables import Tables

MAX_LENGTH = 65_536
MAX_DEPTH = 32
TOO_DEEP = f"a filter can be nested at most {MAX_DEPTH} deep"

_ONE_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|==|!=|<|>|=)(?![<>=])(.*)", re.DOTALL)
_SEVERAL = "several conditions or values"
_HOW_TO_JOIN = "Join whole conditions with `and` or `or`, and list values as in `category in (a, b)`"
# What people write in a value, and mean as more than its letters. Each has the way to say that.
_SYNTAX = (
    (_SEVERAL, r"[,;|&<>=]|\s(and|or|xor|in\s*[(\[])(?!\w)|^(in|any|all)?\s*[(\[{]", _HOW_TO_JOIN),
    ("a negation", r"^(!|not\s)", "Use != or put `not` before the field"),
    ("a pattern", r"[*?%]|\[[^\[]+\]|^[~^]|\$$", "Filters have no wildcards"),
    ("a range", r"\.\.|\d\s*(\sto\s|\N{EN DASH})\s*\d|^\d{4}\s*-\s*\d{4}$", "Join >= and <= with `and`"),
    ("a missing value", r"^(null|none)?$", "Write that as in `album is missing`"),
    ("broken quoting", r"^['\"`\u2018-\u201e]|[\"\u201d]$", "Quotes must be straight, and in pairs"),
)
_LOOKS_LIKE = [(meaning, re.compile(pattern, re.IGNORECASE), way) for meaning, pattern, way in _SYNTAX]


class Reader:
    """Of the filters of one request."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.kinds = field_kinds(tables.manifest)

    def read(self, text: str) -> Any:
        if len(text) > MAX_LENGTH:
            raise InvalidInputError(f"a filter can have at most {MAX_LENGTH:,} characters")
        match = _ONE_CONDITION.fullmatch(text)
        if not match or match[1].strip() not in self.kinds:
            return self._resolved(self._syntax(text))
        whole = Written(match[1].strip(), match[2], match[3].strip())
        name, value = whole.name, match[3].strip()
        if QUOTED.fullmatch(value) or not JOINT.search(value):
            return self._resolved(whole)
        if not self._is_free_text(name):
            return self._resolved(self._syntax(text))
        if self._tables.has_text(name, _without_outer_quotes(value)):
            self._refuse_if_joined(text, whole, value)
            return self._resolved(whole)
        try:
            self._require_fields(syntax := self._syntax(text))
        except InvalidInputError as error:
            way = _HOW_TO_JOIN if isinstance(error.__cause__, UnreadableError) else f"But {error}"
            raise _refusal(whole, value, _SEVERAL, way) from None
        return self._resolved(syntax)

    def _syntax(self, text: str) -> Any:
        for name in self.kinds:
            if name in text and not BARE_NAME.fullmatch(name) and _is_compared_bare(name, text):
                raise InvalidInputError(
                    f"in a filter with several conditions, quote the field {quoted(name)}"
                )
        try:
            return syntax_of(text)
        except UnreadableError as error:
            raise InvalidInputError(
                f"cannot read the filter {text!r:.200}: {error}. Write conditions such as width>=2000, "
                'format in (png, gif) or album="Rock and roll", and join them with `and` or `or`'
            ) from error

    def _refuse_if_joined(self, text: str, whole: Written, value: str) -> None:
        """The field has this very value. Could the text be several conditions as well?"""
        try:
            self._require_fields(syntax := self._syntax(text))
        except InvalidInputError:
            return
        if not isinstance(syntax, Written):
            raise _refusal(whole, value, _SEVERAL, "To mean those, put brackets around the filter")

    def _require_fields(self, syntax: Any) -> None:
        pending = [syntax]
        while pending:
            if isinstance(part := pending.pop(), Written):
                require_field(part.name, self.kinds)
            else:
                pending += part.values() if isinstance(part, dict) else part

    def _resolved(self, syntax: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise InvalidInputError(TOO_DEEP)
        if isinstance(syntax, list):
            return [self._resolved(part, depth) for part in syntax]
        if isinstance(syntax, dict):
            return {word: self._resolved(parts, depth + 1) for word, parts in syntax.items()}
        name, comparison, value = syntax
        require_field(name, self.kinds)
        if isinstance(value, list):
            return name, comparison, [self._value(syntax, member) for member in value]
        return name, comparison, None if value is None else self._value(syntax, value)

    def _value(self, condition: Written, text: str) -> Any:
        if self._is_free_text(name := condition.name):
            return self._literal(condition, text)
        with suppress(KeyError, ValueError, ArithmeticError):
            return typed(name, self.kinds[name], unquoted(text))
        hint = f". {_HOW_TO_JOIN}" if _LOOKS_LIKE[0][1].search(text) else ""
        raise InvalidInputError(f"'{name}' needs {EXAMPLES[self.kinds[name]]}, not {text!r:.200}{hint}")

    def _literal(self, condition: Written, text: str) -> str:
        """Text that looks like syntax stands for itself only if it is quoted, or if the field has it."""
        name, inner = condition.name, _without_outer_quotes(text)
        if QUOTED.fullmatch(text):
            return inner if inner == unquoted(text) or self._tables.has_text(name, inner) else unquoted(text)
        looks = next(((meaning, way) for meaning, pattern, way in _LOOKS_LIKE if pattern.search(text)), None)
        words = set(re.split(r"[\s/+]+", text))
        if (looks is None and len(words) == 1) or self._tables.has_text(name, inner):
            return inner
        if looks is None and not all(self._tables.has_text(name, word) for word in words):
            return text
        raise _refusal(condition, text, *(looks or (_SEVERAL, _HOW_TO_JOIN)))

    def _is_free_text(self, name: str) -> bool:
        return self.kinds[name] in ("text", "list") and not has_fixed_values(self._tables.manifest, name)


def _refusal(condition: Written, text: str, meaning: str, way: str) -> InvalidInputError:
    name, comparison = condition.name, condition.comparison
    value = f"({quoted(text)})" if isinstance(condition.value, list) else quoted(text)
    example = f"{name} {comparison} {value}" if comparison[0].isalpha() else name + comparison + value
    return InvalidInputError(
        f"the value {text!r:.200} of '{name}' looks like {meaning}. {way}. "
        f"To mean this very text, quote it: {example:.400}"
    )


def _without_outer_quotes(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _is_compared_bare(name: str, text: str) -> bool:
    """The grammar would take a name such as `not sold` apart, and might find other fields in it."""
    return bool(re.search(rf"(?<![^\s(]){re.escape(name)}(\s*[<>=!]|\s+(in|not|has|is)\b)", text))
