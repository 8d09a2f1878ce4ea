"""A column of `add_vectors` reaches the right keys, or is refused."""

import numpy as np
import pytest

from lookalike import Collection, Vectors
from lookalike.errors import InvalidInputError

KEYS = ["a", "b", "c"]


@pytest.fixture
def own(tmp_path):
    with Collection.create(tmp_path / "index", [Vectors()]) as collection:
        yield collection


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def years(own):
    return [own[key].metadata.get("year") for key in KEYS]


def test_a_mapping_goes_by_key(own):
    own.add_vectors(dict.fromkeys(KEYS).keys(), np.eye(3), {"year": {"c": 3, "a": 1}})
    assert years(own) == [1, None, 3]


@pytest.mark.parametrize("column", [{1, 2, 3}, {0: 1, 1: 2, 2: 3}, b"abc", "abc", np.eye(3), np.array(1), 7])
def test_a_column_without_a_clear_order_is_refused(own, column):
    with pytest.raises(InvalidInputError, match="the metadata 'year'"):
        own.add_vectors(KEYS, np.eye(3), {"year": column})
    assert not len(own)


@pytest.mark.parametrize("keys", [set(KEYS), {"a": 2, "b": 1, "c": 0}, "abc", None])
def test_keys_without_a_clear_order_are_refused(own, keys):
    with pytest.raises(InvalidInputError, match="keys must be a list"):
        own.add_vectors(keys, np.eye(3))


def test_a_series_or_frame_that_is_indexed_by_key_goes_by_key(own, pandas):
    frame = pandas.DataFrame({"year": pandas.array([3, None, 1], "Int64")}, index=KEYS[::-1])
    own.add_vectors(KEYS, pandas.DataFrame(np.eye(3), index=KEYS[::-1]), frame)
    assert (years(own), own.search(np.eye(3)[0], k=1)[0].key) == ([1, None, 3], "c")
    with pytest.raises(InvalidInputError, match="does not match the keys"):
        own.add_vectors(KEYS, np.eye(3), {"year": pandas.Series([1, 2, 3], ["a", "b", "x"])})


def test_columns_of_one_table_stay_together_however_it_is_sorted(own, pandas):
    table = pandas.DataFrame({"key": KEYS, "year": [1, 2, 3]})
    turned = table[::-1]
    for keys, column in (turned.key, table.year), (turned.key, turned.year), (list(turned.key), turned.year):
        own.add_vectors(keys, np.eye(3), {"year": column})
        assert years(own) == [1, 2, 3]
