"""Convert one side of a model to ONNX, and check the result against PyTorch. Runs in a child process."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from sklearn.datasets import load_sample_images

from lookalike.errors import MethodError
from lookalike.features.neural.checkpoint import model_folder
from lookalike.features.neural.encoder import (
    MODEL_FILE,
    OVERFLOW_FILE,
    TOKENIZER_FILE,
    Encoder,
    squares,
    tokens,
    unit_rows,
)
from lookalike.features.neural.int8 import OVERFLOW_MODEL, quantized
from lookalike.features.neural.network import Network, Side
from lookalike.features.neural.towers import ImageTower, TextTower

PROBE_TEXTS = ["a red bus", "two children fly a kite on the beach at sunset"]
LEAST_COSINE = 0.98  # between PyTorch's embedding of a probe and the export's


def export(options: dict[str, Any], side: Side, destination: str) -> None:
    network = Network(**options)
    source = model_folder(network.model, network.revision)
    probes: NDArray[Any]
    try:
        if side == "image":
            tower = ImageTower(source, network.size)
            probes = squares(load_sample_images().images, tower.size)
        else:
            tower = TextTower(source)
            tower.tokenizer.save(str(Path(destination, TOKENIZER_FILE)))
            probes = tokens(tower.tokenizer, PROBE_TEXTS)
        _save(tower.eval(), probes, Path(destination), int8=network.precision == "int8")
    except Exception as error:  # any model may fail in its own way
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        name = f"{network.model} at size {network.size}" if network.size else network.model
        raise MethodError(f"cannot use {name} to describe {side}s: {cause}. Choose another model") from error


def _save(tower: torch.nn.Module, probes: NDArray[Any], folder: Path, *, int8: bool) -> None:
    onnx.save(onnx.parser.parse_model(OVERFLOW_MODEL), folder / OVERFLOW_FILE)
    inputs = torch.from_numpy(probes)
    expected = unit_rows(tower(inputs))

    def is_faithful(module: torch.nn.Module) -> bool:
        # Opset 23 has attention as one operator.
        program = torch.onnx.export(module, (inputs[:1],), opset_version=23, verbose=False)
        program.save(folder / MODEL_FILE, external_data=True)
        return bool(np.sum(Encoder(folder)(probes) * expected, axis=1).min() >= LEAST_COSINE)

    # Some models do not bear 8 bits. They stay in float32, of which int8 is only an approximation.
    if not (int8 and is_faithful(quantized(tower))) and not is_faithful(tower):
        raise ValueError("it gives other embeddings in ONNX Runtime than in PyTorch")
