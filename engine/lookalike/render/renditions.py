"""An indexed image as a JPEG for the browser: always the content that was indexed, or an error."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import xxhash

from lookalike.images.decode import DECODER_VERSION, decode
from lookalike.images.encoded import Encoded
from lookalike.images.picture import Picture
from lookalike_indexes.store.parts import Part

THUMBNAIL_PIXELS = 150_000
LARGE_PIXELS = 3_000_000
_QUALITY = 85
_LONGEST_SIDE = 16_384  # JPEG ends at 65,500, and browsers sooner
_REVISION = 2  # raise it when some files would look different, and their vectors are to be kept


class Readable(Protocol):
    @property
    def digest(self) -> bytes | None: ...
    def version(self) -> object: ...
    def read(self) -> Encoded: ...


@dataclass(frozen=True)
class Rendition:
    content: Readable
    pixels: int
    part: Part | None = None

    def name(self) -> str:
        """Changes whenever the result could. It names the thumbnail in the cache, and is the ETag."""
        recipe = (
            self.content.digest,
            self.content.version(),
            self.pixels,
            _QUALITY,
            DECODER_VERSION,
            _REVISION,
            *(self.part or ()),
        )
        return xxhash.xxh3_128_hexdigest(repr(recipe).encode())

    def jpeg(self) -> bytes:
        return to_jpeg(decode(self.content.read(), pixels=self.pixels, part=self.part).picture)


def preview(upload: bytes) -> tuple[bytes, tuple[int, int]]:
    """An image as a search sees it, and the size that regions refer to."""
    decoded = decode(upload, pixels=LARGE_PIXELS // 4)
    return to_jpeg(decoded.picture), (decoded.width, decoded.height)


def to_jpeg(picture: Picture) -> bytes:
    if (longest := max(picture.size)) > _LONGEST_SIDE:
        width, height = (max(1, side * _LONGEST_SIDE // longest) for side in picture.size)
        picture = picture.resized((width, height))
    bgr = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
