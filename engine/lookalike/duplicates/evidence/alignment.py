"""Laying one picture over another, to a fraction of a pixel."""

from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.images.picture import Picture, Pixels, Size

# 3 x 3, from one picture's unit square to another's, so that it holds at any resolution.
Transform: TypeAlias = NDArray[np.floating[Any]]

_TRACKED = 10  # points along each side
_LEAST_SIDE = 16
_WINDOW = 15
_LEAST_POINTS = 6
_INLIER_PIXELS = 0.7
_LEAST_INLIERS = 0.35  # as a share of the tracked points
_MOST_CORRECTION = 0.25  # of the guess's scale and rotation


class Overlay(NamedTuple):
    """What two pictures both show, on the pixel grid of one of them."""

    first: Pixels
    second: Pixels
    valid: Pixels  # 1 where both have pixels


def refined(first: Picture, second: Picture, transform: Transform, slack: int) -> Transform | None:
    """Track a grid of points between the two. Each step of `slack` doubles how far off the guess may be."""
    if not _is_coarser(first.rgb, second.rgb, transform):
        inverse = refined(second, first, np.linalg.inv(transform), slack)
        return None if inverse is None else np.linalg.inv(inverse)
    laid = _lay(first.gray, second.gray, transform)
    if laid is None:
        return None
    overlay, to_unit = laid
    fixed, moving = _edges(overlay.first), _edges(overlay.second)
    points = _corners(fixed, overlay.valid)
    if len(points) < _LEAST_POINTS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        fixed,
        moving,
        points,
        points.copy(),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=slack,
        criteria=(3, 12, 0.02),
    )
    points, moved = points[found.ravel() > 0], moved[found.ravel() > 0]
    if len(points) < _LEAST_POINTS:
        return None
    fit, inliers = cv2.estimateAffine2D(points, moved, ransacReprojThreshold=_INLIER_PIXELS, maxIters=200)
    if fit is None or inliers.mean() < _LEAST_INLIERS:
        return None
    if np.abs(fit[:, :2] - np.eye(2)).max() > _MOST_CORRECTION:
        return None
    return transform @ to_unit @ homogeneous(fit) @ np.linalg.inv(to_unit)


def overlaid(
    first: Pixels, second: Pixels, transform: Transform, *, on_finer: bool = False
) -> Overlay | None:
    """On the coarser grid of the two, unless `on_finer`."""
    if _is_coarser(first, second, transform) != on_finer:
        laid = _lay(first, second, transform)
        return laid and laid[0]
    laid = _lay(second, first, np.linalg.inv(transform))
    return laid and Overlay(laid[0].second, laid[0].first, laid[0].valid)


def in_pixels(transform: Transform, source: Size, target: Size) -> Transform:
    return np.linalg.inv(_to_unit(target)) @ transform @ _to_unit(source)


def _corners_of(size: Size) -> NDArray[np.float64]:
    """The centres of the corner pixels, as homogeneous columns."""
    return np.array([[0, size[0] - 1, size[0] - 1, 0], [0, 0, size[1] - 1, size[1] - 1], [1, 1, 1, 1]], float)


def _is_coarser(first: Pixels, second: Pixels, transform: Transform) -> bool:
    return bool(abs(np.linalg.det(transform)) * second.size / first.size > 0.98)


def _lay(fixed: Pixels, moving: Pixels, transform: Transform) -> tuple[Overlay, Transform] | None:
    """The overlay on `fixed`'s grid, and the map from its pixels to `fixed`'s unit square."""
    size, moving_size = (fixed.shape[1], fixed.shape[0]), (moving.shape[1], moving.shape[0])
    reached = (np.linalg.inv(in_pixels(transform, size, moving_size)) @ _corners_of(moving_size))[:2]
    left, top = np.maximum(np.round(reached.min(axis=1)), 0).astype(int)
    right, bottom = np.minimum(np.round(reached.max(axis=1)) + 1, size).astype(int)
    window = int(right - left), int(bottom - top)
    if min(window) < _LEAST_SIDE:
        return None
    to_unit = _to_unit(size) @ homogeneous(np.array([[1, 0, left], [0, 1, top]]))
    warp = np.linalg.inv(_to_unit(moving_size)) @ transform @ to_unit
    if (steps := np.hypot(warp[:2, 0], warp[:2, 1])).max() > 1.15:  # warping alone would alias
        width, height = np.maximum(1, np.round(moving_size / np.maximum(steps, 1))).astype(int)
        moving = np.asarray(cv2.resize(moving, (width, height), interpolation=cv2.INTER_AREA))
        warp = np.linalg.inv(_to_unit((width, height))) @ transform @ to_unit
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC  # bilinear sampling would make this one the softer
    moved = cv2.warpAffine(moving, warp[:2], window, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    valid = np.zeros(window[::-1], np.uint8)
    outline = np.linalg.inv(warp) @ _corners_of((moving.shape[1], moving.shape[0]))
    cv2.fillConvexPoly(valid, np.round(outline[:2].T).astype(np.int32), 1)
    return Overlay(fixed[top:bottom, left:right], np.asarray(moved), valid), to_unit


def _edges(gray: Pixels) -> Pixels:
    """Fine structure at an even contrast, which no change of brightness disturbs."""
    detail = cv2.subtract(cv2.GaussianBlur(gray, (3, 3), 0), cv2.blur(gray, (9, 9)), dtype=cv2.CV_16S)
    strength = cv2.add(cv2.blur(cv2.convertScaleAbs(detail, alpha=4), (_WINDOW, _WINDOW)), 6)
    return np.asarray(
        cv2.add(cv2.divide(detail, strength, scale=140, dtype=cv2.CV_16S), 128, dtype=cv2.CV_8U)
    )


def _corners(edges: Pixels, valid: Pixels) -> NDArray[np.float32]:
    """In each tile of a grid, the point that varies most along both axes."""
    margin = _WINDOW // 3
    across, down = (
        cv2.blur(cv2.convertScaleAbs(cv2.Sobel(edges, cv2.CV_16S, *d), alpha=0.5), (7, 7))
        for d in ((1, 0), (0, 1))
    )
    score = (np.minimum(across, down) * valid)[margin:-margin, margin:-margin]
    rows, columns = (min(_TRACKED, side // 6) for side in score.shape)
    height, width = score.shape[0] // rows, score.shape[1] // columns
    tiled = score[: rows * height, : columns * width].reshape(rows, height, columns, width)
    tiles = tiled.transpose(0, 2, 1, 3).reshape(rows * columns, -1)
    (row, column), (y, x) = np.divmod(np.arange(len(tiles)), columns), np.divmod(tiles.argmax(axis=1), width)
    points = np.column_stack([column * width + x, row * height + y]) + margin
    return np.asarray(points[tiles.max(axis=1) > 12], np.float32)


def _to_unit(size: Size) -> Transform:
    return np.array([[1 / size[0], 0, 0.5 / size[0]], [0, 1 / size[1], 0.5 / size[1]], [0, 0, 1]])


def homogeneous(affine: NDArray[np.generic]) -> Transform:
    matrix = np.eye(3)
    matrix[:2, : affine.shape[1]] = affine
    return matrix
