"""Run an exported model with ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.images.picture import Pixels
from lookalike_indexes import Matrix

MODEL_FILE = "model.onnx"
OVERFLOW_FILE = "overflow.onnx"
TOKENIZER_FILE = "tokenizer.json"
QUERY_THREADS = 4


class Encoder:
    """One side of a model, image or text. It is safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to Microsoft from import onwards
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Build workers are held to one thread by this variable, which ONNX Runtime does not read itself.
        is_worker = os.environ.get("OMP_NUM_THREADS") == "1"
        options.intra_op_num_threads = 1 if is_worker else min(QUERY_THREADS, os.cpu_count() or 1)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        start = partial(
            onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"]
        )
        if overflows(start(folder / OVERFLOW_FILE)):
            # An exact kernel. It is only for CPUs that need it, since it takes half as long again.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = start(folder / MODEL_FILE)
        (self._input,) = self._session.get_inputs()

    @property
    def size(self) -> int:
        """The side of an image encoder's input."""
        return int(self._input.shape[1])

    def __call__(self, inputs: NDArray[Any]) -> Matrix:
        # One at a time is as fast on a CPU, and no input then shares a quantisation scale with another.
        return unit_rows([self._session.run(None, {self._input.name: row[None]})[0][0] for row in inputs])


def overflows(session: Any) -> bool:
    """Without VNNI, x86 adds pairs of 8-bit products in 16 bits. This sum is too large for that."""
    (total,) = session.run(None, {"ones": np.ones((1, 2), dtype=np.float32)})
    return bool(abs(total.item() - 2 * 127) > 1)


def squares(images: Sequence[Pixels], size: int) -> Pixels:
    """Whole images, squeezed to a square with the filter that such models are trained with."""
    return np.array([Image.fromarray(rgb).resize((size, size), Image.Resampling.BICUBIC) for rgb in images])


def tokens(tokenizer: Any, texts: Sequence[str]) -> NDArray[np.int64]:
    """Token ids and their mask, texts x 2 x length."""
    encodings = (tokenizer.encode(text.encode(errors="replace").decode()) for text in texts)
    return np.array([(encoding.ids, encoding.attention_mask) for encoding in encodings], dtype=np.int64)


def unit_rows(rows: Any) -> Matrix:
    matrix = np.asarray(rows, dtype=np.float32)
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12))
