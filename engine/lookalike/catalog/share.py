"""Which images are a shard's: every shard works that out alone, from a hash of each one's name."""

import os
import re
from numbers import Integral
from typing import Any, NamedTuple

import xxhash

from lookalike.catalog.folders import FolderSet
from lookalike.errors import InvalidInputError
from lookalike.sources.keys import as_folder, parent_of
from lookalike_indexes.store.layout import encode_text
from lookalike_indexes.store.manifest import Manifest

MAX_SHARDS = 10_000


class Share(NamedTuple):
    number: int  # from 0
    shards: int

    @classmethod
    def parse(cls, given: Any) -> "Share":
        """From `"I/N"` or `(I, N)`."""
        if isinstance(given, str) and (match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", given)):
            given = int(match[1]), int(match[2])
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        if not (is_pair and all(isinstance(each, Integral) for each in given)):
            raise InvalidInputError(f"a shard is I/N, such as 0/4 for the first of four, not {given!r:.60}")
        share = cls(*map(int, given))
        if not 0 < share.shards <= MAX_SHARDS:
            raise InvalidInputError(f"there can be 1 to {MAX_SHARDS:,} shards, not {share.shards:,}")
        if not 0 <= share.number < share.shards:
            raise InvalidInputError(f"there is no shard {share}: they count from 0 to {share.shards - 1}")
        return share

    @classmethod
    def of(cls, manifest: Manifest) -> "Share | None":
        return cls(*manifest.shard) if manifest.shard else None

    def __str__(self) -> str:
        return f"{self.number}/{self.shards}"

    def has(self, name: str) -> bool:
        return self._owner(name) == self.number

    def has_file(self, key: str, folders: FolderSet, container: str | None = None) -> bool:
        """By its path below the followed folder, or from its container's name on: mounts may differ."""
        top = parent_of(container) if container else folders.enclosing(key) or parent_of(parent_of(key))
        return self.has(key.removeprefix(as_folder(top)).replace(os.sep, "/"))

    def require(self, key: str) -> None:
        """For a write that is answered for, and so cannot be passed over."""
        if not self.has(key):
            owner = self._replace(number=self._owner(key))
            raise InvalidInputError(
                f"the key {key!r:.200} belongs to shard {owner}, and this is shard {self}"
            )

    def _owner(self, name: str) -> int:
        """Shards that exist depend on this rule, so it never changes."""
        return xxhash.xxh3_64_intdigest(encode_text(name)) % self.shards

    def left_to_others(self) -> str:
        return f"this is shard {self}, so it took only its share of the keys"
