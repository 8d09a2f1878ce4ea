"""The precision of methods on labelled folders, with each image querying all the others.

    python tools/benchmarks/quality.py FOLDER... [--method NAME]... [--grown] [--steering] [--queries N]
    python tools/benchmarks/quality.py FOLDER... [--method NAME]... --single-marks

Each FOLDER has a subfolder for each class. Figures are percentages.
"""

import argparse
import random
import statistics
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from corpus import photos_in
from lookalike import Collection, Key
from stopwatch import header, row

FIRST_IMAGES = 5
MARKED = 10
JUDGED = 20
PER_CLASS = 30  # for single marks, which are tried with slow models too


@contextmanager
def built(method, additions, workers):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Collection.create(Path(scratch, "index"), method) as photos,
    ):
        for images in additions:
            photos.add(images, workers=workers)
        yield photos


def class_of(key):
    return Path(key).parent


def a_class_at_a_time(keys):
    keys = sorted(keys)
    return [keys[:FIRST_IMAGES], *(list(members) for _, members in groupby(keys[FIRST_IMAGES:], class_of))]


def precision_and_map(photos, queries):
    (scores,) = photos.evaluate(k=[10], sample=queries)
    return scores.precision[10], scores.map


def steering_round(photos, query):
    """Precision before and after the first hits are marked by their class. Neither side counts those."""
    marked = [hit.key for hit in photos.search(Key(query), MARKED, exclude=[query])]
    like = [Key(key) for key in marked if class_of(key) == class_of(query)]
    unlike = [Key(key) for key in marked if class_of(key) != class_of(query)]

    def precision(**marks):
        hits = photos.search(Key(query), JUDGED, exclude=[query, *marked], **marks)
        return sum(class_of(hit.key) == class_of(query) for hit in hits) / JUDGED

    return precision(), precision(like=like, unlike=unlike)


def single_marks(photos, subject, search):
    """For each mark in turn: whether 9 of the first 10 hits stay on the subject."""

    def on_subject(hits):
        return sum(class_of(hit.key) == subject for hit in hits[:MARKED])

    plain = search(k=len(photos))
    if on_subject(plain) < MARKED:
        return []
    stranger = next(hit for hit in plain if class_of(hit.key) != subject)
    marks = [{mark: [Key(hit.key)]} for mark in ("like", "unlike") for hit in [*plain[:MARKED], stranger]]
    return [on_subject(search(k=MARKED, **mark)) >= MARKED - 1 for mark in marks]


def subject_kept(photos, searches):
    kept = [stays for subject, search in searches for stays in single_marks(photos, subject, search)]
    return f"{100 * statistics.mean(kept):.1f} of {len(kept):,}"


def measure_marks(folder, method, options):
    """On the first few images of each class. Words are the name of a class."""
    classes = {subject: list(paths)[:PER_CLASS] for subject, paths in groupby(photos_in(folder), class_of)}
    with built(method, [list(chain(*classes.values()))], options.workers) as photos:
        images = [
            (class_of(key), partial(photos.search, Key(key), exclude=key)) for key in sorted(photos)[::3]
        ]
        words = [(subject, partial(photos.search_text, subject.name)) for subject in classes]
        return subject_kept(photos, images), subject_kept(photos, words) if photos.methods[
            0
        ].understands_text else ""


def measure(folder, method, options):
    with built(method, [folder], options.workers) as photos:
        keys = sorted(photos)
        figures = [*precision_and_map(photos, options.queries)]
        if options.steering:
            queries = random.Random(0).sample(keys, min(len(keys), options.queries or len(keys)))
            rounds = [steering_round(photos, query) for query in queries]
            figures += map(statistics.mean, zip(*rounds, strict=True))
    if options.grown:
        with built(method, a_class_at_a_time(keys), options.workers) as photos:
            figures.append(precision_and_map(photos, options.queries)[0])
    return [f"{100 * figure:.1f}" for figure in figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--method", action="append", help="by default fisher")
    parser.add_argument("--grown", action="store_true", help="also grow an index from 5 images, by classes")
    parser.add_argument("--steering", action="store_true", help="also mark the top 10 and search again")
    parser.add_argument("--single-marks", action="store_true", help="only: does one mark keep the subject?")
    parser.add_argument("--queries", type=int, help="a seeded sample of this many, in place of all")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    steering = [f"P@{JUDGED} past the marked", f"P@{JUDGED} steered"] if options.steering else []
    columns = ["P@10", "mAP", *steering, *(["P@10 grown"] if options.grown else [])]
    header("set", "method", *(["kept, by image", "kept, by words"] if options.single_marks else columns))
    for folder in options.folders:
        for method in options.method or ["fisher"]:
            row(
                folder.name,
                method,
                *(measure_marks if options.single_marks else measure)(folder, method, options),
            )


if __name__ == "__main__":
    main()
