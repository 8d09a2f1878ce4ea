"""Whether two frames relate as a picture and its edit do: one holds all that the other shows."""

import cv2
import numpy as np

from lookalike.duplicates.alignment import Transform, corners_of, in_pixels
from lookalike.duplicates.specimen import Specimen
from lookalike.images.picture import Picture, Pixels

LEAST_SHARE = 0.13  # of the wider view: a quarter of a picture, inside a wide border
_MOST_SHEAR = 0.025
_MOST_STRETCH = 1.025
_LEAST_TILT = np.radians(0.9)
_PLAIN_LEVELS = 12
_GRID = np.vstack([(np.mgrid[:64, :64].reshape(2, -1) + 0.5) / 64, np.ones(64 * 64)])


def shared_part(transform: Transform) -> float:
    """The share of the second picture that the first covers."""
    sources = np.linalg.inv(transform)[:2] @ _GRID
    return float(np.mean(np.abs(sources - 0.5).max(axis=0) < 0.5))


def framing_objection(first: Specimen, second: Specimen, transform: Transform) -> str | None:
    inverse = np.linalg.inv(transform)
    shares = shared_part(transform), shared_part(inverse)
    if min(shares) < LEAST_SHARE:
        return "they share too little"
    matrix = in_pixels(transform, first.detailed.size, second.detailed.size)[:2, :2]
    longest, shortest = np.linalg.svd(matrix, compute_uv=False)
    tilt = float(np.abs((np.arctan2(matrix[1, 0], matrix[0, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4))
    if longest / shortest > _MOST_STRETCH and (min(shares) < 0.97 or tilt > _MOST_SHEAR):
        return "the viewpoint differs"
    if min(shares) > 0.7 and abs(np.log(abs(np.linalg.det(transform)))) < 0.02:
        # Frames of one size: an edit keeps the centre in place, and a camera in the hand does not.
        offset = (transform @ [0.5, 0.5, 1] - 0.5)[:2] * second.detailed.size / max(1, shortest)
        if np.abs(offset).max() > (1.5 if tilt > _LEAST_TILT else 0.75):
            return "the camera moved"
        if tilt > _LEAST_TILT:
            return None  # whatever fills the corners
    if _shows_more(first, second, inverse) and _shows_more(second, first, transform):
        return "each shows something that the other lacks"
    return None


def _shows_more(wider: Specimen, other: Specimen, to_wider: Transform) -> bool:
    """Whether there is more outside the other's frame than a border or a bar with a caption."""
    beyond = _outside(wider.working, other.working, to_wider)
    if len(beyond) < 0.002 * wider.working.gray.size:
        return False
    plain = float(np.mean(np.abs(beyond - np.median(beyond)) <= _PLAIN_LEVELS))
    is_bar = len(beyond) > 0.05 * wider.working.gray.size and not other.has_words
    return plain < (0.7 if is_bar else 0.995)


def _outside(wider: Picture, other: Picture, to_wider: Transform) -> Pixels:
    outline = in_pixels(to_wider, other.size, wider.size) @ corners_of(other.size)
    covered = np.zeros(wider.gray.shape, np.uint8)
    cv2.fillConvexPoly(covered, np.round(outline[:2].T).astype(np.int32), 1)
    return wider.gray[cv2.dilate(covered, np.ones((5, 5), np.uint8)) == 0]
