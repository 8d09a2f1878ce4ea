"""Drawing one file's samples on another's pixel grid, as an editor that turns, crops and scales would."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, floor
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from lookalike.duplicates.evidence.alignment import Transform, in_pixels, refined
from lookalike.duplicates.evidence.samples import BLOCK, Samples, beyond_steps, coefficients
from lookalike.images.exif import Box, Orientation
from lookalike.images.picture import Pixels, Size

_MOST_SKEW = 2  # pixels, over the whole picture: more is a tilt
_KERNEL_REACH = 3  # Lanczos's, in pixels of the coarser grid
_TIE_BREAK = 0.002
_PLAIN_ADVANTAGE = 3  # resampling fits noise a little better, also where there was none
_LEAST_BAR_GAIN = 60  # grey levels, summed over its lines
_PROBED = ((0.15, 0.15), (0.5, 0.5), (0.85, 0.85))
_PROBE = 56  # the side of the windows on which placements are tried


class Kernel(NamedTuple):
    """Pillow's filters widen to avoid aliasing, as most editors' do. OpenCV's and browsers' do not."""

    code: int
    widens: bool = True


_BICUBIC = Kernel(Image.Resampling.BICUBIC)
_KERNELS = (
    *(Kernel(Image.Resampling[name]) for name in ("BICUBIC", "LANCZOS", "BILINEAR", "BOX", "NEAREST")),
    *(Kernel(code, widens=False) for code in (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)),
)


class Axis(NamedTuple):
    """The target's pixel edge `x` lies at `offset + scale * x` in the source."""

    offset: float
    scale: float

    def inverse(self) -> "Axis":
        return Axis(-self.offset / self.scale, 1 / self.scale)

    def snapped(self, length: int) -> "Axis":
        """With both ends of the target on pixel edges of the source, as a crop or a border leaves them."""
        start, stop = round(self.offset), round(self.offset + self.scale * length)
        return Axis(start, max(1, stop - start) / length)

    def covered(self, length: int, source_length: int) -> tuple[int, int]:
        """The target's pixels that lie wholly within the source."""
        offset, scale = self.inverse()
        return max(0, ceil(offset - 1e-6)), min(length, floor(offset + scale * source_length + 1e-6))


@dataclass(frozen=True)
class Placement:
    turn: Orientation  # of the source, before the rest
    across: Axis
    down: Axis
    size: Size  # of the target
    source_size: Size  # once it is turned
    kernel: Kernel = _BICUBIC
    bars: Box = (0, 0, 0, 0)  # how far padding reaches into the target from each side, over the source

    @property
    def scale(self) -> float:
        """Source pixels along one of the target's."""
        return float((self.across.scale * self.down.scale) ** 0.5)

    @property
    def is_resampled(self) -> bool:
        return any(axis.scale != 1 or axis.offset % 1 for axis in (self.across, self.down))

    @property
    def covered(self) -> Box:
        (left, right), (top, bottom) = map(
            Axis.covered, (self.across, self.down), self.size, self.source_size
        )
        (width, height), bars = self.size, self.bars
        return (
            max(left, bars[0]),
            max(top, bars[1]),
            min(right, width - bars[2]),
            min(bottom, height - bars[3]),
        )

    @property
    def is_whole(self) -> bool:
        """Whether the two have the same frame."""
        axes = zip((self.across, self.down), self.size, self.source_size, strict=True)
        return all(abs(axis.offset) < 1 and abs(axis.scale * own - other) < 1 for axis, own, other in axes)

    def draw(self, turned: Pixels, window: Box) -> Pixels:
        """A window of the target, which must lie within `covered`."""
        left, top, right, bottom = window
        size, (width, height) = (right - left, bottom - top), self.source_size
        x, y = self.across.offset + self.across.scale * left, self.down.offset + self.down.scale * top
        if not self.is_resampled:
            return turned[int(y) : int(y) + size[1], int(x) : int(x) + size[0]]
        reach = _KERNEL_REACH * max(1, self.across.scale, self.down.scale) + 1
        end_x, end_y = x + self.across.scale * size[0], y + self.down.scale * size[1]
        x0, y0 = max(0, int(x - reach)), max(0, int(y - reach))
        part = turned[y0 : int(end_y + reach), x0 : int(end_x + reach)]
        if self.kernel.widens:
            box = max(0, x - x0), max(0, y - y0), min(width, end_x) - x0, min(height, end_y) - y0
            return np.asarray(Image.fromarray(part).resize(size, self.kernel.code, box))
        centres = [
            [self.across.scale, 0, x - x0 + (self.across.scale - 1) / 2],
            [0, self.down.scale, y - y0 + (self.down.scale - 1) / 2],
        ]
        flags = self.kernel.code | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(part, np.array(centres), size, None, flags, cv2.BORDER_REPLICATE))


def between_samples(first: Samples, second: Samples, upright: Transform) -> Transform:
    """From a transform between the upright pictures, one between their samples, at full precision."""
    rough = np.linalg.inv(_unit_turn(second.orientation)) @ upright @ _unit_turn(first.orientation)
    exact = refined(first.picture, second.picture, rough, slack=1)
    return rough if exact is None else exact


