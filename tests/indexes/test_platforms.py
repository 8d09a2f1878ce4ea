"""The store as it is on Windows, where a map fills its file, and on macOS, where its lock is a semaphore."""

import os
import pathlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lmdb
import numpy as np
import pytest

from lookalike_indexes import LOCK_FILE, database, writer
from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexDamagedError
from lookalike_indexes.store import environment, layout, semaphore
from lookalike_indexes.store.ledger import Ledger

SHORTEST = 1 << 16


@pytest.fixture
def windows(monkeypatch):
    """A writable map sets its file's length, and a store that is open cannot be removed."""
    monkeypatch.setattr(environment, "_SHORTEST_FILE", SHORTEST)
    if sys.platform == "win32":
        return
    real_open, real_unlink = lmdb.open, pathlib.Path.unlink

    def open_(path, **options):
        env = real_open(path, **options)
        if not options["readonly"]:
            os.truncate(path, env.info()["map_size"])
        return env

    def unlink(path, **options):
        store = pathlib.Path(str(path).removesuffix("-lock"))
        if store.exists() and environment._identity(store) in environment._handles:
            raise PermissionError
        real_unlink(path, **options)

    for module in (environment, writer, database):
        monkeypatch.setattr(module, "FIXED_LENGTH", True)
    monkeypatch.setattr(lmdb, "open", open_)
    monkeypatch.setattr(pathlib.Path, "unlink", unlink)


def lengths(folder):
    return [path.stat().st_size for path in environment.store_files(folder)]


def test_the_store_grows_with_its_content(windows, mirrored, random):
    assert lengths(mirrored.folder) == [SHORTEST]
    for rows in (3, 100, 100, 3000, 50):
        mirrored.add(random.normal(size=(rows, 64))).assert_sound()
        (length,) = lengths(mirrored.folder)
        assert length < 8 * mirrored.vectors.nbytes + 4 * SHORTEST
    assert length > mirrored.vectors.nbytes


def test_a_search_that_is_running_survives_growth_and_the_next_sees_it(windows, mirrored, random):
    reader = Database(mirrored.add(random.normal(size=(5, 64))).folder)
    with reader.snapshot() as snapshot:
        mirrored.add(random.normal(size=(2000, 64)))
        assert len(lengths(mirrored.folder)) == 2
        assert (len(snapshot), snapshot.keys(np.array([4]))) == (5, ["row-4"])
    with reader.snapshot() as snapshot:
        assert len(snapshot) == 2005
    assert len(lengths(mirrored.add(np.ones((1, 64))).folder)) == 1


def test_a_transaction_that_fails_after_growing_leaves_no_trace(windows, mirrored, random):
    mirrored.add(random.normal(size=(5, 64)))
    with mirrored.database.writer() as writing:
        with pytest.raises(ZeroDivisionError), writing.transaction() as transaction:
            transaction.add([f"lost-{number}" for number in range(5000)])
            raise ZeroDivisionError
        with writing.transaction() as transaction:
            transaction.put_note("after", 1)
    mirrored.assert_sound()
    with mirrored.database.snapshot() as snapshot:
        assert snapshot.note("after") == 1


def test_a_walk_over_entries_goes_on_when_the_store_grows_under_it(windows, mirrored):
    with mirrored.database.writer() as writing, writing.transaction() as transaction:
        txn, keys = transaction.txn, [b"z%03d" % number for number in range(100)]
        txn.cursor().putmulti((key, b"") for key in keys)
        for key, _ in layout.entries(txn, b"z"):
            txn.put(b"y" + key, bytes(10_000))
        layout.delete_entries(txn, b"z0")
    with mirrored.database.snapshot() as snapshot:
        assert [key[1:] for key, _ in layout.entries(snapshot.txn, b"y")] == keys
        assert not list(layout.entries(snapshot.txn, b"z"))


