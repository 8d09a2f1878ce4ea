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
from lookalike.sources.content import digest_of
from lookalike_indexes import SpaceKind
from lookalike_indexes.store.parts import Part

# Decoding a file this large costs more than passing its working picture around.
_WORTH_CACHING = 400_000
# A working picture as a JPEG of this quality seldom takes more, so a smaller file is kept as it is.
_SMALL_FILE = 64_000
_KEPT_QUALITY = 95
_LONGEST_JPEG_SIDE = 65_500


class Loaded(NamedTuple):
    facts: dict[str, Any]  # built-in fields
    rgb: NDArray[np.uint8]
    original: bytes | None = None  # what it was decoded from
    parts: Sequence[Part] = ()  # where each picture of a video or a document is, starting with `rgb`
    later: Sequence[NDArray[np.uint8]] = ()  # the pictures after `rgb`


class Skipped(NamedTuple):
    reason: str
    lasting: bool = False  # it would fail again until the file changes
    extra: str | None = None


CHANGED = Skipped("has changed since it was indexed. Run: lookalike index")


class Entry(NamedTuple):
    key: str
    size: int = 0
    mtime: float | None = None  # None unless the image is a file
    inode: int = 0
    ctime: float = 0
    directory: int = 0  # see `scan.directory_stamp`
    content: bytes | Loaded | Skipped | None = None  # None: read the file that the key names
    # Of an image that is in the index:
    id: int | None = None
    digest: bytes | None = None
    kept: bytes | None = None  # its kept picture
    parts: Sequence[Part] = ()

    @property
    def is_file(self) -> bool:
        return self.mtime is not None


class Outcome(NamedTuple):
    facts: list[dict[str, Any] | Skipped]  # one for each entry
    result: Any  # the function's, on the pictures that were not skipped
    cached: dict[str, Loaded]
    kept: dict[str, bytes]  # pictures for the index to keep
    parts: Mapping[str, Sequence[Part]] = {}  # by key. `result` has a row for each of a file's parts


@dataclass(frozen=True)
class Task:
    function: Callable[[list[Picture]], Any]
    fitting: bool = False  # send back the pictures that were slow to decode
    keep_files: bool = False  # files get a kept picture too, and not only images from memory

    def __call__(self, entries: list[Entry]) -> Outcome:
        facts: list[dict[str, Any] | Skipped] = []
        pictures, cached, kept, parts = [], {}, {}, {}
        for entry in entries:
            loaded = _as_indexed(entry, load(entry))
            if isinstance(loaded, Skipped):
                facts.append(loaded)
                continue
            facts.append(loaded.facts)
            pictures.append(Picture(loaded.rgb))
            if loaded.parts and not self.fitting:  # a long video counts once in a model's sample
                pictures += map(Picture, loaded.later)
                parts[entry.key] = loaded.parts
            elif self.fitting:
                if entry.size > _WORTH_CACHING and not isinstance(entry.content, Loaded) and loaded.facts:
                    cached[entry.key] = loaded._replace(original=None)
            elif entry.kept is None and (self.keep_files or not entry.is_file):
                kept[entry.key] = _picture_to_keep(loaded, lossless=not entry.is_file)
        return Outcome(facts, self.function(pictures) if pictures else None, cached, kept, parts)


def _as_indexed(entry: Entry, loaded: Loaded | Skipped) -> Loaded | Skipped:
    """A file that is in the index must give a picture for each of its rows, and no other."""
    if entry.id is None or isinstance(loaded, Skipped) or list(loaded.parts) == list(entry.parts):
        return loaded
    return CHANGED if entry.parts else loaded._replace(parts=(), later=())


def load(entry: Entry) -> Loaded | Skipped:
    """An indexed image whose file is out of reach or has changed is loaded from its kept picture."""
    if entry.kept is None:
        return _load_original(entry)
    if digest_of(entry.kept) == entry.digest:
        return Loaded({}, decode(entry.kept).picture.rgb)
    if entry.is_file and isinstance(loaded := _load_original(entry), Loaded):
        return loaded
    return Loaded({}, decode(entry.kept, pixels=2 * WORKING_PIXELS).picture.rgb)  # it is shrunk already


def _load_original(entry: Entry) -> Loaded | Skipped:
    if isinstance(entry.content, Loaded | Skipped):
        return entry.content
    content = read(entry)
    if isinstance(content, Skipped):
        return content
    digest = digest_of(content)
    if entry.digest not in (None, digest):  # vectors of other pixels must not be filed under the old digest
        return CHANGED
    try:
        return describe(content, digest, len(content))._replace(original=content)
    except MissingExtraError as error:
        return Skipped(str(error), lasting=True, extra=error.extra)
    except ImageError as error:
        return Skipped(str(error), lasting=True)


def _picture_to_keep(loaded: Loaded, *, lossless: bool) -> bytes:
    """The image's own bytes, or its working picture where that is smaller."""
    if loaded.original and len(loaded.original) <= _SMALL_FILE:
        return loaded.original
    as_png = lossless or max(loaded.rgb.shape) > _LONGEST_JPEG_SIDE
    suffix, options = (".png", []) if as_png else (".jpg", [cv2.IMWRITE_JPEG_QUALITY, _KEPT_QUALITY])
    encoded = cv2.imencode(suffix, cv2.cvtColor(loaded.rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()
    return min(encoded, loaded.original or encoded, key=len)


def read(entry: Entry) -> bytes | Skipped:
    try:
        return entry.content if isinstance(entry.content, bytes) else read_image_file(entry.key)
    except ImageError as error:
        return Skipped(str(error), lasting=True)
    except OSError as error:
        return Skipped(f"cannot be read: {error.strerror or error}")


def digest_on_disk(path: str) -> bytes | None:
    """None unless the file can be read, and starts like an image."""
    return digest_of(content) if isinstance(content := read(Entry(path)), bytes) else None


def describe(image: Any, digest: bytes, size: int | None) -> Loaded:
    decoded = decode(image)
    rgb = np.ascontiguousarray(decoded.picture.rgb)
    facts = {name: getattr(decoded, name) for name in ("width", "height", "format", "taken")}
    return Loaded({**facts, "digest": digest, "size": size}, rgb)


@dataclass(frozen=True)
class Extraction:
    features: Mapping[str, Feature]  # by the space that their vectors go to

    def __call__(self, pictures: Sequence[Picture]) -> dict[str, NDArray[Any]]:
        return {space: extract(feature, pictures) for space, feature in self.features.items()}


def extract(feature: Feature, pictures: Sequence[Picture]) -> NDArray[Any]:
    if feature.kind is not SpaceKind.VECTORS:
        records = feature.extract_batch(pictures)
        if len(records) != len(pictures) or any(
            np.asarray(each).dtype != np.uint8 or each.ndim != 1 for each in records
        ):
            raise ValueError(f"{type(feature).__name__} must give one flat array of bytes for each image")
        return records
    vectors = np.asarray(feature.extract_batch(pictures), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(pictures) or not np.isfinite(vectors).all():
        raise ValueError(
            f"{type(feature).__name__} must give one flat vector of finite values for each image"
        )
    return vectors


def each(function: Callable[[Picture], Any], pictures: Sequence[Picture]) -> list[Any]:
    return [function(picture) for picture in pictures]
