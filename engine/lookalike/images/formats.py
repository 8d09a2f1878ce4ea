"""Which format some bytes are in. The content decides, never the file's suffix."""

import os
import re
from typing import Literal, TypeAlias

from lookalike.errors import NotAnImageError

Kind: TypeAlias = Literal["image", "video", "document"]

HEAD_BYTES = 64  # enough to tell every format

# Most camera RAW files pass for TIFF here: `tiff.is_camera_raw` looks deeper.
SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "raw": rb"II\*\x00....(CR\x02|IIII)|IIR[OS]\x08\x00|MMOR\x00\x00|IIU\x00|II....HEAPCCDR|\x00MRM"
    rb"|FUJIFILMCCD-RAW|....ftypcrx ",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "avif": rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])",
    "heic": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "jpeg2000": rb"\x00\x00\x00\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "jxl": rb"\x00\x00\x00\x0cJXL \r\n\x87\n|\xff\x0a",
    "psd": rb"8BPS\x00\x01",
    "pnm": rb"P[1-6f]\s+(#|\d+\s+\d)",
    "qoi": rb"qoif.{8}[\x03\x04]",
    "ico": rb"\x00\x00\x01\x00[^\x00]\x00...[\x00\xff][\x00\x01]\x00",
    "pcx": rb"\x0a[\x00\x02\x03\x05]\x01[\x01\x02\x04\x08]",
    "pdf": rb"(\xef\xbb\xbf)?\s*%PDF-",
    "mov": rb"....ftypqt  |....(moov|mdat)|\x00...(wide|free|skip|pnot)",
    "mp4": rb"....ftyp(?!M4[ABP] |F4[AB] )",  # those are brands of sound
    "webm": rb"\x1a\x45\xdf\xa3.*webm",
    "mkv": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
}
_VIDEO_FORMATS = frozenset({"mov", "mp4", "webm", "mkv", "avi"})
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), pattern) for name, pattern in SIGNATURES.items()), re.DOTALL
)

# A file with one of these suffixes promises an image, so it is worth a report if it holds none.
_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif", ".tif", ".tiff", ".bmp"}
    | {".avif", ".avifs", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".jpx", ".jxl", ".psd", ".qoi", ".ico"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".pcx"}
    | {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw", ".nef", ".nrw", ".orf"}
    | {".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)
_OTHER_SUFFIXES = frozenset({".pdf", ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi"})


def has_image_suffix(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _SUFFIXES


def has_known_suffix(name: str) -> bool:
    """That of an image, a video or a document."""
    return has_image_suffix(name) or os.path.splitext(name)[1].lower() in _OTHER_SUFFIXES


def kind_of(format: str | None) -> Kind:
    return "document" if format == "pdf" else "video" if format in _VIDEO_FORMATS else "image"


def format_of(data: bytes) -> str:
    """A key of `SIGNATURES`, from a file's first `HEAD_BYTES`."""
    if not data:
        raise NotAnImageError("the file is empty")
    match = _SIGNATURE.match(data, 0, HEAD_BYTES)
    if match is None or match.lastgroup is None:
        is_sound = data[4:8] == b"ftyp"
        raise NotAnImageError("the file has sound only" if is_sound else "not an image in any known format")
    return match.lastgroup


def ends_early(data: bytes, format: str) -> bool:
    """Whether a file is shorter than its container says, for the decoders that do not tell."""
    if format == "webp":
        return len(data) < 8 + int.from_bytes(data[4:8], "little")
    if format == "tiff" and b"*" in data[2:4]:  # the directory often comes last
        return len(data) <= int.from_bytes(data[4:8], "little" if data.startswith(b"II") else "big")
    end = 0
    while format in ("avif", "heic") and (box := int.from_bytes(data[end : end + 4])) >= 8:
        end += box
    return len(data) < end
