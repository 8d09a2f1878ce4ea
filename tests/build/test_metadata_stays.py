"""Metadata follows an image wherever its file goes, and reaches no other image."""

import os
import shutil
import sys
import time
from datetime import datetime
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from lookalike import Collection
from lookalike.build.history import vanished
from lookalike.build.scan import stamps
from photos import crop, jpeg
from probes import INLINE

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and inodes")
STARS = {"stars": 5, "seen": datetime(2020, 1, 2)}


def put(path, number, taken=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tags = Image.Exif()
    if taken:
        tags.get_ifd(0x8769)[36867] = taken
    crop(number).save(path, exif=tags)


def move_across_drives(old, new):
    Path(new).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(old, new)
    os.remove(old)


def scan(photos, *folders):
    report = None
    for folder in folders:
        report = photos.add(folder, **INLINE)
    return report


def tagged(photos):
    return {
        Path(key).relative_to(Path.cwd()).as_posix(): photos[key].metadata
        for key in photos
        if photos[key].metadata
    }


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, path in enumerate(["A/x.jpg", "A/y.jpg", "B/z.jpg"]):
        put(path, number)
    with Collection.create("index", ["color-zones"]) as collection:
        collection.add(["A", "B"], **INLINE)
        collection.set_metadata("A/x.jpg", STARS)
        yield collection


@pytest.mark.parametrize("order", ["AB", "BA", "B"])
@pytest.mark.parametrize("move", [os.replace, move_across_drives])
@pytest.mark.parametrize("name", ["B/new.jpg", "B/z.jpg"])
def test_a_move_between_folders_scanned_in_any_order(photos, order, move, name):
    photos.set_metadata("B/z.jpg", {"owner": "z"})
    move("A/x.jpg", name)
    scan(photos, *order)
    assert photos[name].metadata == STARS


@posix
@pytest.mark.parametrize("seed", range(12))
def test_random_renames_of_twins_between_scans(photos, seed):
    random, truth = Random(seed), {}
    for folder in "CDE":  # the last is never scanned
        put(f"{folder}/stays.png", 20)
    for number in range(6):
        put(path := f"{random.choice('CD')}/{number}.jpg", 10 + number // 3)
        truth[path] = number
    photos.add(["C", "D"], metadata=lambda key: {"n": truth.get(os.path.relpath(key))}, **INLINE)
    for _ in range(16):
        old, new = random.choice(sorted(truth)), f"{random.choice('CDE')}/{random.randrange(8)}.jpg"
        os.replace(old, new)
        truth[new] = truth.pop(old)
        scan(photos, *random.choice(["", "C", "D"]))
    photos.rescan(**INLINE)
    expected = {path: {"n": number} for path, number in truth.items() if path[0] != "E"}
    assert tagged(photos) == expected | {"A/x.jpg": STARS}


def test_a_copy_takes_over_when_the_original_is_deleted(photos):
    shutil.copyfile("A/x.jpg", "B/x.jpg")
    photos.add("B/x.jpg", metadata={"stars": 1, "album": "new"}, **INLINE)
    os.remove("A/x.jpg")
    photos.rescan(**INLINE)
    assert tagged(photos) == {"B/x.jpg": STARS | {"stars": 1, "album": "new"}}


def test_a_twin_that_was_there_all_along_takes_nothing(photos):
    put("A/one.jpg", 7), put("A/two.jpg", 7)
    scan(photos, "A")
    photos.set_metadata("A/one.jpg", {"reject": True})
    os.remove("A/one.jpg")
    scan(photos, "A")
    assert not photos["A/two.jpg"].metadata


@pytest.mark.parametrize("order", ["AB", "BA", ["."]])
@pytest.mark.parametrize(
    ("move", "names"),
    [
        pytest.param(os.renames, ["B/3/3.jpg", "B/2/2.jpg", "B/1/1.jpg"], marks=posix),
        (move_across_drives, ["B/3/a/t.jpg", "B/2/b/t.jpg", "B/1/c/t.jpg"]),
    ],
)
def test_twins_keep_their_own(photos, order, move, names):
    olds = [f"A/{owner}/t.jpg" for owner in "abc"]
    for path in olds:
        put(path, 7)
    scan(photos, "A")
    photos.set_metadata(olds[0], {"owner": "a"}), photos.set_metadata(olds[1], {"owner": "b"})
    for old, new in zip(olds, names, strict=True):
        move(old, new)
    scan(photos, *order)
    assert [photos[name].metadata.get("owner") for name in names] == ["a", "b", None]


@posix
def test_twins_that_swap_names_take_their_metadata_along(photos):
    shutil.copy2("A/x.jpg", "A/twin.jpg")
    scan(photos, "A")
    os.rename("A/x.jpg", "t"), os.rename("A/twin.jpg", "A/x.jpg"), os.rename("t", "A/twin.jpg")
    scan(photos, "A")
    assert tagged(photos) == {"A/twin.jpg": STARS}


@posix
@pytest.mark.parametrize("order", ["AB", "BA"])
@pytest.mark.parametrize("how", ["renamed", "copied", "copied and scanned"])
def test_a_file_replaced_by_a_link_to_its_new_place(photos, order, how):
    (os.rename if how == "renamed" else shutil.copyfile)("A/x.jpg", "B/x.jpg")
    if how == "copied and scanned":
        scan(photos, "B")
    Path("A/x.jpg").unlink(missing_ok=True)
    os.symlink("../B/x.jpg", "A/x.jpg")
    scan(photos, *order)
    assert tagged(photos) == {"A/x.jpg": STARS, "B/x.jpg": STARS}


@posix
def test_a_known_folder_that_becomes_a_link_and_then_loses_it(photos):
    os.rename("A", "C")
    os.symlink("C", "A")
    assert (scan(photos, "C").unchanged, len(photos)) == (2, 3)
    os.remove("A")
    scan(photos, "C")
    assert (tagged(photos), len(photos)) == ({"C/x.jpg": STARS}, 3)


@pytest.mark.parametrize("names", [["other.jpg"], ["x.jpg"], ["x.jpg", "y.jpg"]])
def test_another_drive_for_one_rescan_neither_gets_nor_costs_anything(photos, names):
    os.rename("A", "first")
    for number, name in enumerate(names, 10):
        put(f"A/{name}", number)
    photos.rescan(**INLINE)
    assert tagged(photos) == {}
    photos.set_metadata(f"A/{names[0]}", {"drive": 2})
    for away, back, expected in ("second", "first", {"A/x.jpg": STARS}), ("first", "second", None):
        os.rename("A", away), os.rename(back, "A")
        photos.rescan(**INLINE)
        assert tagged(photos) == (expected or {f"A/{names[0]}": {"drive": 2}})


def test_an_edited_file_in_a_restored_folder_keeps_its_metadata(photos):
    os.rename("A", "old")
    shutil.copytree("old", "A")
    put("A/x.jpg", 10)
    assert (scan(photos, "A").updated, tagged(photos)) == (1, {"A/x.jpg": STARS})


@pytest.mark.parametrize(("taken", "expected"), [("2020:01:01 10:00:00", STARS), ("2021:01:01 10:00:00", {})])
def test_other_content_at_a_vanished_path_must_be_the_same_shot(photos, taken, expected):
    put("A/x.jpg", 0, "2020:01:01 10:00:00")
    scan(photos, "A")
    os.remove("A/x.jpg")
    scan(photos, "A")
    put("A/x.jpg", 10, taken)
    scan(photos, "A")
    assert photos["A/x.jpg"].metadata == expected


@pytest.mark.parametrize(
    ("back_up", "name"), [(shutil.copy2, "A/backup.jpg"), (os.rename, "A/x.jpg_original")]
)
def test_an_edit_keeps_its_metadata_beside_a_backup(photos, back_up, name):
    back_up("A/x.jpg", name)
    put("A/x.jpg", 10)
    scan(photos, "A")
    assert photos["A/x.jpg"].metadata == STARS


def test_undoing_an_edit_does_not_undo_the_metadata(photos):
    put("A/x.jpg", 10)
    scan(photos, "A")
    photos.set_metadata("A/x.jpg", {"stars": 1})
    put("A/x.jpg", 0)
    scan(photos, "A")
    assert photos["A/x.jpg"].metadata["stars"] == 1


@pytest.mark.parametrize(("days", "expected"), [(89, STARS), (92, {})])
def test_it_waits_for_ninety_days(photos, monkeypatch, days, expected):
    os.rename("A/x.jpg", "x.jpg")
    scan(photos, "A")
    later = time.time() + days * 86_400
    monkeypatch.setattr(vanished.time, "time", lambda: later)
    scan(photos, "A")
    with photos.reading() as view:
        assert len(list(view.snapshot.notes())) == bool(expected)
    os.rename("x.jpg", "B/x.jpg")
    scan(photos, "B")
    assert photos["B/x.jpg"].metadata == expected


@pytest.mark.parametrize("target", ["A", "A/x.jpg"])
@pytest.mark.parametrize("vanishes_first", [False, True])
def test_remove_forgets(photos, target, vanishes_first):
    os.rename("A/x.jpg", "x.jpg")
    if vanishes_first:
        scan(photos, "A")
    photos.remove(target)
    os.rename("x.jpg", "A/x.jpg")
    scan(photos, "A")
    assert tagged(photos) == {}


def test_relocating_onto_known_files_merges(photos, caplog):
    shutil.copytree("A", "N")
    photos.add("N", metadata={"stars": 1, "album": "new"}, **INLINE)
    photos.remove("N/y.jpg")
    assert (photos.relocate("A", "N"), len(photos)) == (2, 3)
    assert tagged(photos) == {"N/x.jpg": STARS | {"stars": 1, "album": "new"}}
    assert "1 image had other values" in caplog.text and photos.check().ok


def test_a_mark_survives_a_vanishing_and_a_move(photos):
    shutil.copyfile("A/x.jpg", "A/twin.jpg")
    scan(photos, "A")
    assert photos.duplicates(**INLINE).groups
    photos.mark_distinct(["A/x.jpg", "A/twin.jpg"])
    move_across_drives("A/twin.jpg", "B/twin.jpg")
    scan(photos, "A", "B")
    assert not photos.duplicates(**INLINE).groups


def bitmaps(count):
    """Files of one size. The first two have one time as well."""
    for number in range(count):
        put(f"C/{number}.bmp", number + 10)
        os.utime(f"C/{number}.bmp", (max(1, number), max(1, number)))


@posix
@pytest.mark.parametrize("replace", [os.replace, shutil.copy2])
def test_a_file_replaced_under_the_same_size_and_time_is_noticed(photos, replace):
    bitmaps(2)
    scan(photos, "C")
    digest = photos["C/1.bmp"].digest
    replace("C/1.bmp", "C/0.bmp")
    scan(photos, "C")
    assert photos["C/0.bmp"].digest == digest


@posix
def test_new_inodes_for_all_cost_a_few_reads_once_and_hide_no_swap(photos, monkeypatch, decoded):
    from lookalike.sources.local import files

    bitmaps(60)
    scan(photos, "C")
    digest, reads, read = photos["C/0.bmp"].digest, [], files.read_image_file
    os.rename("C", "old")
    shutil.copytree("old", "C")
    shutil.copy2("old/0.bmp", "C/1.bmp")
    monkeypatch.setattr(stamps, "READ_BUDGET", 5 * os.path.getsize("C/0.bmp"))
    monkeypatch.setattr(files, "read_image_file", lambda path: reads.append(path) or read(path))
    decoded.clear()
    report = scan(photos, "C")
    assert (report.updated, report.unchanged, len(decoded), photos["C/1.bmp"].digest) == (1, 59, 1, digest)
    assert len(reads) < 20
    reads.clear()
    assert (scan(photos, "C").unchanged, reads) == (60, [])


def test_an_upload_takes_nothing_from_a_vanished_file(photos):
    Path("A/x.jpg").write_bytes(jpeg(10))
    scan(photos, "A")
    os.remove("A/x.jpg")
    scan(photos, "A")
    photos.add(jpeg(10), key="upload", **INLINE)
    assert not photos["upload"].metadata
