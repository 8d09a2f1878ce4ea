"""What a worker does with a batch: read, hash and decode each image once, then run a function on them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.errors import ImageError, MissingExtraError
from lookalike.features.feature import Feature
from lookalike.images.decode import decode, read_image_file
from lookalike.images.picture import WORKING_PIXELS, Picture
from lookalike.items import digest_of
from lookalike_indexes import Matrix

# Decoding a file this large costs more than passing its working picture around.
_WORTH_KEEPING = 400_000


class Loaded(NamedTuple):
    facts: dict[str, Any]  # built-in fields
    rgb: NDArray[np.uint8]


class Skipped(NamedTuple):
    reason: str
    lasting: bool = False  # it would fail again until the file changes
    extra: str | None = None


class Source(NamedTuple):
    key: str
    size: int = 0
    mtime: float | None = None  # None unless the image is a file
    inode: int = 0
    content: bytes | Loaded | Skipped | None = None  # None: read the file that the key names
    id: int | None = None  # if it is in the index

    @property
    def is_file(self) -> bool:
        return self.mtime is not None


class Outcome(NamedTuple):
    facts: list[dict[str, Any] | Skipped]  # one for each source
    result: Any  # the function's, on the pictures that were not skipped
    kept: dict[str, Loaded]
    attachments: dict[str, bytes]


@dataclass(frozen=True)
class Task:
    function: Callable[[list[Picture]], Any]
    keep: bool = False  # send back the pictures that were slow to decode

    def __call__(self, sources: list[Source]) -> Outcome:
        facts: list[dict[str, Any] | Skipped] = []
        pictures, kept, attachments = [], {}, {}
        for source in sources:
            loaded = load(source)
            if isinstance(loaded, Skipped):
                facts.append(loaded)
                continue
            facts.append(loaded.facts)
            pictures.append(Picture(loaded.rgb))
            if self.keep and source.size > _WORTH_KEEPING and not isinstance(source.content, Loaded):
                kept[source.key] = loaded
            if not self.keep and not source.is_file and source.id is None:  # a refit will need its pixels
                attachments[source.key] = cv2.imencode(".png", loaded.rgb[..., ::-1])[1].tobytes()
        return Outcome(facts, self.function(pictures) if pictures else None, kept, attachments)


def load(source: Source) -> Loaded | Skipped:
    if isinstance(source.content, Loaded | Skipped):
        return source.content
    if source.content and not source.is_file and source.id is not None:  # the kept picture, as it is
        return Loaded({}, decode(source.content, pixels=2 * WORKING_PIXELS).picture.rgb)
    content = read(source)
    if isinstance(content, Skipped):
        return content
    try:
        return describe(content, digest_of(content), len(content))
    except MissingExtraError as error:
        return Skipped(str(error), lasting=True, extra=error.extra)
    except ImageError as error:
        return Skipped(str(error), lasting=True)


def read(source: Source) -> bytes | Skipped:
    try:
        return source.content if isinstance(source.content, bytes) else read_image_file(source.key)
    except ImageError as error:
        return Skipped(str(error), lasting=True)
    except OSError as error:
        return Skipped(f"cannot be read: {error.strerror or error}")


def describe(image: Any, digest: bytes, size: int | None) -> Loaded:
    decoded = decode(image)
    rgb = np.ascontiguousarray(decoded.picture.rgb)
    facts = {name: getattr(decoded, name) for name in ("width", "height", "format", "taken")}
    return Loaded({**facts, "digest": digest, "size": size}, rgb)


@dataclass(frozen=True)
class Extraction:
    features: Mapping[str, Feature]  # by the space that their vectors go to

    def __call__(self, pictures: Sequence[Picture]) -> dict[str, Matrix]:
        return {space: extract(feature, pictures) for space, feature in self.features.items()}


def extract(feature: Feature, pictures: Sequence[Picture]) -> Matrix:
    vectors = np.asarray(feature.extract_batch(pictures), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(pictures) or not np.isfinite(vectors).all():
        raise ValueError(
            f"{type(feature).__name__} must give one flat vector of finite values for each image"
        )
    return vectors


def each(function: Callable[[Picture], Any], pictures: Sequence[Picture]) -> list[Any]:
    return [function(picture) for picture in pictures]
