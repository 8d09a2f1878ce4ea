"""SURF descriptors at interest points (Bay, Tuytelaars and Van Gool, 2006), from mahotas."""

from importlib import import_module
from types import ModuleType

import numpy as np

from lookalike.errors import MissingExtraError
from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

LENGTH = 64


def surf(gray: Pixels) -> Matrix:
    """One descriptor a row. A picture with no interest points gets a single one of zeros."""
    descriptors = import_surf().surf(gray, descriptor_only=True)
    return np.asarray(descriptors if len(descriptors) else np.zeros((1, LENGTH)), np.float32)


def import_surf() -> ModuleType:
    try:
        return import_module("mahotas.features.surf")
    except ImportError as error:
        raise MissingExtraError("descriptor=surf", "surf") from error
