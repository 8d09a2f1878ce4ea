"""Compare a neural method with a plain batched Transformers loop: build rate and precision, in one run.

    python tools/benchmarks/neural.py FOLDER --method semantic --per-class 20

FOLDER has a folder of images for each class. The loop's time leaves out its imports and loading the model.
The build's includes starting workers, loading the model and writing the index, but not the one-off export.
"""

import argparse
import tempfile
import time
from pathlib import Path

import loky
import numpy as np
from PIL import Image

import lookalike
from lookalike.methods.registry import parse_method
from stopwatch import header, row

K = 10
BATCH = 32


def plain_loop(method, files, names, threads):
    """Seconds, image embeddings and class name embeddings, as the Transformers manual has it."""
    import torch
    from transformers import AutoModel, AutoProcessor

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    model = AutoModel.from_pretrained(method.model, revision=method.revision)
    processor = AutoProcessor.from_pretrained(method.model, revision=method.revision)
    encode = getattr(model, "get_image_features", model)

    start = time.perf_counter()
    batches = []
    for first in range(0, len(files), BATCH):
        images = [Image.open(file).convert("RGB") for file in files[first : first + BATCH]]
        batches.append(encode(**processor(images=images, return_tensors="pt")).pooler_output.flatten(1))
    seconds = time.perf_counter() - start

    images, texts = torch.nn.functional.normalize(torch.cat(batches)).numpy(), None
    if method.name == "semantic":
        inputs = processor(text=names, padding="max_length", return_tensors="pt")
        texts = model.get_text_features(**inputs).pooler_output.numpy()
    return seconds, images, texts


def run_plain(method, files, names, cores):
    """Images a second, and the positions of the best files for each file and for each name."""
    with loky.ProcessPoolExecutor(1) as process:  # PyTorch stays away from FAISS
        seconds, images, texts = process.submit(plain_loop, method, files, names, cores).result()
    similarities = images @ images.T
    np.fill_diagonal(similarities, -np.inf)
    by_name = None if texts is None else np.argsort(-texts @ images.T)[:, :K]
    return len(files) / seconds, np.argsort(-similarities)[:, :K], by_name


def run_lookalike(method, files, names, cores):
    position = {str(file): number for number, file in enumerate(files)}

    def positions(results):
        return np.array([[position[hit.key] for hit in hits] for hits in results])

    with (
        tempfile.TemporaryDirectory() as folder,
        lookalike.Collection.create(Path(folder, "index"), method) as collection,
    ):
        start = time.perf_counter()
        collection.add(files, workers=cores)
        seconds = time.perf_counter() - start
        by_image = positions(collection.search(file, K, exclude=[file]) for file in files)
        by_name = None
        if method.name == "semantic":
            by_name = positions(collection.search_text(name, K) for name in names)
    return len(files) / seconds, by_image, by_name


def precision(found, wanted):
    return f"{100 * np.mean(found == wanted[:, None]):.1f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", default="neural", help="with any options, as in neural:size=112")
    parser.add_argument("--per-class", type=int, help="use only the first images of each class")
    parser.add_argument("--cores", type=int, default=loky.cpu_count(), help="workers, or PyTorch's threads")
    parser.add_argument("--no-plain", action="store_true", help="leave out the Transformers loop")
    arguments = parser.parse_args()

    folders = sorted(path for path in arguments.folder.resolve().iterdir() if path.is_dir())
    classes = [sorted(folder.iterdir())[: arguments.per_class] for folder in folders]
    files = [file for members in classes for file in members]
    labels = np.repeat(np.arange(len(classes)), [len(members) for members in classes])
    names = [folder.name.replace("_", " ") for folder in folders]
    method = parse_method(arguments.method).pinned()

    print(
        f"{method.model}, {method.precision}; {len(files)} images in {len(classes)} classes; query left out"
    )
    runs = {"lookalike": run_lookalike}
    if not arguments.no_plain:
        runs = {"Transformers loop": run_plain} | runs
    header("", "images a second", "against the first", "P@10 by image", "P@10 by class name")
    rates = []
    for label, run in runs.items():
        rate, by_image, by_name = run(method, files, names, arguments.cores)
        rates.append(rate)
        named = "" if by_name is None else precision(labels[by_name], np.arange(len(names)))
        row(label, f"{rate:.1f}", f"{rate / rates[0]:.1f}", precision(labels[by_image], labels), named)


if __name__ == "__main__":
    main()
