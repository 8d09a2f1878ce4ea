"""Landmarks as format 1 stored them: whole numbers of 24 bits, in a vector of floats."""

import numpy as np

from lookalike.features.landmarks.codes import HALF_CODE, THUMBNAIL, LandmarkRows, packed
from lookalike_indexes import Matrix

_THUMBNAIL_VALUES = THUMBNAIL**2 // 2
_LEVEL_BITS = 12  # a value holds a level of the thumbnail's upper half, and then one of its lower half


def from_floats(vectors: Matrix) -> LandmarkRows:
    whole = vectors[:, 1:].astype(np.int64)
    levels = np.hstack(np.divmod(whole[:, :_THUMBNAIL_VALUES], 1 << _LEVEL_BITS))
    head, tail, weak, spots = np.split(whole[:, _THUMBNAIL_VALUES:], 4, axis=1)
    return LandmarkRows(packed(vectors[:, 0], levels, head << HALF_CODE | tail, weak, spots))
