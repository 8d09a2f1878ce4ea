"""Fitted models: named arrays, and the fingerprint that tells whether two are the same."""

import io
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

Model: TypeAlias = Mapping[str, NDArray[Any]]


def pack(model: Model) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **model)
    return packed.getvalue()


def unpack(raw: bytes) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(raw), allow_pickle=False))


def fingerprint(model: Model) -> str:
    """Empty for no model. It goes by the arrays, since a zip file's bytes depend on who wrote it."""
    digest = xxhash.xxh3_64()
    for name in sorted(model):
        array = np.asarray(model[name])
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest() if model else ""
