"""Which model to run, and how."""

import importlib.util
import os
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeAlias, get_args

from lookalike.errors import InvalidInputError, MethodError, MissingExtraError
from lookalike.features.neural.checkpoint import folder_revision
from lookalike.runtime.child import Child

Precision: TypeAlias = Literal["int8", "float32"]
Side: TypeAlias = Literal["image", "text"]

SIZES = range(32, 1025)
PACKAGES = ("onnxruntime", "onnxscript", "torch", "transformers")


@dataclass(frozen=True)
class Network:
    """A model on the Hugging Face hub or in a folder."""

    model: str
    size: int | None = None  # the side of the square input; the model's own by default
    revision: str | None = None  # a branch, tag or commit; for a folder, the hash of its content
    precision: Precision | None = None  # float32 where there is a GPU, and int8 elsewhere

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model:
            raise InvalidInputError(f"model must be a hub name or a folder, as a string, not {self.model!r}")
        if self.size is not None and not (isinstance(self.size, int) and self.size in SIZES):
            raise InvalidInputError(f"size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {self.size!r}")
        if self.precision not in (None, *get_args(Precision)):
            raise InvalidInputError(f"precision must be int8 or float32, not {self.precision!r}")

    def pinned(self) -> Self:
        """With nothing left that could drift. Once pinned, this needs neither the hub nor PyTorch."""
        if not all(map(importlib.util.find_spec, PACKAGES)):
            raise MissingExtraError(f"the model {self.model}", "neural")
        model, revision = self._located()
        precision = self.precision or ("float32" if has_gpu() else "int8")
        return replace(self, model=model, revision=revision, precision=precision)

    def _located(self) -> tuple[str, str]:
        """A hub name and a commit, or an absolute path and the hash of its content."""
        folder = Path(os.path.expanduser(self.model))
        if not folder.is_absolute():
            if self.revision and re.fullmatch("[0-9a-f]{40}", self.revision):
                return self.model, self.revision
            if not os.path.isdir(folder):
                return self.model, _commit(self.model, self.revision)
        path = os.path.abspath(folder)
        revision = folder_revision(Path(path))
        if self.revision not in (None, revision):
            raise MethodError(
                f"the model in {path} has changed since the index was built with it. "
                "Put its old files back, or build a new index"
            )
        return path, revision


@cache
def has_gpu() -> bool:
    return Child("looking for a GPU", f"{__package__}.gpu:find_gpu").result() is not None


@cache
def _commit(model: str, revision: str | None) -> str:
    return str(Child("finding the model", f"{__package__}.checkpoint:hub_revision", model, revision).result())
