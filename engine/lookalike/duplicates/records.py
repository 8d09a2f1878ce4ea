"""What the ledger remembers of pairs. It goes by content hash, so it outlasts moves and rescans."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.relations import RELATION_VERSION, Relation
from lookalike.features.landmarks.codes import LANDMARKS
from lookalike_indexes import Ids
from lookalike_indexes.store.ledger import Ledger

Pair: TypeAlias = tuple[bytes, bytes]  # two digests, the lesser first

_CACHE = b"c"  # all that can be worked out again
_CURRENT = _CACHE + f"{RELATION_VERSION}:{LANDMARKS.key}:".encode()
_PAIRS = _CURRENT + b"p"
_SEARCHED = _CURRENT + b"s"


def pair_of(first: bytes, second: bytes) -> Pair:
    return (first, second) if first < second else (second, first)


class Records:
    """On a read-only index they last only as long as this object."""

    def __init__(self, folder: Path) -> None:
        self._ledger = Ledger(folder)
        # By id, part of the digest of each image whose candidates are among the pairs.
        self.searched = np.frombuffer(self._ledger.read(_SEARCHED).get(b"", b""), "<u4")
        stored = {(key[:16], key[16:]): raw for key, raw in self._ledger.read(_PAIRS).items()}
        self._pending = {pair for pair, raw in stored.items() if not raw}
        self._relations = {pair: _decoded(raw) for pair, raw in stored.items() if raw}

    def possible_pairs(self) -> Iterator[Pair]:
        """Those that are related, and those that have not been compared yet."""
        yield from self._pending
        yield from (pair for pair, relation in self._relations.items() if relation)

    def is_compared(self, first: bytes, second: bytes) -> bool:
        return pair_of(first, second) in self._relations

    def relation(self, first: bytes, second: bytes) -> Relation | None:
        relation = self._relations.get(pair_of(first, second))
        return relation.reversed() if relation and second < first else relation

    def add_candidates(self, pairs: Iterable[Pair], searched: NDArray[np.uint32]) -> None:
        new = [pair for pair in pairs if pair not in self._relations]
        self._pending.update(new)
        entries = {_PAIRS + b"".join(pair): b"" for pair in new} | {_SEARCHED: searched.tobytes()}
        if self._ledger.writable:  # the first search of a version clears away what other versions left
            self._ledger.write(entries, clear=[] if len(self.searched) else [_CACHE])
        self.searched = searched

    def add_relations(self, relations: Mapping[tuple[bytes, bytes], Relation | None]) -> None:
        """None for two images that are unrelated."""
        ordered = {
            pair_of(first, second): relation.reversed() if relation and second < first else relation
            for (first, second), relation in relations.items()
        }
        self._relations |= ordered
        self._pending -= ordered.keys()
        if ordered and self._ledger.writable:
            self._ledger.write(
                {_PAIRS + b"".join(pair): json.dumps(each).encode() for pair, each in ordered.items()}
            )


def record_without(key: bytes, value: bytes, is_known: Callable[[bytes], bool], absent: Ids) -> bytes | None:
    """An entry's value without what it says of unknown content and absent ids. None if nothing is left."""
    if key == _SEARCHED:
        searched = np.frombuffer(value, "<u4").copy()
        searched[absent[absent < len(searched)]] = 0
        return searched.tobytes()
    pair = key.removeprefix(_PAIRS)
    return value if key.startswith(_PAIRS) and is_known(pair[:16]) and is_known(pair[16:]) else None


def _decoded(raw: bytes) -> Relation | None:
    stored = json.loads(raw)
    return stored and Relation(tuple(stored[0]), *stored[1:])
