"""The exclusions of the known folders during a scan, and how they follow what is renamed.

What is excluded is not in the index, so a renamed folder is recognised by a few files that it held.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.patterns import exclusion_patterns, matcher, path_pattern
from lookalike.catalog.folders import Folder, Place, Witness, files_under, followed, is_nested, path_hash
from lookalike.images.formats import has_known_suffix
from lookalike.sources.keys import as_folder, is_url, lineage, repointed
from lookalike.sources.local.links import is_missing, resolved
from lookalike.sources.local.scan import Walk, found, has_size, is_online
from lookalike.sources.source import SourceKind
from lookalike_indexes.store.tables import Tables

_NAME = re.compile(r"(\*+/)?[^*?]+(/\*+)?")  # as in `private`, `./a/b` and `**/private/*`
_WITNESSES = 6
_FILES_SEARCHED = 1000  # for witnesses, in one folder
_MAX_PLACES = 100  # for each known folder: they are in the manifest


def exclusion_below(root: str, known: Mapping[str, Folder]) -> Callable[[str], bool]:
    """Tells which paths under a folder are excluded: by its own globs, its parents' or those inside it."""
    above = set(lineage(root))
    patterns = [path_pattern(path) for folder in known.values() for path in followed(folder)]
    for path, folder in known.items():
        if folder["exclude"] and (path in above or is_nested(path, [root])):
            patterns += exclusion_patterns(path, folder["exclude"])
    return matcher(patterns)


def carried(folder: Folder, old: str, new: str) -> Folder:
    """The record of a folder that has moved."""
    places = {
        repointed(path, old, new) if is_nested(path, [old]) else path: place
        for path, place in folder.get("places", {}).items()
        if path != old
    }
    former = sorted({*folder.get("former", ()), path_hash(old)})
    return folder | {"real": resolved(new), "places": places, "former": former}


class Sightings:
    """What the globs meet during one scan."""

    def __init__(self, known: dict[str, Folder], new_globs: Mapping[str, list[str]]) -> None:
        self._known = known
        self.unmatched = {
            glob: matcher(
                pattern
                for folder, own in new_globs.items()
                if glob in own
                for pattern in exclusion_patterns(folder, [glob])
            )
            for globs in new_globs.values()
            for glob in globs
        }
        # A wildcard asks for a kind of name, such as `*.part`, which a rename is meant to leave.
        self._by_name = {
            path: matcher(exclusion_patterns(path, names))
            for path, folder in known.items()
            if not is_url(path) and (names := [glob for glob in folder["exclude"] if _NAME.fullmatch(glob)])
        }
        self._met: dict[str, list[str]] = {path: [] for path in self._by_name}

    def notice(self, path: str) -> None:
        self.unmatched = {glob: matches for glob, matches in self.unmatched.items() if not matches(path)}
        for owner, matches in self._by_name.items():
            if len(self._met[owner]) < _MAX_PLACES and matches(path):
                self._met[owner].append(path)

    def remember(self, scanned: Callable[[str], bool]) -> None:
        """Note what the excluded places, and the folders with exclusions, hold now."""
        for owner, folder in self._known.items():
            if not folder["exclude"] or is_url(owner):
                continue
            places, chosen = folder.setdefault("places", {}), followed(folder)
            for path in filter(scanned, [owner, *chosen, *self._met.get(owner, ())]):
                if witnesses := _witnesses_of(path):
                    places[path] = {"witnesses": witnesses, "followed": path in chosen}
            others = [path for path in places if path != owner and path not in chosen]
            for path in sorted(others, key=is_missing)[_MAX_PLACES:]:
                del places[path]


def find_renamed(
    tables: Tables, known: Mapping[str, Folder], arrivals: Iterable[Entry]
) -> Iterator[tuple[str, str, str]]:
    """The known folder, old path and new path of each place that is missing and is among the new files."""
    sought: dict[int, list[tuple[str, str, Witness, list[Witness]]]] = {}
    for owner, path, witnesses in _missing_places(tables, known):
        for witness in witnesses:
            sought.setdefault(witness[1], []).append((owner, path, witness, witnesses))
    renames = {}
    for entry in arrivals if sought else ():
        if entry.source is not SourceKind.LOCAL:
            continue
        for owner, path, (name, _, mtime, inode), witnesses in sought.get(entry.size, ()):
            if not name:
                if (entry.mtime, entry.inode) == (mtime, inode) and tables.id_of(entry.key) is None:
                    renames[entry.key] = owner, path, entry.key
            elif entry.key.endswith(os.sep + name):
                new = os.path.dirname(entry.key.removesuffix(name))
                is_better = new not in renames or path == owner
                if is_better and _holds(new, witnesses) and not files_under(tables, [new]).any():
                    renames[new] = owner, path, new
    return (renames[new] for new in sorted(renames))


def _missing_places(tables: Tables, known: Mapping[str, Folder]) -> Iterator[tuple[str, str, list[Witness]]]:
    for owner, folder in known.items():
        if is_url(owner):
            continue
        places: Mapping[str, Place] = folder.get("places", {})
        if folder["exclude"] and not is_online(owner):
            yield owner, owner, places[owner]["witnesses"] if owner in places else _indexed(tables, owner)
        for path, place in places.items():
            if path != owner and is_missing(path):
                yield owner, path, place["witnesses"]


def _witnesses_of(path: str) -> list[Witness]:
    if os.path.isfile(path):
        return [["", *found(path, os.stat(path))[1:4]]]
    images = (file for file in islice(Walk(path).files(), _FILES_SEARCHED) if has_known_suffix(file[0]))
    return [[key.removeprefix(as_folder(path)), size, 0, 0] for key, size, *_ in islice(images, _WITNESSES)]


def _indexed(tables: Tables, folder: str) -> list[Witness]:
    """For a folder that no scan has taken witnesses of."""
    ids = np.flatnonzero(files_under(tables, [folder]))[:_WITNESSES]
    files = zip(tables.keys(ids), tables.values("size", ids), strict=True)
    return [[key.removeprefix(as_folder(folder)), size, 0, 0] for key, size in files]


def _holds(folder: str, witnesses: list[Witness]) -> bool:
    return 2 * sum(has_size(os.path.join(folder, name), size) for name, size, *_ in witnesses) >= len(
        witnesses
    )
