"""A million rows of the papers' features, without extracting a million images.

Real images are indexed with `two-layer` and `som-dwt`. Each row is then a weighted mean of the vectors of
three of them, as for a collage: the heaviest has at least half of the weight, and gives its colour cluster.
Queries are the real vectors of images that are in no collage.
"""

import shutil

import numpy as np
import xxhash

from lookalike import Collection
from lookalike_indexes.database import Database
from patch_vectors import CACHE, image_files

IMAGES = 5000
QUERIES = 100
BATCH = 16_384


def real_collection(folders):
    files = image_files(folders)[:IMAGES]
    path = CACHE / f"papers-{xxhash.xxh3_64_hexdigest(repr(files).encode())[:8]}"
    collection = Collection.open(path) if path.exists() else Collection.create(path, ["two-layer", "som-dwt"])
    if len(collection) < len(files):
        collection.add(files)
    return collection


def collage_collection(folders, rows, path):
    real = real_collection(folders)
    with real.reading() as view:
        ids = np.random.default_rng(0).permutation(view.pool().ids)
        vectors = {name: view.snapshot.vectors(name, ids)[0] for name in view.snapshot.manifest.spaces}
        label = view.methods[1].cluster.key
    queries = [{name: matrix[row] for name, matrix in vectors.items()} for row in range(QUERIES)]

    random = np.random.default_rng(0)
    with Database(shutil.copytree(real.path, path)).writer() as writer:
        with writer.transaction() as transaction:
            transaction.remove(ids)
        for start in range(0, rows, BATCH):
            numbers = range(start, min(rows, start + BATCH))
            parts = random.integers(QUERIES, len(ids), size=(len(numbers), 3))
            weights = np.float32(random.dirichlet([1, 1, 1], len(numbers)) + [1, 0, 0]) / 2  # noqa: RUF005
            with writer.transaction() as transaction:
                new_ids = transaction.add([f"collage-{number}" for number in numbers])
                for name, matrix in vectors.items():
                    mixed = np.einsum("rp,rpv->rv", weights, matrix[parts])
                    transaction.put_vectors(name, new_ids, matrix[parts[:, 0]] if name == label else mixed)
        writer.tidy()
    return Collection.open(path), queries
