"""What a space can hold besides vectors, and the form of a record that an inverted file is made from."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Record
from lookalike_indexes.errors import InvalidInputError

WORDS = 1 << 16
# The inverted list that it goes to, 64 bits to compare by Hamming distance, and 32 that come back as given.
POSTING = np.dtype([("word", "<u2"), ("code", "<u8"), ("tag", "<u4")])
_COUNT_BYTES = 4


class SpaceKind(StrEnum):
    VECTORS = "vectors"
    RECORDS = "records"  # bytes of any length, which are only read back
    POSTINGS = "postings"  # records from `with_postings`, and an inverted file over them


class Matches(NamedTuple):
    """Pairs of a probe and a posting, in no order."""

    probe: Ids  # its position among the query's words
    id: Ids
    hamming: NDArray[np.uint8]
    tag: NDArray[np.uint32]

    def where(self, positions: Ids) -> "Matches":
        return Matches._make(column.take(positions) for column in self)


def with_postings(postings: NDArray[Any], rest: bytes = b"") -> Record:
    """A record: the number of postings, the postings, and whatever else the caller wants to keep."""
    count = len(postings).to_bytes(_COUNT_BYTES, "little")
    return np.frombuffer(count + postings.astype(POSTING, casting="equiv").tobytes() + rest, np.uint8)


def split_postings(record: Record) -> tuple[NDArray[Any], Record]:
    """The two things that went into `with_postings`."""
    end = _COUNT_BYTES + POSTING.itemsize * int.from_bytes(record[:_COUNT_BYTES].tobytes(), "little")
    if end > len(record):
        raise InvalidInputError("a record is shorter than the postings that it announces")
    return record[_COUNT_BYTES:end].view(POSTING), record[end:]
