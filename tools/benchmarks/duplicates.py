"""How well and how fast copies are found, beside pHash and dHash.

python tools/benchmarks/duplicates.py safety PHOTOS...      which files are listed as spare
python tools/benchmarks/duplicates.py quality PHOTOS...     originals of edited photos, and false matches
python tools/benchmarks/duplicates.py lookalikes PHOTOS     pairs that look alike and are no copies
python tools/benchmarks/duplicates.py corpus PHOTOS... WORK write the images for `speed`
python tools/benchmarks/duplicates.py speed WORK
"""

import argparse
import io
import os
import shutil
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image

from corpus import photos_in
from duplicate_edits import PLAIN, VARIANTS, saved
from duplicate_scenes import EDITS, LOOKALIKES, encode, scaled
from duplicate_views import VIEWS
from lookalike import Collection
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.relations import relate
from lookalike.images.decode import decode
from stopwatch import duration, header, median_over, row, seconds

HASHES = {"pHash": imagehash.phash, "dHash": imagehash.dhash}
HASH_RADIUS = 10  # of 64 bits: imagededup's default
SYSTEMS = ("lookalike", *HASHES)


def opened(source):
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source).convert("RGB")


def percent(values):
    return f"{100 * np.mean(values):.1f}"


class HashIndex:
    def __init__(self, function, paths):
        self._function, self._paths = function, paths
        self._hashes = np.array([self._hash(path) for path in paths], np.uint64)

    def originals(self, source):
        distances = np.bitwise_count(self._hashes ^ np.uint64(self._hash(source)))
        near = np.flatnonzero(distances <= HASH_RADIUS)
        return [self._paths[at] for at in near[np.argsort(distances[near], kind="stable")]]

    def _hash(self, source):
        return int(str(self._function(opened(source))), 16)


def pairs_in(groups):
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def safety(folder, work, options):
    """Each photo gets one edit. Names are random, and times are equal."""
    rng, edits = np.random.default_rng(options.seed), PLAIN | VARIANTS
    photos = rng.permutation(photos_in(folder))[: options.count * len(edits)]
    (images := work / "images").mkdir()
    made = defaultdict(list)
    for number, photo in enumerate(photos):
        edit = list(edits)[number % len(edits)]
        pair = [str(images / rng.bytes(6).hex()) for _ in range(2)]
        for path, content in zip(
            pair, (Path(photo).read_bytes(), saved(edits[edit](opened(photo), rng), rng)), strict=True
        ):
            Path(path).write_bytes(content)
            os.utime(path, (1e9, 1e9))
        made[edit].append((photo, *pair))
    with Collection.create(work / "index", "histogram") as collection:
        collection.add(images, workers=options.workers)
        groups = collection.duplicates(variants=True, workers=options.workers).groups
    keeper = {key: group.keys[0] for group in groups if group.kind != "variant" for key in group.keys[1:]}
    grouped = pairs_in(group.keys for group in groups)
    header(Path(folder).name, "pairs", "original spare", "edit spare", "grouped")
    totals = {
        name: [each for edit in some for each in made[edit]]
        for name, some in (("plain", PLAIN), ("variants", VARIANTS))
    }
    for name, pairs in (made | totals).items():
        row(
            name,
            len(pairs),
            sum(keeper.get(original) == edit for _, original, edit in pairs),
            sum(edit in keeper for *_, edit in pairs),
            sum(frozenset(pair) in grouped for _, *pair in pairs),
        )
    for photo, original, _ in totals["plain"] + totals["variants"]:
        if original in keeper:  # public sets hold real duplicates
            print("listed as spare:", photo)


