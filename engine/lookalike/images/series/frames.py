"""A video's decoded frame as a player shows it."""

from datetime import datetime
from typing import Any

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from lookalike.images.exif import Orientation
from lookalike.images.picture import Size
from lookalike.images.series.hdr import HLG, PQ, tone_mapped
from lookalike.images.series.selection import SAMPLED_SIZE, Glance, glance_at
from lookalike.images.series.series import Shrinkage, shrunk
from lookalike.images.stored import Stored, checked_size

# By the signs of a display matrix's upper left four entries.
_ORIENTATIONS = {
    (-1, 0, 0, 1): Orientation.MIRROR,
    (-1, 0, 0, -1): Orientation.HALF_TURN,
    (1, 0, 0, -1): Orientation.FLIP,
    (0, 1, 1, 0): Orientation.TRANSPOSE,
    (0, 1, -1, 0): Orientation.TURN_RIGHT,
    (0, -1, -1, 0): Orientation.TRANSVERSE,
    (0, -1, 1, 0): Orientation.TURN_LEFT,
}
_WIDEST_PIXEL = 8  # any other shape is a header's mistake


class Projector:
    """It keeps FFmpeg's scalers from one frame to the next."""

    def __init__(self, format: str, pixel_aspect: float, taken: datetime | None) -> None:
        self._format, self._taken = format, taken
        self._pixel_aspect = pixel_aspect if 1 / _WIDEST_PIXEL <= pixel_aspect <= _WIDEST_PIXEL else 1
        self._sampler, self._scaler = VideoReformatter(), VideoReformatter()

    def glance(self, frame: VideoFrame) -> Glance:
        return glance_at(_converted(self._sampler, frame, SAMPLED_SIZE, "rgb24", "POINT"))

    def stored(self, frame: VideoFrame, shrinkage: Shrinkage) -> Stored:
        size = checked_size((max(1, round(frame.width * self._pixel_aspect)), frame.height))
        final, is_hdr = shrunk(size, shrinkage(size)), frame.color_trc in (PQ, HLG)
        raster = _converted(self._scaler, frame, final, "rgb48le" if is_hdr else "rgb24", "AREA")
        raster = tone_mapped(raster, frame.color_trc) if is_hdr else raster
        return Stored(raster, size, self._format, _orientation(frame), self._taken)


def _converted(scaler: VideoReformatter, frame: VideoFrame, size: Size, layout: str, filter: str) -> Any:
    return scaler.reformat(frame, *size, layout, interpolation=filter, threads=1).to_ndarray()


def _orientation(frame: VideoFrame) -> Orientation:
    """The nearest quarter turn, with any mirroring."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Orientation.UPRIGHT
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    corner *= (1, 0, 0, 1) if abs(corner[0]) >= abs(corner[1]) else (0, 1, 1, 0)
    return _ORIENTATIONS.get(tuple(np.sign(corner).tolist()), Orientation.UPRIGHT)
