"""A folder as a list of queries."""

import logging
import os
from collections.abc import Iterator

from lookalike.errors import InvalidInputError
from lookalike.images.formats import has_known_suffix
from lookalike.sources.local.scan import Walk


def images_in(folder: str | os.PathLike[str]) -> Iterator[str]:
    """The paths of its images, videos and documents, at any depth and in the order of their names."""
    walk, is_empty = Walk(os.path.abspath(folder)), True
    for path, *_ in walk.files():
        if has_known_suffix(path):
            is_empty = False
            yield path
    for path, cause in walk.unreadable.items():
        logging.getLogger(__name__).warning(f"skipped {path}: {cause}")
    if is_empty:
        raise InvalidInputError(f"there are no images in {os.fspath(folder)}")
