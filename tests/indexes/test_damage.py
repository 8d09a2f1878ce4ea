import os
import shutil
import sys
from datetime import date

import numpy as np
import pytest

from lookalike_indexes import Metric
from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexDamagedError, IndexExistsError, IndexNotFoundError, StorageError
from lookalike_indexes.store import environment as store
from lookalike_indexes.store import layout
from lookalike_indexes.writer import Writer

DIGEST = b"a digest of 16 b"


@pytest.fixture
def closed(mirrored, small_limits, random):
    """Two segments, a few rows in none, and one of everything that a store holds."""
    for rows in (400, 30, 3):
        mirrored.add(random.normal(size=(rows, 16)))
    with mirrored.database.writer() as writing:
        with writing.transaction() as transaction:
            transaction.attach(1, b"an attachment")
            transaction.put_note("name", "a short note")
            transaction.manifest.settings["name"] = "a setting"
            for name, value in {"text": "a text value", "digest": DIGEST, "day": date(2020, 1, 1)}.items():
                transaction.put_values(name, np.array([2]), [value])
        writing.rebuild_store()  # leaves no stale copy of any value
    del mirrored.database
    return mirrored


def flip(path, position):
    with path.open("r+b") as file:  # in place, since Windows truncates no file that is mapped
        file.seek(position)
        (byte,) = file.read(1)
        file.seek(position)
        file.write(bytes([byte ^ 0x10]))


def largest_segment(folder):
    return max((folder / "segments").iterdir(), key=os.path.getsize)


