"""Whether two frames relate as a picture and its edit do: one holds all that the other shows."""

import cv2
import numpy as np

from lookalike.duplicates.alignment import Overlay, Transform, corners_of, in_pixels
from lookalike.images.picture import Picture, Pixels

LEAST_SHARE = 0.13  # of the wider view: a quarter of a picture, inside a wide border
_LEAST_TILT = np.radians(0.9)
_SAME_ZOOM = 0.004
_PLAIN_LEVELS = 12
_GRID = np.vstack([(np.mgrid[:64, :64].reshape(2, -1) + 0.5) / 64, np.ones(64 * 64)])


def shared_part(transform: Transform) -> float:
    """The share of the second picture that the first covers."""
    sources = np.linalg.inv(transform)[:2] @ _GRID
    return float(np.mean(np.abs(sources - 0.5).max(axis=0) < 0.5))


def framing_objection(first: Picture, second: Picture, transform: Transform, growth: float) -> str | None:
    """`growth` is the second file's pixel count over the first's."""
    if min(shared_part(transform), shared_part(np.linalg.inv(transform))) < LEAST_SHARE:
        return "they share too little"
    matrix = in_pixels(transform, first.size, second.size)[:2, :2]
    longest, shortest = np.linalg.svd(matrix, compute_uv=False)
    is_tilted = (np.abs(matrix).min(axis=0) > _LEAST_TILT * np.abs(matrix).max(axis=0)).any()
    if is_tilted and longest / shortest > 1.008 + 0.8 / min(*first.size, *second.size):
        return "the viewpoint differs"
    zoom = np.log(abs(np.linalg.det(transform)))
    is_trimmed = growth != 1 and abs(zoom + np.log(growth)) < _SAME_ZOOM
    if abs(zoom) < (0.08 if growth == 1 else 0.03) and not is_trimmed:
        # Frames of about one size: an edit leaves them in register, and a camera in the hand does not.
        offset = np.abs((transform @ [0.5, 0.5, 1] - 0.5)[:2] * second.size).max() / max(1, shortest)
        if offset > (1.1 if is_tilted else 0.75) or (growth == 1 and not is_tilted and abs(zoom) > 0.008):
            return "the camera moved"
        if is_tilted:
            return None  # whatever fills the corners
    if shows_more(first, second, np.linalg.inv(transform)) and shows_more(second, first, transform):
        return "each shows something that the other lacks"
    return None


def shows_more(wider: Picture, other: Picture, to_wider: Transform) -> bool:
    """Whether there is more outside the other's frame than a plain border."""
    beyond = _outside(wider, other, to_wider)
    if len(beyond) < 0.002 * wider.gray.size:
        return False
    beyond = beyond[:: max(1, len(beyond) // 20_000)]
    return bool(np.mean(np.abs(beyond - np.median(beyond)) > _PLAIN_LEVELS) > 0.005)


def without_borders(overlay: Overlay) -> Overlay | None:
    """The part inside a border that covers the edges of one picture. None if neither has one."""
    for pictures in (overlay.first, overlay.second), (overlay.second, overlay.first):
        own, other = (np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in pictures)
        top, right, bottom, left = margins = [_margin(np.rot90(own, turns)) for turns in range(4)]
        theirs = (_margin(np.rot90(other, turns)) for turns in range(4))
        if sum(margin > their + 1 for margin, their in zip(margins, theirs, strict=True)) >= 2:
            inner = slice(top, len(own) - bottom), slice(left, own.shape[1] - right)
            first, second, valid = (
                np.ascontiguousarray(a[inner]) for a in (overlay.first, overlay.second, overlay.valid)
            )
            return Overlay(first, second, valid, overlay.resampled)
    return None


def _margin(gray: Pixels) -> int:
    """The rows of one tone at the top, if a straight edge ends them."""
    rows = gray[: len(gray) // 4, gray.shape[1] // 4 : -gray.shape[1] // 4 : 2].astype(np.int16)
    off = np.mean(np.abs(rows - np.median(rows[0])) > _PLAIN_LEVELS, axis=1)
    edge = int(np.argmax(off > 0.4))
    return edge if edge and off[: max(1, edge - 4)].max() < 0.1 else 0


def _outside(wider: Picture, other: Picture, to_wider: Transform) -> Pixels:
    outline = in_pixels(to_wider, other.size, wider.size) @ corners_of(other.size)
    covered = np.zeros(wider.gray.shape, np.uint8)
    cv2.fillConvexPoly(covered, np.round(outline[:2].T).astype(np.int32), 1)
    return np.asarray(wider.gray[cv2.dilate(covered, np.ones((5, 5), np.uint8)) == 0])
