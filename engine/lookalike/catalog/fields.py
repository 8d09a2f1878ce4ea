"""The fields of an index as its users see them."""

from lookalike.catalog.items import FILTERABLE, INTERNAL, YIELDING, holds_own_vectors, reserved_fields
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


def metadata_fields(manifest: Manifest) -> list[str]:
    """Those that are the user's own."""
    reserved = reserved_fields(manifest)
    return [name for name in manifest.fields if name not in reserved]
