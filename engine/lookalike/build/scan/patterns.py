"""What a glob of `--exclude` matches, as regular expressions over paths."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

MAX_ALTERNATIVES = 256  # that the braces of one glob may stand for
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def exclusion_patterns(root: str, globs: Iterable[str]) -> list[str]:
    """Regular expressions over whole paths. A glob matches a name or a path at any depth below the root."""
    top = re.escape(_with_slashes(os.path.join(root, "")))
    patterns = []
    for glob in globs:
        glob = _with_slashes(glob).rstrip("/").removeprefix("**/")
        starts = [top] if glob.startswith("./") else [f"{top}(?s:.*/)?"]
        if os.path.isabs(glob):
            starts = ["", top.removesuffix("/")]
        for form in _forms(glob.removeprefix("./")):
            patterns += [start + fnmatch.translate(form + below) for start in starts for below in ("", "/*")]
    return patterns


def path_pattern(path: str) -> str:
    """For this very path, and all below it."""
    return re.escape(_with_slashes(path)) + r"(?:/|\Z)"


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    if not (alternation := "|".join(patterns)):
        return frozenset[str]().__contains__  # a scan asks about every file, and this costs no Python call
    pattern = re.compile(alternation, re.IGNORECASE)
    return lambda path: pattern.match(_with_slashes(path)) is not None


def alternatives(glob: str) -> Iterator[str]:
    """`*.{gif,png}` stands for `*.gif` and `*.png`."""
    if braces := _BRACES.search(glob):
        for choice in braces[1].split(","):
            yield from alternatives(glob[: braces.start()] + choice.strip() + glob[braces.end() :])
    else:
        yield glob


def _forms(glob: str) -> set[str]:
    """`[2020]` may be a folder's name, `a/**/b` takes in `a/b`, and macOS stores an accent on its own."""
    return {
        unicodedata.normalize(composition, form)
        for one in (glob, *islice(alternatives(glob), MAX_ALTERNATIVES))
        for form in (one, one.replace("[", "[[]"), one.replace("/**/", "/"))
        for composition in ("NFC", "NFD")
    }


def _with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")
