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


def collage_collection(folders, rows):
    """The collection, which is cached beside the patches, and its queries."""
    real = real_collection(folders)
    with real.reading() as reading:
        ids = np.random.default_rng(0).permutation(reading.ids())
        vectors = {name: reading.snapshot.vectors(name, ids)[0] for name in reading.snapshot.manifest.spaces}
        label = reading.models.methods[1].cluster.key
    path = real.path.with_name(f"{real.path.name}-{rows}")
    if not path.exists():
        unfinished = path.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        with Database(shutil.copytree(real.path, unfinished)).writer() as writer:
            with writer.transaction() as transaction:
                transaction.remove(ids)
            add_collages(writer, {name: matrix[QUERIES:] for name, matrix in vectors.items()}, label, rows)
        unfinished.rename(path)
    return Collection.open(path), [{name: vectors[name][row] for name in vectors} for row in range(QUERIES)]


def add_collages(writer, vectors, label, rows):
    random = np.random.default_rng(0)
    for start in range(0, rows, BATCH):
        numbers = range(start, min(rows, start + BATCH))
        parts = random.integers(len(vectors[label]), size=(len(numbers), 3))
        weights = np.float32(random.dirichlet([1, 1, 1], len(numbers)) / 2)
        weights[:, 0] += 0.5
        with writer.transaction() as transaction:
            ids = transaction.add([f"collage-{number}" for number in numbers])
            for name, matrix in vectors.items():
                mixed = np.einsum("rp,rpv->rv", weights, matrix[parts])
                transaction.put_vectors(name, ids, matrix[parts[:, 0]] if name == label else mixed)
    writer.tidy()
