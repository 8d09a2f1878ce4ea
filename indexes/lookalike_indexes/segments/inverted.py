"""An inverted file over the postings of some rows: FAISS's binary IVF, used in place."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Record
from lookalike_indexes.errors import REPAIR, IndexDamagedError
from lookalike_indexes.records import POSTING, WORDS, Matches, split_postings
from lookalike_indexes.segments.file import Section, map_sections
from lookalike_indexes.segments.lists import lists_header, mapped_lists
from lookalike_indexes.store.manifest import SegmentInfo
from lookalike_indexes.threads import OneThread

RecordReader: TypeAlias = Callable[[Ids], Sequence[Record]]

_CODE_BYTES = 8
_TAG_BITS = 32  # FAISS's label for a posting is its row, and then its tag
_RUN_ROWS = 2048  # sorted in memory at a time
_MERGE_POSTINGS = 1 << 20  # gathered from all runs at a time, or one list if that is longer


class InvertedSegment:
    def __init__(self, ids: Ids, lists: NDArray[np.uint8]) -> None:
        """`ids` ascend, and `lists` are FAISS's serialised inverted lists. Neither is copied."""
        self.ids, self._bytes = ids, lists
        end = len(lists_header(np.zeros(WORDS, np.int64), _CODE_BYTES))
        self.sizes: Ids = lists[end - 8 * WORDS : end].view(np.int64)
        self._lists = mapped_lists(lists, self.sizes, _CODE_BYTES)
        self._index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(8 * _CODE_BYTES), 8 * _CODE_BYTES, WORDS)
        self._index.replace_invlists(self._lists, False)

    @classmethod
    def open(cls, folder: Path, info: SegmentInfo) -> "InvertedSegment":
        sections = map_sections(folder, info)
        try:
            return cls(sections["ids"].view(np.int64), sections["lists"])
        except ValueError as error:
            raise IndexDamagedError(f"{folder / info.file} is damaged. {REPAIR}") from error

    @classmethod
    def in_memory(cls, ids: Ids, records: Sequence[Record]) -> "InvertedSegment":
        pieces = _inverted_lists([records], io.BytesIO())
        return cls(ids, np.concatenate([piece.view(np.uint8) for piece in pieces]))

    def matches(self, words: Ids, codes: NDArray[np.uint64], radius: int) -> Matches:
        """Of every row, removed or not: FAISS's binary IVF takes no ID selector."""
        with OneThread():
            limits, hamming, labels = self._index.range_search_preassigned(
                codes.view(np.uint8).reshape(-1, _CODE_BYTES), radius + 1, words[:, None], None
            )
        rows = labels >> _TAG_BITS
        if len(rows) and rows.view(np.uint64).max() >= len(self.ids):
            raise IndexDamagedError(f"a segment has changed since it was written. {REPAIR}")
        probes = np.repeat(np.arange(len(words)), np.diff(limits.astype(np.int64)))
        return Matches(probes, self.ids[rows], hamming.astype(np.uint8), labels.astype(np.uint32))


def inverted_sections(folder: Path, ids: Ids, read: RecordReader) -> Iterator[Section]:
    """The file for these ascending ids. Their postings wait in a temporary file, in runs sorted by word."""
    yield "ids", [ids]
    runs = (read(ids[start : start + _RUN_ROWS]) for start in range(0, len(ids), _RUN_ROWS))
    with tempfile.TemporaryFile(dir=folder) as file:
        yield "lists", _inverted_lists(runs, file)


def _inverted_lists(runs: Iterable[Sequence[Record]], file: IO[bytes]) -> Iterator[NDArray[Any]]:
    """FAISS's serialised `ArrayInvertedLists`, by an external sort through `file`."""
    sizes, starts, cursors, rows = np.zeros(WORDS, np.int64), [], [], 0
    for records in runs:
        counts, entries = _sorted_run(records, rows)
        starts.append(file.tell())
        file.write(counts.data)
        cursors.append(file.tell())
        file.write(entries.ravel().data)
        sizes += counts
        rows += len(records)
    yield lists_header(sizes, _CODE_BYTES)

    def read(offset: int, count: int, dtype: type[np.generic]) -> NDArray[Any]:
        file.seek(offset)
        return np.frombuffer(file.read(count * np.dtype(dtype).itemsize), dtype)

    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _MERGE_POSTINGS)) + 1
    for first, last in pairwise([0, *cuts.tolist(), WORDS]):
        lengths = sizes[first:last]
        merged = np.empty(2 * lengths.sum(), np.uint64)  # each list's codes, and then its labels
        free = 2 * (np.cumsum(lengths) - lengths)
        for number, start in enumerate(starts):
            shares = read(start + 4 * first, last - first, np.uint32).astype(np.int64)
            codes, labels = read(cursors[number], 2 * int(shares.sum()), np.uint64).reshape(-1, 2).T
            places = np.repeat(free - (np.cumsum(shares) - shares), shares) + np.arange(len(codes))
            merged[places], merged[places + np.repeat(lengths, shares)] = codes, labels
            cursors[number] = file.tell()
            free += shares
        yield merged


def _sorted_run(records: Sequence[Record], first_row: int) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """How many postings each word has, and a code and a label for each posting in the order of the words."""
    by_row = [split_postings(record)[0] for record in records]
    postings = np.frombuffer(b"".join(each.view(np.uint8).data for each in by_row), POSTING)
    rows = np.repeat(np.arange(first_row, first_row + len(by_row), dtype=np.uint64), list(map(len, by_row)))
    entries = np.column_stack([postings["code"], rows << _TAG_BITS | postings["tag"]])
    counts = np.bincount(postings["word"], minlength=WORDS).astype(np.uint32)
    return counts, entries.take(np.argsort(postings["word"], kind="stable"), axis=0)
