import os
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest

from lookalike import Collection, LookalikeError
from lookalike.build.history import notes
from lookalike.sources.local import scan
from lookalike.sources.local.files import LocalFiles
from photos import jpeg, write_photo
from probes import INLINE

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's links and file names")


@pytest.fixture
def root(tmp_path):
    for number, name in enumerate(["a.jpg", "b.jpg", "trip/c.jpg", "trip/day/d.jpg"]):
        write_photo(tmp_path / "root" / name, number)
    return tmp_path / "root"


@pytest.fixture
def photos(tmp_path, root):
    with Collection.create(tmp_path / "index", ["color-zones"]) as collection:
        collection.add(root, **INLINE)
        yield collection


def counts(report):
    found = {name: getattr(report, name) for name in ("added", "updated", "moved", "removed", "unchanged")}
    return {name: count for name, count in (found | {"failed": len(report.failed)}).items() if count}


def names(collection, root):
    return sorted(Path(key).relative_to(root).as_posix() for key in collection)


def first_hit(collection, number):
    return Path(collection.search(jpeg(number), k=1)[0].key)


def test_an_unchanged_folder_opens_no_file(photos, root, monkeypatch):
    (root / "notes.txt").write_text("words")
    (root / "bad.jpg").write_bytes(jpeg(9)[:900])
    photos.rescan(**INLINE)
    monkeypatch.setattr(LocalFiles, "read", None)
    monkeypatch.setattr(LocalFiles, "open", None)
    report = photos.rescan(executor="must not be used")
    assert counts(report) == {"unchanged": 4, "failed": 1}


def test_new_changed_and_deleted_files_are_found(photos, root):
    write_photo(root / "new.jpg", 10)
    write_photo(root / "a.jpg", 11)
    (root / "b.jpg").unlink()
    assert counts(photos.rescan(**INLINE)) == {"added": 1, "updated": 1, "removed": 1, "unchanged": 2}
    assert names(photos, root) == ["a.jpg", "new.jpg", "trip/c.jpg", "trip/day/d.jpg"]
    assert photos.search(jpeg(11), k=1)[0][1:3] == (str(root / "a.jpg"), 0)


def test_a_move_extracts_nothing_and_keeps_metadata(photos, root, decoded):
    photos.set_metadata(root / "trip/c.jpg", {"stars": 5})
    (root / "trip").rename(root / "holiday")
    assert counts(photos.rescan(**INLINE)) == {"moved": 2, "unchanged": 2}
    assert not decoded
    assert photos[root / "holiday/c.jpg"].metadata == {"stars": 5}
    assert len(photos.search(jpeg(0), under=root / "holiday")) == 2


def test_swapped_names_are_two_moves(photos, root, decoded):
    (root / "a.jpg").rename(root / "t")
    (root / "b.jpg").rename(root / "a.jpg")
    (root / "t").rename(root / "b.jpg")
    assert counts(photos.rescan(**INLINE)) == {"moved": 2, "unchanged": 2}
    assert (first_hit(photos, 0).name, first_hit(photos, 1).name, decoded) == ("b.jpg", "a.jpg", [])


def test_a_move_over_another_file_removes_that_one(photos, root):
    (root / "a.jpg").replace(root / "b.jpg")
    assert counts(photos.rescan(**INLINE)) == {"moved": 1, "removed": 1, "unchanged": 2}
    assert first_hit(photos, 0).name == "b.jpg"


def test_a_touched_file_keeps_its_row_even_beside_a_new_copy(photos, root, decoded):
    before = photos[root / "b.jpg"].id
    os.utime(root / "b.jpg", (5, 5))
    shutil.copy(root / "b.jpg", root / "0-copy.jpg")
    assert counts(photos.rescan(**INLINE)) == {"added": 1, "unchanged": 4}
    assert (photos[root / "b.jpg"].id, photos[root / "b.jpg"].mtime, len(decoded)) == (before, 5, 1)


def test_a_changed_file_keeps_its_metadata(photos, root):
    photos.add(root, metadata=lambda key: {"name": Path(key).stem}, **INLINE)
    write_photo(root / "a.jpg", 11)
    photos.rescan(**INLINE)
    assert [photos[key].metadata["name"] for key in sorted(photos)] == ["a", "b", "c", "d"]


