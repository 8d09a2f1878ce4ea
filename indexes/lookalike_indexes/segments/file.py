"""A segment on disk: one immutable file of named sections, which are used in place through a memory map."""

import mmap
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from lookalike_indexes.arrays import Ids
from lookalike_indexes.errors import REPAIR, IndexDamagedError, StorageError
from lookalike_indexes.store.environment import discard, sync_folder
from lookalike_indexes.store.manifest import SegmentInfo

Section: TypeAlias = tuple[str, Iterable[NDArray[Any]]]

_CACHE_LINE = 64
_CHUNK_VALUES = 1 << 20


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are small enough to hold in memory."""
    step = max(1, _CHUNK_VALUES // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def write_sections(folder: Path, rows: int, sections: Iterable[Section]) -> SegmentInfo:
    """Stream each section's arrays into a new file, and make sure that it is whole and durable.

    The second array of a section starts on a cache line, since the first may be a FAISS header.
    """
    folder.mkdir(exist_ok=True)
    path = folder / f"{secrets.token_hex(8)}.segment"  # never a name that a reader may still have mapped
    checksum, places = xxhash.xxh3_128(), {}
    try:
        with path.open("xb") as file:

            def write(content: bytes | memoryview) -> None:
                file.write(content)
                checksum.update(content)

            for name, arrays in sections:
                start = None
                for array in arrays:
                    if start is None:
                        write(bytes(-(file.tell() + array.nbytes) % _CACHE_LINE))
                        start = file.tell()
                    write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
                places[name] = (start or 0, file.tell() - (start or 0))
            file.flush()
            os.fsync(file.fileno())
            info = SegmentInfo(path.name, rows, file.tell(), checksum.hexdigest(), places)
        if not is_intact(folder, info):
            raise StorageError(f"{path} did not read back as it was written")
        sync_folder(folder)
    except BaseException:
        discard(path)
        raise
    return info


def map_sections(folder: Path, info: SegmentInfo) -> dict[str, NDArray[np.uint8]]:
    with (folder / info.file).open("rb") as file:
        if os.fstat(file.fileno()).st_size != info.size:
            raise IndexDamagedError(f"{file.name} is cut short or has grown. {REPAIR}")
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return {
        name: np.frombuffer(content, np.uint8, size, start) for name, (start, size) in info.sections.items()
    }


def verified_ids(folder: Path, info: SegmentInfo) -> Ids:
    """A merge must not carry damage over into a new segment, where the checksum would vouch for it."""
    if not is_intact(folder, info):
        raise IndexDamagedError(f"{folder / info.file} is missing or has changed. {REPAIR}")
    return map_sections(folder, info)["ids"].view(np.int64)


def is_intact(folder: Path, info: SegmentInfo) -> bool:
    checksum = xxhash.xxh3_128()
    try:
        with (folder / info.file).open("rb") as file:
            while chunk := file.read(1 << 20):
                checksum.update(chunk)
    except FileNotFoundError:
        return False
    return checksum.hexdigest() == info.checksum
