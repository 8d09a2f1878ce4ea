"""Two pictures of which one may be turned by any angle, or seen in perspective as a print or a screen is."""

import cv2
import numpy as np

from lookalike.duplicates.evidence.alignment import Overlay, Transform
from lookalike.duplicates.evidence.likeness import Likeness, likeness_in
from lookalike.features.objects.geometry import Correspondences, fit_transforms, mapped
from lookalike.features.objects.local_features import QUERY_FEATURES, Complex, LocalFeatures, describe
from lookalike.images.picture import Picture, Pixels, Size

_RATIO = 0.85  # of the distances to a feature's nearest and second nearest (Lowe, 2004)
_LEAST_INLIERS = 10
# As shares of the longer side:
_PERSPECTIVE = 0.15  # how far a match may lie from the affine fit
_INLIER_DISTANCE = 0.008


def likeness_in_perspective(first: Picture, features: LocalFeatures, second: Picture) -> Likeness | None:
    """Of the first, which has these features, laid over the second by a homography."""
    target = describe(second, QUERY_FEATURES)
    if (rough := _homography(features, target)) is None:
        return None
    # Once it is straightened, far more of its features match.
    finer = _homography(describe(Picture(_laid(first, rough, second.size)[0]), QUERY_FEATURES), target)
    homography = rough if finer is None else finer @ rough
    laid, valid = _laid(first, homography, second.size)
    covered = float(valid.mean()), float(_outline(second.size, np.linalg.inv(homography), first.size).mean())
    return likeness_in(Overlay(laid, second.rgb, valid), covered[::-1])


def _homography(source: LocalFeatures, target: LocalFeatures) -> Transform | None:
    """The verifier's affine fit, and then the perspective of the matches near it."""
    pairs = _correspondences(source, target)
    fits = fit_transforms(pairs, 1)
    here, there = pairs.source.position, pairs.target.position
    near = np.abs(mapped(fits.matrix(0), here) - there) < _PERSPECTIVE
    if min(fits.inliers[0], np.count_nonzero(near)) < _LEAST_INLIERS:
        return None
    fit, _ = cv2.findHomography(_points(here[near]), _points(there[near]), cv2.RANSAC, _INLIER_DISTANCE)
    return np.asarray(fit, float) if fit is not None and np.linalg.det(fit) > 0 else None


def _correspondences(source: LocalFeatures, target: LocalFeatures) -> Correspondences:
    """Both pictures are at hand, so whole descriptors are compared, and colour is ignored."""
    cosines = np.pad(source.descriptors @ target.descriptors.T, ((0, 0), (0, 2)))  # the target may be blank
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    cosines[rows, nearest] = 0
    ratios = np.sqrt(np.maximum(1 - best, 0) / np.maximum(1 - cosines.max(axis=1), 1e-6))
    kept = np.flatnonzero(ratios < _RATIO)
    return Correspondences(
        np.zeros_like(kept), 1 - ratios[kept], source.frames[kept], target.frames[nearest[kept]]
    )


def _laid(picture: Picture, homography: Transform, size: Size) -> tuple[Pixels, Pixels]:
    """The picture on a grid of that size, and 1 where it has pixels there."""
    warp = _in_pixels(homography, picture.size, size)
    laid = cv2.warpPerspective(picture.rgb, warp, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(laid), _outline(picture.size, homography, size)


def _outline(source: Size, homography: Transform, target: Size) -> Pixels:
    ones, warp = np.ones(source[::-1], np.uint8), _in_pixels(homography, source, target)
    return np.asarray(cv2.warpPerspective(ones, warp, target, flags=cv2.INTER_NEAREST))


def _in_pixels(homography: Transform, source: Size, target: Size) -> Transform:
    own, other = (
        np.array([[max(size), 0, -0.5], [0, max(size), -0.5], [0, 0, 1]]) for size in (source, target)
    )
    return np.asarray(other @ homography @ np.linalg.inv(own))


def _points(positions: Complex) -> np.ndarray:
    return np.column_stack([positions.real, positions.imag])
