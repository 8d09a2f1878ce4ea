"""Walking a folder for the files that may be images, without opening any."""

import fnmatch
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from lookalike_indexes import LOCK_FILE

Found: TypeAlias = tuple[str, int, float]  # path, size, mtime

# Thumbnail caches, bins, and what operating systems and photo programs leave beside photos.
_CLUTTER = re.compile(
    r"\._.*|\.ds_store|(eh)?thumbs\.db|desktop\.ini"
    r"|\.thumbnails|\.thumbs|\.cache|@eadir|\.?@__thumb|\.appledouble|__macosx|\.git"
    r"|\.trash(es|-\d+)?|\.trashed-.*|\$recycle\.bin|#recycle|system volume information|lost\+found"
    r"|\.spotlight-v100|\.fseventsd|\.temporaryitems|\.documentrevisions-v100",
    re.DOTALL,
)
_CLUTTER_SUFFIXES = (".xmp", ".aae", ".thm", ".json", ".pp3", ".dop", ".lrprev", ".lrdata")


def exclusion_patterns(root: str, globs: Collection[str]) -> list[str]:
    """Regular expressions over whole paths. A glob matches a name or a path at any depth below the root."""
    prefix = re.escape(os.path.join(root, "").replace(os.sep, "/"))
    patterns = []
    for glob in globs:
        glob = glob.replace(os.sep, "/").rstrip("/").removeprefix("**/")
        if os.path.isabs(glob):
            patterns.append(fnmatch.translate(glob))
        elif glob.startswith("./"):
            patterns.append(prefix + fnmatch.translate(glob[2:]))
        else:
            patterns.append(f"{prefix}(?s:.*/)?{fnmatch.translate(glob)}")
    return patterns


@dataclass
class Walk:
    """One pass over a folder. After `files` has run, the other fields say what it could not see."""

    root: str
    excluded: Collection[str] = ()  # from `exclusion_patterns`
    other_roots: Collection[str] = ()  # walked on their own, so passed over here
    unreadable: dict[str, str] = field(default_factory=dict)  # path: cause
    empty: bool = True

    def files(self) -> Iterator[Found]:
        excluded = re.compile("|".join(self.excluded), re.IGNORECASE) if self.excluded else None
        covered = [os.path.join(os.path.realpath(root), "") for root in (self.root, *self.other_roots)]
        folders = [self.root]
        while folders:
            subfolders = []
            for entry in self._entries(folders.pop()):
                name = entry.name.lower()
                if name.endswith(_CLUTTER_SUFFIXES) or _CLUTTER.fullmatch(name):
                    continue
                if excluded and excluded.match(entry.path.replace(os.sep, "/")):
                    self.empty = False
                    continue
                try:
                    if entry.is_file():
                        self.empty = False
                        status = entry.stat()
                        yield entry.path, status.st_size, status.st_mtime
                    elif not entry.is_dir():
                        entry.stat()  # raises for a link to a drive that is not mounted
                    elif entry.path not in self.other_roots and _leads_somewhere_new(entry, covered):
                        subfolders.append(entry.path)
                except OSError as error:
                    self.unreadable[entry.path] = error.strerror or str(error)
            folders += reversed(subfolders)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            return []
        return [] if LOCK_FILE in entries else [entries[name] for name in sorted(entries)]


def _leads_somewhere_new(folder: os.DirEntry[str], covered: list[str]) -> bool:
    """Follow a link only out of what is covered already, and never upwards: no loops, and no folder twice."""
    if not folder.is_symlink():
        return len(covered) == 1 or os.path.join(os.path.realpath(folder), "") not in covered[1:]
    target = os.path.join(os.path.realpath(folder), "")
    if target.startswith(tuple(covered)) or covered[0].startswith(target):
        return False
    covered.append(target)
    return True


def has_entries(folder: str) -> bool:
    """False for a folder that is missing, unreadable or empty, as that of an unmounted drive is."""
    try:
        with os.scandir(folder) as entries:
            return any(not _CLUTTER.fullmatch(entry.name.lower()) for entry in entries)
    except OSError:
        return False
