"""The speed and size of `objects`, against a loop that only decodes and runs OpenCV's SIFT at 640 px.

    python tools/benchmarks/objects.py DATA [--count 100000] [--real 6000]

DATA is that of same_object.py, with caltech too. The index holds the covers and `count` distractors. `real`
of them are 640x480 mosaics of four crops, on which the adding is timed. Each of the others is made without
pixels: the stored features of one quarter each of four real mosaics, with an eighth of their code bits
flipped, and the mean of their `fisher` vectors. They cost a search as much, but are less varied.
"""

import argparse
import multiprocessing
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil

from corpus import photos_in, random_crop
from lookalike import Collection, Objects
from lookalike.features.objects.local_features import STORED_FEATURES
from lookalike.features.objects.record import postings_in, unpack
from lookalike.features.projection import unit
from lookalike_indexes.database import Database
from lookalike_indexes.records import split_postings, with_postings
from stopwatch import duration, header, median_over, row, seconds

WIDTH, HEIGHT = 640, 480
SOURCES = 4000  # photos that the crops come from
LOOPED = 500  # mosaics on which the loop is timed
TIMED = 50  # queries of each kind
BATCH = 4096
LOCAL, LOOK = (feature.key for feature in Objects().features)


def sift(path):
    cv2.setNumThreads(1)
    gray = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    if (scale := 640 / max(gray.shape)) < 1:
        gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cv2.SIFT_create().detectAndCompute(gray, None)


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def loop_rate(paths, workers):
    with processes(workers) as pool:
        list(pool.map(sift, paths[: 8 * workers]))  # its start is not counted
        return len(paths) / seconds(lambda: list(pool.map(sift, paths, chunksize=8)))


def write_mosaics(data, folder, count, random):
    sources = random.permutation(photos_in(data / "wang") + photos_in(data / "caltech"))
    photos = [cv2.imread(path) for path in sources[: min(SOURCES, count)]]
    folder.mkdir()
    for number in range(count):
        tiles = [random_crop(photos, (WIDTH // 2, HEIGHT // 2), random) for _ in range(4)]
        cv2.imwrite(str(folder / f"{number:06}.jpg"), np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]))
    return photos_in(folder)


def quarters_of(record):
    postings = postings_in(record).copy()
    position = unpack(postings["tag"]).position
    quarter = (position.real > 0.5) + 2 * (position.imag > HEIGHT / WIDTH / 2)
    return [postings[quarter == number] for number in range(4)]


def add_recombined(folder, ids, count, random):
    """Returns the time that sealing them took."""
    database = Database(folder)
    with database.snapshot() as snapshot:
        records, vectors = snapshot.records(LOCAL, ids), snapshot.vectors(LOOK, ids)[0]
        quarters, size = list(map(quarters_of, records)), split_postings(records[0])[1].tobytes()

    def record_of(parents):
        postings = np.concatenate([quarters[parent][at] for at, parent in enumerate(parents)])
        postings["code"] ^= np.bitwise_and.reduce(random.integers(2**64, size=(3, len(postings)), dtype="u8"))
        return with_postings(postings[:STORED_FEATURES], size)

    with database.writer() as writer:
        for start in range(0, count, BATCH):
            parents = random.integers(len(ids), size=(min(BATCH, count - start), 4))
            with writer.transaction() as transaction:
                new = transaction.add([f"recombined-{start + number}" for number in range(len(parents))])
                transaction.put_records(LOCAL, new, list(map(record_of, parents)))
                transaction.put_vectors(LOOK, new, np.array([unit(each) for each in vectors[parents].sum(1)]))
                transaction.put_values("width", new, [WIDTH] * len(new))
                transaction.put_values("height", new, [HEIGHT] * len(new))
        return seconds(writer.tidy)


def covers_right(photos, data):
    queries = photos_in(data / "covers/photos")
    firsts = [Path(hits[0].key) for hits in photos.search_many(queries, 1)]
    right = [
        first.parent.name == "catalogue" and first.stem == Path(query).parent.name
        for query, first in zip(queries, firsts, strict=True)
    ]
    return f"{100 * statistics.mean(right):.1f}"


def search_alone(folder, kinds):
    """In a process of its own, so that its memory is a searcher's."""
    with Collection.open(folder) as photos:
        times = {kind: median_over(photos.search, paths) for kind, paths in kinds.items()}
        usage = psutil.Process().memory_info()
    private = usage.rss - getattr(usage, "shared", 0)
    return {kind: (times[kind], median_over(sift, paths)) for kind, paths in kinds.items()}, private


def small_copies(paths, folder):
    folder.mkdir()
    for number, path in enumerate(paths):
        small = cv2.resize(cv2.imread(path), (384, 256), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{number}.jpg"), small)
    return photos_in(folder)


def measure(data, work, options):
    random, real = np.random.default_rng(0), min(options.real, options.count)
    mosaics = write_mosaics(data, work / "mosaics", real, random)
    header("what", "objects", "the SIFT loop", "ratio")
    with Collection.create(work / "index", "objects") as photos:
        folders = [work / "mosaics", data / "covers/catalogue"]
        taken = seconds(lambda: photos.add(folders, workers=options.workers, keep_pictures=False))
        rate, floor = len(photos) / taken, loop_rate(mosaics[:LOOPED], options.workers)
        row(
            f"adding {len(photos):,}, with the fits",
            f"{rate:.0f} a second",
            f"{floor:.0f}",
            f"{rate / floor:.2f}",
        )
        row(f"covers right among {len(photos):,}, %", covers_right(photos, data), "", "")
        ids = np.array([photos[path].id for path in mosaics])
    sealing = add_recombined(work / "index", ids, options.count - real, random)
    row(f"sealing and merging after {options.count - real:,} more", duration(sealing), "", "")

    scenes = photos_in(data / "holidays")[::3]
    kinds = {
        "a cover's photo": photos_in(data / "covers/photos")[::4],
        "a 384x256 photo": small_copies(scenes[:TIMED], work / "small"),
    }
    with processes(1) as pool:
        times, private = pool.submit(search_alone, work / "index", kinds).result()
    for kind, (own, floor) in times.items():
        row(f"a query by {kind}, median", duration(own), duration(floor), f"{own / floor:.2f}")
    row("the searcher's private memory", f"{private / 1e6:.0f} MB", "", "")
    with Collection.open(work / "index") as photos:
        row(f"covers right among {len(photos):,}, %", covers_right(photos, data), "", "")
        strangers = scenes + photos_in(data / "grocery/photos")[::6]
        fooled = sum(hits[0].verified for hits in photos.search_many(strangers, 1))
        row("unrelated queries with a verified hit", f"{fooled} of {len(strangers)}", "", "")
        row("disk for each image", f"{photos.info().disk_bytes / len(photos) / 1000:.1f} kB", "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda path: Path(path).absolute(), metavar="DATA")
    parser.add_argument("--count", type=int, default=100_000, help="distractors")
    parser.add_argument("--real", type=int, default=6000, help="how many of them are made of pixels")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        measure(options.data, Path(work), options)


if __name__ == "__main__":
    main()
