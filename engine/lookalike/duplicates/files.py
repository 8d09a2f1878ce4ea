"""What a file's place says: which of two equal files to keep, and whether one may stand for another."""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest
from io import BufferedReader
from itertools import takewhile
from typing import cast

from lookalike.catalog.items import Item
from lookalike.images.formats import has_image_suffix, has_known_suffix
from lookalike.sources.files import files_at
from lookalike.sources.keys import (
    as_folder,
    container_around,
    inside,
    parent_of,
    scheme_of,
)
from lookalike.sources.local.foreign import is_foreign
from lookalike.sources.local.links import is_link, resolved
from lookalike.sources.source import SourceKind

# As file managers, browsers and sync programs name a second file.
_NAMED_AS_A_COPY = re.compile(
    r"\(\d{1,3}\)|(?<![a-z])(copy|kopie|copie|copia|conflict(ed)?)(?![a-z])", re.IGNORECASE
)
_TAKEOUT_NUMBER = re.compile(r"(\(\d+\))(\.\w+)$")  # Google Takeout has `a.jpg(1).json` for `a(1).jpg`
_LONGEST_CHAIN = 40  # of symbolic links


PRECEDENCE_IN_WORDS = (
    "it is a file of its own",
    "it is on a local disk",
    "it is no link",
    "its name is not that of a copy",
    "it is the oldest",
    "it has the shortest name",
    "its path comes first",
)


def precedence(item: Item) -> tuple[object, ...]:
    """Of images that are equally good, the least is the one to keep."""
    if item.source in (SourceKind.CONTAINER, SourceKind.KEPT):
        return True, False, 0, 0, 0, 0, item.key
    name = os.path.basename(item.key)
    return (
        False,
        item.source is SourceKind.REMOTE,
        _links_to_follow(item.key),
        len(_NAMED_AS_A_COPY.findall(item.key)),
        item.mtime,
        len(name),
        item.key,
    )


def path_of(item: Item) -> str | None:
    """As `Surroundings.objection` takes it."""
    if item.member:
        return inside(item.member.container)
    return None if item.source is SourceKind.KEPT else item.key


class Surroundings:
    """It reads each folder and each sidecar once, so make a new one for each search."""

    def __init__(self) -> None:
        self._listings: dict[str, list[tuple[str, str]]] = {}
        self._photos: dict[str, set[str]] = {}  # by folder, their names without suffixes
        self._names: dict[str, list[str]] = {}
        self._owners: dict[str, dict[str, set[str]]] = {}  # by folder, then by sidecar
        self._unlisted: set[str] = set()
        self._real_folders: dict[str, str] = {}
        self._sidecars: dict[str, frozenset[bytes]] = {}

    def objection(self, path: str | None, kept: Item) -> str | None:
        """Why a file is needed even if `kept` has all that is in it. No path stands for no file."""
        if self.is_foreign(kept):
            return "the other is in a program's library, a snapshot or a bin"
        if path is None:
            return None
        if container_around(path):
            return "it is inside a container"
        if kept.source in (SourceKind.CONTAINER, SourceKind.KEPT):
            return "the other is no file"
        # A bucket may be mounted as a folder, or served on the web.
        if scheme_of(path) != scheme_of(kept.key):
            return "the other is in another kind of storage, which may show the very same file"
        if self._is_foreign(path):
            return "it is in a program's library, a snapshot or a bin"
        if kept.kind != "image" and self.goes_with_a_photo(path):
            return "it goes with a photo beside it"
        if not self.sidecars(path) <= self.sidecars(kept.key):
            if parent_of(path) in self._unlisted:
                return "its folder cannot be listed, and it may have a sidecar"
            return "it has a sidecar or a video beside it"
        return None

    def is_foreign(self, item: Item) -> bool:
        return item.source in (SourceKind.LOCAL, SourceKind.REMOTE) and self._is_foreign(item.key)

    def real_path(self, path: str) -> str:
        """Through links to folders. A link to a file is a file of its own."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = resolved(folder)
        return os.path.join(self._real_folders[folder], name)

    def sidecars(self, path: str) -> frozenset[bytes]:
        """The contents of the files that go with `a.jpg` by name: `a.xmp`, `a.jpg.json`, `a.mov`."""
        if path not in self._sidecars:
            found = frozenset(map(_fingerprint, self.named_after(path)))
            is_unknown = parent_of(path) in self._unlisted  # so it may have one that no other file has
            self._sidecars[path] = frozenset([os.fsencode(path)]) if is_unknown else found
        return self._sidecars[path]

    def _is_foreign(self, path: str) -> bool:
        return is_foreign(path) or is_foreign(resolved(path) if is_link(path) else self.real_path(path))

    def goes_with_a_photo(self, path: str) -> bool:
        """As a Live Photo's video does. If the pair has a twin, this may still be the photo that is kept."""
        self._listing(folder := parent_of(path))
        name = os.path.basename(path).casefold()
        return any(name[:at] in self._photos[folder] for at, letter in enumerate(name) if letter == ".")

    def owners_of(self, sidecar: str) -> set[str]:
        """The pictures, videos and documents that it is named after."""
        if (folder := parent_of(sidecar)) not in self._owners:
            self._listing(folder)
            owners = self._owners[folder] = defaultdict(set)
            for name in filter(has_known_suffix, self._names[folder]):
                for path in self.named_after(owner := as_folder(folder) + name):
                    owners[path].add(owner)
        return self._owners[folder][sidecar]

    def named_after(self, path: str) -> Iterator[str]:
        """The paths of its sidecars."""
        folder, own = parent_of(path), os.path.basename(path)
        listing, stem = self._listing(folder), os.path.splitext(own)[0].casefold()
        for start in {stem + ".", _TAKEOUT_NUMBER.sub(r"\2\1.", own.casefold())}:
            following = (listing[at] for at in range(bisect_left(listing, (start,)), len(listing)))
            for _, name in takewhile(lambda entry: entry[0].startswith(start), following):  # noqa: B023
                if name != own:
                    yield as_folder(folder) + name

    def _listing(self, folder: str) -> list[tuple[str, str]]:
        if folder not in self._listings:
            try:
                names = files_at(folder).names(folder)
            except OSError:
                names = []
                self._unlisted.add(folder)
            self._names[folder] = names
            self._photos[folder] = {
                os.path.splitext(name)[0].casefold() for name in names if has_image_suffix(name)
            }
            self._listings[folder] = sorted(
                (name.casefold(), name) for name in names if not has_image_suffix(name)
            )
        return self._listings[folder]


def _fingerprint(path: str) -> bytes:
    """A file that cannot be read is like no other."""
    with suppress(OSError), files_at(path).open(path) as file:
        return file_digest(cast(BufferedReader, file), "sha256").digest()
    return os.fsencode(path)


def _links_to_follow(path: str) -> int:
    """So that no link is kept in place of what it leads through."""
    count = 0
    while count < _LONGEST_CHAIN and is_link(path):
        path, count = os.path.join(os.path.dirname(path), os.readlink(path)), count + 1
    return count
