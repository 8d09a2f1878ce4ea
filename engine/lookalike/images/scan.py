"""Walking a folder for the files that may be images, without opening any."""

import fnmatch
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from lookalike_indexes import LOCK_FILE

Found: TypeAlias = tuple[str, int, float, int]  # path, size, mtime, inode

# Thumbnail caches, bins, and what operating systems and photo programs leave beside photos.
_CLUTTER = re.compile(
    r"\._.*|\.ds_store|(eh)?thumbs\.db|desktop\.ini"
    r"|\.thumbnails|\.thumbs|\.cache|@eadir|\.?@__thumb|\.appledouble|__macosx|\.git"
    r"|\.trash(es|-\d+)?|\.trashed-.*|\$recycle\.bin|#recycle|system volume information|lost\+found"
    r"|\.spotlight-v100|\.fseventsd|\.temporaryitems|\.documentrevisions-v100",
    re.DOTALL,
)
_CLUTTER_SUFFIXES = (".xmp", ".aae", ".thm", ".json", ".pp3", ".dop", ".lrprev", ".lrdata")
_EXACT_IN_A_FLOAT = 2**53  # inodes are stored as number fields


def is_clutter(name: str) -> bool:
    name = name.lower()
    return name.endswith(_CLUTTER_SUFFIXES) or _CLUTTER.fullmatch(name) is not None


def found(path: str, status: os.stat_result) -> Found:
    return path, status.st_size, status.st_mtime, status.st_ino % _EXACT_IN_A_FLOAT


def exclusion_patterns(root: str, globs: Collection[str]) -> list[str]:
    """Regular expressions over whole paths. A glob matches a name or a path at any depth below the root."""
    prefix = re.escape(os.path.join(root, "").replace(os.sep, "/"))
    patterns = []
    for glob in globs:
        glob = glob.replace(os.sep, "/").rstrip("/").removeprefix("**/")
        start = "" if os.path.isabs(glob) else prefix if glob.startswith("./") else f"{prefix}(?s:.*/)?"
        glob = glob.removeprefix("./")
        # `[2020]` may be a folder's name, and `a/**/b` takes in `a/b`.
        for form in {glob, glob.replace("[", "[[]"), glob.replace("/**/", "/")}:
            patterns += [start + fnmatch.translate(form), start + fnmatch.translate(f"{form}/*")]
    return patterns


@dataclass
class Walk:
    """One pass over a folder. After `files` has run, the last three fields say what it came across."""

    root: str
    excluded: Collection[str] = ()  # from `exclusion_patterns`
    covered: set[str] = field(default_factory=set)  # real paths of folders that other walks take care of
    unreadable: dict[str, str] = field(default_factory=dict)  # path: cause
    mounts: list[str] = field(default_factory=list)
    empty: bool = True

    def files(self) -> Iterator[Found]:
        excluded = re.compile("|".join(self.excluded), re.IGNORECASE) if self.excluded else None
        self.covered.add(os.path.realpath(self.root))
        folders = [(self.root, False, _device(self.root))]
        while folders:
            folder, through_link, device = folders.pop()
            subfolders = []
            for entry in self._entries(folder):
                if excluded and excluded.match(entry.path.replace(os.sep, "/")):
                    self.empty = False
                    continue
                try:
                    status = entry.stat()  # raises for a link to a drive that is not mounted
                    if entry.is_file():
                        self.empty = False
                        yield found(entry.path, status)
                    elif entry.is_dir() and self._leads_somewhere_new(entry, through_link):
                        subfolders.append((entry.path, through_link or entry.is_symlink(), status.st_dev))
                        if status.st_dev and status.st_dev != device:  # Windows' listings give no device
                            self.mounts.append(entry.path)
                except OSError as error:
                    self.unreadable[entry.path] = error.strerror or str(error)
            folders += reversed(subfolders)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if not is_clutter(entry.name)}
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            return []
        return [] if LOCK_FILE in entries else [entries[name] for name in sorted(entries)]

    def _leads_somewhere_new(self, folder: os.DirEntry[str], through_link: bool) -> bool:
        """Follow a link only out of what is covered, and never upwards: no loops, and no folder twice."""
        if not folder.is_symlink():
            return not through_link or os.path.realpath(folder) not in self.covered
        target = Path(os.path.realpath(folder))
        if self.covered.intersection(map(str, (target, *target.parents))):
            return False
        if Path(os.path.realpath(self.root)).is_relative_to(target):
            return False
        self.covered.add(str(target))
        return True


def is_online(folder: str) -> bool:
    """False for a folder that is missing, unreadable or without files, as that of an unmounted drive is."""
    try:
        with os.scandir(folder) as listing:  # not a `Walk`, which lists a whole folder before it yields
            entries = (entry for entry in listing if not is_clutter(entry.name))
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
