"""Images that the caller hands over under keys: bytes, pixels, paths and open files."""

import os
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from lookalike.build.extract.loading import Entry, describe
from lookalike.build.session import Session
from lookalike.catalog.items import check_key
from lookalike.catalog.settings import SAMPLE_SIZE
from lookalike.catalog.share import Share
from lookalike.errors import ImageError, InvalidInputError
from lookalike.images.decode import ImageSource, read_image_file
from lookalike.images.encoded import held
from lookalike.runtime.spool import Spool
from lookalike.sources.content import digest_of
from lookalike.sources.keys import is_url, path_key
from lookalike.sources.source import cause_of
from lookalike_indexes import Mask
from lookalike_indexes.store.tables import Tables

StreamedImage: TypeAlias = ImageSource | IO[bytes]

# A round waits on disk until it is extracted. Models are fitted on the first, so it is large.
ROUND_IMAGES = 100_000
ROUND_BYTES = 2 << 30


class Round:
    """The next part of a stream. Of two images under one key, the later one counts."""

    def __init__(self, session: Session, tables: Tables, detail: bool) -> None:
        self._session, self._detail = session, detail
        self._tables, self._share = tables, Share.of(tables.manifest)
        self._positions: dict[str, int] = {}  # in the queue
        self.queue = session.spool()
        self.unchanged: Mask = np.zeros(tables.manifest.next_id, bool)

    def fill(self, pairs: Iterator[Any]) -> bool:
        """False once the stream has ended."""
        is_full = False
        for pair in pairs:
            self._take(*_checked_pair(pair))
            count = len(self.queue)
            if is_full := count >= ROUND_IMAGES or (self.queue.size >= ROUND_BYTES and count >= SAMPLE_SIZE):
                break
        if len(self._positions) < len(self.queue):
            self.queue = self._without_replaced(self.queue)
        return is_full

    def _take(self, key: str, image: Any) -> None:
        if self._share and not self._share.has(key):
            self._session.report.note_once(self._share.left_to_others())
            return
        try:
            image = _read(image)
            digest, id_ = _digest(image), self._tables.id_of(key)
            is_same = id_ is not None and self._tables.values("digest", np.array([id_])) == [digest]
            entry = None if is_same else _in_memory(key, image, digest, self._detail)
        except ImageError as error:
            self._session.report.skip(key, str(error))
            return
        if id_ is not None:
            self.unchanged[id_] = is_same
        self._positions.pop(key, None)
        if entry:
            self._positions[key] = len(self.queue)
            self.queue.append(entry)

    def _without_replaced(self, queue: Spool[Entry]) -> Spool[Entry]:
        latest = self._session.spool()
        for position in self._positions.values():
            latest.append(queue[position])
        queue.close()
        return latest


def is_pair(given: object) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2


def _checked_pair(given: Any) -> tuple[str, Any]:
    if not is_pair(given):
        raise InvalidInputError(f"a stream gives (key, image) pairs, not {type(given).__name__}")
    return check_key(given[0]), given[1]


def _read(image: Any) -> Any:
    """At once: the caller may close, rewind or delete it as soon as the next one is asked for."""
    try:
        if isinstance(image, str | os.PathLike):
            if is_url(path := path_key(image)):
                raise InvalidInputError(
                    "an image under a key cannot be a URL. Add the URL itself, without a key"
                )
            return held(read_image_file(path))
        if not hasattr(image, "read"):
            return image
        if not isinstance(content := image.read(), bytes):
            raise InvalidInputError("an open file must be in binary mode: open it with 'rb'")
    except InvalidInputError:
        raise
    except (OSError, ValueError) as error:  # the latter for a file that is closed, or open as text
        raise ImageError(f"cannot be read: {cause_of(error)}") from error
    return content


def _digest(image: Any) -> bytes:
    if isinstance(image, bytes | bytearray | memoryview):
        return digest_of(memoryview(image))
    if isinstance(image, Image.Image):
        try:
            layout = repr((image.mode, image.size, image.getpalette(), image.info))
            return digest_of(layout.encode() + image.tobytes())
        except (OSError, ValueError) as error:  # it reads its file only now
            raise ImageError(f"the PIL image is closed, or its file is damaged ({error})") from error
    if isinstance(image, np.ndarray):
        return digest_of(repr((image.dtype, image.shape)).encode() + image.tobytes())
    raise InvalidInputError(
        f"an image is bytes, a PIL image, an array, a path or an open file, not {type(image).__name__}"
    )


def _in_memory(key: str, image: Any, digest: bytes, detail: bool) -> Entry:
    if isinstance(image, Image.Image | np.ndarray):  # shrunk here, so that only a working picture travels
        return Entry(key, content=describe(image, digest, None, detail))
    return Entry(key, len(image), content=bytes(image))
