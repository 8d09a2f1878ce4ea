"""The fields of an index as its users see them."""

from collections.abc import Collection

from lookalike.catalog.items import FILTERABLE, INTERNAL, KIND, YIELDING, holds_own_vectors, reserved_fields
from lookalike.errors import InvalidInputError
from lookalike_indexes.store.manifest import Manifest


def field_kinds(manifest: Manifest) -> dict[str, str]:
    """The fields that filters can name."""
    stored = {name: info.kind for name, info in manifest.fields.items() if name not in INTERNAL}
    if holds_own_vectors(manifest):
        return stored
    return FILTERABLE | {name.lstrip("!"): kind for name, kind in YIELDING.items()} | stored


def stored_name(manifest: Manifest, name: str) -> str:
    """That of a field which filters can name."""
    return f"!{name}" if f"!{name}" in YIELDING and name not in manifest.fields else name


def require_field(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InvalidInputError(
            f"there is no field '{name:.200}'. The fields are: {', '.join(known) or 'none'}"
        )


def grouping_field(manifest: Manifest, name: str) -> str:
    """The stored name of a field that hits can be grouped by."""
    folder = [] if holds_own_vectors(manifest) else ["folder"]
    require_field(name, [*field_kinds(manifest), *folder])
    if (field := stored_name(manifest, name)) == KIND:
        raise InvalidInputError("cannot group by 'kind'. Search for each kind with a filter")
    if field in manifest.fields and manifest.fields[field].kind == "list":
        raise InvalidInputError(
            f"cannot group by '{name}': it holds lists, and a hit can be in only one group"
        )
    return field


def metadata_fields(manifest: Manifest) -> list[str]:
    """Those that are the user's own."""
    reserved = reserved_fields(manifest)
    return [name for name in manifest.fields if name not in reserved]
