"""Walking a folder for the files that may be images, without opening any."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from lookalike.sources.local.aside import JOURNAL, PRIVATE_PREFIX, aside_folder_around
from lookalike.sources.local.foreign import foreign_places, is_foreign
from lookalike.sources.local.links import resolved
from lookalike.sources.local.placeholders import is_fetched_by_stat, is_placeholder, stands_for
from lookalike.sources.source import EXACT_IN_A_FLOAT
from lookalike_indexes import LOCK_FILE

Found: TypeAlias = tuple[str, int, float, int, float, int]  # path, size, mtime, inode, ctime, directory

# Thumbnail caches, and what operating systems and photo programs leave beside photos.
_CLUTTER = re.compile(
    r"\._.*|\.ds_store|(eh)?thumbs\.db|desktop\.ini"
    r"|\.thumbnails|\.thumbs|\.cache|@eadir|\.?@__thumb|\.appledouble|__macosx|\.git"
    r"|\.trashed-.*|system volume information|lost\+found"
    r"|\.spotlight-v100|\.fseventsd|\.temporaryitems|\.documentrevisions-v100",
    re.DOTALL,
)
_CLUTTER_SUFFIXES = (".xmp", ".aae", ".thm", ".json", ".pp3", ".dop", ".lrprev")


def is_clutter(name: str) -> bool:
    name = name.lower()
    return (
        name.endswith(_CLUTTER_SUFFIXES)
        or name.startswith(PRIVATE_PREFIX)
        or _CLUTTER.fullmatch(name) is not None
    )


def is_passed_over(folder: str) -> bool:
    """Whether it is in another program's place, or is a link into one."""
    return is_foreign(folder) or is_foreign(resolved(folder))


def found(path: str, status: os.stat_result, directory: int = 0) -> Found:
    return (
        path,
        status.st_size,
        status.st_mtime,
        status.st_ino % EXACT_IN_A_FLOAT,
        status.st_ctime,
        directory,
    )


def has_size(path: str, size: object) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == size


def directory_stamp(folder: str) -> int:
    """A number that tells a folder from another that takes its path, also on another drive. 0 if unknown."""
    try:
        status = os.stat(folder)
        # Two drives that take turns get the same device number, and their top folders the same inode.
        volume = status.st_dev if sys.platform == "win32" else os.statvfs(folder).f_fsid
    except OSError:
        return 0
    return (volume * 1_000_003 + status.st_ino) % EXACT_IN_A_FLOAT


@dataclass
class Walk:
    """One pass over a folder. After `files` has run, the last six fields say what it came across."""

    root: str
    is_excluded: Callable[[str], bool] | None = None
    covered: set[str] = field(default_factory=set)  # real paths of folders that other walks take care of
    on_excluded: Callable[[str], object] = bool
    placeholders: set[str] = field(default_factory=set)  # the online-only ones among the files
    unreadable: dict[str, str] = field(default_factory=dict)  # path: cause
    mounts: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # other programs' folders, which it stayed out of
    stubbed: list[str] = field(default_factory=list)  # online-only files that are not even listed
    empty: bool = True

    @property
    def online_only(self) -> list[str]:
        return sorted({*self.placeholders, *self.stubbed})

    def files(self) -> Iterator[Found]:
        self.covered.add(resolved(self.root))
        folders = [(self.root, False, _device(self.root))]
        while folders:
            folder, through_link, device = folders.pop()
            subfolders, directory = [], directory_stamp(folder)
            for entry in self._entries(folder):
                if self.is_excluded and self.is_excluded(entry.path):
                    self.empty = False
                    self.on_excluded(entry.path)
                    continue
                try:
                    if entry.is_dir() and self._is_foreign(entry):
                        self.foreign.append(entry.path)
                        continue
                    status = listed = entry.stat()  # raises for a link to a drive that is not mounted
                    if not listed.st_ino and not is_fetched_by_stat(listed):
                        status = os.stat(entry.path)  # Windows' listings give no inode and no device
                    if entry.is_file():
                        self.empty = False
                        if is_placeholder(listed):
                            self.placeholders.add(entry.path)
                        if name := stands_for(entry.name):
                            self.stubbed.append(os.path.join(folder, name))
                        else:
                            yield found(entry.path, status, directory)
                    elif entry.is_dir() and self._leads_somewhere_new(entry, through_link):
                        subfolders.append((entry.path, through_link or entry.is_symlink(), status.st_dev))
                        if status.st_dev and status.st_dev != device:
                            self.mounts.append(entry.path)
                except OSError as error:
                    self.unreadable[entry.path] = error.strerror or str(error)
            folders += reversed(subfolders)

    def _is_foreign(self, folder: os.DirEntry[str]) -> bool:
        """The places that the root itself lies in do not count: the user has named it."""
        if folder.is_symlink():
            inside = foreign_places(resolved(self.root))
            if any(place not in inside for place in foreign_places(resolved(folder.path))):
                return True
        return folder.path in foreign_places(folder.path)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if not is_clutter(entry.name)}
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            return []
        if (
            LOCK_FILE in entries
            or JOURNAL in entries
            or (folder == self.root and aside_folder_around(folder))
        ):
            return []
        return [
            entry
            for _, entry in sorted(entries.items())
            if not (entry.is_symlink() and aside_folder_around(entry.path))
        ]

    def _leads_somewhere_new(self, folder: os.DirEntry[str], through_link: bool) -> bool:
        """Follow a link only out of what is covered, and never upwards: no loops, and no folder twice."""
        if not folder.is_symlink():
            return not through_link or resolved(folder.path) not in self.covered
        target = Path(resolved(folder.path))
        if self.covered.intersection(map(str, (target, *target.parents))):
            return False
        if Path(resolved(self.root)).is_relative_to(target):
            return False
        self.covered.add(str(target))
        return True


def is_online(folder: str) -> bool:
    """False for a folder that is missing, unreadable or without files, as that of an unmounted drive is."""
    try:
        with os.scandir(folder) as listing:  # not a `Walk`, which lists a whole folder before it yields
            entries = (entry for entry in listing if not (is_clutter(entry.name) or is_foreign(entry.name)))
            return any(
                is_online(entry.path) if entry.is_dir(follow_symlinks=False) else os.path.exists(entry)
                for entry in entries
            )
    except OSError:
        return False


def _device(path: str) -> int | None:
    try:
        return os.stat(path).st_dev
    except OSError:
        return None
