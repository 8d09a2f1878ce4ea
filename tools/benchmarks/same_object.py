"""How well methods find the same object or place, where a query has only a few right answers.

    python tools/benchmarks/same_object.py DATA [--method NAME]... [--task NAME]... [--refitted]

DATA has these folders, whose sources docs/benchmarks.md gives:

    covers/catalogue/NAME.jpg, covers/photos/NAME/      wang/CLASS/, as distractors
    grocery/catalogue/NAME.jpg, grocery/photos/NAME/    coil/OBJECT/
    logos/BRAND/, and logos/boxes.csv with path, x, y, width and height
    holidays/SCENE/

Images are indexed as shuffled copies under meaningless names, and a query that is indexed is left out. The
queries are all photos of covers, every third shop photo, the pack shots, the largest box in each brand's
first five photos, and each scene's first photo. mAP is over 200 hits, and divides by the number of right
answers. Figures are percentages. For `objects`, a second table says how far `verified` and `box` can be
trusted.
"""

import argparse
import csv
import math
import random
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from corpus import photos_in
from lookalike import Collection
from stopwatch import header, row

DEPTH = 200
# For each task, one whose queries show nothing that it has.
UNRELATED = {
    "covers": "holidays",
    "products": "covers",
    "shelves": "covers",
    "logos": "holidays",
    "holidays": "products",
}


class Probe(NamedTuple):
    path: str
    label: str
    region: tuple[int, int, int, int] | None = None


class Task(NamedTuple):
    labels: dict[str, str | None]  # of the indexed images, by path. A distractor has none
    probes: list[Probe]
    score: Callable[[list[bool], int], float]  # of which hits are right, and how many could be
    boxes: dict[str, list[tuple[int, int, int, int]]] | None = None  # the true ones, by path


def right_first(right, _answers):
    return float(right[0])


def precision(right, answers):
    """Among the first ten, or as many as could be right."""
    return statistics.mean(right[: min(10, answers)])


def average_precision(right, answers):
    ranks = [rank for rank, is_right in enumerate(right, 1) if is_right]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / answers


def by_folder(folder):
    return {path: Path(path).parent.name for path in photos_in(folder)}


def by_name(folder):
    return {path: Path(path).stem for path in photos_in(folder)}


def probes_of(labels):
    return [Probe(*entry) for entry in labels.items()]


def in_catalogue(data, name, step):
    labels = by_name(data / name / "catalogue") | dict.fromkeys(photos_in(data / "wang"))
    return Task(labels, probes_of(by_folder(data / name / "photos"))[::step], right_first)


def shelves(data):
    pack_shots = probes_of(by_name(data / "grocery/catalogue"))
    return Task(by_folder(data / "grocery/photos"), pack_shots, average_precision)


def logos(data):
    """The largest box in each of a brand's first five photos."""
    boxes = {}
    with (data / "logos/boxes.csv").open(newline="") as file:
        for entry in csv.DictReader(file):
            box = tuple(int(entry[side]) for side in ("x", "y", "width", "height"))
            boxes.setdefault(str(data / "logos" / entry["path"]), []).append(box)
    labels = by_folder(data / "logos")
    chosen = [path for _, paths in groupby(labels, labels.get) for path in islice(paths, 5)]
    probes = [Probe(path, labels[path], max(boxes[path], key=lambda box: box[2] * box[3])) for path in chosen]
    return Task(labels, probes, average_precision, boxes)


def holidays(data):
    labels = by_folder(data / "holidays")
    firsts = [Probe(next(paths), label) for label, paths in groupby(labels, labels.get)]
    return Task(labels, firsts, average_precision)


def all_against_all(data, name, step):
    labels = dict(list(by_folder(data / name).items())[::step])
    return Task(labels, probes_of(labels), precision)


TASKS = {
    "covers": partial(in_catalogue, name="covers", step=1),
    "products": partial(in_catalogue, name="grocery", step=3),
    "shelves": shelves,
    "logos": logos,
    "holidays": holidays,
    "holidays-all": partial(all_against_all, name="holidays", step=1),
    "four-views": partial(all_against_all, name="coil", step=3),
}


@contextmanager
def indexed(task, methods, workers, refitted=False):
    """A collection of the task's images, and the key of each path."""
    paths = random.Random(0).sample(list(task.labels), len(task.labels))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "images")
        folder.mkdir()
        keys = {path: str(folder / f"{number:06}{Path(path).suffix}") for number, path in enumerate(paths)}
        for path, key in keys.items():
            shutil.copyfile(path, key)
        with Collection.create(Path(scratch, "index"), methods) as photos:
            if refitted:
                photos.add(((key, Path(key).read_bytes()) for key in keys.values()), workers=workers)
                photos.retrain(workers=workers)
            else:
                photos.add(folder, workers=workers)
            yield photos, keys


def overlap(first, second):
    """Intersection over union."""
    shared = math.prod(
        max(
            0,
            min(first[axis] + first[axis + 2], second[axis] + second[axis + 2])
            - max(first[axis], second[axis]),
        )
        for axis in (0, 1)
    )
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def score(task, photos, keys, method, tally):
    """It also counts verified hits in `tally`."""
    paths, sizes = {key: path for path, key in keys.items()}, Counter(task.labels.values())
    scores = []
    for path, label, region in task.probes:
        itself = [keys[path]] if path in keys else []
        hits = photos.search(path, DEPTH, region=region, method=method, exclude=itself)
        right = [task.labels[paths[hit.key]] == label for hit in hits]
        scores.append(task.score(right, sizes[label] - len(itself)))
        for hit, is_right in zip(hits, right, strict=True):
            if hit.verified:
                true_boxes = (task.boxes or {}).get(paths[hit.key], [])
                is_boxed = is_right and any(overlap(hit.box, box) >= 0.5 for box in true_boxes)
                tally.update(verified=1, right=is_right, boxed=is_boxed)
    return statistics.mean(scores)


def trust(task, photos, tally, strangers):
    fooled = sum(
        photos.search(path, 1, region=region, method="objects")[0].verified for path, _, region in strangers
    )
    right, boxed = (f"{100 * tally[name] / max(1, tally['verified']):.1f}" for name in ("right", "boxed"))
    return tally["verified"], right, boxed if task.boxes else "", f"{fooled} of {len(strangers)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--method", action="append", help="by default fisher, plain and re-ranked")
    parser.add_argument("--task", action="append", choices=TASKS, help="by default all")
    parser.add_argument(
        "--refitted", action="store_true", help="add from memory, and refit on the kept pictures"
    )
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    methods, trusts = options.method or ["fisher:rerank=0", "fisher"], {}
    header("task", "score", *methods)
    for name in options.task or TASKS:
        task, tally = TASKS[name](options.data), Counter()
        with indexed(task, methods, options.workers, options.refitted) as (photos, keys):
            figures = [f"{100 * score(task, photos, keys, method, tally):.1f}" for method in methods]
            if "objects" in methods and name in UNRELATED:
                trusts[name] = trust(task, photos, tally, TASKS[UNRELATED[name]](options.data).probes)
        row(name, task.score.__name__.replace("_", " "), *figures)
    if trusts:
        print()
        header("task", "verified hits", "right", "and boxed right", "unrelated queries with a verified hit")
        for name, figures in trusts.items():
            row(name, *figures)


if __name__ == "__main__":
    main()
