"""An index written by the first release. It must stay readable, so never write it again."""

import shutil
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lookalike_indexes.database import Database
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition

FIXTURE = Path(__file__).parents[1] / "fixtures" / "database-format-1.index"
# Rows 0 to 399 are in a calibrated segment with cells, and the rest in none. Row 7 has been removed.
VECTORS = np.float32(np.sin(np.outer(np.arange(410), np.sqrt([2, 3, 5, 7, 11, 13]))) + 0.1)


@pytest.fixture
def database(tmp_path):
    return Database(shutil.copytree(FIXTURE, tmp_path / "index"))


def test_format_1_passes_its_check_and_gives_back_what_was_stored(database):
    assert database.check().ok
    with database.snapshot() as snapshot:
        assert (len(snapshot), snapshot.id_of("row-409"), snapshot.id_of("row-7")) == (409, 409, None)
        values = [snapshot.values(name, np.array([1]))[0] for name in ("text", "time", "flag", "number")]
        assert values == ["é", datetime(2020, 1, 2), True, 1]
        assert snapshot.first_with_digest(bytes(16)) == 1
        assert (snapshot.attachment(1), snapshot.note("name")) == (b"picture", ["note"])
        assert snapshot.model("l2")["weights"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("space, order", [("l2", 2), ("l1", 1)])
def test_format_1_is_searched_through_its_cells(database, space, order):
    allowed = np.setdiff1d(np.arange(3, 410), [7])
    with database.snapshot() as snapshot:
        assert snapshot.estimated_recall(space) >= 0.99
        pool = Pool.of(snapshot, [Condition("number", ">=", 3)])
        for query in VECTORS[::10] + 0.01:
            expected = allowed[np.linalg.norm(VECTORS[allowed] - query, order, axis=1).argsort()[:3]]
            assert (
                pool.nearest(SimpleNamespace(key=space), {space: query}, 3).ids.tolist() == expected.tolist()
            )
