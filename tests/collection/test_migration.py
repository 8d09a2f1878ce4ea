"""From format 1 to format 2: at the first write, with no image, and whatever interrupts it."""

import itertools
import os
import pathlib
import shutil

import filelock
import numpy as np
import pytest

from lookalike import Collection, Key
from lookalike.catalog import migration
from lookalike.features.landmarks.codes import LANDMARKS, LandmarkRows
from lookalike.images.decode import decode
from lookalike_indexes import SpaceKind, upgrade
from lookalike_indexes.database import Database
from lookalike_indexes.errors import StorageError
from lookalike_indexes.store.ledger import Ledger
from lookalike_indexes.store.manifest import Manifest
from photos import crop
from probes import INLINE

FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=["collection", "database"])
def old(request, tmp_path):
    folder = shutil.copytree(FIXTURES / f"{request.param}-format-1.index", tmp_path / "index")
    return folder, migration.migrate if request.param == "collection" else None


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "collection-format-1.index", tmp_path / "index")


def files_of(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "lock" not in path.name
    }


def contents(folder):
    """All that an index holds but its landmarks, in terms that no format changes."""
    with Database(folder).snapshot() as snapshot:
        ids, spaces = np.flatnonzero(snapshot.live), snapshot.manifest.spaces
        spaces = [name for name in spaces if not name.startswith(LANDMARKS.key)]
        return (
            snapshot.keys(ids),
            {name: snapshot.values(name, ids) for name in snapshot.manifest.fields},
            {snapshot.identity(name): snapshot.vectors(name, ids)[0].tolist() for name in spaces},
            {name: {key: array.tolist() for key, array in snapshot.model(name).items()} for name in spaces},
            list(map(snapshot.attachment, ids.tolist())),
            list(snapshot.notes()),
            Ledger(folder).read(b""),
        )


def assert_migrated(folder, before):
    database = Database(folder)
    assert (contents(folder), database.check().problems) == (before, [])
    with database.snapshot() as snapshot:
        manifest = snapshot.manifest
    assert (manifest.format, manifest.upgrading) == (2, False)
    landmarks = [space.kind for name, space in manifest.spaces.items() if name.startswith(LANDMARKS.key)]
    assert landmarks == [SpaceKind.RECORDS] * ("methods" in manifest.settings)
    (store,) = folder.glob("store-*.mdb")
    assert not any(picture[-100:] in store.read_bytes() for picture in filter(None, before[4]))


def test_a_kill_at_any_step_leaves_an_index_that_is_whole_and_gets_finished(old, tmp_path, monkeypatch):
    (folder, migrate), copies, numbers = old, [], itertools.count()
    before = contents(folder)
    assert any(before[4])

    def copying(original):
        def step(*arguments, **options):
            copies.append(shutil.copytree(folder, tmp_path / str(next(numbers))))
            return original(*arguments, **options)

        return step

    with monkeypatch.context() as patch:
        patch.setattr(upgrade, "_MOVED_A_COMMIT", 4)
        patch.setattr(migration, "_ROWS_A_COMMIT", 5)
        steps = [(os, "fsync"), (pathlib.Path, "rename"), (pathlib.Path, "unlink"), (Manifest, "encode")]
        for owner, name in steps:
            patch.setattr(owner, name, copying(getattr(owner, name)))
        with Database(folder, migrate).writer():
            pass
    assert len(copies) > 12
    for left in [*copies, folder]:
        assert contents(left) == before
        if migrate:
            with Collection.open(left) as photos:
                assert photos.originals(crop(2), extract=False, **INLINE).matches[0].key == "2"
                assert len(photos.methods) == 5
        with Database(left, migrate).writer():
            pass
        assert_migrated(left, before)


def test_converted_landmarks_are_those_that_are_extracted_today(folder):
    with Collection.open(folder) as photos:
        photos.set_metadata("0", {"stars": 1})
        with photos.reading() as reading:
            stored = LandmarkRows.of(reading.snapshot.records(LANDMARKS.key, np.arange(8)))
    fresh = LandmarkRows.of([LANDMARKS.extract(decode(crop(number)).picture) for number in range(8)])
    assert stored.weak_bits().any(axis=1).all()
    for field in stored.rows.dtype.names:  # another processor may round a few of them differently
        assert np.mean(stored.rows[field] == fresh.rows[field]) > 0.9


def test_searching_format_1_needs_no_lock_and_changes_nothing(folder):
    before = files_of(folder)
    with filelock.FileLock(folder / "lookalike.lock"), Collection.open(folder) as photos:
        assert (photos.search(Key("3"), k=1)[0].key, photos.info().format) == ("3", 1)
    assert files_of(folder) == before


def test_read_only_format_1_is_searched_and_its_duplicates_found(folder, monkeypatch):
    before = files_of(folder)
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # permissions do not bind root
    with Collection.open(folder) as photos:
        assert photos.search(crop(4), k=1)[0].key == "4"
        assert photos.originals(crop(4), **INLINE).matches[0].key == "4"
        assert not any(group.kind == "identical" for group in photos.duplicates(**INLINE).groups)
        with pytest.raises(StorageError, match="read-only"):
            photos.remove("4")
    assert files_of(folder) == before


def test_a_reader_follows_the_migration_and_landmarks_stay_up_to_date(folder):
    with Collection.open(folder) as reader, Collection.open(folder) as photos:
        before = reader.search(Key("3"), k=8)
        photos.set_metadata("0", {"stars": 1})
        assert (reader.search(Key("3"), k=8), reader.info().format) == (before, 2)
        photos.remove_method("histogram")
        photos.add(crop(9), key="new", **INLINE)
        assert reader.originals(crop(9), extract=False, **INLINE).matches[0].key == "new"
