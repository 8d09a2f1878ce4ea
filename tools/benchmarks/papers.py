"""Repeat the three papers' experiments on a folder of class folders, and print them as Markdown tables.

python tools/benchmarks/papers.py wang/
python tools/benchmarks/papers.py wang/ --only defaults --only shortlist
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from lookalike import Collection
from lookalike.errors import LookalikeError
from lookalike.evaluation import Evaluation
from lookalike.methods.color_zones import ColorZones
from lookalike.methods.histogram import Histogram
from lookalike.methods.method import Method
from lookalike.methods.registry import label_of
from lookalike.methods.som_dwt import Neighbors, SomDwt
from lookalike.methods.two_layer import TwoLayer

SEEDS = range(5)
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1)
BANDS = ("ll", "lh", "hl", "hh", "lh+hl", "ll+lh+hl+hh")
SPACES = ("rgb", "hsv", "ycbcr", "rgb+hsv", "rgb+ycbcr", "hsv+ycbcr", "rgb+hsv+ycbcr")


@dataclass(frozen=True)
class Experiment:
    """A table of precision with a row for each method."""

    methods: Sequence[Any]
    ks: Sequence[int] = (10, 20)
    seeded: bool = False  # give the mean and standard deviation over `SEEDS`

    def __call__(self, index: "Index") -> None:
        rows = [self._runs(method) for method in self.methods]
        index.add([run for row in rows for run in row])
        print_table(
            ["method", *(f"{protocol} P@{k}" for protocol in ("counted", "left out") for k in self.ks)],
            ([f"`{label_of(row[0])}`", *self._cells(index, row)] for row in rows),
        )

    def _runs(self, method: Any) -> list[Method]:
        return (
            [replace(method, seed=s) for s in SEEDS] if self.seeded and hasattr(method, "seed") else [method]
        )

    def _cells(self, index: "Index", runs: Sequence[Method]) -> Iterable[str]:
        for counted in (True, False):
            results = [index.score(run, self.ks, count_query=counted) for run in runs]
            yield from (percent(*(result.precision[k] for result in results)) for k in self.ks)


@dataclass(frozen=True)
class Index:
    """One collection for all experiments, so that they share their features."""

    collection: Collection
    folder: Path
    workers: int | None

    def add(self, methods: Sequence[Method]) -> None:
        self.collection.add(self.folder, methods=methods, workers=self.workers)

    def score(self, method: Method, ks: Sequence[int], **protocol: Any) -> Evaluation:
        return self.collection.evaluate(method, k=ks, depth=max(ks), **protocol)[0]


def thresholds(index: Index) -> None:
    """Everything within a distance of the query's histogram, with the query left out."""
    index.add([Histogram()])
    results = {limit: index.score(Histogram(), [10], max_distance=limit) for limit in THRESHOLDS}
    print_table(
        ["distance", "precision", "recall", "matches a query", "queries with a match"],
        (
            [str(limit), percent(m.precision), percent(m.recall), f"{m.per_query:.1f}", percent(m.answered)]
            for limit, result in results.items()
            if (m := result.within)
        ),
    )
    limit = statistics.median(THRESHOLDS)
    print_table(
        ["class", f"precision within {limit}", "recall"],
        (
            [label, percent(m.precision), percent(m.recall)]
            for label, scores in results[limit].per_class.items()
            if (m := scores.within)
        ),
    )


EXPERIMENTS: dict[str, Callable[[Index], None]] = {
    "defaults": Experiment([TwoLayer(), SomDwt(), Histogram(), ColorZones()], ks=(5, 10, 20), seeded=True),
    "layers": Experiment(
        [
            *(TwoLayer(part=part) for part in ("words", "texture", "color", "fused", "all")),
            TwoLayer(level=2),
            TwoLayer(color_weight=1.0),
        ]
    ),
    "vocabulary": Experiment([TwoLayer(words=n, part="words") for n in (100, 200, 300, 500, 700, 1000)]),
    "bands": Experiment([TwoLayer(bands=b, lbp=lbp, part="texture") for lbp in (False, True) for b in BANDS]),
    "spaces": Experiment([TwoLayer(spaces=spaces, part="color") for spaces in SPACES]),
    "shortlist": Experiment([TwoLayer(shortlist=n) for n in (20, 50, 100, 110, 150, 200, 500)]),
    "neighbors": Experiment(
        [*(SomDwt(neighbors=n) for n in get_args(Neighbors)), SomDwt(side=1)], ks=(5,), seeded=True
    ),
    "histograms": Experiment(
        [
            *(Histogram(space, root=root) for root in (False, True) for space in ("rgb", "hsv")),
            *(Histogram(space, root=False, distance="cosine") for space in ("rgb", "hsv")),
        ]
    ),
    "thresholds": thresholds,
    "surf": Experiment([TwoLayer(descriptor="surf", part="words"), TwoLayer(descriptor="surf")]),
}


def percent(*shares: Any) -> str:
    """The mean, and the standard deviation of several. With no match at all, a precision is None."""
    if None in shares:
        return "-"
    spread = f" ± {100 * statistics.stdev(shares):.2f}" if len(shares) > 1 else ""
    return f"{100 * statistics.fmean(shares):.2f}{spread}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds one folder of images for each class")
    parser.add_argument("--only", action="append", choices=EXPERIMENTS, help="default: all of them")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Collection.create(Path(scratch, "papers.index"), methods=[Histogram()]) as collection,
    ):
        index = Index(collection, arguments.folder, arguments.workers)
        for name in arguments.only or EXPERIMENTS:
            print(f"## {name}\n")
            EXPERIMENTS[name](index)


if __name__ == "__main__":
    try:
        main()
    except LookalikeError as error:
        sys.exit(str(error))
