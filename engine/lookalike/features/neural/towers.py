"""The image and text halves of a Transformers model, as modules with one input and one output."""

import inspect
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModel, AutoTokenizer
from transformers.models.auto.image_processing_auto import AutoImageProcessor


class ImageTower(torch.nn.Module):  # type: ignore[misc]
    """From RGB bytes, batch x size x size x 3, to embeddings."""

    def __init__(self, folder: Path, size: int | None) -> None:
        super().__init__()
        self.model, untrained = _load(folder)
        # Classifiers are saved without their pooler, which Transformers then fills with random weights.
        self.pools = not any("pooler" in name for name in untrained)
        self.has_class_token = any("cls_token" in name for name, _ in self.model.named_parameters())

        # Every processor scales, shifts and perhaps reorders the channels: read that off four plain colours.
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        swatches = [Image.new("RGB", (64, 64), colour) for colour in ("#000", "#f00", "#0f0", "#00f")]
        processed = processor(swatches, return_tensors="pt")["pixel_values"]
        colours = processed[..., 0, 0]
        self.register_buffer("offset", colours[0].clone())
        self.register_buffer("gain", (colours[1:] - colours[0]) / 255)

        self.size: int = size or processed.shape[-1]
        stretches = "interpolate_pos_encoding" in inspect.signature(self._encode).parameters
        self.options = {"interpolate_pos_encoding": True} if stretches and size else {}

    @property
    def _encode(self) -> Any:
        return getattr(self.model, "get_image_features", self.model.forward)

    def forward(self, pixels: Tensor) -> Tensor:
        values = (pixels.float() @ self.gain + self.offset).permute(0, 3, 1, 2)
        output = self._encode(pixel_values=values, **self.options)
        if self.pools and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        return hidden[:, 0] if self.has_class_token else hidden.mean(1)


class TextTower(torch.nn.Module):  # type: ignore[misc]
    """From token ids and their mask, batch x 2 x length, to embeddings."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, _ = _load(folder)
        if not hasattr(self.model, "get_text_features"):
            raise ValueError("it has no text encoder, which `semantic` needs")
        settings = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.masks = "attention_mask" in settings.model_input_names
        self.tokenizer = getattr(settings, "backend_tokenizer", None) or Tokenizer.from_file(
            str(folder / "tokenizer.json")
        )
        # SigLIP reads its last position, so it must be padded to the length that it was trained on.
        length = min(settings.model_max_length, self.model.config.text_config.max_position_embeddings)
        self.tokenizer.enable_truncation(length)
        self.tokenizer.enable_padding(length=length, pad_id=settings.pad_token_id)

    def forward(self, tokens: Tensor) -> Tensor:
        mask = tokens[:, 1] if self.masks else None
        return self.model.get_text_features(input_ids=tokens[:, 0], attention_mask=mask).pooler_output


def _load(folder: Path) -> tuple[Any, set[str]]:
    """The model, and the names of the weights that its files lack."""
    model, report = AutoModel.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    untrained = set(report["missing_keys"])
    if lacking := sorted(name for name in untrained if "pooler" not in name and "mask_token" not in name):
        raise ValueError(f"its files lack weights such as {lacking[0]}")
    return model.requires_grad_(False), untrained
