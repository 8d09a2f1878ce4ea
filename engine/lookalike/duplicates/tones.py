"""Undoing what an edit did to the whole picture: brightness, contrast, grey, blur and sharpening.

The model is kept stiff, since a free tone curve could paint out a small subject.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.changes import contrast
from lookalike.images.picture import Pixels
from lookalike_indexes import Ids, Matrix

Side: TypeAlias = Literal[0, 1]

_SAMPLES = 1500
_LINES = 48
_OUTLIER = 10  # grey levels
LUMA = np.array([0.299, 0.587, 0.114])
_BENDS = 255 * np.linspace(0, 1, 256)[:, None] ** np.array([0, 0.5, 1, 2])
_RANDOM = np.random.default_rng(0).random(8 * _SAMPLES)


@dataclass(frozen=True)
class Toned:
    """Two aligned pictures, one made as like the other as a global edit can."""

    colours: tuple[Pixels, Pixels]
    grays: tuple[Matrix, Matrix]  # lightly blurred
    poorer: Side | None  # the one that has lost its colour, highlights or shadows


def match_tones(pictures: tuple[Pixels, Pixels], valid: Pixels, grey: Side | None) -> Toned | None:
    """`grey` is the only one of the two without colour. None if no edit could relate their tones."""
    at = _sample(pictures[0], valid)
    first, second = (cv2.blur(rgb, (3, 3)).reshape(-1, 3)[at].astype(float) for rgb in pictures)
    used = np.abs(np.hstack([first, second]) - 126.5).max(axis=1) < 124
    if np.count_nonzero(used) < 0.02 * _SAMPLES:
        used[:] = True
    gain, offset = dominant_line(first[used] @ LUMA, second[used] @ LUMA, (1, 0))
    if not 0.3 < gain < 3.3:
        return None
    # What was clipped cannot be brought back, so the richer picture imitates the poorer.
    clipped = _overflow(gain * first + offset) - _overflow((second - offset) / gain)
    target: Side = grey if grey is not None else 1 if clipped >= 0 else 0
    curve = np.arange(256) * gain + offset if target else (np.arange(256) - offset) / gain
    if grey is None:
        curve = _bent(curve, (first, second)[1 - target][used].ravel(), (first, second)[target][used].ravel())
    toned = np.asarray(cv2.LUT(pictures[1 - target], np.clip(curve + 0.5, 0, 255).astype(np.uint8)), np.uint8)
    wanted = _smoothed(cv2.cvtColor(pictures[target], cv2.COLOR_RGB2GRAY))
    predicted = _imitation(toned, wanted, at, in_colour=grey is None)
    poorer = target if grey is not None or abs(clipped) > 0.5 else None
    if target:
        return Toned((toned, pictures[1]), (predicted, wanted), poorer)
    return Toned((pictures[0], toned), (wanted, predicted), poorer)


def dominant_line(
    source: NDArray[Any], target: NDArray[Any], guess: tuple[float, float]
) -> tuple[float, float]:
    """The gain and offset that most of the pixels follow, whatever a caption covers."""
    first, second = (_RANDOM[: 2 * _LINES] * len(source)).astype(int).reshape(2, -1)
    apart = np.abs(source[first] - source[second]) > _OUTLIER
    first, second = first[apart], second[apart]
    gains = np.append(guess[0], (target[first] - target[second]) / (source[first] - source[second]))
    offsets = np.append(guess[1], target[first] - gains[1:] * source[first])
    misses = np.abs(gains[:, None] * source[::3] + offsets[:, None] - target[::3])
    best = np.minimum(misses, 2 * _OUTLIER).sum(axis=1).argmin()
    table = np.column_stack([source, np.ones(len(source))])
    gain, offset = _fit(table, target, np.array([gains[best], offsets[best]]))
    return float(gain), float(offset)


def _bent(line: NDArray[Any], source: NDArray[Any], target: NDArray[Any]) -> NDArray[Any]:
    """The line as a change of gamma would bend it, if that fits much better."""
    levels, wanted = source[::2].astype(int), target[::2]
    straight = np.abs(line[levels] - wanted).clip(max=_OUTLIER).mean()
    if straight < 1.5:
        return line
    bent: NDArray[Any] = line + _BENDS @ _fit(_BENDS[levels], wanted - line[levels], np.zeros(4))
    return bent if np.abs(bent[levels] - wanted).clip(max=_OUTLIER).mean() < 0.7 * straight else line


def _imitation(rgb: Pixels, wanted: Matrix, at: Ids, *, in_colour: bool) -> Matrix:
    gray = _smoothed(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    terms = [gray, cv2.multiply(gray, gray, scale=1 / 255), cv2.Laplacian(gray, -1)]
    if not in_colour:  # programs weigh the channels differently
        terms += [_smoothed(rgb[..., channel]) - gray for channel in (0, 2)]
    table = np.column_stack([*(term.ravel()[at] for term in terms), np.ones(len(at))])
    *weights, constant = _fit(table, wanted.ravel()[at], np.eye(len(terms) + 1)[0]).tolist()
    predicted = np.full_like(gray, constant)
    for weight, term in zip(weights, terms, strict=True):
        cv2.scaleAdd(term, weight, predicted, dst=predicted)
    np.clip(predicted, 0, 255, out=predicted)
    return predicted


def _overflow(levels: NDArray[Any]) -> float:
    return float(np.abs(levels - np.clip(levels, 0, 255)).mean())


def _smoothed(gray: NDArray[Any]) -> Matrix:
    return np.asarray(cv2.GaussianBlur(gray.astype(np.float32), (5, 5), 1.0))


def _sample(rgb: Pixels, valid: Pixels) -> Ids:
    """Half anywhere and half on edges: a page is nearly all paper, and its ink must count too."""
    at: Ids = (_RANDOM * valid.size).astype(np.int64)
    at = at[valid.ravel()[at] > 0]
    on_edge = contrast(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), 3).ravel()[at] > 20
    return np.concatenate([at[: _SAMPLES // 2], at[on_edge][-_SAMPLES // 2 :]])


def _fit(table: NDArray[Any], wanted: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """Least squares that sets outliers aside, and stays put where the data say nothing."""
    for _ in range(3):
        misses = wanted - table @ weights
        typical = np.partition(np.abs(misses), len(misses) // 2)[len(misses) // 2]
        weighted = table.T / (1 + (misses / max(_OUTLIER / 2, 2 * typical)) ** 2) ** 2
        weights = weights + np.linalg.solve(weighted @ table + np.eye(len(weights)), weighted @ misses)
    return weights
