import os
import shutil
import sys
import threading

import pytest

from lookalike import Collection
from lookalike.build import watch
from lookalike.errors import InvalidInputError
from lookalike_indexes.database import Database
from photos import write_photo
from probes import INLINE


@pytest.fixture
def followed(tmp_path, monkeypatch):
    """A folder that holds its own index, and a function that follows it until the index has some files."""
    monkeypatch.setattr(watch, "QUIET_MS", 10)
    monkeypatch.setattr(watch, "TICK_MS", 50)
    monkeypatch.setattr("lookalike_indexes.database._GRACE_SECONDS", 0.01)
    folder = write_photo(tmp_path / "folder/a.jpg", 0).parent
    photos, stop = Collection.create(folder / "index", ["histogram"]), threading.Event()
    photos.add(folder, exclude=["*.skip.jpg"], **INLINE)
    reports, patience = photos.watch(stop=stop, **INLINE), threading.Timer(120, stop.set)

    def until(*names):
        assert any(set(photos) == {str(folder / name) for name in names} for _ in reports)

    patience.start()
    until("a.jpg")
    yield folder, until
    patience.cancel()
    reports.close()


def test_new_moved_and_deleted_files_are_followed(followed):
    folder, until = followed
    write_photo(folder / "new/b.jpg", 1)
    write_photo(folder / "new/c.skip.jpg", 2)
    until("a.jpg", "new/b.jpg")
    (folder / "new").rename(folder / "moved")
    (folder / "a.jpg").unlink()
    until("moved/b.jpg")


def test_another_writer_is_let_in_and_waited_for(followed, monkeypatch):
    folder, until = followed
    (other := Database(folder / "index").writer()).__enter__()
    add = Collection.add

    def refused_once(*arguments, **options):
        monkeypatch.setattr(Collection, "add", add)
        try:
            return add(*arguments, **options)
        finally:
            other.__exit__(None, None, None)

    monkeypatch.setattr(Collection, "add", refused_once)
    write_photo(folder / "b.jpg", 1)
    until("a.jpg", "b.jpg")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_a_name_that_is_not_utf_8_does_not_end_it(followed):
    folder, until = followed
    write_photo(folder / (name := os.fsdecode(b"caf\xe9.jpg")), 1)
    until("a.jpg", name)
    shutil.copy(folder / name, folder / "b.jpg")
    until("a.jpg", name, "b.jpg")


def test_there_must_be_a_folder_to_watch(tmp_path):
    with pytest.raises(InvalidInputError, match="no local folder"):
        next(Collection.create(tmp_path / "index").watch())
