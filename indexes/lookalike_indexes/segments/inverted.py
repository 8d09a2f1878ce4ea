"""An inverted file over the postings of some rows: FAISS's binary IVF, used in place."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids, Record
from lookalike_indexes.errors import REPAIR, IndexDamagedError
from lookalike_indexes.records import WORDS, split_postings
from lookalike_indexes.segments.cells import lists_header
from lookalike_indexes.segments.file import Section, map_sections
from lookalike_indexes.store.manifest import SegmentInfo
from lookalike_indexes.threads import OneThread

RecordReader: TypeAlias = Callable[[Ids], Sequence[Record]]

_CODE_BYTES = 8
_TAG_BITS = 32  # FAISS's label for a posting is its row, and then its tag
_ENTRY = np.dtype([("word", "<u2"), ("code", "<u8"), ("label", "<u8")])
_RUN_ROWS = 1024  # sorted in memory at a time
_BAND_WORDS = 128  # gathered from all runs at a time
_BAND_STARTS = np.arange(0, WORDS + 1, _BAND_WORDS)


class Matches(NamedTuple):
    """Pairs of a probe and a posting, in no order."""

    probe: Ids  # its position among the query's words
    id: Ids
    hamming: Ids
    tag: Ids


class InvertedSegment:
    def __init__(self, ids: Ids, lists: NDArray[np.uint8]) -> None:
        """`ids` ascend, and `lists` are FAISS's serialised inverted lists. Neither is copied."""
        self.ids = ids
        end = len(lists_header(np.zeros(WORDS, np.int64), _CODE_BYTES))
        self.sizes: Ids = lists[end - 8 * WORDS : end].view(np.int64)
        fits = self.sizes.min() >= 0 and end + 16 * sum(self.sizes.tolist()) == lists.size
        if not fits or lists[:end].tobytes() != lists_header(self.sizes, _CODE_BYTES):
            raise ValueError("FAISS would trust this header, and read past the end")
        self._lists = faiss.read_InvertedLists(faiss.ZeroCopyIOReader(faiss.swig_ptr(lists), lists.size))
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
        entries = _entries(records, 0)
        header = lists_header(np.bincount(entries["word"], minlength=WORDS), _CODE_BYTES)
        return cls(ids, np.concatenate([np.frombuffer(header, np.uint8), _lists(entries).view(np.uint8)]))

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
        return Matches(probes, self.ids[rows], hamming.astype(np.int64), labels & (1 << _TAG_BITS) - 1)


def inverted_sections(folder: Path, ids: Ids, read: RecordReader) -> Iterator[Section]:
    """The file for these ascending ids. Their postings wait in a temporary file, in runs sorted by word."""
    yield "ids", [ids]
    sizes, bounds = np.zeros(WORDS, np.int64), []
    with tempfile.TemporaryFile(dir=folder) as file:
        for start in range(0, len(ids), _RUN_ROWS):
            run = _entries(read(ids[start : start + _RUN_ROWS]), start)
            run = run.take(np.argsort(run["word"], kind="stable"))
            sizes += np.bincount(run["word"], minlength=WORDS)
            bounds.append(file.tell() + _ENTRY.itemsize * np.searchsorted(run["word"], _BAND_STARTS))
            file.write(run.tobytes())

        def lists() -> Iterator[NDArray[Any]]:
            yield np.frombuffer(lists_header(sizes, _CODE_BYTES), np.uint8)
            for band in range(len(_BAND_STARTS) - 1):
                pieces = []
                for places in bounds:
                    file.seek(places[band])
                    pieces.append(file.read(places[band + 1] - places[band]))
                yield _lists(np.frombuffer(b"".join(pieces), _ENTRY))

        yield "lists", lists()


def _entries(records: Sequence[Record], first_row: int) -> NDArray[Any]:
    by_row = [split_postings(record)[0] for record in records]
    postings = np.frombuffer(b"".join(each.tobytes() for each in by_row), by_row[0].dtype)
    rows = np.repeat(first_row + np.arange(len(by_row)), list(map(len, by_row)))
    entries = np.empty(len(postings), _ENTRY)
    entries["word"], entries["code"] = postings["word"], postings["code"]
    entries["label"] = rows << _TAG_BITS | postings["tag"]
    return entries


def _lists(entries: NDArray[Any]) -> NDArray[np.uint64]:
    """As FAISS lays them out: word by word, a list's codes and then its labels."""
    order = np.argsort(entries["word"], kind="stable")
    _, starts, sizes = np.unique(entries["word"][order], return_index=True, return_counts=True)
    places = np.arange(len(order)) + np.repeat(starts, sizes)
    lists = np.empty(2 * len(order), np.uint64)
    lists[places], lists[places + np.repeat(sizes, sizes)] = entries["code"][order], entries["label"][order]
    return lists
