"""How much a match between two local features says."""

import numpy as np

from lookalike.features.objects.local_features import Frames
from lookalike.features.objects.vocabulary import BITS
from lookalike_indexes import Ids, Vector
from lookalike_indexes.records import Matches

RADIUS = 21  # bits
HAMMING_SCALE = 17.0
OTHER_COLOUR = 0.2  # what is left of a match between unlike colours
COLOUR_SCALE = 0.36
TURNED = 0.6  # what is left of a vote at a quarter turn or more: most things are photographed upright
CROWD_IMAGES = 500  # a feature's weight halves if it has one perfect match in every so many images
PRIOR_IMAGES = 100  # keeps the matches of a tiny collection from looking like a crowd

_KERNEL = np.exp(-((np.arange(BITS + 1) / HAMMING_SCALE) ** 2)).astype(np.float32)


def likeness(matches: Matches) -> Vector:
    return _KERNEL.take(matches.hamming)


def rarity(features: Ids, weights: Vector, images: int) -> Vector:
    """For each match, near 1 if its query feature matches little else among that many images."""
    crowd = np.bincount(features, weights) * (CROWD_IMAGES / (images + PRIOR_IMAGES))
    return (1 / (1 + crowd)).astype(np.float32).take(features)


def colour_agreement(source: Frames, target: Frames) -> Vector:
    closeness = np.exp(-((np.abs(source.colour - target.colour) / COLOUR_SCALE) ** 2))
    return np.asarray(OTHER_COLOUR + (1 - OTHER_COLOUR) * closeness)


def uprightness(source: Frames, target: Frames) -> Vector:
    turn = target.pose * source.pose.conj()
    return np.asarray(TURNED + (1 - TURNED) * np.maximum(turn.real / np.abs(turn), 0) ** 4)


def without_bursts(weights: Vector, features: Ids, matches: Matches) -> Vector:
    """A feature with several matches in one image shares its weight out (Jégou, Douze and Schmid, 2009).

    Otherwise bricks, leaves and print would outvote everything else.
    """
    shared = weights * weights
    for side in (features, matches.tag):
        _, groups = np.unique(matches.id << 32 | side, return_inverse=True)
        shared /= np.sqrt(np.bincount(groups, weights)).take(groups)
    return shared
