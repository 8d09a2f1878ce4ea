"""One query at a time among embeddings, beside the fastest indexes that run in a Python process.

    python tools/benchmarks/in_process.py KIND FOLDER... [--rows N] [--peer NAME]... [--keep]

The folders hold about 7,000 images. lookalike goes through `Collection.search`, with keys and no tuning.
Each peer is bare, on one thread, at the fastest setting whose recall is 0.99 on these very queries, or else
at its best. Those that are not installed are left out. With --keep, indexes of earlier runs serve again.
"""

import argparse
import json
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import faiss
import numpy as np

import embeddings
import patch_vectors
from lookalike import Collection
from lookalike_indexes.threads import OneThread
from scale import K, Truth
from stopwatch import duration, header, row, seconds

RECALL = 0.99
BEAMS = sorted({size << doublings for size in (8, 10, 12, 14) for doublings in range(7)} | {1024})
ROUNDS = 3


class Lookalike:
    def build(self, vectors, path):
        Collection.create(path, "vectors").add_vectors(map(str, range(len(vectors))), vectors)

    def ladders(self, path):
        photos = Collection.open(path)
        yield [("", lambda query: [hit.key for hit in photos.search(query, K)])]


class Faiss:
    def build(self, vectors, path):
        index = faiss.IndexHNSWFlat(vectors.shape[1], 24)
        index.hnsw.efConstruction = 80
        index.add(vectors)
        faiss.write_index(index, str(path / "index"))

    def ladders(self, path):
        """Lists of settings, each slower and more exact than the one before."""
        index = faiss.read_index(str(path / "index"))

        def search(beam, query):
            index.hnsw.efSearch = beam
            return index.search(query[None], K)[1][0]

        yield [(f"HNSW24, efSearch {beam}", partial(search, beam)) for beam in BEAMS]


class Usearch:
    def build(self, vectors, path):
        from usearch.index import Index

        index = Index(ndim=vectors.shape[1], metric="l2sq", dtype="f16", connectivity=24, expansion_add=80)
        index.add(np.arange(len(vectors)), vectors)
        index.save(str(path / "index"))

    def ladders(self, path):
        from usearch.index import Index

        index = Index.restore(str(path / "index"))

        def search(beam, query):
            index.expansion_search = beam
            return index.search(query, K, threads=1).keys

        yield [(f"f16, expansion {beam}", partial(search, beam)) for beam in BEAMS]


class Scann:
    def build(self, vectors, path):
        import scann

        is_unit = np.allclose(np.linalg.norm(vectors[:1000], axis=1), 1, atol=1e-3)
        builder = scann.scann_ops_pybind.builder(vectors, K, "dot_product" if is_unit else "squared_l2")
        builder.tree(2000, 100, training_sample_size=100_000)
        builder.score_ah(2, **({"anisotropic_quantization_threshold": 0.2} if is_unit else {}))
        builder.reorder(100).build().serialize(str(path))

    def ladders(self, path):
        import scann

        index = scann.scann_ops_pybind.load_searcher(str(path))

        def search(leaves, reorder, query):
            return index.search(query, K, reorder, leaves)[0]

        for reorder in (40, 100, 400):
            yield [(f"{beam} leaves, reorder {reorder}", partial(search, beam, reorder)) for beam in BEAMS]


SYSTEMS = {"lookalike": Lookalike(), "faiss": Faiss(), "usearch": Usearch(), "scann": Scann()}


def build_time(system, vectors, path, keep):
    record = path.with_suffix(".json")
    if not (keep and record.exists()):
        record.unlink(missing_ok=True)
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        record.write_text(json.dumps(seconds(system.build, vectors, path)))
    return json.loads(record.read_text())


def first_to_reach(ladder, truth):
    """By bisection: the setting, its search and its recall."""

    def recall(step):
        return truth.recall([np.resize(ladder[step][1](query), K) for query in truth.queries])

    low, high = 0, len(ladder) - 1
    while low < high:
        middle = (2 * low + high) // 3  # the high steps are slow to try
        low, high = (low, middle) if recall(middle) >= RECALL else (middle + 1, high)
    return *ladder[low], recall(low)


def latencies(search, queries):
    """The median and the 99th percentile, each of the best round."""
    rounds = [[seconds(search, query) for query in queries] for _ in range(ROUNDS)]
    return np.quantile(rounds, [0.5, 0.99], axis=1).min(axis=1)


def compare(kind, folders, rows, peers, keep):
    if kind in embeddings.KINDS:
        vectors, queries = embeddings.embeddings(folders, kind, rows or 400_000)
    else:
        vectors, patches = patch_vectors.patch_vectors(folders, kind, rows or 1_000_000)
        queries = {"images": patches}
    vectors, stem = np.array(vectors), Path(vectors.filename).with_suffix("")
    paths = {name: Path(f"{stem}-{name}") for name in ("lookalike", *peers) if find_spec(name)}
    builds = {name: build_time(SYSTEMS[name], vectors, path, keep) for name, path in paths.items()}
    for label, batch in queries.items():
        truth, ours = Truth(vectors, batch), None
        header(
            f"{len(vectors):,} {kind}, by {label}", "recall", "median", "p99", "build", "our rate", "our p99"
        )
        for name, path in paths.items():
            with OneThread():
                reached = [first_to_reach(ladder, truth) for ladder in SYSTEMS[name].ladders(path)]
                best = min(RECALL, max(recall for *_, recall in reached))
                tried = [
                    (*latencies(search, batch), recall, setting)
                    for setting, search, recall in reached
                    if recall >= best
                ]
            median, p99, recall, setting = min(tried)
            ours = ours or (median, p99)
            times = map(duration, (median, p99, builds[name]))
            row(
                f"{name} {setting}",
                f"{recall:.4f}",
                *times,
                f"{median / ours[0]:.2f}",
                f"{ours[1] / p99:.2f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=[*embeddings.KINDS, *patch_vectors.KINDS])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--peer", action="append", choices=list(SYSTEMS)[1:])
    parser.add_argument("--keep", action="store_true")
    arguments = parser.parse_args()
    compare(
        arguments.kind, arguments.folders, arguments.rows, arguments.peer or list(SYSTEMS)[1:], arguments.keep
    )
