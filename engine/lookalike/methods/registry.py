"""Methods by name: `two-layer:words=200,shortlist=50` on the command line, and JSON in an index."""

import dataclasses
import pkgutil
import typing
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

from lookalike import methods
from lookalike.errors import InvalidInputError, MethodError
from lookalike.features.feature import Feature
from lookalike.methods.method import DEFINED, Method
from lookalike.render.text import FLAGS

DEFAULT_METHOD = "fisher"
ENTRY_POINTS = "lookalike.methods"


@dataclasses.dataclass(frozen=True)
class Absent(Method):
    """A user's method that an index has and this program lacks. The index's other methods still search."""

    recorded_name: str = dataclasses.field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.recorded_name)

    @property
    def features(self) -> Sequence[Feature]:
        raise MethodError(
            f"the index uses the method '{self.name}', which this program does not have. "
            f"Import its class first, or install it under the entry point group '{ENTRY_POINTS}'"
        )


def method_class(name: str) -> type[Method]:
    """A built-in method, one that this program has defined, or one that an installed package offers."""
    if name not in DEFINED and name.replace("-", "_") in _built_in_modules():
        import_module(f"{methods.__name__}.{name.replace('-', '_')}")
    if name not in DEFINED and name not in (known := method_names()):
        raise InvalidInputError(f"there is no method '{name}'. The methods are: {', '.join(known)}")
    return DEFINED[name]


def method_names() -> list[str]:
    from importlib.metadata import entry_points

    for module in _built_in_modules():
        import_module(f"{methods.__name__}.{module}")
    for entry_point in entry_points(group=ENTRY_POINTS):
        entry_point.load()
    return sorted(DEFINED)


def parse_method(spec: str | Method, starting_from: Sequence[Method] = ()) -> Method:
    """Options that `spec` leaves out come from its first namesake in `starting_from`, or are defaults."""
    if isinstance(spec, Method):
        return spec
    if not isinstance(spec, str):
        raise InvalidInputError(f"a method is a name or an object such as TwoLayer(), not {spec!r}")
    name, _, settings = spec.partition(":")
    method = method_class(name.strip().lower())
    options = dict(_parse_option(method, setting) for setting in settings.split(",") if setting.strip())
    start = next((known for known in starting_from if known.name == method.name), None)
    return dataclasses.replace(start, **options) if start else method(**options)


def options_of(method: Method) -> dict[str, Any]:
    return {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}


def label_of(method: Method, among: Sequence[Method] = ()) -> str:
    """The name, and the options that are not defaults.

    Those with `repr=False` appear only where they tell it from the first like it `among` an index's methods.
    """
    first = next((other for other in among if label_of(other) == label_of(method)), method)
    changed = [
        f"{field.name}={value}"
        for field in dataclasses.fields(method)
        if (value := getattr(method, field.name))
        != (field.default if field.repr else getattr(first, field.name))
    ]
    return f"{method.name}:{','.join(changed)}" if changed else method.name


def to_record(method: Method) -> dict[str, Any]:
    options = options_of(method)
    for option, value in options.items():
        if not isinstance(value, bool | int | float | str | None):
            raise InvalidInputError(
                f"option '{option}' of '{method.name}' must be a bool, number, str or None"
            )
    return {"name": method.name, "options": options}


def from_record(record: dict[str, Any]) -> Method:
    try:
        method = method_class(record["name"])
    except InvalidInputError:
        return Absent(record["name"])
    return method(**record["options"])


def _built_in_modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(methods.__path__)]


def _parse_option(method: type[Method], setting: str) -> tuple[str, Any]:
    option, _, text = (part.strip() for part in setting.partition("="))
    option = option.replace("-", "_")
    fields = {field.name for field in dataclasses.fields(method)}
    if option not in fields:
        known = ", ".join(sorted(fields)) or "none"
        raise InvalidInputError(f"'{method.name}' has no option '{option}'. Its options are: {known}")
    hint = typing.get_type_hints(method)[option]
    if type(None) in typing.get_args(hint):
        if text.lower() == "none":
            return option, None
        hint = typing.get_args(hint)[0]
    try:
        return option, _parse_value(hint, text)
    except (KeyError, ValueError):
        choices = typing.get_args(hint) if typing.get_origin(hint) is Literal else ()
        expected = f"one of {', '.join(map(str, choices))}" if choices else getattr(hint, "__name__", hint)
        raise InvalidInputError(
            f"option '{option}' of '{method.name}' must be {expected}, not '{text}'"
        ) from None


def _parse_value(hint: Any, text: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return {str(choice).lower(): choice for choice in arguments}[text.lower()]
    return FLAGS[text.lower()] if hint is bool else hint(text)
