"""The speed and memory of builds, rescans and single searches, as ratios to what any program must pay.

    python tools/benchmarks/builds.py PHOTOS SCRATCH [--only PART]... [--method NAME]...

PHOTOS is a folder of about 1,000 JPEGs of 384x256, such as Wang. Larger inputs are made from it, once, in
SCRATCH. Builds are whole commands on all cores. Each is timed in turns with a one-process loop of
`imagehash.phash(Image.open(path))` over the same files.
"""

import argparse
import os
import shutil
import statistics
import sys
from concurrent.futures import Executor, Future
from pathlib import Path

import imagehash
from PIL import Image

from corpus import link_into, make_corpus, photos_in
from lookalike import Collection
from lookalike.build.extract.loading import Outcome
from lookalike.images.decode import decode
from stopwatch import duration, header, lookalike, median_over, peak_megabytes, row, run, seconds

METHODS = ("histogram", "som-dwt", "two-layer", "fisher")
ROUNDS = 3
IMPORTS = "import faiss, cv2, PIL.Image, pywt, lmdb, click"


class Inputs:
    def __init__(self, photos, scratch, methods):
        self.photos, self.scratch, self.methods = photos, scratch, methods

    def corpus(self, name, count, size=(384, 256)):
        make_corpus(self.photos, self.scratch / name, count, size, seed=count)
        return self.scratch / name

    def fitted(self, method):
        """An index of 5,000 images, whose models therefore stay as they are."""
        index = self.scratch / f"fitted-{method}"
        lookalike("index", self.corpus("first", 5000), "-m", method, "-i", index)
        return index

    def fresh(self, copy_of=None):
        index = self.scratch / "trial"
        shutil.rmtree(index, ignore_errors=True)
        return shutil.copytree(copy_of, index) if copy_of else index


def hashing_time(folder):
    paths = photos_in(folder)
    imagehash.phash(Image.open(paths[0]))  # loads SciPy
    return seconds(lambda: [imagehash.phash(Image.open(path)) for path in paths])


def beside_hashing(inputs, folder, method, fitted=None):
    """Medians of a few rounds, since a machine's speed drifts."""
    rounds = [
        (seconds(lookalike, "index", folder, "-m", method, "-i", inputs.fresh(fitted)), hashing_time(folder))
        for _ in range(ROUNDS)
    ]
    build, loop = map(statistics.median, zip(*rounds, strict=True))
    return f"{build / loop:.2f} ({duration(build)})"


def adding(inputs):
    more = inputs.corpus("more", 6000)
    header("times as long as the pHash loop", "adding 6,000 to a fitted index", "first build of PHOTOS")
    for method in inputs.methods:
        added = beside_hashing(inputs, more, method, inputs.fitted(method))
        row(method, added, beside_hashing(inputs, inputs.photos, method))


def large_photos(inputs):
    large, fitted = inputs.corpus("large", 200, (4000, 3000)), inputs.fitted("fisher")
    header("200 JPEGs of 12 MP, fisher", "times as long as the pHash loop")
    row("added to a fitted index", beside_hashing(inputs, large, "fisher", fitted))


def searching(inputs):
    queries = photos_in(inputs.photos)[::5]
    indexes = {method: inputs.fitted(method) for method in inputs.methods}
    imports = seconds(run, sys.executable, "-c", IMPORTS, repeat=7)
    header(
        "one search of 5,000", f"process / imports ({duration(imports)})", "call / decoding and extraction"
    )
    for method, index in indexes.items():
        process = seconds(lookalike, "search", queries[0], "-i", index, repeat=7)
        with Collection.open(index) as photos, photos.reading() as reading:
            features = [reading.models.fitted(feature) for feature in reading.models.method().features]

            def describe(path, features=features):
                picture = decode(path).picture
                return [feature.extract(picture) for feature in features]

            floor, call = median_over(describe, queries), median_over(photos.search, queries)
        row(method, f"{process / imports:.2f}", f"{call / floor:.2f} ({duration(call)})")


def memory(inputs):
    more = inputs.corpus("more", 6000)
    if not (tenfold := inputs.scratch / "tenfold").exists():
        link_into(photos_in(more) * 10, tenfold)
    header("peak MB of a first build, all processes", "6,000 images", "60,000 images")
    for method in ("two-layer", "fisher"):
        peaks = [
            peak_megabytes("index", folder, "-m", method, "-i", inputs.fresh()) for folder in (more, tenfold)
        ]
        row(method, *peaks)


def bare_walk(folder):
    for entry in os.scandir(folder):
        bare_walk(entry.path) if entry.is_dir() else entry.stat()


def rescanning(inputs):
    header("unchanged files", "bare walk", "rescan, less start-up", "ratio", "peak MB")
    for count in (10_000, 100_000):
        folder, index = (
            inputs.corpus(f"thumbnails-{count}", count, (96, 64)),
            inputs.scratch / f"scanned-{count}",
        )
        lookalike("index", folder, "-m", "histogram", "-i", index)
        lookalike("index", photos_in(inputs.photos)[0], "-m", "histogram", "-i", one := inputs.fresh())
        walk, start_up = (
            seconds(bare_walk, folder, repeat=5),
            seconds(lookalike, "index", "-i", one, repeat=5),
        )
        rescan = seconds(lookalike, "index", "-i", index, repeat=5) - start_up
        peak = peak_megabytes("index", "-i", index)
        row(f"{count:,}", duration(walk), duration(rescan), f"{rescan / walk:.1f}", peak)


class Replay(Executor):
    """Workers that take no time: each batch gets the first one's vectors, under digests of its own."""

    def __init__(self):
        self._first = None

    def submit(self, function, *arguments):
        future, batch = Future(), arguments[-1]
        if self._first is None or not isinstance(batch, list):
            result = function(*arguments)
            self._first = result if isinstance(result, Outcome) else None
        else:
            facts = [self._first.facts[0] | {"digest": os.urandom(16)} for _ in batch]
            vectors = {space: rows[: len(batch)] for space, rows in self._first.result.items()}
            result = Outcome(facts, vectors, {}, {})
        future.set_result(result)
        return future


def coordinator(inputs):
    folder, fitted = inputs.corpus("thumbnails-100000", 100_000, (96, 64)), inputs.fitted("fisher")
    with Collection.open(inputs.fresh(fitted)) as photos:
        taken = seconds(lambda: photos.add(folder, executor=Replay(), workers=64))
    header("coordinator alone, 100,000 files, fisher", "images a second")
    row("scan, queue, commit and seal", f"{100_000 / taken:,.0f}")


PARTS = {part.__name__: part for part in (adding, large_photos, searching, memory, rescanning, coordinator)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--method", action="append", choices=METHODS)
    arguments = parser.parse_args()
    for name in arguments.only or PARTS:
        PARTS[name](Inputs(arguments.photos, arguments.scratch.resolve(), arguments.method or METHODS))
