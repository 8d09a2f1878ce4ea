"""Precision, recall and average precision, added up one query at a time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.evaluation.results import Matches, Scores
from lookalike_indexes.arrays import Mask


class Outcome(NamedTuple):
    """Which of one query's results are of its class, best first. A method may return fewer than asked."""

    relevant: int  # how many there are to find
    top: Mapping[int, Mask]  # by k
    deep: Mask
    within: Mask | None  # everything within the threshold


def average_precision(correct: Mask, relevant: int, depth: int) -> float:
    """The precision at each correct result, over the number that the best ranking of that depth holds."""
    ranks = np.flatnonzero(correct[:depth]) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks) / min(relevant, depth))


class Tally:
    def __init__(self, ks: Sequence[int], depth: int) -> None:
        self._depth = depth
        self._queries = 0
        self._precision = dict.fromkeys(ks, 0.0)
        self._recall = dict.fromkeys(ks, 0.0)
        self._average_precision = 0.0
        self._within: list[tuple[int, int, int]] = []  # correct, returned, relevant

    def add(self, outcome: Outcome) -> None:
        self._queries += 1
        for k, correct in outcome.top.items():
            found = int(np.count_nonzero(correct))
            self._precision[k] += found / k
            self._recall[k] += found / outcome.relevant
        self._average_precision += average_precision(outcome.deep, outcome.relevant, self._depth)
        if outcome.within is not None:
            self._within.append(
                (int(np.count_nonzero(outcome.within)), len(outcome.within), outcome.relevant)
            )

    def scores(self) -> Scores:
        return Scores(
            queries=self._queries,
            precision={k: total / self._queries for k, total in self._precision.items()},
            recall={k: total / self._queries for k, total in self._recall.items()},
            map=self._average_precision / self._queries,
            within=self._matches() if self._within else None,
        )

    def _matches(self) -> Matches:
        correct, returned, relevant = np.transpose(self._within)
        answered = returned > 0
        return Matches(
            precision=float(np.mean(correct[answered] / returned[answered])) if answered.any() else None,
            recall=float(np.mean(correct / relevant)),
            per_query=float(returned.mean()),
            answered=float(answered.mean()),
        )


class Curve:
    """Mean recall and precision at each rank of the deep search."""

    def __init__(self, depth: int) -> None:
        self._queries = 0
        self._correct = np.zeros(depth)
        self._recall_gained = np.zeros(depth)

    def add(self, outcome: Outcome) -> None:
        self._queries += 1
        self._correct[: len(outcome.deep)] += outcome.deep
        self._recall_gained[: len(outcome.deep)] += outcome.deep / outcome.relevant

    def points(self) -> tuple[tuple[float, float], ...]:
        recall = np.cumsum(self._recall_gained) / self._queries
        precision = np.cumsum(self._correct) / self._queries / np.arange(1, len(recall) + 1)
        return tuple(zip(recall.tolist(), precision.tolist(), strict=True))
