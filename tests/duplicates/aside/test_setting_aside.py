import json
import os
import shutil
import sys
import zipfile
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import count, pairwise

import pytest

from lookalike import Collection
from lookalike.duplicates import Group
from lookalike.duplicates.aside.journal import mirrored, opened
from lookalike.errors import IndexLockedError, InvalidInputError
from photos import crop, jpeg, write_photo
from probes import INLINE

METADATA = {"rating": 4, "note": "l'été", "seen": datetime(2021, 3, 14, 2, 30), "sold": True}
METADATA["price"] = Decimal("12345678901234567890.10")
ON_POSIX = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither such names nor modes")


@pytest.fixture
def folder(tmp_path):
    """a.jpg, its twin, and another photo."""
    write_photo((folder := tmp_path / "photos") / "a.jpg", 0)
    write_photo(folder / "other.jpg", 1)
    twin(folder, "sub/a (1).jpg")
    return folder


@pytest.fixture
def spare(folder):
    return folder / "sub/a (1).jpg"


def twin(folder, name):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    shutil.copy(folder / "a.jpg", folder / name)
    return folder / name


def place(aside, path):
    return aside.joinpath(*mirrored(path))


def moved(moves):
    return sorted(os.path.basename(file.key) for file in moves.moved)


def reasons(moves):
    return " ".join(each.reason for each in moves.left)


@ON_POSIX
def test_files_come_back_as_they_were_after_a_rescan_and_compaction(index, folder, aside, disk, files):
    crop(2, (320, 240)).save(folder / "b.jpg", quality=95)
    crop(2, (320, 240)).resize((160, 120)).save(small := folder / "b small.jpg", quality=80)
    odd, longest = twin(folder, os.fsdecode(b'-caf\xe9 \n"(2)\\.jpg')), twin(folder, "x" * 251 + ".jpg")
    odd.chmod(0o440)
    os.utime(odd, ns=(10**18, 2 * 10**18 + 123))
    photos, before, disk.boundary = index(), files(folder), aside
    photos.set_metadata(odd, METADATA)
    photos.mark_distinct([str(small), str(folder / "other.jpg")])
    marks = photos.marks()

    moves = photos.set_aside(aside, **INLINE)
    assert sorted(files(folder)) == ["a.jpg", "b.jpg", "other.jpg"] == sorted(map(os.path.basename, photos))
    assert files(place(aside, folder)) | files(folder) == before
    assert (len(moves.moved), moves.size) == (4, sum(map(len, files(aside).values())))
    assert aside.stat().st_mode & 0o077 == 0

    place(aside, odd).chmod(0o777)  # as a disk without permissions or exact times would
    os.utime(place(aside, odd))
    (folder / "sub").rmdir()
    photos.rescan(**INLINE)
    photos.compact(forget_vanished=True)
    assert photos.restore(aside, **INLINE).left == ()
    assert (files(folder), files(aside), len(photos)) == (before, {}, 7)
    assert (odd.stat().st_mode & 0o777, odd.stat().st_mtime_ns) == (0o440, 2 * 10**18 + 123)
    assert (photos[odd].metadata, photos[longest].metadata, photos.marks()) == (METADATA, {}, marks)
    assert photos.restore(aside, **INLINE).moved == ()


@pytest.mark.parametrize("killed", ["set_aside", "restore"])
def test_the_next_run_finishes_one_that_was_killed(index, folder, spare, aside, disk, files, killed):
    for picture in (folder / "a.jpg", spare):
        picture.with_suffix(".xmp").write_text("edits")
    photos, before = index(), files(folder)
    photos.set_metadata(spare, METADATA)
    photos.set_aside(aside, **INLINE)
    for step in count():
        if killed == "set_aside":
            photos.restore(aside, **INLINE)
        with disk.failing(step, "kill"):
            getattr(photos, killed)(aside, **INLINE)
        if killed == "restore" or step % 2:
            assert photos.restore(aside, **INLINE).left == (), step
            assert (files(folder), files(aside), photos[spare].metadata) == (before, {}, METADATA), step
        assert photos.set_aside(aside, **INLINE).left == (), step
        assert sorted(files(place(aside, folder))) == ["sub/a (1).jpg", "sub/a (1).xmp"], step
        assert (sorted(files(folder)), len(photos)) == (["a.jpg", "a.xmp", "other.jpg"], 2), step
        if not disk.is_struck:
            break
    assert step > 15


def test_no_index_scans_the_folder(index, folder, spare, tmp_path):
    photos, aside = index(), folder / "spare"
    photos.set_aside(aside, **INLINE)
    (folder / "link.jpg").symlink_to(place(aside, spare))
    (folder / "linked").symlink_to(place(aside, folder))
    with Collection.create(tmp_path / "other.index", "histogram") as other:
        other.add(list(folder.iterdir()), **INLINE)
        other.add(folder, **INLINE)
        assert sorted(other) == sorted(index()) == [str(folder / "a.jpg"), str(folder / "other.jpg")]
        for named in (aside, place(aside, folder), place(aside, spare)):
            with pytest.raises(InvalidInputError, match="set aside"):
                other.add(named, **INLINE)


