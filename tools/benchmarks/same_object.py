"""How well methods find the same object or place, where a query has only a few right answers.

    python tools/benchmarks/same_object.py DATA [--method NAME]... [--task NAME]...

DATA has the folders covers, grocery, holidays, logos, coil and wang: see docs/benchmarks.md. Images are
indexed as shuffled copies under meaningless names, and a query that is indexed is left out. Figures are
percentages.
"""

import argparse
import csv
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


class Probe(NamedTuple):
    path: str
    label: str
    region: tuple[int, int, int, int] | None = None


class Task(NamedTuple):
    labels: dict[str, str | None]  # of the indexed images, by path. A distractor has none
    probes: list[Probe]
    score: Callable[[list[bool], int], float]  # of which hits are right, and how many could be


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
    return Task(labels, probes, average_precision)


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
def indexed(task, methods, workers):
    """A collection of the task's images, and the key of each path."""
    paths = random.Random(0).sample(list(task.labels), len(task.labels))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "images")
        folder.mkdir()
        keys = {path: str(folder / f"{number:06}{Path(path).suffix}") for number, path in enumerate(paths)}
        for path, key in keys.items():
            shutil.copyfile(path, key)
        with Collection.create(Path(scratch, "index"), methods) as photos:
            photos.add(folder, workers=workers)
            yield photos, keys


def score(task, photos, keys, method):
    labels = {keys[path]: label for path, label in task.labels.items()}
    sizes = Counter(labels.values())
    scores = []
    for path, label, region in task.probes:
        itself = [keys[path]] if path in keys else []
        hits = photos.search(path, DEPTH, region=region, method=method, exclude=itself)
        scores.append(task.score([labels[hit.key] == label for hit in hits], sizes[label] - len(itself)))
    return statistics.mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--method", action="append", help="by default fisher, plain and re-ranked")
    parser.add_argument("--task", action="append", choices=TASKS, help="by default all")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    methods = options.method or ["fisher:rerank=0", "fisher"]
    header("task", "score", *methods)
    for name in options.task or TASKS:
        task = TASKS[name](options.data)
        with indexed(task, methods, options.workers) as (photos, keys):
            figures = [f"{100 * score(task, photos, keys, method):.1f}" for method in methods]
        row(name, task.score.__name__.replace("_", " "), *figures)


if __name__ == "__main__":
    main()
