import shutil
from pathlib import Path

import numpy as np
import pytest

from lookalike import Collection
from lookalike.errors import IndexDamagedError, IndexExistsError, IndexNotFoundError, InvalidInputError
from lookalike_indexes import backup
from lookalike_indexes.database import Database
from lookalike_indexes.store.ledger import Ledger
from photos import jpeg
from probes import INLINE


@pytest.fixture
def photos(tmp_path):
    photos = Collection.create(tmp_path / "index", ["histogram"])
    photos.add({f"{n}": jpeg(n) for n in range(6)}, metadata=lambda key: {"n": int(key)}, **INLINE)
    return photos


def contents(photos):
    return [(photos[key], photos.read(key), list(photos.search(photos.read(key)))) for key in photos]


def test_a_backup_is_whole_while_a_writer_holds_the_lock(photos, tmp_path):
    photos.mark_distinct(["0", "1"])
    with Database(photos.path).writer():
        assert photos.backup(tmp_path / "new/copy") == 6
    expected, marks = contents(photos), Ledger(photos.path).read(b"")
    photos.remove(["0", "1"])
    copy = Collection.open(tmp_path / "new/copy")
    assert contents(copy) == expected
    assert Ledger(copy.path).read(b"") == marks != {}
    copy.add({"more": jpeg(9)}, **INLINE)
    assert copy.check().ok
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["copy"]


def test_a_backup_catches_up_with_pictures_and_segments_that_go_meanwhile(photos, tmp_path, monkeypatch):
    copy_pictures, changes = backup._copy_pictures, [["0", "1", "2"], ["3", "new 2"]]

    def overtaken(*arguments):
        if changes:
            photos.add({f"new {len(changes)}": jpeg(10 + len(changes))}, **INLINE)
            photos.remove(changes.pop(0))
        return copy_pictures(*arguments)

    monkeypatch.setattr(backup, "_copy_pictures", overtaken)
    photos.backup(tmp_path / "copy")
    copy = Collection.open(tmp_path / "copy")
    assert copy.keys() == ["4", "5", "new 1"]
    assert contents(copy) == contents(photos)
    assert copy.check().ok
    assert not any(jpeg(3) in pack.read_bytes() for pack in copy.path.glob("packs/*"))


def test_a_backup_overwrites_nothing(photos, tmp_path):
    (tmp_path / "file").write_text("mine")
    for taken in (tmp_path, tmp_path / "file"):
        with pytest.raises(IndexExistsError):
            photos.backup(taken)
    with pytest.raises(InvalidInputError):
        photos.backup(photos.path / "inside")
    (tmp_path / "empty").mkdir()
    assert photos.backup(tmp_path / "empty") == 6


def test_an_unfinished_backup_is_no_index(photos, tmp_path, monkeypatch):
    def look_and_stop(*_):
        (partial,) = tmp_path.glob("copy*")
        with pytest.raises(IndexNotFoundError):
            Collection.open(partial)
        raise KeyboardInterrupt

    monkeypatch.setattr(backup, "_copy_store", look_and_stop)
    with pytest.raises(KeyboardInterrupt):
        photos.backup(tmp_path / "copy")
    assert not list(tmp_path.glob("copy*"))


def test_damage_is_not_backed_up(photos, tmp_path):
    (segment,) = photos.path.glob("segments/*")
    with segment.open("rb+") as file:
        file.write(b"changed")
    with pytest.raises(IndexDamagedError):
        photos.backup(tmp_path / "copy")


def test_a_backup_of_the_first_format_stays_in_it(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/collection-format-1.index"
    old = Collection.open(shutil.copytree(fixture, tmp_path / "old"))
    old.backup(tmp_path / "copy")
    copy = Collection.open(tmp_path / "copy")
    assert (copy.info().format, copy.keys()) == (1, old.keys())
    assert np.array_equal(copy.features()[1], old.features()[1])
    assert copy.check().ok
