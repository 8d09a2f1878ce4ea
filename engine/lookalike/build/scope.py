"""From the paths that a user names to the folders and files that a build looks at."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.errors import InvalidInputError
from lookalike.folders import (
    Folder,
    FolderSet,
    Spellings,
    as_folder,
    files_under,
    is_nested,
    known_folders,
    path_key,
)
from lookalike.images.scan import is_clutter
from lookalike_indexes.tables import Tables


@dataclass(frozen=True)
class Scope:
    folders: FolderSet
    files: list[str]  # outside those folders
    known: dict[str, Folder]  # the index's folders, as they are to be from now on
    insist: bool = False  # the files were picked as images, so say if one is not

    @classmethod
    def everything(cls, tables: Tables) -> "Scope":
        known = known_folders(tables.manifest)
        single = tables.whole_field("folder")[1] & ~files_under(tables, known)
        return cls(FolderSet(known), tables.keys(np.flatnonzero(single)), known)

    @classmethod
    def of(
        cls, tables: Tables, paths: Sequence[str | os.PathLike[str]], exclude: str | Iterable[str] | None
    ) -> "Scope":
        known = dict(known_folders(tables.manifest))
        spellings, folders = Spellings(known), []
        files: dict[str, None] = {}
        for given in paths:
            path = spellings.of(_checked(given))
            if len(paths) > 1 and is_clutter(os.path.basename(path)):  # a shell has expanded `*`
                continue
            if path in known or os.path.isdir(path):
                folders.append(path)
                if exclude is not None or path not in known:
                    spellings.add(path, _globs(exclude, given))
            elif os.path.lexists(path) or tables.id_of(path) is not None:
                files[path] = None
            else:
                raise InvalidInputError(f"{path} does not exist")
        known = {
            path: folder for path, folder in known.items() if folder["exclude"] or not is_nested(path, known)
        }
        walked = FolderSet(folders)
        return cls(walked, [path for path in files if path not in walked], known, insist=len(paths) == 1)


def _checked(given: object) -> str:
    if not isinstance(given, str | os.PathLike):
        raise InvalidInputError(
            f"expected a file or a folder, not {type(given).__name__}. Bytes and pixels need key="
        )
    if not (path := os.fspath(given)) or "\0" in path:
        raise InvalidInputError(f"{path!r} is not a path")
    return str(path)


def _globs(exclude: str | Iterable[str] | None, folder: str | os.PathLike[str]) -> list[str]:
    """A glob that starts with the folder's own path, as a shell completes it, is tied to the folder's top."""
    top = as_folder(path_key(folder))
    globs = []
    for glob in filter(None, [exclude] if isinstance(exclude, str) else exclude or ()):
        inside = path_key(glob).startswith(top) and (
            os.path.isabs(glob) or not as_folder(os.getcwd()).startswith(top)
        )
        globs.append(f"./{path_key(glob).removeprefix(top)}" if inside else glob)
    return globs
