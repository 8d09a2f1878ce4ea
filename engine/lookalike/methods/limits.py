"""Checks of a method's options, for its `__post_init__`."""

from numbers import Integral, Real
from typing import Any, get_args

from lookalike.errors import InvalidInputError
from lookalike.methods.method import Method

MAX_SEED = 2**32 - 1  # scikit-learn and MiniSom take no larger one


def require_choice(method: Method, option: str, choices: Any) -> None:
    """The option is one of the values of a Literal type."""
    value = getattr(method, option)
    if isinstance(value, float) or value not in get_args(choices):  # 8.0 == 8, but it cannot size an array
        raise _refusal(method, option, "one of " + ", ".join(map(str, get_args(choices))))


def require_choices(method: Method, option: str, choices: Any) -> None:
    """The option is values of a Literal type joined by "+", none of them twice."""
    names = str(getattr(method, option)).split("+")
    if len(set(names) & set(get_args(choices))) < len(names):
        raise _refusal(method, option, f"one or more of {', '.join(get_args(choices))}, joined by +")


def require_range(method: Method, option: str, low: float, high: float) -> None:
    """The option lies between two inclusive bounds, and is a whole number if they are."""
    value = getattr(method, option)
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    if not isinstance(value, kind) or not low <= float(value) <= high:
        raise _refusal(method, option, f"{noun} from {low:,} to {high:,}")


def _refusal(method: Method, option: str, wanted: str) -> InvalidInputError:
    return InvalidInputError(
        f"'{method.name}' cannot use {option}={getattr(method, option)!r}. Give {wanted}"
    )
