import operator
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pytest

from lookalike_indexes.database import Database
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition


@contextmanager
def committing(mirrored):
    with mirrored.database.writer() as writing, writing.transaction() as transaction:
        yield transaction


def test_any_text_is_a_key(mirrored):
    keys = ["a", "a\0", "a\n", "\udcff", "写真", "x" * 400, "x" * 401, "x" * 5000, "x" * 5000 + "y"]
    with committing(mirrored) as transaction:
        ids = transaction.add(keys)
    with mirrored.database.snapshot() as snapshot:
        assert snapshot.keys(ids) == keys
        assert snapshot.ids_of([*keys, "x"]).tolist() == ids.tolist()
    assert mirrored.database.check().ok


def test_a_replaced_row_gets_a_new_id_and_keeps_nothing(mirrored):
    mirrored.add(np.eye(3))
    with committing(mirrored) as transaction:
        transaction.attach(1, b"picture")
        transaction.put_values("digest", np.array([1]), [bytes(16)])
        assert transaction.add(["row-1"]).tolist() == [3]
    with mirrored.database.snapshot() as snapshot:
        assert (len(snapshot), snapshot.attachment(1), snapshot.first_with_digest(bytes(16))) == (
            3,
            None,
            None,
        )
        assert snapshot.values("number", np.arange(4)) == [0, None, 2, None]
        assert snapshot.lacking("space").tolist() == [False, False, False, True]
    assert mirrored.nearest(np.ones(3), 9).ids.tolist() == [0, 2]


def test_renamed_rows_may_swap_keys_and_displace_others(mirrored):
    mirrored.add(np.eye(4))
    with committing(mirrored) as transaction:
        transaction.rename(np.arange(3), ["row-1", "row-0", "row-3"])
    with mirrored.database.snapshot() as snapshot:
        assert snapshot.keys(Pool.of(snapshot).ids) == ["row-1", "row-0", "row-3"]
        assert snapshot.id_of("row-2") is None
    assert mirrored.database.check().ok


def test_a_repeated_key_is_refused(mirrored):
    with pytest.raises(InvalidInputError, match="repeated"), committing(mirrored) as transaction:
        transaction.add(["a", "a"])


@pytest.mark.parametrize(
    "choices",
    [
        [-1.5, 0, 3, 2**53],
        ["", "a", "ab", "é\udcff"],
        [datetime(1890, 1, 1), datetime(2020, 5, 1), datetime(2020, 5, 1, 0, 0, 0, 1)],
        [False, True],
    ],
)
def test_values_come_back_and_filter_as_in_python(mirrored, random, choices):
    mirrored.add(np.zeros((9000, 1)))  # three pages
    values = [[*choices, None][choice] for choice in random.integers(len(choices) + 1, size=9000)]
    order = random.permutation(9000)
    with committing(mirrored) as transaction:
        transaction.put_values("field", order, [choices[0]] * 9000)
        transaction.put_values("field", order, [values[id_] for id_ in order])
    comparisons = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
    with mirrored.database.snapshot() as snapshot:
        assert snapshot.values("field", np.arange(9000)) == values
        for symbol, compare in comparisons.items():
            expected = [
                id_ for id_, value in enumerate(values) if value is not None and compare(value, choices[1])
            ]
            assert Pool.of(snapshot, [Condition("field", symbol, choices[1])]).ids.tolist() == expected


@pytest.mark.parametrize("value", ["text", True, 2**53 + 1, [1]])
def test_a_field_keeps_to_its_kind(mirrored, value):
    mirrored.add(np.eye(2))
    with pytest.raises(InvalidInputError, match="number"), committing(mirrored) as transaction:
        transaction.put_values("number", np.arange(2), [1, value])


def test_a_shard_remembers_its_number(tmp_path):
    with Database.create(tmp_path / "index", {}, shard=(2, 8)).snapshot() as snapshot:
        assert snapshot.manifest.shard == [2, 8]
