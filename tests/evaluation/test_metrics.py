import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from lookalike.evaluation.metrics import Curve, Outcome, Tally, average_precision


def marks(text):
    return np.array([mark == "+" for mark in text], dtype=bool)


def outcome(text, relevant, ks=(2, 4), within=None):
    return Outcome(
        relevant, {k: marks(text[:k]) for k in ks}, marks(text), None if within is None else marks(within)
    )


def test_average_precision_of_a_full_ranking_is_scikit_learns():
    correct = np.random.default_rng(0).random(200) < 0.2
    expected = average_precision_score(correct, -np.arange(200))
    assert average_precision(correct, correct.sum(), 200) == pytest.approx(expected)


def test_a_relevant_image_that_is_not_found_lowers_average_precision():
    assert average_precision(marks("+-+-"), relevant=3, depth=4) == pytest.approx((1 + 2 / 3) / 3)


def test_a_perfect_ranking_scores_one_at_any_depth():
    assert average_precision(marks("+++"), relevant=50, depth=3) == 1


def test_precision_divides_by_k_when_fewer_are_returned():
    tally = Tally([2, 4], depth=4)
    tally.add(outcome("+-+-", relevant=4))
    tally.add(outcome("+", relevant=2))
    scores = tally.scores()
    assert scores.precision == {2: (1 / 2 + 1 / 2) / 2, 4: (2 / 4 + 1 / 4) / 2}
    assert scores.recall == {2: (1 / 4 + 1 / 2) / 2, 4: (2 / 4 + 1 / 2) / 2}
    assert scores.map == pytest.approx(((1 + 2 / 3) / 4 + 1 / 2) / 2)
    assert scores.within is None


def test_a_query_without_matches_counts_for_recall_but_has_no_precision():
    tally = Tally([2, 4], depth=4)
    tally.add(outcome("++-+", relevant=6, within="++-+"))
    tally.add(outcome("", relevant=6, within=""))
    within = tally.scores().within
    assert (within.precision, within.recall, within.per_query, within.answered) == (0.75, 0.25, 2, 0.5)


def test_the_curve_has_the_mean_recall_and_precision_of_each_rank():
    curve = Curve(depth=3)
    curve.add(outcome("+-+", relevant=2))
    curve.add(outcome("-+", relevant=1))
    assert np.allclose(curve.points(), [(0.25, 0.5), (0.75, 0.5), (1, 0.5)])
