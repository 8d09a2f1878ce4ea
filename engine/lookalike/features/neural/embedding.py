"""The embedding of a pretrained neural network."""

import multiprocessing
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import psutil

from lookalike.features.feature import Feature
from lookalike.features.neural.cache import exported, load_encoder, load_tokenizer
from lookalike.features.neural.encoder import squares, tokens
from lookalike.features.neural.network import Network, has_gpu
from lookalike.images.picture import Picture
from lookalike_indexes import Matrix, Vector

GPU_WORKERS = 4  # each holds a copy of the model and a context in the GPU's memory
WORKER_BYTES = 300_000_000  # beside the weights


@dataclass(frozen=True)
class Embedding(Feature):
    """A model's pooled output for the whole picture, at unit length: distance is sqrt(2 - 2 cosine)."""

    network: Network
    batch_size: ClassVar[int] = 16

    def prepare(self) -> None:
        exported(self.network.pinned(), "image")

    def worker_limit(self) -> int:
        network = self.network.pinned()
        if network.precision == "float32" and has_gpu():
            return GPU_WORKERS
        weights = sum(file.stat().st_size for file in exported(network, "image").iterdir())
        return max(1, int(psutil.virtual_memory().available) // (WORKER_BYTES + 2 * weights))

    def extract(self, image: Picture) -> Vector:
        vector: Vector = self.extract_batch([image])[0]
        return vector

    def extract_batch(self, images: Sequence[Picture]) -> Matrix:
        network, pixels = self.network.pinned(), [image.rgb for image in images]
        if network.precision == "float32" and _may_import_torch():
            from lookalike.features.neural import gpu

            if device := gpu.find_gpu():
                return gpu.embed(network, pixels, device)
        encoder = load_encoder(network, "image")
        return encoder(squares(pixels, encoder.size))

    def extract_text(self, text: str) -> Vector:
        """Where a model such as CLIP puts some words, among the pictures."""
        network = self.network.pinned()
        vector: Vector = load_encoder(network, "text")(tokens(load_tokenizer(network), [text]))[0]
        return vector


def _may_import_torch() -> bool:
    """Only a worker process is sure never to load FAISS."""
    return multiprocessing.current_process().name != "MainProcess" and "faiss" not in sys.modules
