"""Byte columns, and the inverted file against brute force."""

from types import SimpleNamespace

import numpy as np
import pytest

from lookalike_indexes import Metric, SpaceKind
from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexDamagedError, InvalidInputError
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.records import POSTING, WORDS, split_postings, with_postings
from lookalike_indexes.segments import inverted

LOCAL = SimpleNamespace(key="local")
SOME_WORDS = [0, 1, 127, 128, 40_000, WORDS - 1]


def create(folder, kind):
    database = Database.create(folder / "index", {})
    with database.writer() as writer, writer.transaction() as transaction:
        transaction.create_space("local", Metric.NONE, {"words": np.arange(3)}, kind)
    return database


def add(database, records):
    with database.writer() as writer:
        with writer.transaction() as transaction:
            ids = transaction.add([f"{transaction.manifest.next_id + n}" for n in range(len(records))])
            transaction.put_records("local", ids, records)
            transaction.put_values("number", ids, ids.tolist())
        writer.tidy()


def remove(database, ids):
    with database.writer() as writer, writer.transaction() as transaction:
        transaction.remove(np.array(ids))


def postings(random, count):
    made = np.zeros(count, POSTING)
    made["word"] = random.choice(SOME_WORDS, count)
    made["code"], made["tag"] = (
        random.integers(2**64, size=count, dtype="u8"),
        random.integers(2**32, size=count),
    )
    return made


@pytest.mark.parametrize("longest", [1, 50, 30_000])
def test_records_of_any_length_come_back(tmp_path, random, longest):
    database = create(tmp_path, SpaceKind.RECORDS)
    records = [random.integers(256, size=random.integers(longest), dtype="u1") for _ in range(45)]
    add(database, records[:21])
    add(database, records[21:])
    remove(database, [0, 9, 44])
    ids = random.choice(np.setdiff1d(range(45), [0, 9, 44]), 100)
    with database.snapshot() as snapshot:
        assert list(map(bytes, snapshot.records("local", ids))) == [bytes(records[id_]) for id_ in ids]
        assert snapshot.stored("local", np.array([9])) == [None]
        assert snapshot.manifest.spaces["local"].segments == []
    assert database.check().ok


@pytest.fixture
def indexed(tmp_path, random, small_limits, monkeypatch):
    """Two segments, of which one was sorted in several runs, and unsealed rows. Some rows are removed."""
    monkeypatch.setattr(inverted, "_RUN_ROWS", 32)
    monkeypatch.setattr(inverted, "_MERGE_POSTINGS", 50)
    database, by_id = create(tmp_path, SpaceKind.POSTINGS), []
    for count in (200, 25, 5):
        by_id += (new := [postings(random, random.integers(12)) for _ in range(count)])
        add(database, [with_postings(each, b"rest") for each in new])
    remove(database, removed := [3, 210, 227])
    return database, {id_: each for id_, each in enumerate(by_id) if id_ not in removed}


def assert_matches(pool, by_id, random):
    probes = np.concatenate([postings(random, 10), *list(by_id.values())[-3:]])
    for radius in (0, 29):
        expected = [
            (probe, id_, hamming, tag)
            for probe, (wanted, asked, _) in enumerate(probes.tolist())
            for id_, some in by_id.items()
            for word, code, tag in some.tolist()
            if word == wanted and (hamming := (code ^ asked).bit_count()) <= radius
        ]
        found = pool.matches(LOCAL, probes["word"], probes["code"], radius)
        assert expected
        assert sorted(map(tuple, np.column_stack(found).tolist())) == sorted(expected)


def test_matches_are_those_of_brute_force(indexed, random):
    database, by_id = indexed
    with database.snapshot() as snapshot:
        assert len(snapshot.inverted_segments("local")) == 3
        assert_matches(Pool.of(snapshot), by_id, random)
        filtered = Pool.of(snapshot, [Condition("number", ">", 100)]).without([150, 229])
        allowed = {id_: some for id_, some in by_id.items() if id_ > 100 and id_ not in (150, 229)}
        assert_matches(filtered, allowed, random)
        assert_matches(filtered.take(slice(None)), allowed, random)
        stored, rest = split_postings(*filtered.take(slice(1)).records(LOCAL))
        assert (stored.tolist(), bytes(rest)) == (by_id[101].tolist(), b"rest")


def test_list_sizes_count_the_postings_that_a_compaction_leaves(indexed):
    database, by_id = indexed
    with database.writer() as writer:
        writer.compact()
    with database.snapshot() as snapshot:
        words = np.concatenate(list(by_id.values()))["word"]
        assert snapshot.list_sizes("local").tolist() == np.bincount(words, minlength=WORDS).tolist()


def test_a_damaged_inverted_file_is_refused_and_rebuilt(indexed, random):
    database, by_id = indexed
    path = max(database.folder.glob("segments/*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:9000] + b"\x7f" * 8 + path.read_bytes()[9008:])
    with pytest.raises(IndexDamagedError, match="--repair"):
        Database(database.folder).snapshot()
    assert len(database.check(repair=True).repaired) == 1
    with database.snapshot() as snapshot:
        assert_matches(Pool.of(snapshot), by_id, random)


def test_rows_without_postings_and_bad_input(tmp_path):
    database = create(tmp_path, SpaceKind.POSTINGS)
    add(database, [with_postings(np.zeros(0, POSTING))])
    with pytest.raises(InvalidInputError, match="shorter"):
        add(database, [np.full(20, 255, np.uint8)])
    with database.snapshot() as snapshot:
        assert len(Pool.of(snapshot).matches(LOCAL, [5], [0], 64).id) == 0
        with pytest.raises(InvalidInputError, match="word from 0"):
            Pool.of(snapshot).matches(LOCAL, [-1], [0], 64)
