"""The same job done by lookalike and by what people use instead: index a folder, then search it.

    python tools/benchmarks/peers.py LABELLED_FOLDER

Each build and first search is a whole process. The FAISS and LanceDB scripts are what a user would write,
with the square-rooted colour histogram of `histogram` and a pool of processes for decoding. P@10 leaves the
query out. A peer that is not installed is left out; imagededup needs PyTorch and torchvision.
"""

import json
import shutil
import sys
import tempfile
from importlib.util import find_spec
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from corpus import photos_in
from stopwatch import duration, header, median_over, row, run, seconds

ROUNDS = 5


def histogram(path):
    import cv2

    hsv = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2HSV_FULL)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, [8, 8, 4], [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum())


def histograms(paths):
    with Pool() as pool:
        return np.array(pool.map(histogram, paths, chunksize=32))


class Faiss:
    label, needs = "FAISS script, histogram", "faiss"

    def build(self, folder, index):
        vectors = histograms(paths := photos_in(folder))
        import faiss

        flat = faiss.IndexFlatL2(vectors.shape[1])
        flat.add(vectors)
        faiss.write_index(flat, f"{index}/vectors")
        Path(index, "paths").write_text(json.dumps(paths))

    def open(self, index):
        import faiss

        flat, paths = faiss.read_index(f"{index}/vectors"), json.loads(Path(index, "paths").read_text())
        return lambda path: [paths[at] for at in flat.search(histogram(path)[None], 11)[1][0]]


class LanceDb:
    label, needs = "LanceDB, histogram", "lancedb"

    def build(self, folder, index):
        vectors = histograms(paths := photos_in(folder))
        import lancedb
        import pyarrow

        column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        lancedb.connect(index).create_table("photos", pyarrow.table({"path": paths, "vector": column}))

    def open(self, index):
        import lancedb

        table = lancedb.connect(index).open_table("photos")
        return lambda path: (
            table.search(histogram(path))
            .select(["path", "_distance"])
            .limit(11)
            .to_arrow()["path"]
            .to_pylist()
        )


class Imagededup:
    """It has no search by one image, so its hashes are compared with NumPy."""

    label, needs = "imagededup, pHash", "imagededup"

    def build(self, folder, index):
        from imagededup.methods import PHash

        hashes = PHash(verbose=False).encode_images(folder, recursive=True)
        Path(index, "hashes").write_text(
            json.dumps({str(Path(folder, name)): code for name, code in hashes.items()})
        )

    def open(self, index):
        from imagededup.methods import PHash

        hasher, hashes = PHash(verbose=False), json.loads(Path(index, "hashes").read_text())
        paths, codes = list(hashes), np.array([int(code, 16) for code in hashes.values()], np.uint64)

        def search(path):
            distances = np.bitwise_count(codes ^ np.uint64(int(hasher.encode_image(path), 16)))
            return [paths[at] for at in distances.argsort()[:11]]

        return search


class Lookalike:
    needs = "lookalike"

    def __init__(self, method):
        self.method, self.label = method, f"lookalike, {method}"

    def build(self, folder, index):
        from lookalike import Collection

        Collection.create(index, [self.method]).add(folder)

    def open(self, index):
        from lookalike import Collection

        photos = Collection.open(index)
        return lambda path: [hit.key for hit in photos.search(path, k=11)]


SYSTEMS = [Imagededup(), Faiss(), LanceDb(), Lookalike("histogram"), Lookalike("fisher")]


def precision(search, paths):
    found = {path: [hit for hit in search(path) if hit != path][:10] for path in paths}
    return np.mean([Path(hit).parent == Path(path).parent for path, hits in found.items() for hit in hits])


def build_time(number, scratch, folder):
    shutil.rmtree(index := Path(scratch, f"index-{number}"), ignore_errors=True)
    index.mkdir()
    return seconds(run, sys.executable, __file__, number, "build", index, folder)


def compare(folder):
    paths = photos_in(folder)
    header(f"{len(paths):,} images", "P@10", "build", "first search", "next searches")
    with tempfile.TemporaryDirectory() as scratch:
        # With a byte more, so that no system can know a query by its content.
        queries = [f"{scratch}/{number}{Path(path).suffix}" for number, path in enumerate(paths[:100])]
        for query, path in zip(queries, paths, strict=False):
            Path(query).write_bytes(Path(path).read_bytes() + b"\0")
        present = [number for number, system in enumerate(SYSTEMS) if find_spec(system.needs)]
        # In turns, since a machine's speed drifts.
        rounds = [[build_time(number, scratch, folder) for number in present] for _ in range(ROUNDS)]
        for number, build in zip(present, np.median(rounds, axis=0), strict=True):
            system, index = SYSTEMS[number], f"{scratch}/index-{number}"
            first = seconds(run, sys.executable, __file__, number, "search", index, queries[0], repeat=ROUNDS)
            search = system.open(index)
            score = precision(search, paths[:: max(1, len(paths) // 1000)])
            times = map(duration, (build, first, median_over(search, queries)))
            row(system.label, f"{100 * score:.1f}", *times)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [number, "build", index, folder]:
            SYSTEMS[int(number)].build(folder, index)
        case [number, "search", index, query]:
            SYSTEMS[int(number)].open(index)(query)
        case [folder] if Path(folder).is_dir():
            compare(str(Path(folder).resolve()))
        case _:
            sys.exit(__doc__)
