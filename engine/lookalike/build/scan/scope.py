"""From the paths that a user names to the folders and files that a build looks at."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain

import numpy as np

from lookalike.build.extract.loading import Entry
from lookalike.build.scan.exclusions import carried, exclusion_below, find_renamed
from lookalike.build.scan.globs import Exclude, globs_for
from lookalike.build.scan.patterns import exclusion_patterns, matcher
from lookalike.catalog.containers import KnownContainer, is_known_container, known_containers
from lookalike.catalog.folders import (
    Aliases,
    Folder,
    FolderSet,
    files_under,
    followed,
    has_own_rules,
    is_nested,
    known_folders,
)
from lookalike.catalog.items import member_rows, read_members
from lookalike.catalog.share import Share
from lookalike.errors import InvalidInputError
from lookalike.images.formats import has_known_suffix
from lookalike.render.text import counted
from lookalike.sources.containers.container import Columns
from lookalike.sources.containers.formats import check_columns
from lookalike.sources.files import is_folder
from lookalike.sources.keys import (
    checked_place,
    container_around,
    container_format,
    inside,
    is_container,
    is_url,
    lineage,
    parent_of,
    path_key,
)
from lookalike.sources.local.aside import aside_folder_around
from lookalike.sources.local.foreign import foreign_places, is_foreign
from lookalike.sources.local.links import is_directory, is_link, is_missing, resolved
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
    containers: dict[str, KnownContainer] = field(default_factory=dict)  # named, now or earlier
    share: Share | None = None
    _witnesses_of_others: list[Entry] = field(default_factory=list)

    @property
    def places(self) -> FolderSet:
        """The folders, and the insides of the containers."""
        return FolderSet([*self.folders, *map(inside, self.containers)])

    @classmethod
    def everything(cls, tables: Tables) -> "Scope":
        known = known_folders(tables.manifest)
        single = tables.whole_field("folder")[1] & ~files_under(tables, known) & ~member_rows(tables)
        folders = FolderSet(known)
        containers = {key: record for key, record in known_containers(tables).items() if key not in folders}
        return cls(
            folders,
            tables.keys(np.flatnonzero(single)),
            known,
            containers=containers,
            share=Share.of(tables.manifest),
        )

    @classmethod
    def of(
        cls,
        tables: Tables,
        paths: Sequence[str | os.PathLike[str]],
        exclude: Exclude | None,
        containers: bool | None,
        columns: Columns,
    ) -> "Scope":
        """`containers` says whether to open those in the folders from now on. None leaves that as it is."""
        before = known_folders(tables.manifest)
        for path, folder in before.items():  # a link may have been made, removed or re-pointed
            folder["real"] = resolved(path)
        known = dict(before)
        folders, files, passed_over = _sorted_out(tables, paths, known)
        packed = [path for path in files if is_container(path) and tables.id_of(path) is None]
        globs = {} if exclude is None else globs_for(exclude, [*folders, *map(inside, packed)], before)
        named = _named_containers(tables, packed, globs, columns)
        new_globs = {
            path: [glob for glob in own if path not in before or glob not in before[path]["exclude"]]
            for path, own in globs.items()
        }
        for path, own in globs.items():
            if path in known and own != known[path]["exclude"]:
                known[path] = known[path] | {"exclude": own}
                known[path].pop("places", None)
        for path in folders:
            known[path] = _with_containers(known[path], containers, columns)
        has_tables = any(container_format(key) == "parquet" for key in packed)
        if any(columns) and not (has_tables or any("containers" in known[path] for path in folders)):
            raise InvalidInputError(
                "columns belong to Parquet files. Name one, or a folder with --containers"
            )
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
            and (has_own_rules(folder) or not is_nested(path, known) or is_passed_over(path))
        }
        walked = FolderSet(path for path in folders if path not in skipped)
        files = [path for path in files if path not in skipped and path not in named]
        apart = [path for path in files if not _is_reached(path, walked, known)]
        named = {key: record for key, record in named.items() if key not in skipped}
        return cls(
            walked,
            apart,
            known,
            len(paths) == 1,
            new_globs,
            passed_over,
            notes,
            containers=named,
            share=Share.of(tables.manifest),
        )

    def takes(self, entry: Entry) -> bool:
        """Whether it is this index's. Every shard opens a container, and takes some of its members."""
        if self.share is None or (entry.member is None and is_container(entry.key)):
            return True
        if entry.key != entry.path:
            return self.share.has(entry.key)
        if self.share.has_file(entry.key, self._followed, entry.member and entry.member.container):
            return True
        # Another shard's file may be what shows an exclusion's new place.
        if entry.size in self._witness_sizes:
            self._witnesses_of_others.append(entry)
        return False

    @cached_property
    def _followed(self) -> FolderSet:
        return FolderSet(self.known)

    @cached_property
    def _witness_sizes(self) -> set[int]:
        places = [place for folder in self.known.values() for place in folder.get("places", {}).values()]
        return {size for place in places for _, size, *_ in place["witnesses"]}

    def follow_renames(self, tables: Tables, arrivals: Iterable[Entry]) -> bool:
        """Move exclusions to where their folders and files have gone. True if the scan must be repeated."""
        done: list[str] = []
        for owner, old, new in find_renamed(tables, self.known, chain(arrivals, self._witnesses_of_others)):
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
    named = {path_key(checked_place(given)) for given in paths}

    @cache
    def is_whole(folder: str) -> bool:
        return all(os.path.join(folder, name) in named for name in os.listdir(folder) if name[0] != ".")

    set_aside_in = cache(aside_folder_around)
    folders, files, passed_over = dict[str, None](), dict[str, None](), []
    for given in paths:
        path = aliases.of(given)
        parent, name = os.path.split(path_key(given))
        if container := _container_of(tables, path):
            path = container
        if len(paths) > 1 and is_clutter(name):
            continue
        if aside := set_aside_in(path if is_directory(path) or is_link(path) else parent):
            if len(paths) > 1:
                continue
            raise InvalidInputError(
                f"{aside} holds files that were set aside. To put them back: lookalike restore"
            )
        if (
            len(paths) > 1
            and is_foreign(name)
            and path not in known
            and is_directory(path)
            and is_whole(parent)
        ):
            passed_over.append(path)
        elif (
            path in known
            or is_directory(path)
            or (is_url(path) and _is_remote_folder(tables, path, is_one_of_many=len(paths) > 1))
        ):
            folders[path] = None
            if path not in known:
                aliases.add(path, [])
        elif not is_missing(path) or tables.id_of(path) is not None or is_known_container(tables, path):
            files[path] = None
        else:
            raise InvalidInputError(f"{path} does not exist")
    for folder in known.values():  # naming it takes it in again
        for path in followed(folder):
            if path in folders or path in files:
                del folder["places"][path]
    return list(folders), list(files), passed_over


