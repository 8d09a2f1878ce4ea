"""The keys of the LMDB store. Each starts with a letter that says what its value is."""

from collections.abc import Iterator

import lmdb
import xxhash

MANIFEST = b"!"
ATTACHMENT = b"a"  # id -> the caller's bytes
COLUMN = b"c"  # space or field number, page -> rows
DIGEST = b"d"  # digest, id -> nothing
FILLED = b"f"  # space number, page -> bits of the ids that have a vector
ID = b"i"  # hash of a key -> id
KEY = b"k"  # id -> key
LIVE = b"l"  # page -> bits of the ids that exist
MODEL = b"m"  # space number -> arrays
NOTE = b"n"  # hash of a name -> the caller's JSON
TEXT = b"t"  # field number, hash of a text -> the text
UNSEALED = b"u"  # space number, page -> bits of the ids that are in no segment


def numbered(prefix: bytes, number: int) -> bytes:
    return prefix + number.to_bytes(6, "big")


def number_of(key: bytes) -> int:
    return int.from_bytes(key[-6:], "big")


def hashed(prefix: bytes, text: str) -> bytes:
    """LMDB keys are at most 511 bytes long, and paths can be longer."""
    return prefix + xxhash.xxh3_128_digest(encode_text(text))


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


def delete_entries(txn: lmdb.Transaction, prefix: bytes) -> None:
    cursor = txn.cursor()
    cursor.set_range(prefix)
    while cursor.key().startswith(prefix):
        cursor.delete()
