"""Three ways to describe the small overlapping patches of a picture: by texture, shape and colour."""

from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookalike.features.dense_sift import ORIENTATIONS, orientation_tiles
from lookalike.images.picture import Picture, size_for_area
from lookalike_indexes import Ids, Matrix, Vector

PIXELS = 192 * 128  # a larger picture gains little or nothing for the time
FLAT = 10.0  # a patch with this mean gradient, in grey levels a pixel, has half the weight of a sharp one
CENTRE_BIAS = 2.8  # the middle of each edge has half the weight of the centre

# Lab is no more precise, and OpenCV builds its tables at every start.
_LUMA_CHROMA = np.array([[0.6, 1.18, 0.22], [0.5, -0.42, -0.08], [-0.17, -0.33, 0.5]], np.float32) / 255


class Patches(NamedTuple):
    descriptors: Matrix  # one patch a row
    weights: Vector


def describe_patches(image: Picture) -> tuple[Patches, Patches, Patches]:
    """Texture, shape and colour, each with at least one patch whatever the picture's size.

    Photos have an up, but aerial views and materials do not. So fine gradients ignore turns, and coarse ones
    keep them.
    """
    small = image.resized(size_for_area(image.size, PIXELS))
    half = small.resized(size_for_area(small.size, PIXELS // 4))
    return texture_patches(small), shape_patches(small), color_patches(half)


def texture_patches(image: Picture) -> Patches:
    """Fine gradients, in 2 x 2 tiles. They are the same anywhere, in a mirror and after a quarter turn."""
    return _gradient_patches(orientation_tiles(image.gray), span=2, turns=4)


def shape_patches(image: Picture) -> Patches:
    """Coarse gradients, in 3 x 3 tiles at two scales, and their places. They are the same in a mirror."""
    gray, descriptors, weights = image.gray, [], []
    for _ in range(2):
        gray = np.asarray(cv2.pyrDown(gray))
        tiles = orientation_tiles(gray)
        patches = _gradient_patches(tiles, span=3, turns=1)
        descriptors.append(np.hstack([patches.descriptors, _places(*tiles.shape[:2], 3)]))
        weights.append(patches.weights)
    return Patches(np.vstack(descriptors), np.concatenate(weights))


def color_patches(image: Picture) -> Patches:
    """The mean and the spread of brightness and of two colour differences, around every second pixel."""
    planes = (_LUMA_CHROMA @ image.rgb.reshape(-1, 3).T).reshape(3, *image.rgb.shape[:2])
    planes[1:] /= np.sqrt(np.sqrt(planes[1] ** 2 + planes[2] ** 2 + 1e-3))  # most colours are dull: part them
    moments = np.array([cv2.pyrDown(plane) for plane in (*planes, *planes**2)])
    moments[3:] = np.sqrt(np.sqrt((moments[3:] - moments[:3] ** 2).clip(1e-5, 1)))
    return Patches(moments.reshape(6, -1).T, _centrality(*moments.shape[1:], span=1))


def _gradient_patches(tiles: Matrix, span: int, turns: int) -> Patches:
    """RootSIFT of each square of tiles, brought into the one of its poses that best fits a template.

    That costs one lookup, and spares the mixture from learning each pattern in every pose.
    """
    length, (rows, columns, _) = span * span * ORIENTATIONS, tiles.shape
    roots = np.sqrt(tiles).reshape(-1, ORIENTATIONS)
    windows = roots.take(_windows(rows, columns, span), axis=0).reshape(-1, length)
    poses, templates = _poses(span, turns)
    order = poses.take((windows @ templates).argmax(axis=1), axis=0)
    order += np.arange(0, windows.size, length)[:, None]
    descriptors = windows.take(order, mode="wrap")  # quicker than checking bounds
    energy = np.einsum("ij,ij->i", windows, windows)
    damping = 1 / (energy + FLAT * span**2)
    descriptors *= np.sqrt(damping)[:, None]
    return Patches(descriptors, energy * damping * _centrality(rows, columns, span))


@cache
def _poses(span: int, turns: int) -> tuple[Ids, Matrix]:
    """The order of a patch's values in each pose, and for each pose a column that scores its fit."""
    directions = np.arange(ORIENTATIONS)
    upright = np.arange(span * span * ORIENTATIONS).reshape(span, span, ORIENTATIONS)
    mirrored = upright[:, ::-1, ORIENTATIONS // 2 - directions]
    poses = np.array(
        [
            np.roll(np.rot90(side, turn), -turn * ORIENTATIONS // 4, axis=2).ravel()
            for side in (upright, mirrored)
            for turn in range(turns)
        ]
    )
    # Halfway between two directions, so that no two poses are bound to tie.
    angles = (directions - 0.5) * 2 * np.pi / ORIENTATIONS
    template = np.tile(np.cos(2 * angles) + np.cos(angles) / 2, span * span).astype(np.float32)
    return poses, template[poses.argsort()].T.copy()


@lru_cache(maxsize=256)
def _places(rows: int, columns: int, span: int) -> Matrix:
    """Each patch's distance from the vertical middle line, and its height, in sides of the picture."""
    x, y = ((np.arange(side - span + 1) + span / 2) / side - 0.5 for side in (columns, rows))
    return np.stack(np.meshgrid(abs(x), y), axis=-1, dtype=np.float32).reshape(-1, 2)


@lru_cache(maxsize=256)
def _centrality(rows: int, columns: int, span: int) -> Vector:
    return np.asarray(np.exp(-CENTRE_BIAS * np.square(_places(rows, columns, span)).sum(axis=1)))


@lru_cache(maxsize=64)
def _windows(rows: int, columns: int, span: int) -> Ids:
    """The numbers of each patch's tiles."""
    numbers = np.arange(rows * columns).reshape(rows, columns)
    return sliding_window_view(numbers, (span, span)).reshape(-1, span * span)