def test_a_folder_that_is_in_use_is_refused(index, folder, aside, tmp_path, files):
    photos, before = index(), files(folder)
    (unplugged := tmp_path / "drive").mkdir()
    photos.add(unplugged, **INLINE)
    photos.set_aside(aside, [], **INLINE)
    (sidecars := tmp_path / "edits").mkdir()
    (sidecars / "a.xmp").write_text("would be deleted with the spare files")
    for given in (
        sidecars,
        folder,
        folder / "sub",
        folder / "a.jpg",
        unplugged,
        photos.path / "x",
        aside / "x",
        "s3://a/b",
        "",
    ):
        with pytest.raises(InvalidInputError):
            photos.set_aside(given, **INLINE)
    with pytest.raises(InvalidInputError, match="nothing was set aside"):
        photos.restore(folder)
    with pytest.raises(TypeError, match="keepin"):
        photos.set_aside(aside, keepin=folder)
    with opened(str(aside)), pytest.raises(IndexLockedError):
        photos.set_aside(aside, **INLINE)
    assert files(folder) == before


@pytest.mark.parametrize("changed", ["a.jpg", "sub/a (1).jpg"])
def test_a_change_that_only_the_hash_shows_stops_the_move(index, folder, spare, aside, changed):
    groups, status = (photos := index()).duplicates(**INLINE).groups, (path := folder / changed).stat()
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    moves = photos.set_aside(aside, groups, **INLINE)
    assert (moves.moved, moves.has_failures, spare.exists(), spare in photos) == ((), True, True, True)
    assert "has changed" in reasons(moves)


def test_groups_from_the_caller_are_not_trusted(index, folder, spare, aside):
    (group,) = (photos := index()).duplicates(**INLINE).groups
    kept, other = group.members[0], replace(group.members[1], key=str(folder / "other.jpg"))
    circle = [group, Group(group.members[::-1])]
    for groups in ([Group((kept, other))], [Group((kept, kept))], circle):
        assert photos.set_aside(aside, groups, **INLINE).moved == ()
    assert "protected" in reasons(photos.set_aside(aside, [group], keep_in=iter([spare.parent]), **INLINE))
    photos.mark_distinct(group.keys)
    assert "marked" in reasons(photos.set_aside(aside, [group], **INLINE))


def test_links_members_and_pictures_from_memory_stay(index, folder, spare, aside, files):
    os.link(folder / "a.jpg", folder / "hard (1).jpg")
    (folder / "soft.jpg").symlink_to(spare)
    with zipfile.ZipFile(folder / "box.zip", "w") as box:
        box.write(folder / "other.jpg", "other.jpg")
    photos, before = index(), files(folder)
    photos.add(folder / "box.zip", **INLINE)
    photos.add({str(folder / "memory.jpg"): jpeg(5), "twin": jpeg(5)}, **INLINE)
    moves = photos.set_aside(aside, **INLINE)
    assert (moves.moved, len(moves.left), moves.has_failures, files(folder)) == ((), 4, False, before)


def test_a_sidecar_goes_along_unless_another_picture_has_it(index, folder, spare, aside, files):
    twin(folder, "shared/a (2).jpg")
    write_photo(folder / "shared/a (2).png", 3)
    for name in ("a.xmp", "sub/a (1).xmp", "shared/a (2).xmp"):
        (folder / name).write_text("edits")
    photos = index()
    assert moved(photos.set_aside(aside, **INLINE)) == ["a (1).jpg", "a (1).xmp", "a (2).jpg"]

    spare.write_bytes(b"")
    moves = photos.restore(aside, **INLINE)
    assert (moved(moves), spare.read_bytes()) == (["a (2).jpg"], b"")
    assert "another file is in its place" in reasons(moves)
    assert sorted(files(place(aside, folder))) == ["sub/a (1).jpg", "sub/a (1).xmp"]


def test_a_path_can_be_set_aside_twice(index, folder, spare, aside, files):
    index().set_aside(aside, **INLINE)
    shutil.copy(folder / "other.jpg", spare)
    (photos := index()).set_aside(aside, **INLINE)
    assert sorted(files(aside).values()) == sorted(files(folder).values())
    assert len(photos.restore(aside, **INLINE).left) == 1
    assert spare.read_bytes() == (folder / "other.jpg").read_bytes()


def test_restoring_waits_for_a_folder_that_is_unplugged(index, folder, spare, aside, tmp_path):
    (photos := index()).set_aside(aside, **INLINE)
    folder.rename(tmp_path / "elsewhere")
    assert "Plug in its drive" in reasons(photos.restore(aside, **INLINE))
    (tmp_path / "elsewhere").rename(folder)
    assert moved(photos.restore(aside, **INLINE)) == [spare.name]


