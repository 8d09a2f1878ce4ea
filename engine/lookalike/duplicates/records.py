"""What the ledger remembers of pairs. It goes by content hash, so it outlasts moves and rescans."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.verify import VERDICT_VERSION, Verdict
from lookalike.methods.landmarks import LANDMARKS
from lookalike_indexes.ledger import Ledger

Pair: TypeAlias = tuple[bytes, bytes]  # two digests, the lesser first

_CACHE = b"c"  # all that can be worked out again
_CURRENT = _CACHE + f"{VERDICT_VERSION}:{LANDMARKS.key}:".encode()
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
        self.verdicts: dict[Pair, Verdict | None] = {  # None until the pair has been compared
            (key[:16], key[16:]): Verdict(*json.loads(raw)) if raw else None
            for key, raw in self._ledger.read(_PAIRS).items()
        }

    def add_candidates(self, pairs: Iterable[Pair], searched: NDArray[np.uint32]) -> None:
        new = [pair for pair in pairs if pair not in self.verdicts]
        self.verdicts |= dict.fromkeys(new)
        entries = {_PAIRS + b"".join(pair): b"" for pair in new} | {_SEARCHED: searched.tobytes()}
        if self._ledger.writable:  # the first search of a version clears away what other versions left
            self._ledger.write(entries, clear=[] if len(self.searched) else [_CACHE])
        self.searched = searched

    def add_verdicts(self, verdicts: Mapping[Pair, Verdict]) -> None:
        self.verdicts |= verdicts
        if verdicts and self._ledger.writable:
            self._ledger.write(
                {_PAIRS + b"".join(pair): json.dumps(astuple(v)).encode() for pair, v in verdicts.items()}
            )
