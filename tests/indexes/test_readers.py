import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexNotFoundError, StorageError
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.store import environment as store

BATCH = 100

# Each row's vector repeats its id, and each commit adds or removes whole batches.
READS = """
import types
import numpy as np
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.database import Database

def read(folder, finished):
    kept, sizes = Database(folder), set()
    while not finished():
        for database in (kept, Database(folder)):
            with database.snapshot() as snapshot:
                query = {"space": np.zeros(64)}
                found = Pool.of(snapshot).nearest(types.SimpleNamespace(key="space"), query, 10_000)
                assert len(found) == len(snapshot) and len(found) % 100 == 0
                assert np.allclose(found.distances, 8 * found.ids)
                assert snapshot.keys(found.ids[-3:]) == [f"row-{id_}" for id_ in found.ids[-3:]]
                sizes.add(len(found))
    assert kept.check().ok
    return len(sizes)
"""
AS_A_PROCESS = """
import pathlib, sys
folder, stop = map(pathlib.Path, sys.argv[1:])
print("reading", flush=True)
print(read(folder, stop.exists))
"""


def add_batch(mirrored):
    first = len(mirrored.live)
    mirrored.add(np.repeat(np.arange(first, first + BATCH), 64).reshape(BATCH, 64))


def churn(mirrored):
    """Commits, seals, merges and compactions."""
    for _ in range(4):
        for _ in range(12):
            add_batch(mirrored)
        mirrored.remove(np.flatnonzero(mirrored.live)[:-BATCH])
    assert store.store_files(mirrored.folder)[-1].name > "store-000004"


def test_threads_see_whole_commits_during_merges_and_compactions(mirrored, small_limits):
    scope, finished = {}, threading.Event()
    exec(READS, scope)
    add_batch(mirrored)
    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(scope["read"], mirrored.folder, finished.is_set) for _ in range(2)]
        try:
            churn(mirrored)
        finally:
            finished.set()
    assert all(reader.result() > 1 for reader in readers)


def test_another_process_sees_whole_commits_during_merges_and_compactions(mirrored, small_limits, tmp_path):
    add_batch(mirrored)
    command = [sys.executable, "-c", READS + AS_A_PROCESS, mirrored.folder, tmp_path / "stop"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        try:
            churn(mirrored)
        finally:
            (tmp_path / "stop").touch()
        assert int(reader.stdout.readline()) > 1


def test_a_snapshot_outlives_the_files_that_it_reads(mirrored, small_limits):
    add_batch(mirrored)
    with mirrored.database.snapshot() as snapshot:
        mirrored.remove(np.arange(BATCH))
        churn(mirrored)
        found = Pool.of(snapshot).nearest(mirrored.feature, {"space": np.zeros(64)}, 2)
        assert snapshot.keys(found.ids) == ["row-0", "row-1"]


def test_results_that_are_kept_hold_no_reader_slots(mirrored):
    mirrored.add(np.eye(3))
    assert len([mirrored.nearest(np.ones(3), 1) for _ in range(1100)]) == 1100


def test_an_index_opens_again_after_its_folder_is_renamed(mirrored):
    mirrored.folder = mirrored.add(np.eye(3)).folder.rename(mirrored.folder.with_name("renamed"))
    mirrored.assert_sound()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no file that is open")
def test_an_open_database_follows_an_index_that_is_deleted_and_made_again(mirrored, make_mirrored):
    mirrored.add(np.eye(3)).nearest(np.ones(3), 1)
    shutil.rmtree(mirrored.folder)
    with pytest.raises(IndexNotFoundError):
        mirrored.database.snapshot()
    shutil.copytree(make_mirrored().add(np.eye(5)).folder, mirrored.folder)
    assert len(mirrored.nearest(np.ones(5), 10)) == 5


def test_lmdb_adds_no_holes_to_its_table_of_readers(mirrored, tmp_path):
    store._reserve_readers_file(tmp_path / "unopened")
    (table,) = mirrored.folder.glob("*-lock")
    assert table.stat().st_size == (tmp_path / "unopened-lock").stat().st_size


def test_a_store_that_a_late_reader_made_again_is_cleared_away(mirrored):
    mirrored.add(np.eye(3))
    store.Store(mirrored.folder / "store-000000-gone.mdb")
    mirrored.add(np.eye(3)).assert_sound()
    assert len(store.store_files(mirrored.folder)) == 1


@pytest.fixture
def read_only(mirrored, random, monkeypatch):
    mirrored.add(random.normal(size=(1500, 8))).add(random.normal(size=(5, 8)))
    del mirrored.database
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind the root user
    mirrored.database = Database(mirrored.folder)
    return mirrored


def test_a_read_only_index_is_searched_and_checked_but_not_changed(read_only):
    def files():
        return {path: path.read_bytes() for path in read_only.folder.rglob("*") if path.is_file()}

    before = files()
    read_only.assert_sound()
    with pytest.raises(StorageError, match="read-only"):
        read_only.remove([0])
    assert files() == before


COMMITS_THRICE = """
import pathlib, sys
from lookalike_indexes.database import Database

with Database(pathlib.Path(sys.argv[1])).writer() as writer:
    for key in "abc":
        with writer.transaction() as transaction:
            transaction.add([key])
"""


def test_a_reader_without_write_permission_notices_a_writer_that_overtook_it(read_only):
    with pytest.raises(StorageError, match="changed during"), read_only.database.snapshot():
        subprocess.run([sys.executable, "-c", COMMITS_THRICE, read_only.folder], check=True)
    with read_only.database.snapshot() as snapshot:
        assert snapshot.id_of("c") == 1507