def test_files_follow_a_library_that_has_moved_twice(index, folder, spare, aside, tmp_path, files):
    photos, before = index(), files(folder)
    photos.set_metadata(spare, METADATA)
    photos.set_aside(aside, **INLINE)
    for old, new in pairwise([folder, tmp_path / "second", last := tmp_path / "third"]):
        photos.relocate(old, old.rename(new))
    photos.compact()
    assert photos.restore(aside, **INLINE).left == ()
    assert (files(last), files(aside), folder.exists()) == (before, {}, False)
    assert photos[last / "sub" / spare.name].metadata == METADATA


def test_a_drive_keeps_its_own_files_and_room_for_the_journal(index, spare, aside, monkeypatch):
    (aside / "lost+found").mkdir(parents=True)
    (aside / ".fseventsd").mkdir()
    (aside / ".fseventsd/0001").write_text("the system's")
    photos, stat, journal = index(), os.stat, aside / "lookalike-set-aside.jsonl"
    with monkeypatch.context() as patch:
        drive = os.stat_result((*stat(aside)[:2], stat(aside).st_dev + 1, *stat(aside)[3:]))
        patch.setattr(os, "stat", lambda path, **how: drive if path == str(aside) else stat(path, **how))
        patch.setattr(shutil, "disk_usage", lambda _: (10**9, 0, spare.stat().st_size))
        moves = photos.set_aside(aside, **INLINE)
    assert ("no room" in reasons(moves), moves.has_failures, journal.read_text()) == (True, True, "")
    assert moved(photos.set_aside(aside, **INLINE)) == [spare.name]
    assert photos.restore(aside, **INLINE).left == ()
    assert sorted(path.name for path in aside.iterdir() if path.is_dir()) == [".fseventsd", "lost+found"]


def test_files_that_were_indexed_one_by_one_come_back(folder, spare, aside, tmp_path):
    with Collection.create(tmp_path / "own.index", "histogram") as photos:
        photos.add([folder / "a.jpg", spare], metadata=METADATA, **INLINE)
        assert moved(photos.set_aside(aside, **INLINE)) == [spare.name]
        photos.compact()
        assert (photos.restore(aside, **INLINE).left, photos[spare].metadata) == ((), METADATA)


def test_a_journal_cannot_name_what_it_likes(index, folder, spare, aside, tmp_path, files):
    (photos := index()).set_aside(aside, **INLINE)
    journal, before = aside / "lookalike-set-aside.jsonl", files(folder)
    entry, done = journal.read_text().splitlines()
    outside = tmp_path / "outside.jpg"
    shutil.copy(place(aside, spare), place(aside, outside))
    place(aside, folder / "linked").symlink_to(folder)
    for change in (
        {"path": str(outside)},
        {"path": f"{folder}/../outside.jpg"},
        {"path": "outside.jpg"},
        {"path": str(folder / "linked/a.jpg")},
        {"path": str(folder / "a\0.jpg")},
        {"turn": "/../.."},
        {"token": "../x"},
        {"digest": "0" * 32},
        {"attributes": None},
        {"format": 2},
    ):
        journal.write_text(f'{json.dumps(json.loads(entry) | change)}\n{done}\n[1]\n"format"\n{{')
        moves = photos.restore(aside, **INLINE)
        assert (moves.moved, moves.has_failures, outside.exists(), files(folder)) == ((), True, False, before)


def test_a_run_can_be_narrowed_and_a_folder_protected(index, folder, spare, tmp_path):
    first, second = twin(folder, "archive/a (2).jpg"), twin(folder, "archive/a (3).jpg")
    last, photos = twin(folder, "sub/a (4).jpg"), index()
    (alias := tmp_path / "alias").symlink_to(first.parent)

    def groups(**narrowing):
        return [group.keys for group in photos.duplicates(**narrowing, **INLINE).groups]

    def keys(*paths):
        return [list(map(str, paths))]

    assert groups(under=spare.parent) == keys(spare, last)
    assert groups(keep_in=alias) == keys(first, folder / "a.jpg", spare, last)
    assert groups(keep_in=[first.parent], under=spare.parent) == keys(first, spare, last)
    for path in (second, last):
        photos.set_metadata(path, {"source": "phone"})
    assert groups(where="source=phone") == keys(second, last)
    (tmp_path / "archive").mkdir()  # what a relative path names from the wrong folder
    for mistaken in (folder / "archiv", tmp_path / "archive"):
        with pytest.raises(InvalidInputError, match="cannot protect"):
            groups(keep_in=mistaken)


def test_the_commands(index, folder, spare, aside, cli, files):
    index().duplicates(**INLINE)
    before = files(folder)
    result = cli("duplicates", "--keep-in", spare.parent, "--set-aside", aside, "--json")
    assert [(file["key"], file["kept"]) for file in json.loads(result.stdout)["moved"]] == [
        (str(folder / "a.jpg"), str(spare))
    ]
    (aside / "notes.txt").write_text("mine")
    result = cli("restore", aside, "--workers", 1, expect=1)
    assert ("restored 1 file" in result.stdout, "notes.txt" in result.stderr) == (True, True)
    assert files(folder) == before
