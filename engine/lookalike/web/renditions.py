"""An indexed image as a JPEG for the browser: always the content that was indexed, or an error."""

import os
from dataclasses import dataclass

import cv2
import xxhash

from lookalike.errors import ImageError, OfflineError
from lookalike.images.decode import DECODER_VERSION, decode, read_image_file
from lookalike.images.picture import Picture
from lookalike.items import Item, digest_of

THUMBNAIL_PIXELS = 150_000
LARGE_PIXELS = 3_000_000
_QUALITY = 85
_LONGEST_SIDE = 16_384  # JPEG ends at 65,500, and browsers sooner
_REVISION = 2  # raise it when some files would look different, and their vectors are to be kept


@dataclass(frozen=True)
class Rendition:
    item: Item
    source: str | bytes  # as `View.source` gives it
    pixels: int

    def name(self) -> str:
        """Changes whenever the result could. It names the cache's file, and is the ETag."""
        state: object = None
        if isinstance(self.source, str):
            try:
                status = os.stat(self.source)
            except OSError as error:
                raise self._unreadable(error) from error
            state = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        recipe = self.item.digest, state, self.pixels, _QUALITY, DECODER_VERSION, _REVISION
        return xxhash.xxh3_128_hexdigest(repr(recipe).encode())

    def jpeg(self) -> bytes:
        content = self._file_content(self.source) if isinstance(self.source, str) else self.source
        return to_jpeg(decode(content, pixels=self.pixels).picture)

    def _file_content(self, path: str) -> bytes:
        try:
            content = read_image_file(path)
        except OSError as error:
            raise self._unreadable(error) from error
        except ImageError:
            content = b""
        if digest_of(content) != self.item.digest:
            raise OfflineError(f"{path} has changed since it was indexed. Run: lookalike index")
        return content

    def _unreadable(self, error: OSError) -> OfflineError:
        return OfflineError(f"{self.item.key} cannot be read: {error.strerror}")


def to_jpeg(picture: Picture) -> bytes:
    if (longest := max(picture.size)) > _LONGEST_SIDE:
        width, height = (max(1, side * _LONGEST_SIDE // longest) for side in picture.size)
        picture = picture.resized((width, height))
    bgr = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
