"""How well methods find images of the query's own class: precision, recall and mAP."""

from lookalike.evaluation.labels import LabelSource
from lookalike.evaluation.plot import plot_precision_recall
from lookalike.evaluation.results import Evaluation, Matches, Protocol, Scores
from lookalike.evaluation.run import evaluate

__all__ = ["Evaluation", "LabelSource", "Matches", "Protocol", "Scores", "evaluate", "plot_precision_recall"]
