"""When a fitted transform shows that a candidate holds the query's subject."""

import numpy as np

from lookalike.features.objects.geometry import Fits, outline_of
from lookalike_indexes import Mask

LEAST_INLIERS = 7
LEAST_SUPPORT = 1.6
LEAST_BREADTH = 0.1  # horizons and frames line up in any two pictures
# Support falls with the number of images that show the same, so this many inliers need none.
OVERWHELMING_INLIERS = 26  # other scenes reach about 21
MOST_MOVEMENT = 0.05  # of a picture that is matched with itself, as a share of its longer side


def is_verified(fits: Fits) -> Mask:
    is_supported = (fits.inliers >= LEAST_INLIERS) & (fits.support >= LEAST_SUPPORT)
    return (is_supported | (fits.inliers >= OVERWHELMING_INLIERS)) & (fits.breadth >= LEAST_BREADTH)


def is_unmoved(fits: Fits, extent: complex) -> Mask:
    """By the picture's corners, since a thin strip leaves the rest of a transform open."""
    corners = outline_of(np.eye(3), extent)[:, None]
    movement = np.abs((fits.a - 1) * corners + fits.b * corners.conj() + fits.shift).max(axis=0)
    return np.asarray((fits.inliers > 0) & (movement < MOST_MOVEMENT))
