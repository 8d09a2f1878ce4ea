"""Arrays and sets of ids, stored in LMDB a page at a time.

One LMDB value per row would waste up to half of the disk, and reading a field of every row would
take a Python call per row. A page holds the rows of a fixed range of ids.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import lmdb
import numpy as np
from numpy.typing import DTypeLike, NDArray

from lookalike_indexes.arrays import Ids, Mask
from lookalike_indexes.store import layout

_PAGE_BYTES = 1 << 17
_PAGE_BITS = 1 << 15


def by_page(ids: Ids, page_size: int) -> Iterator[tuple[int, Ids]]:
    """Each page that the ids touch, with their positions in `ids`."""
    order = np.argsort(ids, kind="stable")
    pages = ids[order] // page_size
    starts = np.flatnonzero(np.diff(pages, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(ids)]):
        yield int(pages[start]), order[start:stop]


class Column:
    """A row of one shape and type for some of the ids. A page is rows, id offsets and a checksum."""

    def __init__(
        self, txn: lmdb.Transaction, number: int, dtype: DTypeLike, shape: tuple[int, ...] = ()
    ) -> None:
        self._txn = txn
        self._prefix = layout.numbered(layout.COLUMN, number)
        self._row = np.dtype((dtype, shape))
        self.page_size = min(4096, max(16, _PAGE_BYTES // self._row.itemsize))

    def get(self, ids: Ids) -> tuple[NDArray[Any], Mask]:
        """The rows of these ids, and which of them have one."""
        rows, found = np.zeros(len(ids), self._row), np.zeros(len(ids), bool)
        for page, positions in by_page(ids, self.page_size):
            stored_ids, stored_rows = self._read(page)
            if len(stored_ids):
                at = np.searchsorted(stored_ids, ids[positions]).clip(max=len(stored_ids) - 1)
                rows[positions], found[positions] = stored_rows[at], stored_ids[at] == ids[positions]
        return rows, found

    def pages(self) -> Iterator[tuple[Ids, NDArray[Any]]]:
        for key, raw in layout.entries(self._txn, self._prefix):
            yield self._decode(layout.number_of(key), raw)

    def put(self, ids: Ids, rows: NDArray[Any]) -> None:
        for page, positions in by_page(ids, self.page_size):
            self._rewrite(page, ids[positions], rows[positions])

    def delete(self, ids: Ids) -> None:
        for page, positions in by_page(ids, self.page_size):
            self._rewrite(page, ids[positions], None)

    def _rewrite(self, page: int, changed: Ids, new_rows: NDArray[Any] | None) -> None:
        ids, rows = self._read(page)
        if len(ids):
            kept = ~np.isin(ids, changed)
            ids, rows = ids[kept], rows[kept]
        if new_rows is not None and not len(ids):
            ids, rows = changed, new_rows
        elif new_rows is not None:
            ids = np.concatenate([ids, changed])
            order = np.argsort(ids, kind="stable")
            ids, rows = ids[order], np.concatenate([rows, new_rows])[order]
        raw = (
            rows.astype(self._row.base, copy=False).tobytes() + (ids % self.page_size).astype("<u2").tobytes()
        )
        layout.replace(self._txn, layout.numbered(self._prefix, page), raw or None)

    def _read(self, page: int) -> tuple[Ids, NDArray[Any]]:
        return self._decode(page, self._txn.get(layout.numbered(self._prefix, page)))

    def _decode(self, page: int, raw: bytes | None) -> tuple[Ids, NDArray[Any]]:
        raw = b"" if raw is None else layout.verified(raw, "a page of vectors or metadata")
        count = len(raw) // (self._row.itemsize + 2)
        offsets = np.frombuffer(raw, "<u2", count, count * self._row.itemsize)
        return offsets.astype(np.int64) + page * self.page_size, np.frombuffer(raw, self._row, count)


class Bitmap:
    """A set of ids. Empty pages are not stored."""

    def __init__(self, txn: lmdb.Transaction, prefix: bytes) -> None:
        self._txn = txn
        self._prefix = prefix

    def mask(self, length: int) -> Mask:
        mask = np.zeros(length + _PAGE_BITS, bool)
        for start, bits in self._pages():
            mask[start : start + _PAGE_BITS] = bits
        return mask[:length]

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(bits)) for _, bits in self._pages())

    def ids(self) -> Ids:
        return np.concatenate(
            [np.zeros(0, np.int64), *(start + np.flatnonzero(bits) for start, bits in self._pages())]
        )

    def set(self, ids: Ids, present: bool) -> None:
        for page, positions in by_page(ids, _PAGE_BITS):
            key = layout.numbered(self._prefix, page)
            bits = _unpack(self._txn.get(key))
            bits[ids[positions] % _PAGE_BITS] = present
            layout.replace(self._txn, key, np.packbits(bits).tobytes().rstrip(b"\0") or None)

    def _pages(self) -> Iterator[tuple[int, Mask]]:
        for key, raw in layout.entries(self._txn, self._prefix):
            yield layout.number_of(key) * _PAGE_BITS, _unpack(raw)


def _unpack(raw: bytes | None) -> Mask:
    raw = b"" if raw is None else layout.verified(raw, "a set of ids")
    return np.unpackbits(np.frombuffer(raw.ljust(_PAGE_BITS // 8, b"\0"), np.uint8)).view(bool)
