"""The keys of the LMDB store. Each starts with a letter that says what its value is."""

from collections.abc import Iterator

import lmdb
import numpy as np
import xxhash

from lookalike_indexes.arrays import Ids
from lookalike_indexes.errors import IndexDamagedError

MANIFEST = b"!"
INLINE = b"a"  # id -> an attachment, where format 1 put it
COLUMN = b"c"  # space or field number, page -> vectors, records, values or parts
DIGEST = b"d"  # digest, id -> nothing
RELEASED = b"e"  # id, extent -> nothing: bytes of a pack that are still to be erased
FILLED = b"f"  # space number, page -> bits of the ids that have a vector or record
ID = b"i"  # key -> id
KEY = b"k"  # id -> key
LIVE = b"l"  # page -> bits of the files that exist
MODEL = b"m"  # space number -> arrays
NOTE = b"n"  # name -> the caller's JSON
PACK = b"p"  # pack number -> its size, and how much of it is in use
TEXT = b"t"  # field number, hash of a text -> the text
UNSEALED = b"u"  # space number, page -> bits of the ids that are in no segment
EXTENT = b"x"  # id -> where in a pack its attachment is

# The rest are checked against each other.
CHECKSUMMED = (MANIFEST, INLINE, COLUMN, RELEASED, FILLED, LIVE, MODEL, NOTE, PACK, UNSEALED, EXTENT)
CHECKSUM_BYTES = 8
_LONGEST_NAME = 400  # LMDB's keys end at 511 bytes, and paths can be longer


def numbered(prefix: bytes, number: int) -> bytes:
    return prefix + number.to_bytes(6, "big")


def numbered_all(prefix: bytes, numbers: Ids) -> list[bytes]:
    """`numbered`, without a Python call for each. The prefix has one letter, or none."""
    words = (numbers + (int.from_bytes(prefix) << 48)).astype(">i8").view(np.uint8).reshape(-1, 8)
    keys: list[bytes] = words[:, 2 - len(prefix) :].view(f"V{6 + len(prefix)}").ravel().tolist()
    return keys


def number_of(key: bytes) -> int:
    return int.from_bytes(key[-6:], "big")


def named(prefix: bytes, name: bytes) -> bytes:
    """Names stay in order, so that a commit of similar ones touches few pages. Hashes would scatter them."""
    if len(name) > _LONGEST_NAME:
        return prefix + name[:_LONGEST_NAME] + xxhash.xxh3_128_digest(name)
    return prefix + name


def with_checksum(content: bytes) -> bytes:
    return content + xxhash.xxh3_64_digest(content)


def verified(raw: bytes, what: str) -> bytes:
    """The content of a value from `with_checksum`."""
    content = raw[:-CHECKSUM_BYTES]
    if xxhash.xxh3_64_digest(content) != raw[-CHECKSUM_BYTES:]:
        raise IndexDamagedError(f"{what} has changed since it was written. Restore the index from a copy")
    return content


def encode_text(text: str) -> bytes:
    # File names that are not UTF-8 reach Python as lone surrogates.
    return text.encode("utf-8", "surrogatepass")


def decode_text(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogatepass")


def entries(txn: lmdb.Transaction, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
    cursor = txn.cursor()
    if cursor.set_range(prefix):
        for key, value in cursor:
            if not key.startswith(prefix):
                return
            yield key, value


def name_prefix(prefix: bytes, start: bytes) -> bytes:
    """What `named` gives for every name with this start begins with it."""
    return prefix + start[:_LONGEST_NAME]


def replace(txn: lmdb.Transaction, key: bytes, content: bytes | None) -> None:
    """Store a value with its checksum, or with None remove it."""
    # Overwritten in one transaction, a value would keep its larger pages, which the verifier calls damage.
    txn.delete(key)
    if content is not None:
        txn.put(key, with_checksum(content))


def delete_entries(txn: lmdb.Transaction, prefix: bytes) -> None:
    cursor = txn.cursor()
    cursor.set_range(prefix)
    while cursor.key().startswith(prefix):
        cursor.delete()
