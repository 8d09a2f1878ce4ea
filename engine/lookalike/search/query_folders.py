"""A folder as a list of queries."""

import logging
import os
from collections.abc import Iterator

from lookalike.errors import InvalidInputError
from lookalike.images.formats import has_known_suffix
from lookalike.sources.local.placeholders import ONLINE_ONLY
from lookalike.sources.local.scan import Walk


def images_in(folder: str | os.PathLike[str]) -> Iterator[str]:
    """The paths of its images, videos and documents, at any depth and in the order of their names."""
    walk, is_empty = Walk(os.path.abspath(folder)), True
    for path, *_ in walk.files():
        if has_known_suffix(path) and path not in walk.placeholders:
            is_empty = False
            yield path
    online_only = filter(has_known_suffix, walk.online_only)
    for path, cause in (walk.unreadable | dict.fromkeys(online_only, ONLINE_ONLY)).items():
        logging.getLogger(__name__).warning(f"skipped {path}: {cause}")
    if is_empty:
        raise InvalidInputError(f"there are no images in {os.fspath(folder)}")