SEGMENT_DAMAGE = {
    "missing": os.remove,
    "empty": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "no folder": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.parametrize("damage", SEGMENT_DAMAGE)
def test_a_broken_segment_is_noticed_on_opening_and_repaired(closed, damage):
    SEGMENT_DAMAGE[damage](largest_segment(closed.folder))
    database = Database(closed.folder)
    with pytest.raises(IndexDamagedError, match="check --repair"):
        database.snapshot()
    assert not database.check().ok
    assert database.check(repair=True).repaired
    closed.assert_sound()


def test_a_changed_byte_in_any_section_is_found_and_repaired(closed):
    closed.database = Database(closed.folder)
    for section in closed.segments()[0].sections:
        start, size = closed.segments()[0].sections[section]
        flip(largest_segment(closed.folder), start + size - 1)
        report = closed.database.check(repair=True)
        assert report.ok and len(report.repaired) == 1
    closed.assert_sound()


def test_faiss_is_never_led_past_the_end_of_a_segment(closed):
    path, closed.database = largest_segment(closed.folder), Database(closed.folder)
    sections = closed.segments()[0].sections
    (flat, _), (lists, size) = sections["flat"], sections["lists"]
    last_row_number = lists + size - 3
    for position in [*range(flat, flat + 45), *range(lists, lists + 48), last_row_number]:
        flip(path, position)
        closed.database = Database(closed.folder)
        with pytest.raises(IndexDamagedError, match="check --repair"):
            for query in closed.vectors:
                closed.nearest(query, 1)
        flip(path, position)
    closed.assert_sound()


def test_a_merge_does_not_spread_damage(closed, random):
    flip(min((closed.folder / "segments").iterdir(), key=os.path.getsize), 20)
    closed.database = Database(closed.folder)
    with pytest.raises(IndexDamagedError, match="check --repair"):
        closed.add(random.normal(size=(25, 16)))
    assert closed.database.check(repair=True).ok
    closed.assert_sound()


@pytest.mark.parametrize(
    "content",
    [b"a short note", b"a setting", b"a text value", DIGEST, b"row-77", b"weights", None],
)
def test_a_changed_byte_in_the_store_is_found(closed, content):
    content = content or closed.vectors[431].tobytes()
    (path,) = store.store_files(closed.folder)
    original = path.read_bytes()
    position = original.index(content)
    while position >= 0:
        flip(path, position + len(content) - 1)
        report = Database(closed.folder).check(repair=True)
        assert report.problems and not report.repaired
        path.write_bytes(original)
        position = original.find(content, position + 1)
    closed.assert_sound()


def test_a_zeroed_page_of_the_store_is_found(closed):
    (path,) = store.store_files(closed.folder)
    original = path.read_bytes()
    for start in range(2 * 4096, len(original), 4096):
        if any(original[start : start + 4096]):
            path.write_bytes(original[:start] + bytes(4096) + original[start + 4096 :])
            assert not Database(closed.folder).check().ok


STORE_DAMAGE = {
    "missing": os.remove,
    "empty": lambda path: os.truncate(path, 0),
    "only a header": lambda path: os.truncate(path, 100),
    "cut short": lambda path: os.truncate(path, store.Store(path).allocated_bytes() // 2),
    "another file": lambda path: path.write_bytes(b"something else" * 1000),
}


@pytest.mark.parametrize("damage", STORE_DAMAGE)
def test_a_broken_store_is_refused_on_opening(closed, damage):
    STORE_DAMAGE[damage](store.store_files(closed.folder)[0])
    with pytest.raises(IndexDamagedError, match="Restore it from a copy"):
        Database(closed.folder)


def test_a_newer_format_is_neither_read_nor_written(mirrored):
    with Writer(mirrored.folder).transaction() as transaction:
        transaction.manifest.format += 1
    for use in (Database.snapshot, Database.check, lambda database: database.writer().__enter__()):
        with pytest.raises(StorageError, match="Upgrade lookalike"):
            use(Database(mirrored.folder))


def test_folders_that_hold_something_else_are_left_alone(mirrored, tmp_path):
    (tmp_path / "photo.jpg").touch()
    for folder in (tmp_path, mirrored.folder):
        with pytest.raises(IndexExistsError):
            Database.create(folder, {})
    with pytest.raises(IndexNotFoundError):
        Database(tmp_path)
    assert os.listdir(tmp_path) == ["photo.jpg"]


def test_a_copy_opens_at_any_path(closed, tmp_path):
    closed.folder = shutil.copytree(
        closed.folder, tmp_path / ("индекс [1]" + " \udcff" * (sys.platform == "linux"))
    )
    closed.assert_sound()


@pytest.mark.parametrize("killed_before_filling_in", [False, True])
def test_rewriting_pages_within_a_commit_is_not_taken_for_damage(
    tmp_path, monkeypatch, killed_before_filling_in
):
    database, random, was_short = Database.create(tmp_path / "index", {}), np.random.default_rng(0), False
    if killed_before_filling_in:
        monkeypatch.setattr(os, "truncate", lambda path, size: None)
    for step in range(30):
        with database.writer() as writer, writer.transaction() as transaction:
            if not step:
                transaction.create_space("space", Metric.L2, {})
            ids = transaction.add([f"{step}-{number}" for number in range(300)])
            transaction.put_vectors("space", ids, random.random((300, 100), np.float32))
            transaction.remove(ids[random.random(300) < random.random()])
        del database, writer, transaction
        database = Database(tmp_path / "index")
        newest = store.newest_store(database.folder)
        was_short |= newest.path.stat().st_size < newest.allocated_bytes()
        del newest
        assert database.check().problems == []
    assert was_short == (killed_before_filling_in and not store.FIXED_LENGTH)


def test_slack_in_the_list_of_free_pages_is_not_taken_for_damage(tmp_path):
    """Freeing this many pages of 4 KB makes LMDB reserve two pages for a list that then fits in one."""
    database = Database.create(tmp_path / "index", {})
    for content in (bytes(2040 * 4096), b"", b"a", b"b"):
        with database.writer() as writer, writer.transaction() as transaction:
            layout.replace(transaction.txn, layout.numbered(layout.INLINE, 0), content)
    assert database.check().problems == []
