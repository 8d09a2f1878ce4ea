"""What a worker does with a batch: read, hash and decode each image once, then run a function on them all."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.build.extract.keeping import picture_to_keep
from lookalike.errors import ImageError, MissingExtraError
from lookalike.features.feature import Feature
from lookalike.images.decode import decode
from lookalike.images.encoded import Encoded, Streamed
from lookalike.images.formats import kind_of
from lookalike.images.picture import WORKING_PIXELS, Picture
from lookalike.images.series.opening import may_be_series
from lookalike.images.series.pages import PAGED_FORMATS
from lookalike.images.series.pictures import outline_of
from lookalike.images.series.series import Section
from lookalike.sources.content import ChangedError, Content, digest_of, read_all
from lookalike.sources.files import files_at
from lookalike.sources.keys import member_key
from lookalike.sources.source import Listed, Member, SourceKind, attempt, cause_of
from lookalike_indexes import SpaceKind
from lookalike_indexes.store.parts import Part

# Decoding a file this large costs more than passing its working picture around.
_WORTH_CACHING = 400_000
_BATCH_BYTES = 32 << 20
_READ_AT_ONCE = 64

Known: TypeAlias = Mapping[
    bytes, NDArray[Any]
]  # vectors that fitting has made, by their picture's fingerprint


class Loaded(NamedTuple):
    facts: dict[str, Any]  # built-in fields
    picture: Picture
    original: bytes | None = None  # what it was decoded from
    sections: Sequence[Section] = ()  # of a file with several pictures, of which `picture` is the cover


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
    content: Encoded | Loaded | Skipped | None = None  # None: read it from its source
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

    def as_content(self, trusting: bool = False) -> Content:
        return Content(self.key, self.digest, None, self.size, self.member, self.mtime if trusting else None)


class Outcome(NamedTuple):
    facts: list[dict[str, Any] | Skipped]  # one for each entry that is not in `long`
    result: Any  # the function's, on the pictures that were not skipped
    cached: dict[str, Loaded | bytes]
    kept: dict[str, bytes]  # pictures for the index to keep
    parts: Mapping[str, Sequence[Part]] = {}  # by key. `result` has a row for each of a file's parts
    long: Mapping[str, Loaded] = {}  # by key, the files whose sections are still to be read


@dataclass(frozen=True)
class Task:
    function: Callable[[list[Picture]], Any]
    fitting: bool = False  # send back the pictures that were slow to decode or to fetch
    keep: Container[SourceKind] = ()  # the sources whose images get a kept picture
    covers: bool = False  # a file of several pictures counts as its cover
    detail: bool = False

    def __call__(self, entries: list[Entry]) -> Outcome:
        facts: list[dict[str, Any] | Skipped] = []
        cached: dict[str, Loaded | bytes] = {}
        pictures, kept, long = [], {}, {}
        for entry in with_contents(entries):
            if isinstance(loaded := load(entry, self.detail), Skipped):
                facts.append(loaded)
                continue
            if self.fitting:
                if entry.size > _WORTH_CACHING and not isinstance(entry.content, Loaded) and loaded.facts:
                    cached[entry.key] = loaded._replace(original=None)
                elif entry.source is SourceKind.REMOTE and loaded.original:
                    cached[entry.key] = loaded.original
            if not self.covers and (sections := _sections_to_read(entry, loaded)):
                long[entry.key] = Loaded(loaded.facts, Picture(loaded.picture.rgb[:0]), sections=sections)
                continue
            facts.append(loaded.facts)
            pictures.append(replace(loaded.picture))  # what features cache on it must not travel back
            if not self.fitting and entry.kept is None and entry.source in self.keep:
                kept[entry.key] = picture_to_keep(loaded.picture.rgb, loaded.original, is_file=entry.is_file)
        return Outcome(facts, self.function(pictures) if pictures else None, cached, kept, long=long)


def _sections_to_read(entry: Entry, loaded: Loaded) -> Sequence[Section]:
    """A file that is in the index must give a picture for each of its rows, and no other."""
    if entry.id is None:
        return loaded.sections
    places, sections = [part.page or part.time or 0 for part in entry.parts], []
    for section in loaded.sections:
        if parts := entry.parts[bisect_left(places, section.start) : bisect_left(places, section.stop)]:
            sections.append(section._replace(parts=tuple(parts)))
    return sections


def load(entry: Entry, detail: bool = False) -> Loaded | Skipped:
    """An indexed image whose file is out of reach or has changed is loaded from its kept picture."""
    if entry.kept is None:
        return _load_original(entry, detail)
    if entry.parts:  # such a file is kept whole, or not at all
        return _load_original(entry._replace(content=entry.kept), detail)
    if digest_of(entry.kept) == entry.digest:
        return Loaded({}, decode(entry.kept, detail=detail).picture)
    if entry.is_file and isinstance(loaded := _load_original(entry, detail), Loaded):
        return loaded
    return Loaded({}, decode(entry.kept, pixels=2 * WORKING_PIXELS).picture)  # it is shrunk already


def _load_original(entry: Entry, detail: bool) -> Loaded | Skipped:
    if isinstance(entry.content, Loaded | Skipped):
        return entry.content
    if (content := entry.content) is None:
        return NO_PICTURE
    try:
        loaded = describe(content, entry.digest or digest_of(content), len(content), detail)
        return loaded._replace(original=content) if isinstance(content, bytes) else loaded
    except (MissingExtraError, ImageError, OSError) as error:
        return skipped_for(error)


def prepare_to_read(place: str) -> None:
    files_at(place)


def with_contents(entries: Sequence[Entry], *, trusting: bool = False) -> Iterator[Entry]:
    """Each with its content, or with why it has none, if it needs any. See `Content.mtime` for `trusting`."""
    wanted = [entry.needs_reading for entry in entries]
    contents = read_all(entry.as_content(trusting) for entry in compress(entries, wanted))
    for entry, is_wanted in zip(entries, wanted, strict=True):
        if is_wanted:
            found = next(contents)
            entry = entry._replace(content=skipped_for(found) if isinstance(found, Exception) else found)
        yield entry


def digests_of(entries: Iterable[Entry]) -> Iterator[bytes | None]:
    """Of what is in their places now. None for what cannot be read, or is no image."""
    for batch in batches(entries, _READ_AT_ONCE):
        for found in read_all(entry._replace(digest=None).as_content() for entry in batch):
            digest = found if isinstance(found, Exception) else attempt(digest_of, found)
            yield digest if isinstance(digest, bytes) else None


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


def skipped_for(error: Exception) -> Skipped:
    if isinstance(error, ChangedError):  # vectors of other pixels must not be filed under the old digest
        return CHANGED
    if isinstance(error, OSError):
        is_absent = isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionError)
        return Skipped(f"cannot be read: {cause_of(error)}", is_absent=is_absent)
    return Skipped(
        str(error), lasting=True, extra=error.extra if isinstance(error, MissingExtraError) else None
    )


def describe(image: Any, digest: bytes, size: int | None, detail: bool) -> Loaded:
    outline = outline_of(image) if isinstance(image, bytes | Streamed) and may_be_series(image) else None
    decoded = outline.cover if outline else decode(image, detail=detail)
    facts = {name: getattr(decoded, name) for name in ("width", "height", "format", "taken")}
    facts |= {"digest": digest, "size": size}
    if decoded.format in PAGED_FORMATS:
        facts["counted"] = True
    if outline is None:
        return Loaded(facts, decoded.picture)
    kind = kind_of(decoded.format)
    facts |= {"kind": None if kind == "image" else kind, "duration": outline.duration, "pages": outline.pages}
    return Loaded(facts, decoded.picture, sections=outline.sections)


@dataclass(frozen=True)
class Extraction:
    features: Mapping[str, Feature]  # by the space that their vectors go to
    known: Mapping[str, Known] = field(default_factory=dict)  # by space

    def __call__(self, pictures: Sequence[Picture]) -> dict[str, NDArray[Any]]:
        return {space: self._extract(space, pictures) for space in self.features}

    def _extract(self, space: str, pictures: Sequence[Picture]) -> NDArray[Any]:
        if not (known := self.known.get(space)):
            return extract(self.features[space], pictures)
        others = [picture for picture in pictures if picture.fingerprint not in known]
        fresh = iter(extract(self.features[space], others) if others else ())
        return np.array(
            [known[each.fingerprint] if each.fingerprint in known else next(fresh) for each in pictures]
        )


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