@pytest.mark.parametrize("leftover", [None, "", ".DS_Store"])
def test_a_missing_or_empty_folder_is_offline_and_keeps_its_images(photos, root, leftover, caplog):
    root.rename(root.with_name("unmounted"))
    if leftover is not None:
        root.mkdir()
    if leftover:
        (root / leftover).write_text("x")
    for report in (photos.rescan(**INLINE), photos.add(root, **INLINE)):
        assert (report.offline, len(photos)) == ([str(root)], 4)
    assert "is offline" in caplog.text
    assert not photos.info().folders[0].online
    assert photos.search(root / "a.jpg", k=1)[0].distance == 0


def test_an_unreadable_subfolder_keeps_its_images(photos, root, monkeypatch):
    scandir = os.scandir

    def forbidding(path):
        if os.path.basename(path) == "trip":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", forbidding)
    (root / "a.jpg").unlink()
    report = photos.rescan(**INLINE)
    assert (report.offline, report.removed, len(photos)) == ([str(root / "trip")], 1, 3)


def test_a_subfolder_that_was_once_named_is_part_of_its_parent(photos, root):
    write_photo(root / "trip/e.jpg", 10)
    assert counts(photos.add(root / "trip", **INLINE)) == {"added": 1, "unchanged": 2}
    (root / "trip").rename(root / "holiday")
    assert counts(photos.rescan(**INLINE)) == {"moved": 3, "unchanged": 2}
    assert [folder.path for folder in photos.info().folders] == [str(root)]


@pytest.mark.parametrize("mount", ["trip", "", ".."])
def test_an_unmounted_drive_keeps_its_images_whatever_its_mount_point_holds(photos, root, monkeypatch, mount):
    mount, stat = os.path.normpath(root / mount), os.stat
    with monkeypatch.context() as mounted:
        mounted.setattr(os.path, "ismount", lambda path: path == mount)
        mounted.setattr(scan, "_device", lambda path: stat(path).st_dev + (mount == str(root / "trip")))
        photos.rescan(**INLINE)
    drive = root / "trip" if mount == str(root / "trip") else root
    shutil.rmtree(drive)
    drive.mkdir()
    (drive / "README").write_text("mount the drive here")
    assert (photos.rescan(**INLINE).offline, len(photos)) == ([str(drive)], 4)


@posix
def test_files_moved_out_of_a_folder_that_was_not_scanned_are_moves(photos, root, tmp_path, decoded):
    assert counts(photos.add(root.rename(tmp_path / "renamed"), **INLINE)) == {"moved": 4}
    assert ([folder.path for folder in photos.info().folders], decoded) == ([str(tmp_path / "renamed")], [])


@posix
def test_a_known_folder_keeps_its_spelling_when_reached_through_a_link(photos, root, tmp_path):
    (link := tmp_path / "link").symlink_to(root)
    assert counts(photos.add(link / "a.jpg", **INLINE)) == {"unchanged": 1}
    assert len(photos.search(jpeg(0), under=link, exclude=[link / "a.jpg", link / "trip"])) == 1
    assert photos.remove([link / "a.jpg", link / "trip"]) == 3


def test_bad_files_are_reported_and_not_decoded_again_until_they_change(photos, root, decoded):
    (root / "cut.jpg").write_bytes(jpeg(9)[:900])
    (root / "empty.png").touch()
    (root / "page.jpg").write_text("<html>")
    failed = dict(photos.rescan(**INLINE).failed)
    assert {Path(key).name for key in failed} == {"cut.jpg", "empty.png", "page.jpg"}
    assert "empty" in failed[str(root / "empty.png")]
    decoded.clear()
    assert (dict(photos.rescan(**INLINE).failed), decoded) == (failed, [])
    photos.rescan(retry_failed=True, **INLINE)
    assert decoded
    write_photo(root / "cut.jpg", 9)
    (root / "page.jpg").unlink()
    assert counts(photos.rescan(**INLINE)) == {"added": 1, "unchanged": 4, "failed": 1}
    with photos.reading() as view:
        assert list(view.snapshot.note_names()) == [str(root / "empty.png")]


