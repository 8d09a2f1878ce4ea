"""Rows' attachments, in append-only files beside the store.

LMDB copies on write, so a value that it has deleted stays readable in its file. Here LMDB holds only where
each attachment is, and a removed one is really overwritten.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lmdb
import xxhash

from lookalike_indexes.store import layout
from lookalike_indexes.store.environment import discard, sync_folder
from lookalike_indexes.store.manifest import Manifest

PACK_BYTES = 64 << 20  # bounds what one small removal can cause to be copied
_FOLDER = "packs"


class Extent(NamedTuple):
    pack: int
    offset: int
    length: int
    checksum: int


class Usage(NamedTuple):
    size: int = 0  # as far as it is committed
    live: int = 0  # bytes that rows still use


_EXTENT, _USAGE = struct.Struct("<4Q"), struct.Struct("<2Q")


class Packs:
    """The packs as one LMDB transaction sees them."""

    def __init__(self, txn: lmdb.Transaction, manifest: Manifest, index_folder: Path) -> None:
        self._txn = txn
        self._manifest = manifest
        self._folder = index_folder / _FOLDER
        self._appended: dict[int, BinaryIO] = {}

    def extent(self, id_: int) -> Extent | None:
        raw = self._txn.get(layout.numbered(layout.EXTENT, id_))
        return None if raw is None else _extent(raw)

    def extents(self) -> Iterator[tuple[int, Extent]]:
        return (
            (layout.number_of(key), _extent(raw)) for key, raw in layout.entries(self._txn, layout.EXTENT)
        )

    def usage(self) -> dict[int, Usage]:
        """By pack, oldest first."""
        return {layout.number_of(key): _usage(raw) for key, raw in layout.entries(self._txn, layout.PACK)}

    def read(self, extent: Extent) -> bytes | None:
        """None if the bytes there are not the ones that were written."""
        content = self._bytes_at(extent)
        return content if xxhash.xxh3_64_intdigest(content) == extent.checksum else None

    def append(self, id_: int, content: bytes) -> None:
        self.release(id_)
        self.append_checked(id_, content, xxhash.xxh3_64_intdigest(content))

    def append_checked(self, id_: int, content: bytes, checksum: int) -> None:
        """Bytes from elsewhere in the index, with the checksum that they had there."""
        pack = next(reversed(self._appended or self.usage()), None)
        if pack is None or self._usage_of(pack).size >= PACK_BYTES:
            pack = self._manifest.take_number()
        size, live = self._usage_of(pack)
        if pack not in self._appended:
            self._appended[pack] = self._open_at(pack, size)
        self._appended[pack].write(content)
        self._put_usage(pack, Usage(size + len(content), live + len(content)))
        extent = _EXTENT.pack(pack, size, len(content), checksum)
        layout.replace(self._txn, layout.numbered(layout.EXTENT, id_), extent)

    def release(self, id_: int) -> None:
        """The bytes stay until `erase_released`, since this commit may yet fail."""
        if extent := self.extent(id_):
            self._txn.delete(layout.numbered(layout.EXTENT, id_))
            layout.replace(self._txn, layout.numbered(layout.RELEASED, id_) + _EXTENT.pack(*extent), b"")
            size, live = self._usage_of(extent.pack)
            self._put_usage(extent.pack, Usage(size, live - extent.length))

    def sync(self) -> None:
        """Call before the commit that names what was appended."""
        for file in self._appended.values():
            file.flush()
            os.fsync(file.fileno())

    def close(self) -> None:
        for file in self._appended.values():
            with suppress(OSError):  # what `sync` has not written belongs to a commit that failed
                file.close()

    def has_released(self) -> bool:
        return any(layout.entries(self._txn, layout.RELEASED))

    def erase_released(self) -> None:
        """Overwrite what earlier commits released. A pack that no row uses becomes a leftover instead."""
        usage, released = self.usage(), dict[int, list[Extent]]()
        for key, _ in layout.entries(self._txn, layout.RELEASED):
            extent = Extent(*_EXTENT.unpack(key[-_EXTENT.size :]))
            released.setdefault(extent.pack, []).append(extent)
        for pack, extents in released.items():
            if not usage[pack].live:
                self._txn.delete(layout.numbered(layout.PACK, pack))
                continue
            with suppress(FileNotFoundError), self._path(pack).open("rb+") as file:
                for extent in extents:
                    file.seek(extent.offset)
                    file.write(bytes(extent.length))
                file.flush()
                os.fsync(file.fileno())
        layout.delete_entries(self._txn, layout.RELEASED)

    def sparse(self) -> list[int]:
        """The packs that are mostly erased."""
        return [pack for pack, (size, live) in self.usage().items() if 2 * live < size]

    def repack(self, packs: list[int]) -> None:
        """Copy what is in use out of these packs, which become leftovers. Nothing may be released yet."""
        for pack in packs:
            self._txn.delete(layout.numbered(layout.PACK, pack))
        for id_, extent in [row for row in self.extents() if row[1].pack in packs]:
            self.append_checked(id_, self._bytes_at(extent).ljust(extent.length, b"\0"), extent.checksum)

    def remove_leftovers(self) -> None:
        """Packs, and ends of packs, that no commit names."""
        sizes = {self._path(pack): usage.size for pack, usage in self.usage().items()}
        for path in self._folder.glob("*.pack"):
            if path.stat().st_size > sizes.get(path, 0):
                os.truncate(path, sizes.get(path, 0))  # Windows cannot unlink it while a reader has it open
            if path not in sizes:
                discard(path)

    def _open_at(self, pack: int, size: int) -> BinaryIO:
        path = self._path(pack)
        if not path.exists():
            self._folder.mkdir(exist_ok=True)
            path.touch()
            sync_folder(self._folder)
            sync_folder(self._folder.parent)
        os.truncate(path, size)
        return path.open("ab")

    def _bytes_at(self, extent: Extent) -> bytes:
        with suppress(FileNotFoundError), self._path(extent.pack).open("rb") as file:
            file.seek(extent.offset)
            return file.read(extent.length)
        return b""

    def _usage_of(self, pack: int) -> Usage:
        raw = self._txn.get(layout.numbered(layout.PACK, pack))
        return Usage() if raw is None else _usage(raw)

    def _put_usage(self, pack: int, usage: Usage) -> None:
        layout.replace(self._txn, layout.numbered(layout.PACK, pack), _USAGE.pack(*usage))

    def _path(self, pack: int) -> Path:
        return self._folder / f"{pack:012x}.pack"


def _extent(raw: bytes) -> Extent:
    return Extent(*_EXTENT.unpack(layout.verified(raw, "the place of an attachment")))


def _usage(raw: bytes) -> Usage:
    return Usage(*_USAGE.unpack(layout.verified(raw, "the size of a pack")))
