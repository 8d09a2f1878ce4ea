"""A file's samples at full size, as they are stored, and how coarsely its encoder kept them."""

import io
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import get_sampling

from lookalike.duplicates.evidence.chunks import riff_chunks
from lookalike.images.exif import Orientation
from lookalike.images.jpeg import JpegFile
from lookalike.images.levels import cutter_for
from lookalike.images.picture import Picture, Pixels, Size
from lookalike.images.srgb import to_srgb
from lookalike.images.stored import Stored, size_of
from lookalike_indexes import Matrix

BLOCK = 8

_COSINES = np.array([cv2.idct(row[None])[0] for row in np.eye(BLOCK, dtype=np.float32)])
_ROUNDING = 0.5  # of a coefficient, from rounding pixels
_STEPS_TO_TRY = np.geomspace(1, 128, 29)
_SAMPLED_BLOCKS = 1024
_OUTLIERS = 2.3  # other codecs have other transforms, so their errors are not bounded in this one


@dataclass(frozen=True)
class Encoding:
    """Quantisation steps for the cosine coefficients of 8 x 8 blocks. A lossless file's are zero."""

    luma: Matrix = field(default_factory=lambda: np.zeros((BLOCK, BLOCK), np.float32))
    chroma: Matrix = field(default_factory=lambda: np.zeros((BLOCK, BLOCK), np.float32))
    subsampling: Size = (1, 1)  # of the chroma
    jpeg: dict[str, Any] | None = None  # what makes Pillow encode alike

    @property
    def is_estimated(self) -> bool:
        """The steps of a lossy codec other than JPEG are worked out from the file's size."""
        return self.jpeg is None and bool(self.luma.any())

    def applied_to(self, rgb: Pixels) -> Pixels | None:
        """The pixels after a trip through this encoder, if it can be imitated."""
        if self.jpeg is None:
            return None
        Image.fromarray(rgb).save(encoded := io.BytesIO(), "jpeg", **self.jpeg)
        return np.asarray(JpegFile(io.BytesIO(encoded.getvalue())))


@dataclass(frozen=True)
class Samples:
    """Neither turned upright nor converted to sRGB, since either would hide the encoder's traces."""

    picture: Picture
    alpha: Pixels | None
    orientation: Orientation
    profile: bytes | None
    encoding: Encoding

    @property
    def size(self) -> Size:
        return self.picture.size


def samples_of(stored: Stored, content: bytes | None) -> Samples:
    rgb = np.ascontiguousarray(to_srgb(cutter_for(stored.raster)((0, 0, *size_of(stored.raster))), None))
    return Samples(
        Picture(rgb), _alpha(stored), stored.orientation, stored.profile, _encoding(stored, content, rgb)
    )


def coefficients(plane: NDArray[Any]) -> Matrix:
    """The cosine transform of each whole block, as an array of block rows x block columns x 8 x 8."""
    rows, columns = plane.shape[0] // BLOCK, plane.shape[1] // BLOCK
    whole = plane[: rows * BLOCK, : columns * BLOCK].astype(np.float32).reshape(rows, BLOCK, columns * BLOCK)
    both = (_COSINES @ whole).reshape(-1, BLOCK) @ _COSINES.T
    return np.asarray(both.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2))


def beyond_steps(errors: Matrix, steps: Matrix) -> Matrix:
    """What quantisation and rounding cannot account for, of errors in `coefficients`."""
    return np.asarray(np.maximum(np.abs(errors) - (steps / 2 + _ROUNDING), 0))


def _alpha(stored: Stored) -> Pixels | None:
    raster = stored.raster
    if not (isinstance(raster, Image.Image) and raster.has_transparency_data):
        return None
    alpha = np.asarray(raster.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _encoding(stored: Stored, content: bytes | None, rgb: Pixels) -> Encoding:
    if content and stored.format == "jpeg":
        return _jpeg_encoding(JpegFile(io.BytesIO(content)))
    if content and (stored.format in ("avif", "heic") or (stored.format == "webp" and _is_lossy(content))):
        steps = np.full((BLOCK, BLOCK), _OUTLIERS * _step_for(rgb, 8 * len(content)), np.float32)
        steps[0, 0] /= _OUTLIERS  # every codec keeps the mean of a block well
        return Encoding(steps, steps, (2, 2))
    return Encoding()


def _jpeg_encoding(header: JpegFile) -> Encoding:
    tables = [header.quantization[table] for *_, table in header.layer]
    luma, chroma = (np.array(table, np.float32).reshape(BLOCK, BLOCK) for table in (tables[0], tables[-1]))
    (_, across, down, _), (_, chroma_across, chroma_down, _) = header.layer[0], header.layer[-1]
    subsampling = 1 + (across > chroma_across), 1 + (down > chroma_down)
    return Encoding(luma, chroma, subsampling, {"qtables": tables, "subsampling": get_sampling(header)})


def _is_lossy(webp: bytes) -> bool:
    return any(chunk.startswith(b"VP8 ") for chunk in riff_chunks(webp))


def _step_for(rgb: Pixels, bits: int) -> float:
    """The step at which an ideal coder would need as many bits for this picture (reverse water-filling)."""
    blocks = coefficients(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)).reshape(-1, BLOCK * BLOCK)
    some = blocks[:: len(blocks) // _SAMPLED_BLOCKS + 1, 1:]
    if not len(some):
        return 0
    needed = [np.log2(1 + (2 * some / step) ** 2).sum() * len(blocks) / len(some) for step in _STEPS_TO_TRY]
    return float(np.interp(-bits, np.negative(needed), _STEPS_TO_TRY))
