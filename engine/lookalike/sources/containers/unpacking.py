"""A file that may be compressed as a whole, as a stream in which one can seek."""

import bz2
import io
import lzma
import zlib
from bisect import bisect_right
from typing import IO, Any, NamedTuple

_CHUNK = 64 << 10
_FIRST_SPACING = 2 << 20
_MOST_CHECKPOINTS = 256  # of about 40 kB each
_GZIP = zlib.MAX_WBITS | 16


class Unpacked:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        start = file.read(10)
        file.seek(0)
        self.stream: IO[bytes] | io.BufferedIOBase = file
        if start.startswith(b"\x1f\x8b"):
            self.stream = io.BufferedReader(_Gzip(file))
        elif start.startswith(b"BZh") and start.endswith(b"1AY&SY"):
            self.stream = bz2.BZ2File(file)
        elif start.startswith(b"\xfd7zXZ\0"):
            self.stream = lzma.LZMAFile(file)  # noqa: SIM115
        self.is_compressed = self.stream is not file

    def close(self) -> None:
        self.stream.close()
        self._file.close()


class _Checkpoint(NamedTuple):
    position: int
    packed_position: int
    inflater: Any


class _Gzip(io.RawIOBase):
    """It leaves checkpoints as it goes, where `gzip` would start again at the top for each step back."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._checkpoints = [_Checkpoint(0, 0, zlib.decompressobj(_GZIP))]
        self._spacing = _FIRST_SPACING
        self._resume(self._checkpoints[0])

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position)[whence]
        nearest = self._checkpoints[bisect_right(self._checkpoints, target, key=lambda c: c.position) - 1]
        if not nearest.position <= self._position <= target:
            self._resume(nearest)
        while self._position < target and self._inflate(min(target - self._position, _CHUNK)):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._inflate(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _resume(self, checkpoint: _Checkpoint) -> None:
        self._position, self._inflater, self._pending = checkpoint.position, checkpoint.inflater.copy(), b""
        self._file.seek(checkpoint.packed_position)

    def _inflate(self, most: int) -> bytes:
        content = b""
        while not content:
            packed = self._pending or self._file.read(_CHUNK)
            if self._inflater.eof:  # another stream may follow, or padding
                if not (packed := packed.lstrip(b"\0")):
                    return b""
                self._inflater = zlib.decompressobj(_GZIP)
            content = self._inflater.decompress(packed, most)
            self._pending = (
                self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
            )
            if not (packed or content or self._inflater.eof):
                raise EOFError("it is cut short")
        self._position += len(content)
        # A copy of the inflater would hold on to its pending input too.
        if not self._pending and self._position >= self._checkpoints[-1].position + self._spacing:
            self._checkpoints.append(_Checkpoint(self._position, self._file.tell(), self._inflater.copy()))
            if len(self._checkpoints) > _MOST_CHECKPOINTS:
                self._checkpoints, self._spacing = self._checkpoints[::2], 2 * self._spacing
        return content
