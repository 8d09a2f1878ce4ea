"""Files of several rows, and one hit for each file or value, against brute force."""

from types import SimpleNamespace

import numpy as np
import pytest

from lookalike_indexes import Metric
from lookalike_indexes.database import Database
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.store.parts import Part

ROUGH, FINE, CLUSTER = FEATURES = [SimpleNamespace(key=key) for key in ("rough", "fine", "cluster")]
SIZES = [0, 0, 1, 3, 12]  # of a file's list of parts


class Archive:
    """Each row is mirrored as a namespace. A file's rows lie close together, so they crowd a plain list."""

    def __init__(self, folder, random):
        self.database, self.random, self.rows = Database.create(folder, {}), random, []
        with self.database.writer() as writer, writer.transaction() as transaction:
            for feature in FEATURES:
                transaction.create_space(feature.key, Metric.L2, {})

    def add(self, sizes_by_number):
        keys = list(map(str, sizes_by_number))
        parts = [[Part(time=step / 2) for step in range(size)] for size in sizes_by_number.values()]
        self.rows = [row for row in self.rows if row.key not in keys]
        with self.database.writer() as writer:
            with writer.transaction() as transaction:
                new, next_id = [], transaction.manifest.next_id
                for (number, size), key in zip(sizes_by_number.items(), keys, strict=True):
                    centre, file = self.random.normal(size=(2, 4)), next_id + len(new)
                    for _ in range(size or 1):
                        rough, fine = np.float32(centre + self.random.normal(size=(2, 4)) / 5)
                        known = {
                            "key": key,
                            "file": file,
                            "sku": f"sku {number % 17}" if number % 5 else None,
                        }
                        vectors = {"rough": rough, "fine": fine, "cluster": self.random.integers(3, size=1)}
                        new.append(SimpleNamespace(id=next_id + len(new), **known, **vectors))
                files = transaction.add(keys, parts)
                for feature in FEATURES:
                    vectors = np.array([getattr(row, feature.key) for row in new])
                    transaction.put_vectors(feature.key, transaction.rows_of(files), vectors)
                transaction.put_values("number", files, list(sizes_by_number))
                transaction.put_values("sku", files, [row.sku for row in new if row.id == row.file])
            writer.tidy()
        self.rows += new

    def remove(self, numbers):
        keys = list(map(str, numbers))
        self.rows = [row for row in self.rows if row.key not in keys]
        with self.database.writer() as writer, writer.transaction() as transaction:
            transaction.remove(transaction.ids_of(keys))


@pytest.fixture
def archive(tmp_path, random, small_limits):
    archive = Archive(tmp_path / "index", random)
    archive.add({number: 600 if number == 7 else SIZES[number % 5] for number in range(120)})
    archive.add({number: SIZES[number % 4] for number in range(110, 130)})
    archive.remove(range(20, 30))
    archive.add({3: 2, 200: 0})
    return archive


def group_of(row, field):
    return (field and row.sku) or row.file


def distance(row, feature, query):
    return np.linalg.norm(getattr(row, feature.key).astype(float) - query[feature.key])


def best(rows, feature, query, k, field):
    firsts = {}
    for row in sorted(rows, key=lambda row: distance(row, feature, query)):
        firsts.setdefault(group_of(row, field), row)
    return list(firsts.values())[:k]


def assert_same(found, rows):
    assert found.ids.tolist() == [row.id for row in rows]
    assert found.files.tolist() == [row.file for row in rows]


def cases(archive, snapshot, field):
    """Pools with the rows that they allow, and queries, of which one is inside the longest file."""
    long = [row for row in archive.rows if row.key == "7"]
    every = Pool.of(snapshot, exact=True)
    filtered = Pool.of(snapshot, [Condition("number", "<", 60)], exact=True)
    short = snapshot.ids_of(["3", "4"])
    for pool, allows in [
        (every, lambda row: True),
        (filtered.without(short), lambda row: int(row.key) < 60 and row.file not in short),
        (every.without([long[0].file]), lambda row: row.key != "7"),
        (every.among(CLUSTER, [1]), lambda row: row.cluster == 1),
    ]:
        for row in (long[5], archive.rows[-1], archive.rows[40]):
            query = {"rough": row.rough + 0.01, "fine": row.fine + 0.01}
            yield pool.grouped_by(field) if field else pool, list(filter(allows, archive.rows)), query


