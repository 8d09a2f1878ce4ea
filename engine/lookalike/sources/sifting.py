"""Which entries of a flat listing a scan takes in, by the rules that a walk applies to folders."""

from lookalike.errors import NotAnImageError
from lookalike.images.formats import format_of
from lookalike.sources.local.foreign import is_foreign
from lookalike.sources.local.scan import is_clutter


def is_wanted(name: str) -> bool:
    """The name is a path with slashes, below what the user has named."""
    return not (any(map(is_clutter, name.split("/"))) or is_foreign(name))


def starts_like_an_image(head: bytes) -> bool:
    try:
        return bool(format_of(head))
    except NotAnImageError:
        return False