def quality(folder, work, options):
    """A fifth of the photos stay out of the index. Edits of some others are looked up."""
    rng = np.random.default_rng(options.seed)
    photos = rng.permutation(photos_in(folder)).tolist()
    absent, indexed = photos[: len(photos) // 5], photos[len(photos) // 5 :]
    collection = Collection.create(work / "index", "histogram")
    collection.add(indexed, workers=options.workers)
    finders = {
        "lookalike": lambda image: [
            m.key for m in collection.originals(image, workers=options.workers).matches
        ],
        **{name: HashIndex(function, indexed).originals for name, function in HASHES.items()},
    }
    header(f"{Path(folder).name}: {len(indexed):,} indexed", *SYSTEMS)
    firsts = defaultdict(list)
    for edit, apply in (EDITS | VIEWS).items():
        chosen = rng.choice(indexed, options.count, replace=False).tolist()
        copies = [work / f"{edit} of {Path(p).parent.name} {Path(p).stem}.jpg" for p in chosen]
        for path, copy in zip(chosen, copies, strict=True):
            copy.write_bytes(apply(opened(path), rng))
        for name, find in finders.items():
            firsts[name].append([find(copy)[:1] == [path] for path, copy in zip(chosen, copies, strict=True)])
        row(edit, *(percent(firsts[name][-1]) for name in SYSTEMS))
    row(
        "original first, mean of the first eleven", *(percent(firsts[name][: len(EDITS)]) for name in SYSTEMS)
    )
    matched = {name: [find(path) for path in absent] for name, find in finders.items()}
    row(f"no match for {len(absent)} absent photos", *(percent([not m for m in matched[n]]) for n in SYSTEMS))

    # Public sets hold real duplicates, which the figure above counts as errors.
    for path, matches in zip(absent, matched["lookalike"], strict=True):
        if matches:
            print("counted as an error:", path, matches[0])


def lookalikes(folder, options):
    """Each pair is stored as PNG, JPEG 90 or JPEG 75, and in every fifth the second is a shrunk JPEG."""
    rng, photos = np.random.default_rng(options.seed), photos_in(folder)
    header(f"of {options.count} pairs, taken for copies", *SYSTEMS)
    for kind, make in LOOKALIKES.items():
        wrong = defaultdict(int)
        for number in range(options.count):
            first, second = make(*map(opened, rng.choice(photos, 2, replace=False)), rng)
            setting = [None, 90, 75][number % 3]
            first, second = (
                encode(first, setting),
                encode(*(scaled(second, 0.6), 80) if number % 5 == 4 else (second, setting)),
            )
            relation = relate(LoadedImage(first), LoadedImage(second))
            wrong["lookalike"] += bool(relation and relation.has_copy)
            for name, function in HASHES.items():
                wrong[name] += bool(HashIndex(function, [first]).originals(second))
        row(kind, *(wrong[name] for name in SYSTEMS))


def corpus(folders, work, options):
    """Mosaics of four crops, at 384x256. Each photo recurs in many, which is hard on the shortlist."""
    rng = np.random.default_rng(options.seed)
    photos = [
        cv2.resize(cv2.imread(path), (288, 192), interpolation=cv2.INTER_CUBIC)
        for folder in folders
        for path in photos_in(folder)
    ]

    def tile():
        left, top = rng.integers(97), rng.integers(65)
        return photos[rng.integers(len(photos))][top : top + 128, left : left + 192]

    edits = list(EDITS.values())
    for number in range(options.count + 100):
        path = work / ("images" if number < options.count else "later") / f"{number // 1000:03}"
        path.mkdir(parents=True, exist_ok=True)
        if number % 20 == 19:
            previous = opened(path / f"{number - 1}.jpg")
            (path / f"{number - 1}-copy.jpg").write_bytes(edits[number // 20 % len(edits)](previous, rng))
        else:
            mosaic = np.vstack([np.hstack([tile(), tile()]) for _ in range(2)])
            cv2.imwrite(str(path / f"{number}.jpg"), mosaic, [cv2.IMWRITE_JPEG_QUALITY, 85])


def speed(work, options):
    shutil.rmtree(work / "index", ignore_errors=True)
    collection = Collection.create(work / "index", "fisher")
    header("step", "time", "ratio")
    indexing = seconds(lambda: collection.add(work / "images", workers=options.workers))
    row(f"indexing {len(collection):,} images with fisher", duration(indexing), "")
    first = seconds(lambda: collection.duplicates(workers=options.workers))
    row("first grouping, with extraction", duration(first), f"{first / indexing:.2f} of the indexing")
    collection.add(work / "later", workers=options.workers)
    with Collection.open(work / "index") as reopened:
        again = seconds(lambda: reopened.duplicates(workers=options.workers))
    row("grouping after adding 100", duration(again), f"1/{first / again:.0f} of the first")

    copies = [str(path) for path in sorted(work.glob("*/*/*-copy.jpg"))]
    rng = np.random.default_rng(options.seed)
    sources = [opened(copy.replace("-copy", "")) for copy in copies[::20][:220]]
    queries = [list(EDITS.values())[at % len(EDITS)](source, rng) for at, source in enumerate(sources)]
    with collection.reading() as reading:
        features = [reading.models.fitted(feature) for feature in reading.models.method().features]
    extraction = median_over(lambda query: [f.extract(decode(query).picture) for f in features], queries)
    lookup = median_over(collection.originals, queries)
    row("one query's extraction", duration(extraction), "")
    row("`--of`, median", duration(lookup), f"{lookup / extraction:.1f} extractions")

    true = {frozenset((copy, copy.replace("-copy", ""))) for copy in copies}
    found = pairs_in(group.keys for group in collection.duplicates(variants=True).groups)
    print(f"\nprecision {len(found & true) / len(found):.4f}, recall {len(found & true) / len(true):.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["safety", "quality", "lookalikes", "corpus", "speed"])
    parser.add_argument("folders", nargs="+", type=lambda path: Path(path).absolute())
    parser.add_argument("--count", type=int, default=100, help="copies for each edit, pairs, or images")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.part == "corpus":
        corpus(options.folders[:-1], options.folders[-1], options)
    elif options.part == "speed":
        speed(*options.folders, options)
    elif options.part == "lookalikes":
        lookalikes(*options.folders, options)
    else:
        for folder in options.folders:
            with tempfile.TemporaryDirectory() as work:
                {"safety": safety, "quality": quality}[options.part](folder, Path(work), options)


if __name__ == "__main__":
    main()
