"""Run the image side of a model with PyTorch, on a GPU. For build workers only."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import torch

from lookalike.features.neural.checkpoint import model_folder
from lookalike.features.neural.encoder import squares, unit_rows
from lookalike.features.neural.network import Network
from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

if TYPE_CHECKING:
    from lookalike.features.neural.towers import ImageTower


@cache
def find_gpu() -> str | None:
    """PyTorch's name for the machine's accelerator, such as "cuda" or "mps"."""
    device = torch.accelerator.current_accelerator(check_available=True)
    return None if device is None else str(device.type)


def embed(network: Network, images: Sequence[Pixels], device: str) -> Matrix:
    tower = _load(network, device)
    with torch.inference_mode():
        return unit_rows(tower(torch.from_numpy(squares(images, tower.size)).to(device)).cpu().numpy())


@cache
def _load(network: Network, device: str) -> "ImageTower":
    from huggingface_hub.utils import disable_progress_bars
    from transformers.utils import logging

    from lookalike.features.neural.towers import ImageTower  # Transformers takes seconds to import

    disable_progress_bars()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    # Queries are described on the CPU, and must meet the same vectors: no TensorFloat-32.
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    tower: ImageTower = (
        ImageTower(model_folder(network.model, network.revision), network.size).eval().to(device)
    )
    return tower
