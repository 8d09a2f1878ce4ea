"""Every step that touches the disk is made to fail in turn, and the process is killed at each of them."""

import errno
import itertools
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

import lmdb
import numpy as np
import pytest

from lookalike_indexes import writer
from lookalike_indexes.database import Database
from lookalike_indexes.errors import IndexLockedError, InvalidInputError, StorageError
from lookalike_indexes.segments import file as segment_file
from lookalike_indexes.store import environment as store
from lookalike_indexes.store import manifest

STEPS = [
    (os, "fsync"),
    (pathlib.Path, "open"),
    (pathlib.Path, "mkdir"),
    (pathlib.Path, "rename"),
    (pathlib.Path, "unlink"),
    (tempfile, "TemporaryFile"),
    (lmdb, "open"),
    (manifest.Manifest, "encode"),  # the last thing before each commit
    (segment_file.mmap, "mmap"),
]
# What is there to begin with, and the change that leads down each path.
PATHS = {
    "commit": ([50], lambda mirrored, random: mirrored.add(random.normal(size=(5, 32)))),
    "seal": ([200], lambda mirrored, random: mirrored.add(random.normal(size=(25, 32)))),
    "merge": ([250, 30], lambda mirrored, random: mirrored.add(random.normal(size=(100, 32)))),
    "compaction": ([2000], lambda mirrored, random: mirrored.remove(np.arange(30, 2000))),
}


def before_step(patch, number, action):
    """Call `action` ahead of that step. The returned list fills once it has been called."""
    counter, reached = itertools.count(), []

    def stepping(original):
        def step(*arguments, **options):
            if next(counter) == number:
                reached.append(True)
                action()
            return original(*arguments, **options)

        return step

    for owner, name in STEPS:
        patch.setattr(owner, name, stepping(getattr(owner, name)))
    return reached


def prepared(make_mirrored, random, path):
    mirrored = make_mirrored()
    for rows in PATHS[path][0]:
        mirrored.add(random.normal(size=(rows, 32)))
    return mirrored


def assert_next_writer_cleans_up(mirrored, random):
    mirrored.add(random.normal(size=(30, 32)))
    mirrored.assert_sound()
    assert sorted(os.listdir(mirrored.folder / "segments")) == sorted(
        info.file for info in mirrored.segments()
    )
    assert len(list(mirrored.folder.glob("store-*"))) == 2  # and its lock


def fail():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("path", PATHS)
def test_a_failure_at_any_step_loses_no_commit(make_mirrored, small_limits, random, path):
    for number in itertools.count():
        mirrored = prepared(make_mirrored, random, path)
        mirrored.assert_sound()
        with pytest.MonkeyPatch.context() as patch:
            reached = before_step(patch, number, fail)
            try:
                PATHS[path][1](mirrored, random)
            except StorageError as error:
                assert "No space left" in str(error)
        if not reached:
            break
        mirrored.assert_sound()
        assert_next_writer_cleans_up(mirrored, random)
    assert number >= {"commit": 1, "seal": 6, "merge": 10, "compaction": 15}[path]
    assert len(mirrored.segments()) == (2 if path == "seal" else 1)


@pytest.mark.parametrize("path", PATHS)
def test_a_kill_at_any_step_loses_no_commit(make_mirrored, small_limits, random, path):
    # A killed process cleans nothing up. What it leaves is the folder as it was at that moment.
    for number in itertools.count():
        mirrored, left = prepared(make_mirrored, random, path), make_mirrored()

        def freeze(mirrored=mirrored, left=left):
            del left.database
            shutil.rmtree(left.folder)
            shutil.copytree(mirrored.folder, left.folder, ignore=shutil.ignore_patterns("*-lock", "tmp*"))
            left.vectors, left.live = mirrored.vectors, mirrored.live.copy()

        with pytest.MonkeyPatch.context() as patch:
            reached = before_step(patch, number, freeze)
            PATHS[path][1](mirrored, random)
        if not reached:
            break
        left.database = Database(left.folder)
        left.assert_sound()
        assert_next_writer_cleans_up(left, random)


def test_an_interrupted_creation_can_be_repeated(tmp_path):
    for number in itertools.count():
        folder = tmp_path / str(number)
        with pytest.MonkeyPatch.context() as patch:
            reached = before_step(patch, number, fail)
            try:
                Database.create(folder, {})
            except StorageError:
                assert reached
        if not reached:
            break
        database = Database(folder) if store.store_files(folder) else Database.create(folder, {})
        assert database.check().ok


@pytest.mark.parametrize("failure", [KeyboardInterrupt, InvalidInputError])
def test_a_transaction_that_raises_leaves_no_trace(mirrored, random, failure):
    mirrored.add(random.normal(size=(10, 4)))
    with pytest.raises(failure), mirrored.database.writer() as writing, writing.transaction() as transaction:
        transaction.remove(np.arange(5))
        transaction.add(["new"])
        raise failure
    mirrored.assert_sound()


FILLS_THE_DISK = """
import pathlib, resource, signal, sys
import numpy as np
from lookalike_indexes.database import Database
from lookalike_indexes.errors import StorageError

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
with Database(pathlib.Path(sys.argv[1])).writer() as writer:
    for limit, work in [(1 << 16, "seal"), (1 << 21, "commit")]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            if work == "seal":
                writer.tidy()
            with writer.transaction() as transaction:
                ids = transaction.add([str(number) for number in range(20_000)])
                transaction.put_vectors("space", ids, np.ones((20_000, 64)))
        except StorageError as error:
            print(error)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_writes_that_the_system_refuses_leave_the_index_whole(mirrored, random):
    mirrored.add(random.normal(size=(2000, 64)), tidy=False)
    command = [sys.executable, "-c", FILLS_THE_DISK, mirrored.folder]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.count("What was committed before is intact") == 2
    assert os.listdir(mirrored.folder / "segments") == []
    mirrored.assert_sound()


def test_a_full_disk_is_named_although_lmdb_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 10**9, 0))
    with pytest.raises(StorageError, match="the disk is full"), store.explained_write_errors(tmp_path):
        raise lmdb.Error("Input/output error")


def test_a_segment_that_reads_back_wrong_is_not_published(mirrored, random, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="did not read back"):
        patch.setattr(segment_file, "is_intact", lambda *_: False)
        mirrored.add(random.normal(size=(writer._SEAL_AT_REST, 4)))
    assert mirrored.segments() == []
    mirrored.assert_sound()


HOLDS_THE_LOCK = """
import pathlib, sys
from lookalike_indexes.database import Database

with Database(pathlib.Path(sys.argv[1])).writer() as writer, writer.transaction() as transaction:
    transaction.add(["never committed"])
    print("writing", flush=True)
    input()
"""


def test_a_second_writer_is_refused_until_the_first_is_killed(mirrored, random):
    mirrored.add(random.normal(size=(10, 4)))
    command = [sys.executable, "-c", HOLDS_THE_LOCK, mirrored.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().strip() == b"writing"
        with pytest.raises(IndexLockedError):
            mirrored.add(random.normal(size=(1, 4)))
        mirrored.assert_sound()  # readers do not wait
        first.kill()
    mirrored.add(random.normal(size=(1, 4))).assert_sound()


def test_a_second_writer_in_the_same_process_is_refused(mirrored):
    with mirrored.database.writer(), pytest.raises(IndexLockedError), Database(mirrored.folder).writer():
        pass
