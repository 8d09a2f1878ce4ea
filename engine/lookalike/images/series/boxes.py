"""Whether a video is shorter than its container says. FFmpeg would play what there is, in silence."""

from typing import IO

_ESSENTIAL_BOXES = (b"mdat", b"moov", b"moof")  # anything else at the end may be a camera's own trailer
_SEGMENT = b"\x18\x53\x80\x67"
_MOST_CHUNKS = 200_000


def is_cut_off(file: IO[bytes], format: str, size: int) -> bool:
    def read(offset: int, length: int) -> bytes:
        file.seek(offset)
        return file.read(length)

    if format in ("mkv", "webm"):
        _, _, rest = read(0, 256).partition(_SEGMENT)
        if not rest:
            return size < 256
        width = 9 - rest[0].bit_length()
        unknown = (1 << 7 * width) - 1  # as in a recording that was never finished
        return unknown > int.from_bytes(rest[:width]) & unknown > size - (min(size, 256) - len(rest) + width)
    end, name = 0, b""
    for _ in range(_MOST_CHUNKS):
        if len(header := read(end, 16)) < 8:
            break
        if format == "avi":
            name, length = header[:4], 8 + int.from_bytes(header[4:8], "little")
        else:
            name, length = header[4:8], int.from_bytes(header[:4])
            length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8 or length == 8 + 0xFFFFFFFF:  # it runs to the end of the file
            return False
        if (end := end + length) > size:
            return name in (b"RIFF", *_ESSENTIAL_BOXES)
    return False
