"""The picture whose originals are wanted."""

from __future__ import annotations

import os
from typing import NamedTuple

from lookalike.catalog.items import find_id, read_item
from lookalike.catalog.pictures import content_of
from lookalike.duplicates.comparing import loaded
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.files import path_of
from lookalike.duplicates.results import Originals
from lookalike.errors import ImageError
from lookalike.images.decode import ImageSource, read_image_file
from lookalike.images.encoded import Encoded
from lookalike.sources.content import digest_of
from lookalike.sources.keys import is_url, path_key
from lookalike.sources.source import SourceKind
from lookalike_indexes.query.snapshot import Snapshot


class Subject(NamedTuple):
    image: LoadedImage | Encoded  # the latter for a video or a document
    digest: bytes  # empty for pixels
    path: str | None
    key: str | None = None  # of an indexed image that is no local file

    def lacks_originals(self, found: Originals) -> bool:
        """Whether it is a still of which nothing was found but itself."""
        is_still = isinstance(self.image, LoadedImage)
        return is_still and all(match.same_file or match.key == self.key for match in found.matches)


def load_subject(snapshot: Snapshot, image: ImageSource) -> Subject:
    """From a path, bytes, a PIL image, an RGB array, or the key of an indexed image."""
    if isinstance(image, bytes):
        return Subject(loaded(image, digest := digest_of(image)), digest, None)
    if not isinstance(image, str | os.PathLike):
        return Subject(LoadedImage(image), b"", None)
    id_ = find_id(snapshot, image)
    if id_ is not None and (item := read_item(snapshot, id_)).source is not SourceKind.LOCAL:
        indexed = loaded(content_of(snapshot, item).read(), item.digest)
        return Subject(indexed, item.digest or b"", path_of(item), item.key)
    if is_url(path := path_key(image)):
        raise ImageError(f"{path} is not in the index, and a query is never downloaded")
    try:
        content = read_image_file(path)
        return Subject(loaded(content, digest := digest_of(content)), digest, path)
    except OSError as error:
        raise ImageError(f"cannot read {os.fspath(image)}: {error.strerror}") from error
    except ImageError as error:
        raise type(error)(f"{os.fspath(image)}: {error}") from error
