"""What some pixels hold that a remake of them lacks, block by block.

A JPEG says only that each cosine coefficient lay within half a step of the stored one. Where the remake
lies within that too, the file knows nothing that its source does not. The rest is its *surplus*.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.evidence.samples import BLOCK, Encoding, beyond_steps, coefficients
from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

MACROBLOCK = 2 * BLOCK

_LEAST_TELLING_STEP = 3  # finer ones drown in the rounding of pixels
_FREQUENCIES = np.maximum(*np.mgrid[:BLOCK, :BLOCK]) / BLOCK  # as shares of the highest


class Blocks(NamedTuple):
    """Maps with a value for each block. Amounts are root mean squares, in grey levels."""

    luma: Matrix  # the surplus
    chroma: Matrix  # the surplus
    fine: Matrix  # the part of the luma's surplus that is too fine for the source's pixels
    tint: Matrix  # the surplus in the mean of each channel, with its sign
    detail: Matrix  # how much the luma varies, in whichever of the two it varies less
    coded: Matrix  # how many of its coefficients the encoder kept, at a telling step
    centred: Matrix  # how many of those the remake has within a quarter of a step
    error: Matrix  # all of the luma's difference
    dropped: Matrix  # the part of that in coefficients which the encoder set to zero


def compare_blocks(actual: Pixels, remade: Pixels, encoding: Encoding, scale: float) -> Blocks:
    """`scale` is how many of the source's pixels lie along one of these."""
    own, other = _channels(actual, encoding), _channels(remade, encoding)
    imitated = encoding.applied_to(remade)
    again = None if imitated is None else _channels(imitated, encoding)
    surpluses, errors = [], []
    for at, steps in enumerate((encoding.luma, encoding.chroma, encoding.chroma)):
        errors.append(coefficients(own[at] - other[at]))
        surpluses.append(beyond_steps(errors[at], steps))
        if again:  # the encoder itself also accounts for clipping, and for the smoothing of chroma
            np.minimum(surpluses[at], np.abs(coefficients(own[at] - again[at])), out=surpluses[at])

    def by_luma_block(values: NDArray[Any]) -> Matrix:
        return np.asarray(cv2.resize(values, errors[0].shape[1::-1], interpolation=cv2.INTER_NEAREST))

    tints = [np.copysign(s[..., 0, 0], e[..., 0, 0]) / BLOCK for s, e in zip(surpluses, errors, strict=True)]
    stored = coefficients(own[0])
    remade_luma = stored - errors[0]
    stored[..., 0, 0] = remade_luma[..., 0, 0] = 0
    is_telling = (encoding.luma >= _LEAST_TELLING_STEP) & (encoding.jpeg is not None)
    coded = np.abs(stored) > np.where(is_telling, encoding.luma / 2, np.inf)
    return Blocks(
        _level(surpluses[0]),
        by_luma_block(np.maximum(_level(surpluses[1]), _level(surpluses[2]))),
        _level(surpluses[0] * (scale <= _FREQUENCIES)),
        np.dstack([by_luma_block(tint) for tint in tints]),
        np.minimum(_level(stored), _level(remade_luma)),
        coded.sum(axis=(2, 3), dtype=np.float32),
        (coded & (np.abs(errors[0]) < encoding.luma / 4)).sum(axis=(2, 3), dtype=np.float32),
        _level(errors[0]),
        _level(remade_luma * (np.abs(stored) <= encoding.luma / 2)),
    )


def _channels(rgb: Pixels, encoding: Encoding) -> list[Matrix]:
    """Filled up to whole blocks with grey, in which two pictures cannot differ."""
    below, beside = (-side % MACROBLOCK for side in rgb.shape[:2])
    filled = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(128, 128, 128))
    luma, *chroma = cv2.split(cv2.cvtColor(filled.astype(np.float32), cv2.COLOR_RGB2YCrCb))
    size = filled.shape[1] // encoding.subsampling[0], filled.shape[0] // encoding.subsampling[1]
    planes = [luma, *(cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in chroma)]
    return [np.asarray(plane, np.float32) for plane in planes]


def _level(blocks: Matrix) -> Matrix:
    return np.asarray(np.sqrt(np.einsum("ijkl,ijkl->ij", blocks, blocks)) / BLOCK, np.float32)
