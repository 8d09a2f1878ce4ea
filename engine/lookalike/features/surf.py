"""SURF descriptors at interest points (Bay, Tuytelaars and Van Gool, 2006), from mahotas."""

import numpy as np

from lookalike.errors import MissingExtraError
from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

LENGTH = 64


def surf(gray: Pixels) -> Matrix:
    """One descriptor a row. A picture with no interest points gets a single one of zeros."""
    try:
        from mahotas.features.surf import surf as describe
    except ImportError as error:
        raise MissingExtraError("descriptor=surf", "surf") from error
    descriptors = describe(gray, descriptor_only=True)
    return np.asarray(descriptors if len(descriptors) else np.zeros((1, LENGTH)), np.float32)