@pytest.mark.parametrize("field", [None, "sku"])
def test_a_search_widens_until_it_has_k_groups(archive, field):
    with archive.database.snapshot() as snapshot:
        for pool, rows, query in cases(archive, snapshot, field):
            assert pool.ids.tolist() == sorted({row.file for row in rows})
            assert len(pool) == len(pool.ids)
            for k in (1, 10, 1000):
                assert_same(pool.nearest(FINE, query, k), best(rows, FINE, query, k, field))
            assert_same(pool.nearest(FINE, query, 5, group_by="sku"), best(rows, FINE, query, 5, "sku"))


@pytest.mark.parametrize("field", [None, "sku"])
def test_a_later_stage_sees_every_row_of_the_shortlisted_groups(archive, field):
    with archive.database.snapshot() as snapshot:
        for pool, rows, query in cases(archive, snapshot, field):
            groups = {group_of(row, field) for row in best(rows, ROUGH, query, 20, field)[5:]}
            listed = [row for row in rows if group_of(row, field) in groups]
            shortlist = pool.nearest(ROUGH, query, 20).take(slice(5, None))
            assert_same(shortlist.nearest(FINE, query, 6), best(listed, FINE, query, 6, field))


@pytest.mark.parametrize("field", [None, "sku"])
def test_stages_after_within_see_only_the_rows_within(archive, field):
    with archive.database.snapshot() as snapshot:
        for pool, rows, query in cases(archive, snapshot, field):
            near, rows = (
                pool.within(FINE, query, 2.5),
                [row for row in rows if distance(row, FINE, query) <= 2.5],
            )
            assert_same(near, best(rows, FINE, query, None, field))
            assert_same(near.nearest(ROUGH, query, 8), best(rows, ROUGH, query, 8, field))
            rows = [row for row in rows if row.cluster > 0]
            assert_same(
                near.among(CLUSTER, [1, 2]).nearest(FINE, query, 8), best(rows, FINE, query, 8, field)
            )


def test_an_order_of_the_callers_keeps_the_first_row_of_each_file(archive):
    rows = archive.rows[::-1]
    with archive.database.snapshot() as snapshot:
        ranked = Pool.of(snapshot).ranked(
            np.array([row.id for row in rows]), np.arange(len(rows), dtype="f4")
        )
        assert ranked.ids.tolist() == sorted(
            {row.file: row.id for row in archive.rows}.values(), reverse=True
        )


def test_keys_and_fields_are_the_files_and_times_the_parts(archive):
    ids = np.array([row.id for row in archive.rows])
    with archive.database.snapshot() as snapshot:
        assert len(snapshot) == len({row.key for row in archive.rows})
        assert snapshot.keys(ids) == [row.key for row in archive.rows]
        assert snapshot.values("sku", ids) == [row.sku for row in archive.rows]
        assert snapshot.parts_of_file(snapshot.id_of("3")) == [Part(time=0), Part(time=0.5)]
        assert snapshot.parts(snapshot.ids_of(["200", "2"])) == [Part(), Part(time=0)]
        with pytest.raises(InvalidInputError, match="no field 'colour'"):
            Pool.of(snapshot).grouped_by("colour")
    assert archive.database.check().ok


def test_parts_go_with_their_file_and_leave_no_cost(archive):
    archive.remove({row.key for row in archive.rows} - {"200"})
    with archive.database.snapshot() as snapshot:
        assert (snapshot.manifest.parts, list(snapshot.part_column().pages())) == (0, [])
        assert len(snapshot.filled_bits(snapshot.manifest.spaces["fine"])) == 1
    assert archive.database.check().ok
