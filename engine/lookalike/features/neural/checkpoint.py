"""A model's files, and the revision that names their content."""

import hashlib
from functools import cache
from pathlib import Path

import xxhash

from lookalike.errors import MethodError

SETTINGS = ["*config.json", "*.index.json", "*token*.json", "*.model", "vocab.*", "merges.txt"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


def folder_revision(folder: Path) -> str:
    """A hash of the weights and settings that `save_pretrained` wrote."""
    try:
        (folder / "config.json").stat()
        files = sorted(file for pattern in SETTINGS + WEIGHTS for file in folder.glob(pattern))
        hashes = [(file.name, _hash(file, file.stat().st_size, file.stat().st_ctime_ns)) for file in files]
    except OSError as error:
        raise MethodError(
            f"cannot read the model file {error.filename}: {error.strerror}. "
            "The model must be a folder written by save_pretrained()"
        ) from error
    return xxhash.xxh3_128_hexdigest(repr(hashes).encode())


@cache
def _hash(file: Path, *stamp: int) -> str:
    """The stamp makes the cache miss once the file has changed."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def hub_revision(model: str, revision: str | None) -> str:
    """The commit that a branch or tag names now or, offline, named when it was last downloaded."""
    return _download(model, revision, ["config.json"]).name


def model_folder(model: str, revision: str | None) -> Path:
    """Where a pinned model's files are, downloaded if need be."""
    if Path(model).is_absolute():
        return Path(model)
    for weights in WEIGHTS:
        folder = _download(model, revision, [*SETTINGS, weights])
        if any(folder.glob(weights)):
            break
    return folder


def _download(model: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(model, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")
        )
    except Exception as error:  # those of the hub's HTTP client pass through it too
        name = f"{model} at revision {revision}" if revision else model
        raise MethodError(
            f"{name} is not a folder, and cannot be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and the connection, and set HF_TOKEN if it is private"
        ) from error