def _container_of(tables: Tables, path: str) -> str | None:
    """Naming a member, or the inside of a container, stands for naming the container."""
    if "!" not in path or (id_ := tables.id_of(path)) is None:
        return container_around(path) if not is_directory(path) else None
    (member,) = read_members(tables, np.array([id_]))
    return member.container if member else None


def _with_containers(folder: Folder, wanted: bool | None, columns: Columns) -> Folder:
    folder = folder.copy()
    earlier = folder.pop("containers", None)
    if wanted or (wanted is None and earlier):
        folder["containers"] = [new or old for new, old in zip(columns, earlier or columns, strict=True)]
    return folder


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
    return [path for path in paths if any(test(path) for test in tests_in(parent_of(path)))]


def _is_reached(file: str, walked: FolderSet, known: dict[str, Folder]) -> bool:
    """Whether a walk comes to a file, with no other program's place in the way."""
    if file not in walked:
        return False
    nearest = next(filter(known.__contains__, lineage(file)))
    return foreign_places(nearest) == foreign_places(parent_of(file))


def _is_remote_folder(tables: Tables, url: str, *, is_one_of_many: bool) -> bool:
    """Asks the server only where neither the index nor the name can tell, since it may be offline."""
    if tables.id_of(url) is not None or is_known_container(tables, url):
        return False
    if is_one_of_many and has_known_suffix(url):
        return False
    return bool(files_under(tables, [url]).any()) or is_folder(url)


def _named_containers(
    tables: Tables, keys: list[str], globs: dict[str, list[str]], columns: Columns
) -> dict[str, KnownContainer]:
    """What is not given now stays as it was given before."""
    before, named = known_containers(tables) if keys else {}, {}
    for key in keys:
        record = before.get(key, KnownContainer())
        named[key] = record._replace(
            is_named=True,
            image_column=columns.image or record.image_column,
            key_column=columns.key or record.key_column,
            exclude=globs.get(inside(key), record.exclude),
        )
        if any(columns) and container_format(key) == "parquet":
            check_columns(key, Columns(named[key].image_column, named[key].key_column))
    return named
