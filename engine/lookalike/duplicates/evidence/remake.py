"""Remaking one file from another by turning, cropping, scaling and padding, and measuring what is left."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lookalike.duplicates.evidence.placement import Placement
from lookalike.duplicates.evidence.samples import Encoding, Samples
from lookalike.duplicates.evidence.surplus import MACROBLOCK, Blocks, compare_blocks
from lookalike.images.exif import Box
from lookalike.images.picture import Pixels, Size
from lookalike.images.srgb import to_srgb
from lookalike_indexes import Mask, Matrix

_STRIP_PIXELS = 250_000  # stays in the processor's cache
_FRINGE = 2  # pixels along the edge of a scaled picture, which every program fills in its own way
_SOME = 4096  # pixels, to take a colour from
_TINT_BLOCKS = 4  # noise averages out over so many, each way
_PRIOR_COEFFICIENTS = 100  # so that a few cannot pass for a pattern
_SEAM_REACH = 6
_CHROMA_WEIGHT = 0.7
_CALMEST, _BUSIEST = 0.15, 0.25  # shares of the blocks


@dataclass(frozen=True)
class Remake:
    """How a *target* differs from its remake out of a *source*. Amounts are in grey levels."""

    placement: Placement
    encoding: Encoding  # of the target
    luma: Matrix  # the target's surplus, by block
    chroma: Matrix
    detail: Matrix  # how much the two vary there
    inside: Mask  # the blocks that the source covers. The others were remade as plain padding
    fine: float  # the surplus that is too fine for the source's pixels
    tint: float  # the surplus in brightness or colour over wider areas
    # The share of the target's coefficients that the source has near the middle of their steps. About half
    # are in the picture that the target was encoded from, and nearly all in one that was made from it.
    centred: float
    dropped: float  # the share of the difference that is detail which the encoder set to zero
    seam: float  # how much stronger the target's edges are along the source's outline than beside it

    @cached_property
    def surplus(self) -> float:
        """Over all that the source covers."""
        return float(
            np.hypot(_level(self.luma[self.inside]), _CHROMA_WEIGHT * _level(self.chroma[self.inside]))
        )

    @cached_property
    def grain(self) -> float:
        """The usual surplus of the calmest blocks."""
        detail = self.detail[self.inside]
        return float(np.median(self.luma[self.inside][detail <= np.quantile(detail, _CALMEST)]))

    @cached_property
    def usual(self) -> float:
        """The usual surplus of the most detailed blocks."""
        detail = self.detail[self.inside]
        return float(np.median(self.luma[self.inside][detail >= np.quantile(detail, 1 - _BUSIEST)]))


def remake(source: Samples, target: Samples, placement: Placement) -> Remake | None:
    """None if they share too little to measure."""
    blocks = _compare(
        _in_colours_of(target, source, placement), target.picture.rgb, placement, target.encoding
    )
    if not (inside := _inside(placement, blocks.luma.shape)).any():
        return None
    luma = blocks.luma
    if target.alpha is not None:
        opacity = np.full_like(source.picture.gray, 255) if source.alpha is None else source.alpha
        alphas = (np.dstack([alpha] * 3) for alpha in (placement.turn.upright(opacity), target.alpha))
        luma = np.maximum(luma, _compare(next(alphas), next(alphas), placement, Encoding()).luma)
    tints = cv2.blur(blocks.tint * inside[..., None], (_TINT_BLOCKS, _TINT_BLOCKS))[inside]
    centred, coded = blocks.centred[inside].sum(), blocks.coded[inside].sum()
    return Remake(
        placement,
        target.encoding,
        luma,
        blocks.chroma,
        np.asarray(cv2.dilate(blocks.detail, np.ones((3, 3), np.uint8))),  # errors spill over
        inside,
        fine=_level(blocks.fine[inside]),
        tint=float(np.sqrt(np.mean(tints**2, axis=0)).max()),
        centred=float((centred + _PRIOR_COEFFICIENTS / 2) / (coded + _PRIOR_COEFFICIENTS)),
        dropped=_level(blocks.dropped[inside]) / (_level(blocks.error[inside]) + 1e-6),
        seam=max(_seams(target.picture.rgb, placement.covered), default=0),
    )


def _level(amounts: Matrix) -> float:
    return float(np.sqrt(np.mean(amounts**2)))


def _in_colours_of(target: Samples, source: Samples, placement: Placement) -> Pixels:
    """The source, turned. A program that drops a colour profile may have applied it first, or not."""
    turned = placement.turn.upright(source.picture.rgb)
    if not source.profile or source.profile == target.profile:
        return turned
    left, top, right, bottom = placement.covered
    band = left, (top + bottom) // 2, right, min(bottom, (top + bottom) // 2 + MACROBLOCK)
    drawn, actual = placement.draw(turned, band), target.picture.rgb[band[1] : band[3], left:right]
    is_applied = cv2.norm(to_srgb(drawn, source.profile), actual) < cv2.norm(drawn, actual)
    return to_srgb(turned, source.profile) if is_applied else turned


def _compare(turned: Pixels, actual: Pixels, placement: Placement, encoding: Encoding) -> Blocks:
    padding = _padding_colour(actual, placement.covered)
    strips = [
        compare_blocks(
            actual[rows], _draw(turned, actual, placement, rows, padding), encoding, placement.scale
        )
        for rows in _strips(placement.size)
    ]
    return Blocks(*map(np.concatenate, zip(*strips, strict=True)))


def _strips(size: Size) -> Iterator[slice]:
    rows = max(1, _STRIP_PIXELS // size[0] // MACROBLOCK) * MACROBLOCK
    return (slice(top, min(top + rows, size[1])) for top in range(0, size[1], rows))


def _padding_colour(pixels: Pixels, covered: Box) -> Pixels:
    left, top, right, bottom = covered
    sides = pixels[:top], pixels[bottom:], pixels[top:bottom, :left], pixels[top:bottom, right:]
    outside = np.concatenate([side.reshape(-1, 3) for side in sides])
    return np.asarray(
        np.median(outside[:: len(outside) // _SOME + 1], axis=0) if len(outside) else 0, np.uint8
    )


def _draw(turned: Pixels, actual: Pixels, placement: Placement, rows: slice, padding: Pixels) -> Pixels:
    """Some rows of the remake: the source where it reaches, and one colour elsewhere."""
    remade = np.full_like(actual[rows], padding)
    left, top, right, bottom = placement.covered
    top, bottom = top - rows.start, bottom - rows.start
    if placement.is_resampled:
        fringe = round(_FRINGE / min(1, placement.scale))
        around = (
            slice(max(0, top - fringe), max(0, bottom + fringe)),
            slice(max(0, left - fringe), right + fringe),
        )
        remade[around] = actual[rows][around]
        left, top, right, bottom = left + fringe, top + fringe, right - fringe, bottom - fringe
    top, bottom = max(0, top), min(len(remade), bottom)
    if top < bottom and left < right:
        window = left, rows.start + top, right, rows.start + bottom
        remade[top:bottom, left:right] = placement.draw(turned, window)
    return remade


def _inside(placement: Placement, shape: tuple[int, ...]) -> Mask:
    """The blocks that nothing outside the source can have affected."""
    left, top, right, bottom = placement.covered
    rows, columns = (
        slice(
            2 * (start // MACROBLOCK + 1) if start > 1 else 0,
            2 * ((stop - 1) // MACROBLOCK) if stop < length - 1 else None,
        )
        for start, stop, length in ((top, bottom, placement.size[1]), (left, right, placement.size[0]))
    )
    inside = np.zeros(shape, bool)
    inside[rows, columns] = True
    return inside


def _seams(pixels: Pixels, covered: Box) -> Iterator[float]:
    """One for each side on which the target goes on beyond the source."""
    left, top, right, bottom = covered
    for lines, edges in (
        (pixels[:, left:right], (top, bottom)),
        (pixels[top:bottom].swapaxes(0, 1), (left, right)),
    ):
        for edge in (edge for edge in edges if 1 < edge < len(lines) - 1):
            start = max(0, edge - _SEAM_REACH)
            near = lines[start : edge + _SEAM_REACH].astype(np.int16)
            # Over two pixels, since scaling spreads an edge. Roots keep a few strong edges from counting.
            steps = np.sqrt(np.abs(near[2:] - near[:-2]).max(axis=2)).mean(axis=1) ** 2
            apart = np.abs(np.arange(len(steps)) + start + 1.5 - edge)
            yield float((steps[apart < 2].max() + 1) / (steps[apart > 2].max(initial=0) + 1))
