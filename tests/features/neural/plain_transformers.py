"""Expected embeddings from plain Transformers. A script, since the tests' own process has FAISS.

It writes small random models of several kinds to the given folder, exports them, and saves `expected.npz`.
"""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
import transformers as hub
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from lookalike.errors import MethodError
from lookalike.features.neural import export, gpu
from lookalike.features.neural.checkpoint import model_folder
from lookalike.features.neural.network import Network

LAYERS = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
WORDS = ["<pad>", "<unk>", "a", "cat", "cup", "of", "coffee", "<end>"]
SQUARE = {"height": 32, "width": 32}


def write_small_models(folder):
    torch.manual_seed(0)
    vision = {"image_size": 32, "patch_size": 8, **LAYERS}
    text = {"vocab_size": len(WORDS), "max_position_embeddings": 8, "eos_token_id": 7, **LAYERS}
    words = Tokenizer(models.WordLevel({word: id_ for id_, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 7)])
    parts = {
        "classifier": [
            hub.ViTForImageClassification(hub.ViTConfig(**vision)),
            hub.ViTImageProcessorPil(size=SQUARE),
        ],
        "convolutional": [
            hub.ResNetModel(hub.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])),
            hub.MobileViTImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE),  # it gives BGR
        ],
        "clip": [
            hub.CLIPModel(hub.CLIPConfig(text_config=text, vision_config=vision, projection_dim=16)),
            hub.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE),
            hub.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>"),
        ],
    }
    for name in parts:
        for part in parts[name]:
            part.save_pretrained(folder / name)


def pixel_values(model, images, size):
    squares = [Image.fromarray(rgb).resize((size, size), Image.Resampling.BICUBIC) for rgb in images]
    processor = hub.AutoImageProcessor.from_pretrained(model)
    return processor(squares, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values


def small_models(folder, images, texts):
    write_small_models(folder)
    classifier, convolutional, clip = (folder / name for name in ("classifier", "convolutional", "clip"))
    for model, side, size in [(convolutional, "image", None), (clip, "image", 48), (clip, "text", None)]:
        (model / side).mkdir()
        export.export({"model": str(model), "size": size, "precision": "int8"}, side, str(model / side))
    load = hub.AutoModel.from_pretrained
    words = hub.AutoTokenizer.from_pretrained(clip)(texts, padding=True, return_tensors="pt")
    larger = pixel_values(clip, images, 48)
    return {
        "classifier": load(classifier)(pixel_values(classifier, images, 32)).last_hidden_state[:, 0],
        "classifier on a device": gpu.embed(Network(str(classifier)), images, "cpu"),
        "convolutional": load(convolutional)(pixel_values(convolutional, images, 32)).pooler_output.flatten(
            1
        ),
        "clip image": load(clip).get_image_features(larger, interpolate_pos_encoding=True).pooler_output,
        "clip text": load(clip).get_text_features(words.input_ids, words.attention_mask).pooler_output,
    }


def dinov2(images, _):
    folder = model_folder("facebook/dinov2-small", None)
    return {"dinov2": hub.AutoModel.from_pretrained(folder)(pixel_values(folder, images, 224)).pooler_output}


def siglip(images, texts):
    folder = model_folder("google/siglip-base-patch16-224", None)
    model = hub.AutoModel.from_pretrained(folder)
    words = hub.AutoTokenizer.from_pretrained(folder)(texts, padding="max_length", return_tensors="pt")
    return {
        "siglip image": model.get_image_features(pixel_values(folder, images, 224)).pooler_output,
        "siglip text": model.get_text_features(**words).pooler_output,
    }


if __name__ == "__main__":
    folder, texts = Path(sys.argv[1]), sys.argv[2:]
    images = list(np.load(folder / "images.npy"))
    with torch.no_grad():
        expected = small_models(folder, images, texts)
        for real_model in (dinov2, siglip):
            with suppress(MethodError):  # it cannot be downloaded, and its tests are skipped
                expected |= real_model(images, texts)
    unit = {name: torch.nn.functional.normalize(torch.as_tensor(rows)) for name, rows in expected.items()}
    np.savez(folder / "expected.npz", **unit)
