"""Real neural embeddings for benchmarks, hundreds of thousands from a few thousand images.

- `tokens`: the 64 patch tokens that DINOv2-small makes of an image at 112 px, of 384 values.
- `regions`: SigLIP's embedding, of 768 values, pooled over each of 160 rectangles of an image's tokens.
- `mixtures`: SigLIP's embeddings of whole images, three at a time in random shares.

All have unit length. Queries come from images that give no rows. SigLIP's have words as queries too.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from patch_vectors import CACHE, QUERIES, QUERY_IMAGES, cache_stem, image_files
from stopwatch import run

KINDS = ("tokens", "regions", "mixtures")
SIGLIP = "google/siglip-base-patch16-224"
REGIONS = 160
BATCH = 16
THINGS = "dog cat horse elephant bird fish flower tree mountain beach river city bus car boat aeroplane house"
THINGS += " church bridge woman child crowd meal bottle chair watch guitar logo sunset"
PHRASES = ("a {}", "a photo of a red {}", "a {} in the snow", "a drawing of a {}", "a {} at night")
PHRASES += ("a close-up of a {}", "an old {} seen from far away")


def embeddings(folders, kind, rows):
    """The rows, as a memory map, and the sets of queries by name. All are cached."""
    stem = cache_stem(image_files(folders), kind, rows)
    if not (CACHE / f"{stem}.npz").exists():
        run(sys.executable, __file__, kind, rows, *folders)  # PyTorch stays out of the process that has FAISS
    queries = dict(np.load(CACHE / f"{stem}.npz"))
    return np.memmap(CACHE / f"{stem}.f32", np.float32, "r").reshape(rows, -1), queries


def batches(files, side, mean, deviation):
    import torch

    for start in range(0, len(files), BATCH):
        images = [Image.open(file).convert("RGB").resize((side, side)) for file in files[start:][:BATCH]]
        pixels = (np.stack(images) / 255 - mean) / deviation
        yield torch.from_numpy(pixels).permute(0, 3, 1, 2).bfloat16()


def tokens(files):
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").bfloat16()
    for pixels in batches(files, 112, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]):
        yield unit(model(pixels).last_hidden_state[:, 1:].flatten(0, 1))


def regions(files):
    """Each image's first row is of all of it."""
    import torch
    from transformers import AutoModel

    vision = AutoModel.from_pretrained(SIGLIP).bfloat16().vision_model
    head, random = vision.head.float(), np.random.default_rng(0)
    vision.use_head = False
    spans = [(start, start + length) for length in range(3, 15) for start in range(15 - length)]
    inside = np.array([(start <= np.arange(14)) & (np.arange(14) < stop) for start, stop in spans])
    outside = torch.from_numpy(
        ~np.array([np.outer(a, b).ravel() for a, b in itertools.product(inside, inside)])
    )
    for pixels in batches(files, 224, 0.5, 0.5):
        for grid in vision(pixels).last_hidden_state.float()[:, None]:
            masks = outside[[-1, *random.choice(len(outside) - 1, REGIONS - 1, replace=False)]]
            pooled = head.attention(head.probe.expand(1, REGIONS, -1), grid, grid, attn_mask=masks)[0][0]
            yield unit(pooled + head.mlp(head.layernorm(pooled)))


def words():
    from transformers import AutoModel, AutoTokenizer

    texts = [phrase.format(thing) for phrase in PHRASES for thing in THINGS.split()]
    ids = AutoTokenizer.from_pretrained(SIGLIP)(texts, padding="max_length", return_tensors="pt").input_ids
    return unit(AutoModel.from_pretrained(SIGLIP).bfloat16().text_model(ids).pooler_output)


def mixed(whole, count):
    random = np.random.default_rng(0)
    for start in range(0, count, 10_000):
        size = min(10_000, count - start)
        parts, shares = whole[random.integers(len(whole), size=(size, 3))], random.dirichlet([1] * 3, size)
        yield unit(np.einsum("ijk,ij->ik", parts, shares))


def unit(rows):
    rows = np.asarray(rows if isinstance(rows, np.ndarray) else rows.float(), np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def write(kind, rows, folders):
    files = image_files(folders)
    if kind == "mixtures":
        base, queries = embeddings(folders, "regions", rows)
        parts = mixed(np.array(base[::REGIONS]), rows)
    else:
        embed, each = (tokens, 64) if kind == "tokens" else (regions, REGIONS)
        unseen = np.vstack(list(embed(files[:QUERY_IMAGES])))
        queries = {"images": np.random.default_rng(0).permutation(unseen)[:QUERIES]}
        queries |= {"words": words()} if kind == "regions" else {}
        parts = embed(files[QUERY_IMAGES:][: -(-rows // each)])
    stem, left = cache_stem(files, kind, rows), rows
    with (CACHE / f"{stem}.f32").open("wb") as file:
        for part in parts:
            file.write(part[:left])
            left -= len(part[:left])
    if left:
        sys.exit(f"These images give only {rows - left:,} rows of the {rows:,} wanted.")
    np.savez(CACHE / f"{stem}.npz", **queries)


if __name__ == "__main__":
    import torch

    with torch.inference_mode():
        write(sys.argv[1], int(sys.argv[2]), list(map(Path, sys.argv[3:])))
