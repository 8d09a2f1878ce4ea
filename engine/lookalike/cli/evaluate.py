"""`lookalike evaluate`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lookalike.cli.options import index_option, json_option, open_collection
from lookalike.cli.output import check_picture_path, save_picture, show, show_json, show_table

if TYPE_CHECKING:
    from lookalike.evaluation import Evaluation, Scores


@click.command()
@click.option(
    "--method",
    "-m",
    "methods",
    multiple=True,
    metavar="NAME[:OPTION=VALUE,...]",
    help="By default all of the index's. Repeatable.",
)
@click.option(
    "--labels",
    default="folder",
    show_default=True,
    metavar="folder|FILE.csv",
    help="Classes from folder names, or from path,label rows.",
)
@click.option(
    "-k",
    type=click.IntRange(min=1),
    default=[10, 20],
    show_default=True,
    multiple=True,
    metavar="N",
    help="Score the first N hits. Repeatable.",
)
@click.option(
    "--max-distance",
    type=click.FloatRange(min=0),
    metavar="D",
    help="Only hits this close; also scores all of them.",
)
@click.option("--count-query", is_flag=True, help="Let each query find itself, as many papers do.")
@click.option(
    "--depth",
    type=click.IntRange(min=1),
    default=1000,
    show_default=True,
    metavar="N",
    help="How far down mAP and the plot look.",
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    default=10000,
    show_default=True,
    metavar="N",
    help="The most queries to make, picked at random.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, metavar="N", help="For --sample."
)
@click.option("--per-class", is_flag=True, help="Add a table of the classes.")
@click.option("--plot", type=Path, metavar="FILE.png", help="Plot precision against recall.")
@index_option
@json_option
def evaluate(
    methods: tuple[str, ...],
    labels: str,
    k: tuple[int, ...],
    max_distance: float | None,
    count_query: bool,
    depth: int,
    sample: int,
    seed: int,
    per_class: bool,
    plot: Path | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Measure precision, recall and mAP, with each labelled image as a query.

    \b
    Examples:
      lookalike evaluate
      lookalike evaluate --labels labels.csv -k 1 -k 10 --per-class --plot curves.png
      lookalike evaluate --method histogram --max-distance 0.3
    """
    if plot:
        check_picture_path(plot)
    with open_collection(folder) as collection:
        results = collection.evaluate(
            methods,
            labels,
            k=k,
            max_distance=max_distance,
            count_query=count_query,
            depth=depth,
            sample=sample,
            seed=seed,
            progress=True,
        )
    if as_json:
        show_json([result.to_json() for result in results])
    else:
        _show_tables(results, per_class)
    if plot:
        _save_plot(results, plot)


def _show_tables(results: Sequence["Evaluation"], per_class: bool) -> None:
    show(f"Protocol: {results[0].protocol}. Scores are in percent.")
    _show_scores("method", [(result.method, result) for result in results])
    if per_class:
        for result in results:
            _show_scores(f"{result.method}, by class", list(result.per_class.items()))


def _show_scores(heading: str, rows: Sequence[tuple[str, "Scores"]]) -> None:
    columns = _columns(rows[0][1])
    show()
    show_table(
        [(heading, *columns), *((name, *_columns(scores).values()) for name, scores in rows)],
        "<" + ">" * len(columns),
    )


def _columns(scores: "Scores") -> dict[str, str]:
    shares: dict[str, float | None] = {f"P@{k}": share for k, share in scores.precision.items()}
    shares |= {f"R@{k}": share for k, share in scores.recall.items()}
    shares["mAP"] = scores.map
    counts = {"queries": f"{scores.queries:,}"}
    if within := scores.within:
        shares |= {"P within": within.precision, "R within": within.recall, "answered": within.answered}
        counts = {"matches": f"{within.per_query:,.1f}"} | counts
    return {name: "-" if share is None else f"{100 * share:.1f}" for name, share in shares.items()} | counts


def _save_plot(results: Sequence["Evaluation"], path: Path) -> None:
    from PIL import Image

    from lookalike.evaluation import plot_precision_recall

    drawn = io.BytesIO()
    plot_precision_recall(results).savefig(drawn, format="png")
    save_picture(Image.open(drawn).convert("RGB"), path)
