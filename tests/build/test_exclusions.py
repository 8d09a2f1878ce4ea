"""What a scan leaves out: globs, where they follow, and other programs' places."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from lookalike import Collection
from lookalike.errors import InvalidInputError
from lookalike.sources.local import scan
from photos import jpeg, write_photo
from probes import INLINE

FILES = ["a.jpg", "b.gif", "c.png", "My Shots/d.jpg", "trip/e.jpg", "trip/private/f.jpg", "Rome, 2020/g.jpg"]
LIBRARY = "Photos Library.photoslibrary"


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    for number, name in enumerate(FILES):
        write_photo(tmp_path / "P" / name, number)
    with Collection.create("index", ["color-zones"]) as collection:
        yield collection


def missing(photos):
    """The letters of the files that are not in the index."""
    return "".join(sorted(set("abcdefg") - {Path(key).stem for key in photos}))


@pytest.mark.parametrize(
    ("glob", "letters"),
    [
        ("/trip", "ef"),
        ("/trip/private/", "f"),
        ("trip\\private", "f"),
        (".\\trip", "ef"),
        ("My\\ Shots", "d"),
        ("~/P/trip", "ef"),
        ("../{cwd.name}/P/trip", "ef"),
        ("{cwd}/P/*.gif", "b"),
        ("{cwd}/*/trip", "ef"),
        ("trip//private/.", "f"),
        ("*.{{gif,png}}", "bc"),
        ("'*.gif'", "b"),
        (' "My Shots" ', "d"),
        ("Rome, 2020", "g"),
        (Path("P/trip"), "ef"),
    ],
)
def test_a_glob_as_people_type_it_is_obeyed(photos, glob, letters):
    glob = glob.format(cwd=Path.cwd()) if isinstance(glob, str) else glob
    assert not photos.add("P", exclude=glob, **INLINE).notes
    photos.rescan(**INLINE)
    assert missing(photos) == letters


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("/private", "not inside"),
        ("~/elsewhere/trip", "not inside"),
        ("~/P", "not inside"),
        ("C:\\Photos\\trip", "not inside"),
        (".", "whole folder"),
        ("!trip", "back in"),
        ("*.gif,*.png", "list"),
        ("*.gif *.png", "list"),
        ("trip;private", "list"),
        (r".*\.gif$", "regular expression"),
        ("trip|private", "regular expression"),
        ("$HOME/P/trip", "variable"),
        (".gif", r"\*\.gif"),
        ("'trip", "quote"),
        ("{a,b}" * 9, "more than 256"),
        (7, "not 7"),
    ],
)
def test_another_notation_is_refused_with_the_cause(photos, glob, cause):
    with pytest.raises(InvalidInputError, match=cause):
        photos.add("P", exclude=[glob], **INLINE)
    assert not photos.info().folders


def test_a_new_glob_that_matches_nothing_is_pointed_out_once(photos):
    assert "'privat'" in photos.add("P", exclude=["privat", "*.gif"], **INLINE).notes[0]
    assert not photos.add("P", exclude=["privat", "*.gif"], **INLINE).notes


def test_an_accent_matches_however_it_is_composed(photos):
    os.rename("P/trip", "P/e\u0301te\u0301")
    photos.add("P", exclude="\u00e9t\u00e9", **INLINE)
    assert missing(photos) == "ef"


def test_an_exclusion_without_a_folder_is_refused(photos):
    for images in "P/b.gif", {"key": jpeg(0)}:
        with pytest.raises(InvalidInputError, match="belongs to a folder"):
            photos.add(images, exclude="*.gif", **INLINE)


def test_globs_apply_to_what_a_shell_has_listed(photos):
    photos.add(Path("P").iterdir(), exclude=["*.gif", "trip"], **INLINE)
    assert missing(photos) == "bef"


@pytest.mark.parametrize("path", ["P/trip", "P/trip/private/f.jpg"])
def test_naming_what_is_excluded_is_refused(photos, path):
    photos.add("P", exclude="trip", **INLINE)
    with pytest.raises(InvalidInputError, match="both named and excluded"):
        photos.add(path, **INLINE)


def copy_and_delete(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)


@pytest.mark.parametrize("move", [os.renames, copy_and_delete])
@pytest.mark.parametrize("named", ["new/Q", "new"])
def test_exclusions_follow_a_known_folder(photos, move, named):
    photos.add("P", exclude=["./trip/private", "*.gif"], **INLINE)
    move("P", "new/Q")
    photos.rescan(**INLINE)
    assert any("leaves out the same" in note for note in photos.add(named, **INLINE).notes)
    photos.rescan(**INLINE)
    assert missing(photos) == "bf"


def test_exclusions_follow_a_folder_that_the_first_release_indexed(photos):
    photos.add("P", exclude="*.gif", **INLINE)
    with photos._database.writer() as writer, writer.transaction() as transaction:
        del transaction.manifest.settings["folders"][os.path.abspath("P")]["places"]
    os.rename("P", "Q")
    photos.add("Q", **INLINE)
    assert (missing(photos), [folder.exclude for folder in photos.info().folders]) == ("b", [["*.gif"]])


def test_the_exclusions_of_a_subfolder_follow_it_out_of_its_parent(photos):
    photos.add("P/trip", exclude="f.*", **INLINE)
    photos.add("P", **INLINE)
    os.renames("P/trip", "Q/holiday")
    photos.add("P", **INLINE), photos.add("Q", **INLINE)
    assert missing(photos) == "f"
    assert sorted(Path(folder.path).name for folder in photos.info().folders) == ["P", "Q", "holiday"]


@pytest.mark.parametrize(
    ("glob", "old", "new", "excluded"),
    [
        ("private", "P/trip/private", "P/secret", "P/secret"),
        ("./trip/private", "P/trip", "P/holiday", "P/holiday/private"),
        ("f.jpg", "P/trip/private/f.jpg", "P/f.jpeg", "P/f.jpeg"),
    ],
)
def test_what_is_excluded_by_name_stays_out_when_renamed_until_it_is_named(photos, glob, old, new, excluded):
    photos.add("P", exclude=glob, **INLINE)
    os.rename(old, new)
    assert "stays excluded" in photos.rescan(**INLINE).notes[0]
    photos.add("P", exclude=glob, **INLINE)
    assert (missing(photos), photos.info().folders[0].exclude) == ("f", [glob, os.path.abspath(excluded)])
    photos.add(excluded, **INLINE), photos.rescan(**INLINE)
    assert missing(photos) == ""


def test_a_file_may_leave_an_exclusion(photos):
    photos.add("P", exclude=["*.gif", "private"], **INLINE)
    os.rename("P/b.gif", "P/b.jpg")
    os.rename("P/trip/private/f.jpg", "P/trip/f.jpg"), os.rmdir("P/trip/private")
    photos.rescan(**INLINE)
    assert missing(photos) == ""


@pytest.mark.parametrize("glob", ["private", "./trip/private", "trip/private"])
def test_relocating_a_subfolder_takes_along_the_exclusions_from_above(photos, glob):
    photos.add("P", exclude=glob, **INLINE)
    os.rename("P/trip", "Q")
    photos.relocate("P/trip", "Q")
    photos.rescan(**INLINE)
    assert missing(photos) == "f"


def test_relocating_onto_a_known_folder_keeps_the_exclusions_of_both(photos):
    shutil.copytree("P", "Q")
    photos.add("P", exclude="private", **INLINE), photos.add("Q", exclude="*.gif", **INLINE)
    photos.relocate("P", "Q")
    photos.rescan(**INLINE)
    assert missing(photos) == "bf"


@pytest.fixture
def library(photos):
    write_photo(Path("P/@Recycle/old.jpg"), 20)
    return [write_photo(Path(f"P/{LIBRARY}/originals/{number}.jpg"), number) for number in (21, 22)]


@pytest.mark.parametrize("paths", [lambda: "P", lambda: Path("P").iterdir()])
def test_a_scan_stays_out_of_other_programs_places_and_says_so(photos, library, paths):
    (note,) = photos.add(paths(), **INLINE).notes
    assert (len(photos), LIBRARY in note, "@Recycle" in note) == (7, True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_does_not_lead_into_one(photos):
    write_photo(Path(f"{LIBRARY}/originals/0.jpg"), 20)
    os.symlink(f"../{LIBRARY}/originals", "P/link")
    assert photos.add("P", **INLINE).added == 7
    assert (photos.add("P/link", **INLINE).added, photos.rescan(**INLINE).unchanged) == (1, 8)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(("named", "count"), [("", 10), ("originals", 10), ("originals/21.jpg", 8)])
def test_one_that_is_named_is_indexed_and_followed(photos, library, together, named, count):
    paths = ["P", f"P/{LIBRARY}/{named}"]
    for some in [paths] if together else paths:
        photos.add(some, **INLINE)
    write_photo(library[0].with_name("new.jpg"), 23)
    photos.rescan(**INLINE), photos.add("P", **INLINE)
    assert len(photos) == count


def test_files_that_are_indexed_there_already_stay_while_they_exist(photos, library, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(scan, "foreign_places", lambda path: [])
        photos.add("P", **INLINE)
    write_photo(library[0].with_name("new.jpg"), 23)
    library[1].unlink()
    report = photos.rescan(**INLINE)
    assert (report.added, report.removed, report.unchanged, library[0] in photos) == (0, 1, 9, True)
    os.rename("P", "Q")
    assert (photos.add("Q", **INLINE).moved, len(photos.info().folders)) == (9, 1)
    assert photos.add("Q", exclude="originals", **INLINE).removed == 1
