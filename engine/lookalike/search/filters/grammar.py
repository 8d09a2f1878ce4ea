"""The syntax of filters such as `category in (a, b) and not tags has sale`. It knows no index."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lark import Lark

QUOTED = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+\"""")
_END = r"""(?![^\s(\["'`])"""  # of a keyword
JOINT = re.compile(rf"""(?<![^\s)"'])(?:and|or){_END}""", re.IGNORECASE)
_NAME_WORD = r"""[^\s()\[\]<>=!,"'`][^\s()\[\]<>=!,]*+"""
BARE_NAME = re.compile(
    rf"(?!not{_END}){_NAME_WORD}(?:\s++(?!(?:and|or|not|in|has|is){_END}){_NAME_WORD})*+", re.IGNORECASE
)
_VALUE_WORD = r"(?:[^\s()]|\([^()]*+\))++"

# The lexer goes by context, so a keyword is plain text where only a value can stand, as in `state=OR`.
_GRAMMAR = rf"""
?any_of: all_of (_OR all_of)*
?all_of: term (_AND term)*
?term: _NOT term -> negation
    | "(" any_of ")"
    | name COMPARISON (VALUE | QUOTED) -> condition
    | name HAS (VALUE | QUOTED) -> condition
    | name (IN | NOT_IN) values -> condition
    | name (IS | IS_NOT) _MISSING -> condition
values: "(" _members? ")" | "[" _members? "]"
_members: (MEMBER | QUOTED) | _members "," (MEMBER | QUOTED)
?name: NAME | QUOTED | BACKTICKED

_OR: /or{_END}/i
_AND: /and{_END}/i
_NOT: /not{_END}/i
IN: /in{_END}/i
NOT_IN: /not\s++in{_END}/i
HAS: /has{_END}/i
IS_NOT.2: /is\s++not(?=\s)/i
IS: /is(?=\s)/i
_MISSING: /(?:missing|null|none)\b/i
COMPARISON: /(?:[<>=!]=|[<>=])(?![<>=])/
NAME: /{BARE_NAME.pattern}/i
QUOTED: /{QUOTED.pattern}/
BACKTICKED: /`[^`]*+`/
VALUE: /(?!["']){_VALUE_WORD}(?:\s++(?!(?:and|or){_END}){_VALUE_WORD})*+/i
MEMBER: /(?!["'\s])(?:[^,()\[\]]|\([^()]*+\))++/
%ignore /\s+/
"""


class Written(NamedTuple):
    """One condition. Its values are still as they were typed, with their quotes."""

    name: str
    comparison: str
    value: str | list[str] | None


class UnreadableError(ValueError):
    """It says where reading stopped."""


@lru_cache(maxsize=64)
def syntax_of(text: str) -> Any:
    """`Written` conditions, joined as in the form for programs. The result is shared: do not change it."""
    from lark import UnexpectedInput

    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        has_ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        rest = text[error.pos_in_stream :]
        raise UnreadableError("it ends too soon" if has_ended else f"{rest[:30]!r} is unexpected") from None


def unquoted(text: str) -> str:
    return text[1:-1].replace(2 * text[0], text[0]) if QUOTED.fullmatch(text) else text


def quoted(text: str) -> str:
    quote = "'" if '"' in text and "'" not in text else '"'
    return quote + text.replace(quote, 2 * quote) + quote


class _Builder:
    """Lark calls these as it reduces each rule, so there is no tree to walk."""

    def any_of(self, parts: list[Any]) -> dict[str, Any]:
        return {"or": parts}

    def all_of(self, parts: list[Any]) -> dict[str, Any]:
        return {"and": parts}

    def negation(self, parts: list[Any]) -> dict[str, Any]:
        return {"not": parts[0]}

    def values(self, members: list[str]) -> list[str]:
        return [member.strip() for member in members]

    def condition(self, parts: list[Any]) -> Written:
        name, comparison, value = parts[0], parts[1], parts[2] if len(parts) > 2 else None
        name = name[1:-1] if name.type == "BACKTICKED" else unquoted(str(name))
        return Written(
            name, " ".join(comparison.lower().split()), str(value) if isinstance(value, str) else value
        )


@cache
def _parser() -> "Lark":
    from lark import Lark  # here, so that a command without such a filter need not wait for it

    return Lark(_GRAMMAR, start="any_of", parser="lalr", transformer=_Builder())
