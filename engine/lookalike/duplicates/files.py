"""What a file's place says: which of two equal files to keep, and whether one may stand for another."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from hashlib import file_digest
from itertools import takewhile

from lookalike.catalog.items import Item
from lookalike.images.formats import has_image_suffix
from lookalike.sources.local.foreign import is_foreign

# As file managers, browsers and sync programs name a second file.
_NAMED_AS_A_COPY = re.compile(
    r"\(\d{1,3}\)|(?<![a-z])(copy|kopie|copie|copia|conflict(ed)?)(?![a-z])", re.IGNORECASE
)
_TAKEOUT_NUMBER = re.compile(r"(\(\d+\))(\.\w+)$")  # Google Takeout has `a.jpg(1).json` for `a(1).jpg`
_LONGEST_CHAIN = 40  # of symbolic links


def precedence(item: Item) -> tuple[object, ...]:
    """Of images that are equally good, the least is the one to keep."""
    if item.folder is None:
        return True, item.key
    name = os.path.basename(item.key)
    return (
        False,
        _links_to_follow(item.key),
        len(_NAMED_AS_A_COPY.findall(item.key)),
        item.mtime,
        len(name),
        item.key,
    )


class Surroundings:
    """It reads each folder and each sidecar once, so make a new one for each search."""

    def __init__(self) -> None:
        self._listings: dict[str, list[tuple[str, str]]] = {}
        self._real_folders: dict[str, str] = {}
        self._sidecars: dict[str, frozenset[bytes]] = {}

    def objection(self, path: str | None, kept: Item) -> str | None:
        """Why a file is needed even if `kept` has all that is in it. No path stands for no file."""
        if self.is_foreign(kept):
            return "the other is in a program's library, a snapshot or a bin"
        if path is None:
            return None
        if kept.folder is None:
            return "the other is no file"
        if self._is_foreign(path):
            return "it is in a program's library, a snapshot or a bin"
        if not self.sidecars(path) <= self.sidecars(kept.key):
            return "it has a sidecar or a video beside it"
        return None

    def is_foreign(self, item: Item) -> bool:
        return item.folder is not None and self._is_foreign(item.key)

    def real_path(self, path: str) -> str:
        """Through links to folders. A link to a file is a file of its own."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def sidecars(self, path: str) -> frozenset[bytes]:
        """The contents of the files that go with `a.jpg` by name: `a.xmp`, `a.jpg.json`, `a.mov`."""
        if path not in self._sidecars:
            self._sidecars[path] = frozenset(map(_fingerprint, self._named_after(path)))
        return self._sidecars[path]

    def _is_foreign(self, path: str) -> bool:
        return is_foreign(path) or is_foreign(
            os.path.realpath(path) if os.path.islink(path) else self.real_path(path)
        )

    def _named_after(self, path: str) -> Iterator[str]:
        folder, own = os.path.split(path)
        listing, stem = self._listing(folder), os.path.splitext(own)[0].casefold()
        for start in {stem + ".", _TAKEOUT_NUMBER.sub(r"\2\1.", own.casefold())}:
            following = (listing[at] for at in range(bisect_left(listing, (start,)), len(listing)))
            for _, name in takewhile(lambda entry: entry[0].startswith(start), following):  # noqa: B023
                if name != own and not os.path.isdir(sidecar := os.path.join(folder, name)):
                    yield sidecar

    def _listing(self, folder: str) -> list[tuple[str, str]]:
        if folder not in self._listings:
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            self._listings[folder] = sorted(
                (name.casefold(), name) for name in names if not has_image_suffix(name)
            )
        return self._listings[folder]


def _fingerprint(path: str) -> bytes:
    """A file that cannot be read is like no other."""
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            return file_digest(file, "sha256").digest()
    return os.fsencode(path)


def _links_to_follow(path: str) -> int:
    """So that no link is kept in place of what it leads through."""
    count = 0
    while count < _LONGEST_CHAIN and os.path.islink(path):
        path, count = os.path.join(os.path.dirname(path), os.readlink(path)), count + 1
    return count
