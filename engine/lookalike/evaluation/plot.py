"""Precision against recall, all methods in one plot."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lookalike.evaluation.results import Evaluation
from lookalike.render.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DASHES = ("-", "--", "-.", ":")  # for print, and for more methods than colours


def plot_precision_recall(evaluations: Sequence[Evaluation]) -> Figure:
    """A Matplotlib figure, to save with `savefig`. It needs no display."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(8, 5.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    for number, evaluation in enumerate(sorted(evaluations, key=lambda evaluation: -evaluation.map)):
        recall, precision = zip(*evaluation.curve, strict=True)
        label = _as_text(f"{evaluation.method}  (mAP {evaluation.map:.1%})")
        dash = _DASHES[number % len(_DASHES)]
        axes.plot(recall, precision, dash, label=label, linewidth=2, marker="o", markevery=[0], markersize=4)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle("Mean precision and recall at each rank", fontweight="bold")
    protocols = dict.fromkeys(_as_text(str(evaluation.protocol)) for evaluation in evaluations)
    axes.set_title("\n".join(textwrap.fill(text, 110) for text in protocols), fontsize=9, color="dimgray")
    return figure


def _as_text(text: str) -> str:
    """A file name must not be read as a formula, nor break the font renderer."""
    return printable(text).replace("$", r"\$")