def placement_of(source: Samples, target: Samples, to_source: Transform) -> Placement | None:
    """The one that comes closest to the target. None if the two are tilted against each other."""
    turn = max(Orientation, key=lambda turn: np.trace((_unit_turn(turn) @ to_source)[:2, :2]))
    size = turn.upright_size(source.size)
    warp = in_pixels(_unit_turn(turn) @ to_source, target.size, size)
    shared = np.minimum(target.size, size / warp.diagonal()[:2])
    if (np.abs([warp[0, 1], warp[1, 0]]) * shared[::-1] > _MOST_SKEW * warp.diagonal()[:2].clip(1)).any():
        return None
    edges = (_unit_turn(turn) @ to_source @ [[0, 0.5, 1, 0.5], [0.5, 0, 0.5, 1], [1] * 4])[:2].T * size
    axes = [Axis(edges[at, at], (edges[at + 2, at] - edges[at, at]) / target.size[at]) for at in (0, 1)]
    roundings = zip(*map(_roundings, axes, target.size, size), strict=True)
    options = [Placement(turn, across, down, target.size, size) for across, down in roundings]
    covered = np.array([option.covered for option in options])
    windows = list(_probes((*covered[:, :2].max(axis=0), *covered[:, 2:].min(axis=0))))
    if not windows:
        return None
    turned = turn.upright(source.picture.gray)
    wanted = np.hstack([target.picture.gray[top:bottom, left:right] for left, top, right, bottom in windows])

    @cache
    def misfit(placement: Placement) -> float:
        """Plain errors would favour a soft remake of every hard-compressed file, so they only break ties."""
        drawn = np.hstack([placement.draw(turned, window) for window in windows])
        errors = coefficients(drawn.astype(np.float32) - wanted)
        return float(np.mean(beyond_steps(errors, target.encoding.luma) ** 2 + _TIE_BREAK * errors**2))

    best = options[0]
    if best.is_resampled or misfit(best) > _PLAIN_ADVANTAGE * misfit(options[-1]):
        best = min((replace(options[1], kernel=kernel) for kernel in _KERNELS), key=misfit)
        best = min((replace(option, kernel=best.kernel) for option in options), key=misfit)
        best = min((replace(best, kernel=kernel) for kernel in _KERNELS), key=misfit)
    # Within the source's own frame, a bar is damage or a redaction. On a crop, it is padding.
    return best if best.is_whole else replace(best, bars=_bars(best, turned, target.picture.gray))


def _bars(placement: Placement, turned: Pixels, target: Pixels) -> Box:
    """On each side, the lines that one tone explains far better than the source does."""
    left, top, right, bottom = placement.covered
    x, y = (left + right - BLOCK) // 2, (top + bottom - BLOCK) // 2
    row = placement.draw(turned, (left, y, right, y + BLOCK)).T, target[y : y + BLOCK, left:right].T
    column = placement.draw(turned, (x, top, x + BLOCK, bottom)), target[top:bottom, x : x + BLOCK]

    def depth(drawn: Pixels, actual: Pixels, start: int) -> int:
        levels = actual[: len(actual) // 3].astype(np.float32)
        gains = np.abs(levels - drawn[: len(levels)]) - np.abs(levels - np.median(levels[0]))
        total = gains.mean(axis=1).cumsum()
        return start + int(total.argmax()) + 1 if total.max() > _LEAST_BAR_GAIN else 0

    width, height = placement.size
    return (
        depth(*row, left),
        depth(*column, top),
        depth(row[0][::-1], row[1][::-1], width - right),
        depth(column[0][::-1], column[1][::-1], height - bottom),
    )


def _roundings(axis: Axis, length: int, source_length: int) -> list[Axis]:
    """Unscaled, in whole pixels of the source, in whole pixels of the target, and as measured."""
    snapped = [axis.snapped(length), axis.inverse().snapped(source_length).inverse(), axis]
    if abs(axis.scale - 1) * min(length, source_length) >= 1:
        return [snapped[0], *snapped]
    middle = sum(axis.covered(length, source_length)) / 2
    return [Axis(round(axis.offset + (axis.scale - 1) * middle), 1), *snapped]


def _probes(box: Box) -> Iterator[Box]:
    """Small windows of whole blocks, along the diagonal."""
    left, top, right, bottom = map(int, box)
    side = min(_PROBE, min(right - left, bottom - top) // (3 * BLOCK) * BLOCK)
    for shares in _PROBED if side > 0 else ():
        x, y = (
            BLOCK * ceil((start + share * (stop - start - side - BLOCK)) / BLOCK)
            for start, stop, share in zip((left, top), (right, bottom), shares, strict=True)
        )
        yield x, y, x + side, y + side


def _unit_turn(orientation: Orientation) -> Transform:
    """What `Orientation.upright` does to the unit square."""
    mirror, flip, swap = orientation.steps
    matrix = np.array([[1 - 2 * mirror, 0, mirror], [0, 1 - 2 * flip, flip], [0, 0, 1]], float)
    return matrix[[1, 0, 2]] if swap else matrix
