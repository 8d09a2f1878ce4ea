"""Zip files. The directory is read once, when listing: a member's own header is enough to unpack it."""

import bz2
import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import IO

from lookalike.errors import ImageError
from lookalike.images.formats import HEAD_BYTES, has_known_suffix
from lookalike.sources.containers.container import (
    Container,
    plain_name,
    refusal,
)
from lookalike.sources.keys import is_container, member_key
from lookalike.sources.sifting import is_wanted, starts_like_an_image
from lookalike.sources.source import Fetched, Listed, Member, attempt

_HEADER = struct.Struct("<4s4xH16xHH")  # signature, method, and the lengths of the name and the extra field
_LONGEST_HEADER = _HEADER.size + 2 * 0xFFFF
_ENCRYPTED, _UTF8 = 1, 1 << 11  # flags
_FILE_TYPE, _LINK = 0o170000, 0o120000
_UNKNOWN_LZMA_SIZE = b"\xff" * 8
_ENOUGH_FOR_A_HEAD = 1 << 20  # bzip2 gives nothing until it has a whole block


class Zip(Container):
    def _members(self, file: Listed) -> Iterator[Listed]:
        with self.files.open(self.key) as stream, zipfile.ZipFile(stream) as archive:
            infos = sorted(archive.infolist(), key=attrgetter("header_offset"))
            ends = [*(info.header_offset for info in infos[1:]), file.size]
            latest = {_name_of(info): info for info in infos}  # as unpacking would leave them
            for info, end in zip(infos, ends, strict=False):
                name, is_link = _name_of(info), info.external_attr >> 16 & _FILE_TYPE == _LINK
                if info.is_dir() or is_link or latest[name] is not info or not is_wanted(name):
                    continue
                # It ends where the next one starts, so members that overlap cannot multiply the content.
                length = max(1, min(end - info.header_offset, _LONGEST_HEADER + info.compress_size))
                member = Member(self.key, info.header_offset, length, checksum=info.CRC)
                if has_known_suffix(name) or is_container(name) or _holds_an_image(stream, member):
                    problem = refusal(name, max(info.file_size, info.compress_size), length)
                    yield file._replace(
                        key=member_key(self.key, name),
                        size=info.file_size,
                        member=member,
                        problem="it is encrypted" if info.flag_bits & _ENCRYPTED else problem,
                    )

    def _contents(self, members: Sequence[tuple[Member, int]]) -> Iterator[Fetched]:
        spans = [(member.offset, member.length) for member, _ in members]
        for (member, size), packed in zip(members, self.files.read_spans(self.key, spans), strict=True):
            yield attempt(_unpack, packed, size, member.checksum)


def _name_of(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8:  # Info-ZIP and macOS write UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return plain_name(name.replace("\\", "/"))


def _holds_an_image(stream: IO[bytes], member: Member) -> bool:
    stream.seek(member.offset)
    with suppress(ImageError):
        return starts_like_an_image(_unpack(stream.read(min(member.length, _ENOUGH_FOR_A_HEAD)), HEAD_BYTES))
    return False


def _unpack(packed: bytes, size: int, checksum: int | None = None) -> bytes:
    """Never more than `size` bytes, whatever the data would give."""
    try:
        signature, method, name, extra = _HEADER.unpack_from(packed)
        content = _decompress(method, packed[_HEADER.size + name + extra :], size) if size else b""
    except (struct.error, zlib.error, lzma.LZMAError, OSError) as error:
        raise ImageError("its data in the container is damaged") from error
    if signature != b"PK\x03\x04" or checksum not in (None, zlib.crc32(content)):
        raise ImageError("its data in the container is damaged")
    return content


def _decompress(method: int, data: bytes, size: int) -> bytes:
    match method:
        case zipfile.ZIP_STORED:
            return data[:size]
        case zipfile.ZIP_DEFLATED:
            return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, size)
        case zipfile.ZIP_BZIP2:
            return bz2.BZ2Decompressor().decompress(data, size)
        case zipfile.ZIP_LZMA:  # a version and a length, the five bytes of properties, and the stream
            alone = data[4:9] + _UNKNOWN_LZMA_SIZE + data[9:]
            return lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(alone, size)
    raise ImageError(f"it is packed with method {method}, and only deflate, bzip2 and LZMA can be read")
