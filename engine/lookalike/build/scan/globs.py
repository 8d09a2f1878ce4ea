"""From exclusions as users type them to globs that mean what they say. Others are refused with the cause."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from lookalike.build.scan.patterns import MAX_ALTERNATIVES, alternatives, exclusion_patterns, matcher
from lookalike.catalog.folders import Folder
from lookalike.errors import ImageError, InvalidInputError
from lookalike.images.formats import has_known_suffix
from lookalike.sources.containers.formats import open_container
from lookalike.sources.files import files_at
from lookalike.sources.keys import (
    as_folder,
    container_around,
    is_absolute,
    is_url,
    parent_of,
    path_key,
    without_credentials,
)
from lookalike.sources.local.links import resolved
from lookalike.sources.local.scan import Walk

Exclude: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_ONE_EACH = "it looks like a list. Give each glob its own --exclude, or write {a,b}"
# Other notations. A glob that looks like one is accepted only if some file really has such a name.
_MISTAKES = {
    r"^!": "'!' cannot take files back in. Exclude less, or index the wanted folder alone",
    r"^\$\w|^\$\{|%\w+%": "a variable in it was not expanded",
    r"^[a-zA-Z]:[/\\]|^\w+://": "it is not inside the folder",
    r"^\^|\$$|\\[.dws]|\||^\.[*+]|\.\*[^/]*\.\*|[.\])]\+|\(\?|\{\d+\}|\[\^": (
        "it looks like a regular expression. A glob has only * ? [abc] and {a,b}"
    ),
    r"[,;\n]|\S\s+\*\.": _ONE_EACH,
    r"[{}]": "braces need a list, as in {gif,png}",
    r"""^["']|["']$""": "it has a stray quote",
}


def globs_for(exclude: Exclude, folders: Sequence[str], known: Mapping[str, Folder]) -> dict[str, list[str]]:
    """For each of the folders, those of the globs that concern it."""
    globs: dict[str, list[str]] = {folder: [] for folder in folders}
    for typed in _as_texts(exclude):
        if not folders:
            raise InvalidInputError("an exclusion belongs to a folder, and only files were named")
        for folder, glob in _TypedGlob(typed, folders, known).by_folder().items():
            globs[folder].append(glob)
    return globs


def _as_texts(exclude: Exclude) -> list[str]:
    single = isinstance(exclude, str | bytes | os.PathLike | Mapping) or not isinstance(exclude, Iterable)
    texts = []
    for glob in [exclude] if single else exclude:  # type: ignore[union-attr]
        if not isinstance(glob, str | os.PathLike) or "\0" in (text := os.fspath(glob)):
            raise InvalidInputError(f"an exclusion is a glob such as '*.gif', not {glob!r:.60}")
        texts.append(text)
    return list(filter(None, texts))


class _TypedGlob:
    """One exclusion as the user typed it, and what it means in each of the named folders."""

    def __init__(self, typed: str, folders: Sequence[str], known: Mapping[str, Folder]) -> None:
        self._typed = typed
        self._folders = folders
        self._known = known

    def by_folder(self) -> dict[str, str]:
        glob = self._typed
        if next(islice(alternatives(glob), MAX_ALTERNATIVES, None), None):
            raise self._refusal(f"its braces stand for more than {MAX_ALTERNATIVES} globs")
        if (bare := _unquoted(glob)) != glob and not self._finds_something(glob):
            glob = bare
        if not glob:  # `''` that reached us with its quotes
            return {}
        if (mistake := self._mistake_in(glob)) and not self._finds_something(glob):
            raise self._refusal(mistake)
        if "\\" in glob and not self._finds_something(glob):
            glob = re.sub(r"\\([ ()&'\[\]])", r"\1", glob).replace("\\", "/")  # a shell's escapes, or Windows
        return self._placed(glob)

    def _placed(self, glob: str) -> dict[str, str]:
        """A path that leads into a folder, as a shell completes it, is tied to that folder's top."""
        is_path = is_absolute(os.path.expanduser(glob)) or ".." in glob.split("/")
        tied = {
            folder: f"./{inside}"
            for folder in self._folders
            if (is_path or not as_folder(os.getcwd()).startswith(as_folder(folder)))
            and (inside := _relative(path_key(glob), folder))
        }
        if tied:
            return tied
        if not is_path:
            if (tidy := posixpath.normpath(glob)) == ".":
                raise self._refusal("it is the whole folder")
            return dict.fromkeys(self._folders, f"./{tidy}" if glob.startswith("./") else tidy)
        if glob.startswith("/") and glob.strip("/") and self._finds_something(f".{glob}"):  # as in .gitignore
            return dict.fromkeys(self._folders, f".{glob}")
        if re.search(r"[*?\[]", glob) and self._finds_something(path_key(glob)):
            return dict.fromkeys(self._folders, path_key(glob))
        raise self._refusal(
            f"{path_key(glob)} is not inside {' or '.join(self._folders[:3])}. "
            "A bare name matches at any depth, and ./NAME at the top"
        )

    def _mistake_in(self, glob: str) -> str | None:
        if re.fullmatch(r"\.\w+", glob) and has_known_suffix(f"name{glob}"):
            return f"a glob must match a whole name. Write '*{glob}'"
        plain = next(alternatives(glob))
        return next((cause for sign, cause in _MISTAKES.items() if re.search(sign, plain)), None)

    def _finds_something(self, glob: str) -> bool:
        """Now, or when it was first given."""
        for folder in self._folders:
            if folder in self._known and glob in self._known[folder]["exclude"]:
                return True
            forms = [glob, f"./{inside}"] if (inside := _relative(path_key(glob), folder)) else [glob]
            if _has_match(folder, matcher(exclusion_patterns(folder, forms))):
                return True
        return False

    def _refusal(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"cannot exclude {without_credentials(self._typed)!r:.200}: {cause}")


def _has_match(folder: str, matches: Callable[[str], bool]) -> bool:
    if (container := container_around(folder)) or is_url(folder):
        with suppress(OSError, ImageError):  # the scan will report it
            source = open_container(container) if container else files_at(folder)
            return any(matches(entry.key) for entry in source.entries(folder))
        return False
    hits: list[str] = []
    return any(hits for _ in Walk(folder, matches, on_excluded=hits.append).files()) or bool(hits)


def _unquoted(glob: str) -> str:
    glob = glob.strip()
    return (
        glob[1:-1]
        if len(glob) > 1 and glob[0] + glob[-1] in ("''", '""', "\u2018\u2019", "\u201c\u201d")
        else glob
    )


def _relative(path: str, folder: str) -> str | None:
    """The part of a path below the folder, whichever links either is spelled with."""
    real = os.path.join(resolved(parent_of(path)), os.path.basename(path))
    for inner, outer in (path, folder), (real, resolved(folder)):
        if inner.startswith(as_folder(outer)):
            return inner.removeprefix(as_folder(outer))
    return None