def test_erasing_leaves_one_store_without_the_removed_keys(windows, mirrored, random):
    mirrored.add(random.normal(size=(1500, 64))).nearest(np.ones(64), 1)
    mirrored.remove([1234])
    with mirrored.database.writer() as writing:
        writing.compact()
    mirrored.assert_sound()
    assert not any(b"row-1234" in path.read_bytes() for path in mirrored.folder.glob("store-*"))


def test_erasing_says_so_if_a_reader_keeps_the_old_store_open(windows, mirrored, caplog):
    idle = Database(mirrored.add(np.eye(3)).folder)
    with mirrored.database.writer() as writing:
        writing.compact()
    assert "still open" in caplog.text
    del idle
    caplog.clear()
    with mirrored.database.writer() as writing:
        writing.compact()
    assert not caplog.text


def test_a_store_that_was_made_far_too_long_shrinks(windows, mirrored):
    folder = mirrored.add(np.eye(3)).folder
    del mirrored.database
    os.truncate(*environment.store_files(folder), 1 << 26)
    mirrored.database = Database(folder)
    mirrored.add(np.eye(3)).assert_sound()
    assert sum(lengths(folder)) < 1 << 20


def test_opening_does_not_pad_a_store_that_is_cut_short(windows, mirrored, random):
    folder = mirrored.add(random.normal(size=(500, 64))).folder
    del mirrored.database
    os.truncate(*environment.store_files(folder), 1 << 14)
    for _ in range(2):
        with pytest.raises(IndexDamagedError, match="cut short"):
            Database(folder)


def test_writers_of_a_growing_ledger_lose_nothing(windows, tmp_path):
    entries = {b"%03d" % number: bytes([number]) * 9000 for number in range(40)}
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: Ledger(tmp_path).write({key: entries[key]}), entries))
    assert Ledger(tmp_path).read(b"") == entries


def test_the_file_that_marks_an_index_outlasts_its_lock(mirrored):
    assert (mirrored.add(np.eye(3)).folder / LOCK_FILE).exists()


DIES_WHILE_WRITING = """
import os, pathlib, sys
from lookalike_indexes.database import Database
from lookalike_indexes.store.ledger import Ledger

folder = pathlib.Path(sys.argv[1])
with Database(folder).writer() as writer, writer.transaction() as transaction:
    transaction.add(["lost"])
    Ledger(folder).write({}, clear=(os._exit(0) for _ in "a"))
"""
WRITES = """
import pathlib, sys
from lookalike_indexes.database import Database
from lookalike_indexes.store.ledger import Ledger

folder = pathlib.Path(sys.argv[1])
with Database(folder).writer() as writer, writer.transaction() as transaction:
    transaction.put_note("after", 1)
Ledger(folder).write({b"b": b"after"})
"""


def test_a_writer_that_dies_beside_an_open_reader_holds_up_no_other(mirrored):
    """Only an LMDB with POSIX semaphores can hang here. docs/contributing.md says how to build one."""
    ledger = Ledger(mirrored.add(np.eye(3)).folder)
    ledger.write({b"a": b"before"})
    for script in (DIES_WHILE_WRITING, WRITES):
        subprocess.run([sys.executable, "-c", script, mirrored.folder], check=True, timeout=120)
    mirrored.assert_sound()
    assert ledger.read(b"") == {b"a": b"before", b"b": b"after"}


@pytest.mark.skipif(os.name != "posix", reason="Windows has no POSIX semaphores")
@pytest.mark.parametrize("taken", [False, True])
def test_a_semaphore_is_left_free_for_exactly_one_writer(taken):
    import _multiprocessing

    name = f"/lookalike-{os.getpid()}"
    lock = _multiprocessing.SemLock(1, 0 if taken else 1, 1, name, False)
    try:
        semaphore.free(name.encode())
        assert [lock.acquire(False), lock.acquire(False)] == [True, False]
    finally:
        _multiprocessing.sem_unlink(name)