def test_an_image_that_became_corrupt_leaves_the_index_and_returns_with_its_metadata(photos, root):
    photos.set_metadata(root / "a.jpg", metadata := {"stars": 5, "seen": datetime(2020, 1, 2)})
    (root / "a.jpg").write_bytes(b"half")
    assert counts(photos.rescan(**INLINE)) == {"removed": 1, "unchanged": 3, "failed": 1}
    (root / "a.jpg").write_bytes(b"half copied")
    photos.rescan(**INLINE)
    write_photo(root / "a.jpg", 0)
    assert (photos.rescan(**INLINE).added, photos[root / "a.jpg"].metadata) == (1, metadata)


def test_a_file_that_may_not_be_read_is_reported_without_any_work(photos, root, monkeypatch):
    write_photo(root / "private.jpg", 9)
    monkeypatch.setattr(os, "access", lambda path, mode: "private" not in str(path))
    assert counts(photos.rescan(executor="must not be used")) == {"unchanged": 4, "failed": 1}


def test_what_a_shell_expands_is_scanned_as_its_folder_would_be(root, tmp_path):
    write_photo(root / "@eaDir/small.jpg", 7)
    (root / "notes.txt").write_text("words")
    with Collection.create(tmp_path / "other", ["color-zones"]) as collection:
        assert counts(collection.add(root.iterdir(), **INLINE)) == {"added": 4}


def test_files_that_need_an_extra_are_counted_and_wait_for_it(photos, root, monkeypatch, caplog):
    from lookalike.build.extract import loading
    from lookalike.errors import MissingExtraError

    def lacking(content, **options):
        raise MissingExtraError("HEIC", "heic")

    write_photo(root / "x.heic", 8), write_photo(root / "y.heic", 9)
    with monkeypatch.context() as without:
        without.setattr(loading, "decode", lacking)
        without.setattr(notes, "is_installed", lambda extra: False)
        for _ in range(2):
            report = photos.rescan(**INLINE)
            assert (report.needs_extra, report.failed) == ({"heic": 2}, [])
    assert "2 files" in caplog.text and 'pip install ".[heic]"' in caplog.text
    assert photos.rescan(**INLINE).added == 2


def test_clutter_and_the_index_itself_are_passed_over_in_silence(root, caplog):
    for name in ["._a.jpg", "a.jpg.xmp", "Thumbs.db", "@eaDir/t.jpg", ".thumbnails/t.png", "a.THM"]:
        write_photo(root / name, 7)
    (root / "song.m4a").write_bytes(b"\0\0\0\x18ftypM4A " + bytes(99))
    with Collection.create(root / "index", ["color-zones"]) as collection:
        write_photo(root / "index" / "inside.jpg", 8)
        assert counts(collection.add(root, **INLINE)) == {"added": 4}
    assert not caplog.text


def test_the_content_decides_what_is_an_image(photos, root):
    for number, name in enumerate(
        ["no-suffix", "scan.dat", "LOUD.JPG", "really-jpeg.png", ".hidden.jpg"], 10
    ):
        write_photo(root / name, number)
    assert counts(photos.rescan(**INLINE)) == {"added": 5, "unchanged": 4}


@posix
def test_any_name_round_trips(photos, root):
    odd = ["two\nlines.jpg", "[a] *.jpg", "写真.jpg", os.fsdecode(b"\xff\xfe.jpg"), "/".join(["x" * 200] * 9)]
    for number, name in enumerate(odd, 10):
        write_photo(root / name, number)
    assert photos.rescan(**INLINE).added == 5
    assert [first_hit(photos, number) for number in range(10, 15)] == [root / name for name in odd]
    assert counts(photos.rescan(**INLINE)) == {"unchanged": 9}


@posix
def test_links_are_followed_once_and_never_in_a_loop(photos, root, tmp_path):
    write_photo(tmp_path / "elsewhere/e.jpg", 10)
    (root / "trip/loop").symlink_to(root)
    (root / "up").symlink_to(tmp_path)
    (root / "self").symlink_to(root / "self")
    (root / "alias").symlink_to(root / "trip")
    (root / "out").symlink_to(tmp_path / "elsewhere")
    (root / "out-again").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(root / "pipe.jpg")
    assert counts(photos.rescan(**INLINE)) == {"added": 1, "unchanged": 4}
    (tmp_path / "elsewhere").rename(tmp_path / "unmounted")
    assert (photos.rescan(**INLINE).offline, len(photos)) == ([str(root / "out")], 5)


