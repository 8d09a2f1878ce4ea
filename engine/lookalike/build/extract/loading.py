"""What a worker does with a batch: read, hash and decode each image once, then run a function on them all."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike.build.extract.keeping import picture_to_keep
from lookalike.errors import ImageError, MissingExtraError
from lookalike.features.feature import Feature
from lookalike.images.decode import decode
from lookalike.images.picture import WORKING_PIXELS, Picture
from lookalike.sources.content import ChangedError, Content, digest_of, read_all
from lookalike.sources.keys import member_key
from lookalike.sources.source import Listed, Member, SourceKind, cause_of
from lookalike_indexes import SpaceKind
from lookalike_indexes.store.parts import Part

# Decoding a file this large costs more than passing its working picture around.
_WORTH_CACHING = 400_000
_BATCH_BYTES = 32 << 20
_READ_AT_ONCE = 64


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
    is_absent: bool = False  # its source is offline, or no longer has it


CHANGED = Skipped("has changed since it was indexed. Run: lookalike index")
NO_PICTURE = Skipped("was added without keeping its picture. Add it again, or remove it")


class Entry(NamedTuple):
    key: str
    size: int = 0
    mtime: float | None = None  # None for an image from memory
    inode: int = 0
    ctime: float = 0
    directory: int = 0  # see `scan.directory_stamp`
    version: int = 0  # of an object, or of a member's container
    member: Member | None = None
    fields: Mapping[str, Any] | None = None  # that its container gives it
    content: bytes | Loaded | Skipped | None = None  # None: read it from its source
    # Of an image that is in the index:
    id: int | None = None
    digest: bytes | None = None
    kept: bytes | None = None  # its kept picture
    parts: Sequence[Part] = ()

    @classmethod
    def of(cls, listed: Listed) -> "Entry":
        key, size, mtime, version, member, fields, _ = listed
        return cls(key, size, mtime, version=version, member=member, fields=fields)

    @property
    def is_file(self) -> bool:
        """A local one, an object or a member."""
        return self.mtime is not None

    @property
    def source(self) -> SourceKind:
        return SourceKind.of(self.key, has_place=self.is_file, is_member=self.member is not None)

    @property
    def path(self) -> str:
        """Where it is. That is its key, unless a table's column has given it another."""
        if self.member and self.member.column:
            return member_key(self.member.container, str(self.member.offset))
        return self.key

    @property
    def needs_reading(self) -> bool:
        is_kept_whole = self.kept is not None and digest_of(self.kept) == self.digest
        return self.is_file and self.content is None and not is_kept_whole

    def as_content(self) -> Content:
        return Content(self.key, self.digest, size=self.size, member=self.member)


class Outcome(NamedTuple):
    facts: list[dict[str, Any] | Skipped]  # one for each entry
    result: Any  # the function's, on the pictures that were not skipped
    cached: dict[str, Loaded | bytes]
    kept: dict[str, bytes]  # pictures for the index to keep
    parts: Mapping[str, Sequence[Part]] = {}  # by key. `result` has a row for each of a file's parts


@dataclass(frozen=True)
class Task:
    function: Callable[[list[Picture]], Any]
    fitting: bool = False  # send back the pictures that were slow to decode or to fetch
    keep: Container[SourceKind] = ()  # the sources whose images get a kept picture

    def __call__(self, entries: list[Entry]) -> Outcome:
        facts: list[dict[str, Any] | Skipped] = []
        cached: dict[str, Loaded | bytes] = {}
        pictures, kept, parts = [], {}, {}
        for entry in with_contents(entries):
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
                elif entry.source is SourceKind.REMOTE and loaded.original:
                    cached[entry.key] = loaded.original
            elif entry.kept is None and entry.source in self.keep:
                kept[entry.key] = picture_to_keep(loaded.rgb, loaded.original, is_file=entry.is_file)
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
    if (content := entry.content) is None:
        return NO_PICTURE
    try:
        return describe(content, digest_of(content), len(content))._replace(original=content)
    except (MissingExtraError, ImageError) as error:
        return _skipped(error)


def with_contents(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Each with its bytes, or with why it has none, if it needs them."""
    wanted = [entry.needs_reading for entry in entries]
    contents = read_all(entry.as_content() for entry in compress(entries, wanted))
    for entry, is_wanted in zip(entries, wanted, strict=True):
        if is_wanted:
            found = next(contents)
            entry = entry._replace(content=found if isinstance(found, bytes) else _skipped(found))
        yield entry


def digests_of(entries: Iterable[Entry]) -> Iterator[bytes | None]:
    """Of what is in their places now. None for what cannot be read, or is no image."""
    for batch in batches(entries, _READ_AT_ONCE):
        for found in read_all(entry._replace(digest=None).as_content() for entry in batch):
            yield digest_of(found) if isinstance(found, bytes) else None


def batches(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    weight = 0
    for entry in entries:
        batch.append(entry)
        weight += entry.size or len(entry.kept or b"")
        if len(batch) >= size or weight >= _BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _skipped(error: Exception) -> Skipped:
    if isinstance(error, ChangedError):  # vectors of other pixels must not be filed under the old digest
        return CHANGED
    if isinstance(error, OSError):
        is_absent = isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionError)
        return Skipped(f"cannot be read: {cause_of(error)}", is_absent=is_absent)
    return Skipped(
        str(error), lasting=True, extra=error.extra if isinstance(error, MissingExtraError) else None
    )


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
