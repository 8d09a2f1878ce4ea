"""Attachments: kept outside LMDB, and really gone once their rows are."""

import itertools
import os
import pathlib
import shutil

import numpy as np
import pytest

from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexDamagedError
from lookalike_indexes.store import manifest, packs

CONTENTS = [np.random.default_rng(number).bytes(300) for number in range(12)]


@pytest.fixture
def database(tmp_path, monkeypatch):
    """Three packs of four attachments."""
    monkeypatch.setattr(packs, "PACK_BYTES", 1000)
    database = Database.create(tmp_path / "index", {})
    for start in (0, 6):
        attach(database, range(start, start + 6))
    return database


def attach(database, numbers):
    with database.writer() as writer, writer.transaction() as transaction:
        for id_, number in zip(transaction.add(list(map(str, numbers))).tolist(), numbers, strict=True):
            transaction.attach(id_, CONTENTS[number])


def remove(database, ids):
    with database.writer() as writer:
        with writer.transaction() as transaction:
            transaction.remove(np.array(ids))
        writer.tidy()


def on_disk(folder):
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [number for number, content in enumerate(CONTENTS) if content[100:120] in everything]


def assert_holds_just_its_rows(database):
    with database.snapshot() as snapshot:
        ids = np.flatnonzero(snapshot.live)
        numbers = list(map(int, snapshot.keys(ids)))
        assert [snapshot.attachment(id_) for id_ in ids.tolist()] == [CONTENTS[number] for number in numbers]
    assert (on_disk(database.folder), database.check().problems) == (sorted(numbers), [])


@pytest.mark.parametrize(
    ("ids", "left"), [([5], 3600), ([0, 1, 2], 2700), ([4, 5, 6, 7], 2400), (range(12), 0)]
)
def test_removal_erases_and_gives_back_mostly_empty_packs(database, ids, left):
    remove(database, ids)
    assert_holds_just_its_rows(database)
    assert sum(path.stat().st_size for path in database.folder.glob("packs/*")) == left


def test_an_older_snapshot_follows_a_moved_attachment_and_misses_an_erased_one(database):
    with database.snapshot() as snapshot:
        remove(database, [0, 1, 2])
        assert (snapshot.attachment(0), snapshot.attachment(3)) == (None, CONTENTS[3])


def test_a_failed_commit_leaves_nothing(database):
    remove(database, [11])
    with pytest.raises(ZeroDivisionError), database.writer() as writer, writer.transaction() as transaction:
        transaction.attach(0, CONTENTS[11])
        raise ZeroDivisionError
    with database.writer():
        assert_holds_just_its_rows(database)


def test_the_next_writer_finishes_what_a_kill_at_any_step_left(database, tmp_path, monkeypatch):
    copies, numbers = [], itertools.count()

    def copying(original):
        def step(*arguments):
            copies.append(shutil.copytree(database.folder, tmp_path / str(next(numbers))))
            return original(*arguments)

        return step

    with monkeypatch.context() as patch:
        for owner, name in (
            (os, "fsync"),
            (os, "truncate"),
            (pathlib.Path, "unlink"),
            (manifest.Manifest, "encode"),
        ):
            patch.setattr(owner, name, copying(getattr(owner, name)))
        remove(database, [0, 1, 2, 4, 5, 6, 7, 9])
        attach(database, [0, 1, 2, 4])
    assert len(copies) > 12
    for folder in copies:
        with (left := Database(folder)).writer():
            assert_holds_just_its_rows(left)


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(bytes(1200))])
def test_a_damaged_pack_costs_only_its_rows(database, damage):
    damage(min(database.folder.glob("packs/*")))
    assert len(database.check().problems) == 4
    with (
        database.snapshot() as snapshot,
        pytest.raises(IndexDamagedError, match="'2' is missing or has changed"),
    ):
        snapshot.attachment(2)
    remove(database, [0, 1, 2])
    remove(database, [3])
    assert_holds_just_its_rows(database)
