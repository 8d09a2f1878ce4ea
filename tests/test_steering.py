from types import SimpleNamespace

import numpy as np
import pytest

from lookalike import Collection
from lookalike.steering import steer
from lookalike_indexes import Metric


def steered(query, like=(), unlike=(), metric=Metric.L2):
    (query,), like, unlike = ([{"f": np.float32(row)} for row in rows] for rows in ([query], like, unlike))
    return steer(query, like, unlike, [SimpleNamespace(key="f", metric=metric)])["f"]


def test_liked_images_count_as_much_as_the_query():
    assert steered([0, 0], like=[[3, 0], [0, 6]]) == pytest.approx([1, 2])


def test_more_unliked_images_push_harder():
    assert steered([1, 5], unlike=[[0, 5]]) == pytest.approx([1.5, 5])
    assert steered([1, 5], unlike=[[0, 5]] * 3) == pytest.approx([2, 5])


def test_under_the_cosine_a_long_vector_has_no_more_say():
    assert steered([1, 0], like=[[0, 50]], metric=Metric.COSINE) == pytest.approx([0.5, 0.5])


def test_marks_decide_between_two_equally_close_groups(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(["west", "east"], np.float32([[-1, 1], [1, 1]]))
        query, eastward = np.float32([0, 1]), np.float32([2, 0])
        assert store.search(query, like=[eastward])[0].key == "east"
        assert store.search(query, unlike=[eastward])[0].key == "west"
