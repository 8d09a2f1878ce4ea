"""Exported models: made once for each user, and loaded once in each process."""

import dataclasses
import logging
import os
import tempfile
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from filelock import FileLock

from lookalike.errors import StorageError
from lookalike.features.neural.encoder import TOKENIZER_FILE, Encoder
from lookalike.features.neural.network import Network, Side
from lookalike.runtime.child import Child

EXPORT_VERSION = 1  # raise it when the same model would be exported differently

_log = logging.getLogger(__name__)
_loading = threading.Lock()


def exported(network: Network, side: Side) -> Path:
    """The folder with one side of a pinned model. The first call downloads and converts it."""
    if side == "text":
        network = dataclasses.replace(network, size=None)
    recipe = repr((EXPORT_VERSION, network.revision, network.size, network.precision))
    name = f"{Path(network.model).name}-{side}-{xxhash.xxh3_64_hexdigest(recipe.encode())}"
    folder = platformdirs.user_cache_path("lookalike") / "networks" / name
    try:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.exists():
                    _export(network, side, folder)
    except OSError as error:
        raise StorageError(
            f"cannot write the converted model to {folder.parent}: {error.strerror}. "
            "Make room there, or point XDG_CACHE_HOME at another folder"
        ) from error
    return folder


def _export(network: Network, side: Side, folder: Path) -> None:
    _log.info("Preparing %s for %ss. This happens once, and can take a few minutes.", network.model, side)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=folder.parent) as scratch:
        draft = Path(scratch, side)
        draft.mkdir()
        arguments = dataclasses.asdict(network), side, str(draft)
        Child("preparing the model", f"{__package__}.export:export", *arguments).result()
        network.pinned()  # fails if the model's folder changed meanwhile
        for file in draft.iterdir():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        draft.rename(folder)


def load_encoder(network: Network, side: Side) -> Encoder:
    folder = exported(network, side)
    with _loading:  # so that threads which arrive together share one copy
        return _load_encoder(folder)


@lru_cache(maxsize=8)
def _load_encoder(folder: Path) -> Encoder:
    try:
        return Encoder(folder)
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise StorageError(
            f"the converted model {folder} cannot be loaded. Delete it to have it remade"
        ) from error


@lru_cache(maxsize=8)
def load_tokenizer(network: Network) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(exported(network, "text") / TOKENIZER_FILE))
