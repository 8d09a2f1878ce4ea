"""From the paths that a user names to the folders and files that a build looks at."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.exclusions import carried, exclusion_below, find_renamed
from lookalike.build.scan.globs import Exclude, globs_for
from lookalike.catalog.folders import (
    Aliases,
    Folder,
    FolderSet,
    files_under,
    followed,
    is_nested,
    known_folders,
    lineage,
)
from lookalike.errors import InvalidInputError
from lookalike.images.globs import exclusion_patterns, matcher
from lookalike.render.text import counted
from lookalike.sources.local.foreign import foreign_places, is_foreign
from lookalike.sources.local.scan import is_clutter, is_passed_over
from lookalike_indexes.store.tables import Tables


@dataclass(frozen=True)
class Scope:
    folders: FolderSet
    files: list[str]  # that a walk of those folders would not reach
    known: dict[str, Folder]  # the index's folders, as they are to be from now on
    insist: bool = False  # the files were picked as images, so say if one is not
    new_globs: dict[str, list[str]] = field(default_factory=dict)  # for each folder that was given any now
    passed_over: list[str] = field(default_factory=list)  # other programs' places that a shell has listed
    notes: list[str] = field(default_factory=list)
    superseded: set[str] = field(default_factory=set)  # known folders whose exclusions have moved on

    @classmethod
    def everything(cls, tables: Tables) -> "Scope":
        known = known_folders(tables.manifest)
        single = tables.whole_field("folder")[1] & ~files_under(tables, known)
        return cls(FolderSet(known), tables.keys(np.flatnonzero(single)), known)

    @classmethod
    def of(cls, tables: Tables, paths: Sequence[str | os.PathLike[str]], exclude: Exclude | None) -> "Scope":
        before = known_folders(tables.manifest)
        for path, folder in before.items():  # a link may have been made, removed or re-pointed
            folder["real"] = os.path.realpath(path)
        known = dict(before)
        folders, files, passed_over = _sorted_out(tables, paths, known)
        globs = {} if exclude is None else globs_for(exclude, folders, before)
        new_globs = {
            path: [glob for glob in own if path not in before or glob not in before[path]["exclude"]]
            for path, own in globs.items()
        }
        for path, own in globs.items():
            if own != known[path]["exclude"]:
                known[path] = {"exclude": own, "real": known[path]["real"]}
        left_out = _excluded_among([*folders, *files], known, globs.values())
        for path in left_out:
            if len(paths) == 1 or path in before or tables.id_of(path) is not None:
                raise InvalidInputError(
                    f"{path} is both named and excluded. `lookalike info` lists the exclusions, "
                    "and `lookalike remove` takes images out"
                )
        notes = [
            f"left out {counted(len(left_out), 'excluded path')}, such as {path}" for path in left_out[:1]
        ]
        skipped = set(left_out)
        known = {
            path: folder
            for path, folder in known.items()
            if path not in skipped
            and (folder["exclude"] or not is_nested(path, known) or is_passed_over(path))
        }
        walked = FolderSet(path for path in folders if path not in skipped)
        apart = [path for path in files if path not in skipped and not _is_reached(path, walked, known)]
        return cls(walked, apart, known, len(paths) == 1, new_globs, passed_over, notes)

    def follow_renames(self, tables: Tables, arrivals: Iterable[Entry]) -> bool:
        """Move exclusions to where their folders and files have gone. True if the scan must be repeated."""
        done: list[str] = []
        for owner, old, new in find_renamed(tables, self.known, arrivals):
            if new not in self.folders or is_nested(new, done):
                continue
            if old != owner and not any(path in FolderSet([new]) for path in self.known):
                places = self.known[owner]["places"]
                if old not in places:
                    continue
                places[new] = {"witnesses": places.pop(old)["witnesses"], "followed": True}
                self.notes.append(
                    f"{new} stays excluded, as it was {old}. To take it in: lookalike index PATH"
                )
            elif old == owner and new not in self.new_globs and not self._has_exclusions(new):
                self.known[new] = carried(self.known[old], old, new)
                self.superseded.add(old)
                globs = ", ".join(self.known[new]["exclude"])
                self.notes.append(f"{new} has the files of {old}, so it leaves out the same: {globs}")
            else:
                continue
            done.append(new)
        return bool(done)

    def _has_exclusions(self, path: str) -> bool:
        return path in self.known and bool(self.known[path]["exclude"])


def _sorted_out(
    tables: Tables, paths: Sequence[str | os.PathLike[str]], known: dict[str, Folder]
) -> tuple[list[str], list[str], list[str]]:
    """Folders, which become known; files; and what only a shell's `*` has named."""
    aliases = Aliases(known)
    named = {os.path.abspath(_checked(given)) for given in paths}

    @cache
    def is_whole(folder: str) -> bool:
        return all(os.path.join(folder, name) in named for name in os.listdir(folder) if name[0] != ".")

    folders, files, passed_over = dict[str, None](), dict[str, None](), []
    for given in paths:
        path = aliases.of(given)
        parent, name = os.path.split(os.path.abspath(given))
        if len(paths) > 1 and is_clutter(name):
            continue
        if (
            len(paths) > 1
            and is_foreign(name)
            and path not in known
            and os.path.isdir(path)
            and is_whole(parent)
        ):
            passed_over.append(path)
        elif path in known or os.path.isdir(path):
            folders[path] = None
            if path not in known:
                aliases.add(path, [])
        elif os.path.lexists(path) or tables.id_of(path) is not None:
            files[path] = None
        else:
            raise InvalidInputError(f"{path} does not exist")
    for folder in known.values():  # naming it takes it in again
        for path in followed(folder):
            if path in folders or path in files:
                del folder["places"][path]
    return list(folders), list(files), passed_over


def _excluded_among(paths: list[str], known: dict[str, Folder], globs: Iterable[list[str]]) -> list[str]:
    """Named paths that a known folder excludes. Where there are several, the new globs apply to them too."""
    by_name = (
        {glob for own in globs for glob in own if not glob.startswith("./")} if len(paths) > 1 else set()
    )
    with_globs = {path: folder for path, folder in known.items() if folder["exclude"]}

    @cache
    def tests_in(parent: str) -> list[Callable[[str], bool]]:
        return [exclusion_below(parent, with_globs), matcher(exclusion_patterns(parent, by_name))]

    if not with_globs:
        return []
    return [path for path in paths if any(test(path) for test in tests_in(os.path.dirname(path)))]


def _is_reached(file: str, walked: FolderSet, known: dict[str, Folder]) -> bool:
    """Whether a walk comes to a file, with no other program's place in the way."""
    if file not in walked:
        return False
    nearest = next(filter(known.__contains__, lineage(file)))
    return foreign_places(nearest) == foreign_places(os.path.dirname(file))


def _checked(given: object) -> str:
    if not isinstance(given, str | os.PathLike):
        raise InvalidInputError(
            f"expected a file or a folder, not {type(given).__name__}. Bytes and pixels need key="
        )
    if not (path := os.fspath(given)) or "\0" in path:
        raise InvalidInputError(f"{path!r} is not a path")
    return str(path)
