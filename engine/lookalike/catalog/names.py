"""Finding the image that a table of labels or metadata means by a name."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from lookalike.errors import InvalidInputError
from lookalike.sources.keys import (
    WEB_SCHEMES,
    container_around,
    is_url,
    lineage,
    path_key,
    scheme_of,
    without_credentials,
)


class KeyFinder:
    def __init__(self, keys: Sequence[str], folder: Path) -> None:
        self._keys = dict.fromkeys(keys)
        self._folder = folder
        self._by_tail: dict[int, dict[tuple[str, ...], list[str]]] = {}

    def find(self, name: str) -> list[str]:
        """The key itself, else the file at that path, else every key that ends in it, in any letter case."""
        if name in self._keys:
            return [name]
        for candidate in (name.strip(), self._key(name)):
            if candidate in self._keys:
                return [candidate]
        tail = _parts(name.strip())
        found = self._tails(len(tail)).get(tail, []) if tail else []
        if not found and self.is_file(name) and (target := os.path.realpath(self._path(name))) in self._keys:
            return [target]
        return found

    def one_of(self, keys: Sequence[str], place: str, name: str) -> str:
        """The only one of the keys that were found for a name."""
        if len(keys) > 1:
            name = without_credentials(name)
            raise InvalidInputError(
                f"{place}: {name!r} could be {keys[0]!r} or {keys[1]!r}. Give more of its path"
            )
        return keys[0]

    def is_file(self, name: str) -> bool:
        return os.path.isfile(self._path(name))

    def may_exist(self, name: str) -> bool:
        """Nothing is fetched or unpacked to find out, so a URL or a member has the benefit of the doubt."""
        containers = filter(None, map(container_around, lineage(key := self._key(name))))
        return is_url(key) or self.is_file(name) or any(map(os.path.isfile, containers))

    def _key(self, name: str) -> str:
        return path_key(name.strip()) if is_url(name.strip()) else os.path.abspath(self._path(name))

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name.strip().replace("\\", "/"))

    def _tails(self, length: int) -> dict[tuple[str, ...], list[str]]:
        if length not in self._by_tail:
            self._by_tail[length] = defaultdict(list)
            for key in self._keys:
                self._by_tail[length][_parts(key)[-length:]].append(key)
        return self._by_tail[length]


def folded(text: str) -> str:
    """Without the differences that a reader does not see, or does not mean."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _parts(path: str) -> tuple[str, ...]:
    path = unquote(path) if scheme_of(path) in WEB_SCHEMES else path
    return tuple(part for part in folded(path).replace("\\", "/").split("/") if part not in ("", "."))
