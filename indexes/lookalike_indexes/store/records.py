"""A byte column: a record of any length for some of the ids."""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate

import lmdb
import numpy as np

from lookalike_indexes.arrays import Ids, Record
from lookalike_indexes.store import layout
from lookalike_indexes.store.columns import by_page

_PAGE_BYTES = 16_000  # reading one record verifies its whole page, so pages are small
_MOST_A_PAGE = 8


def page_size_for(records: Sequence[Record]) -> int:
    """Records of a kilobyte or two share a page, since LMDB would give each of them four."""
    return max(1, min(_MOST_A_PAGE, _PAGE_BYTES // max(1, *map(len, records))))


class RecordColumn:
    """A page is a bit for each id that has a record, where each id's record ends, and the records."""

    def __init__(self, txn: lmdb.Transaction, number: int, page_size: int) -> None:
        self._txn = txn
        self._prefix = layout.numbered(layout.COLUMN, number)
        self._page_size = page_size
        self._header = struct.Struct(f"<B{page_size}I")

    def get(self, ids: Ids) -> list[Record | None]:
        records: list[Record | None] = [None] * len(ids)
        order, last = np.argsort(ids), None
        for position, id_ in zip(order.tolist(), ids[order].tolist(), strict=True):
            page, slot = divmod(id_, self._page_size)
            if page != last:
                last, content = page, self._read(page)
                present, *ends = self._header.unpack_from(content)
            if present >> slot & 1:
                start = ends[slot - 1] if slot else 0
                records[position] = np.frombuffer(
                    content, np.uint8, ends[slot] - start, self._header.size + start
                )
        return records

    def ids(self) -> Iterator[int]:
        for key, raw in layout.entries(self._txn, self._prefix):
            first = layout.number_of(key) * self._page_size
            yield from (first + slot for slot in range(self._page_size) if raw[0] >> slot & 1)

    def put(self, ids: Ids, records: Sequence[Record | None]) -> None:
        """None removes a record."""
        for page, positions in by_page(ids, self._page_size):
            slots = self.get(np.arange(self._page_size) + page * self._page_size)
            for position in positions.tolist():
                slots[ids[position] % self._page_size] = records[position]
            present = sum(1 << slot for slot, record in enumerate(slots) if record is not None)
            contents = [b"" if record is None else record.tobytes() for record in slots]
            content = self._header.pack(present, *accumulate(map(len, contents))) + b"".join(contents)
            layout.replace(self._txn, layout.numbered(self._prefix, page), content if present else None)

    def delete(self, ids: Ids) -> None:
        self.put(ids, [None] * len(ids))

    def _read(self, page: int) -> bytes:
        raw = self._txn.get(layout.numbered(self._prefix, page))
        return bytes(self._header.size) if raw is None else layout.verified(raw, "a page of records")