@posix
def test_overlapping_folders_add_each_file_once(root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    with Collection.create(tmp_path / "other", ["color-zones"]) as collection:
        paths = [root / "trip", root, f"{root}/", root / "a.jpg", tmp_path / "link/trip/day"]
        assert counts(collection.add(paths, **INLINE)) == {"added": 4}
        assert counts(collection.add(tmp_path / "link", **INLINE)) == {"unchanged": 4}


@pytest.mark.parametrize(
    ("glob", "left"),
    [
        ("day", ["a.jpg", "b.jpg", "trip/c.jpg"]),
        ("trip/", ["a.jpg", "b.jpg"]),
        ("trip/**", ["a.jpg", "b.jpg"]),
        ("**/[ad].JPG", ["b.jpg", "trip/c.jpg"]),
        ("./c.jpg", ["a.jpg", "b.jpg", "trip/c.jpg", "trip/day/d.jpg"]),
        ("trip/**/c.jpg", ["a.jpg", "b.jpg", "trip/day/d.jpg"]),
        ("root/trip", ["a.jpg", "b.jpg"]),
        ("*.jpg", []),
    ],
)
def test_exclusions_are_remembered(photos, root, glob, left, monkeypatch):
    monkeypatch.chdir(root.parent)
    photos.add(root, exclude=[glob], **INLINE)
    photos.rescan(**INLINE)
    photos.add(root, **INLINE)
    assert names(photos, root) == left
    photos.add(root, exclude=[], **INLINE)
    assert len(photos) == 4


def test_single_files_are_rescanned_too(photos, tmp_path):
    loose = [write_photo(tmp_path / "loose" / f"{number}.jpg", number) for number in (10, 11, 12)]
    photos.add(loose[:2], **INLINE)
    loose[0].unlink()
    write_photo(loose[1], 13)
    assert counts(photos.rescan(**INLINE)) == {"removed": 1, "updated": 1, "unchanged": 4}
    shutil.rmtree(tmp_path / "loose")
    assert (photos.rescan(**INLINE).offline, len(photos)) == ([str(tmp_path / "loose")], 5)


def test_removing_a_known_folder_forgets_it_and_touches_no_file(photos, root):
    write_photo(root.with_name("root-2") / "e.jpg", 9)
    photos.add(root.with_name("root-2"), **INLINE)
    assert photos.remove(root) == 4
    assert counts(photos.rescan(**INLINE)) == {"unchanged": 1}
    assert len(list(root.rglob("*.jpg"))) == 4


def test_removing_an_unknown_key_removes_nothing(photos, root):
    with pytest.raises(LookalikeError, match="'typo' is not in the index"):
        photos.remove([root / "a.jpg", "typo"])
    assert len(photos) == 4


def test_a_folder_is_repointed_without_extraction(photos, root, tmp_path, decoded):
    shutil.copytree(root, tmp_path / "mounted", copy_function=shutil.copy)
    shutil.rmtree(root)
    write_photo(tmp_path / "a.jpg", 0)
    with pytest.raises(LookalikeError, match="does not hold the files"):
        photos.relocate(root, tmp_path)
    assert photos.relocate(root, tmp_path / "mounted") == 4
    assert (counts(photos.rescan(**INLINE)), decoded) == ({"unchanged": 4}, [])
    assert first_hit(photos, 2) == tmp_path / "mounted/trip/c.jpg"


def test_a_copy_of_an_offline_folder_is_not_taken_for_it(photos, root, tmp_path, caplog):
    shutil.copytree(root, tmp_path / "backup")
    root.rename(tmp_path / "unmounted")
    assert counts(photos.add(tmp_path / "backup", **INLINE)) == {"added": 4}
    assert "lookalike relocate" in caplog.text
    assert photos.relocate(root, tmp_path / "backup") == len(photos) == 4


def test_an_offline_image_gets_a_placeholder_on_the_sheet(photos, root):
    hits = photos.search(jpeg(9))
    whole = hits.sheet()
    (root / "a.jpg").unlink()
    assert hits.sheet().size == whole.size
    assert hits.sheet() != whole


def test_a_copied_index_opens_elsewhere(photos, tmp_path):
    with Collection.open(shutil.copytree(photos.path, tmp_path / "copy")) as copy:
        assert copy.search(jpeg(9)) == photos.search(jpeg(9))


def test_a_path_that_does_not_exist_is_an_error(photos, root):
    with pytest.raises(LookalikeError, match="typo does not exist"):
        photos.add(root / "typo")
