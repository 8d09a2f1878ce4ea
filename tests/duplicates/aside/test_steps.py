"""One file's move, on every kind of disk, with every step failing or raced in turn."""

import os
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from lookalike.duplicates.aside import steps
from lookalike.duplicates.aside.attributes import Attributes
from lookalike.duplicates.aside.journal import Entry, Step, mirrored, opened

CONTENT = b"the bytes of a spare file"
NEWCOMER = b"what another program has just written"


@pytest.fixture(params=["one disk", "no hard links", "two disks", "two disks without hard links"])
def disk(disk, aside, request):
    disk.has_links, disk.boundary = "links" not in request.param, aside if "two" in request.param else None
    return disk


class Scene:
    def __init__(self, home, aside):
        self.home, self.aside, self.spare, self.kept = home, aside, home / "spare.jpg", home / "kept.jpg"
        self.place = aside.joinpath(*mirrored(self.spare))

    def reset(self, *, is_aside=False):
        shutil.rmtree(self.home, ignore_errors=True)
        shutil.rmtree(self.aside, ignore_errors=True)
        self.home.mkdir()
        self.place.parent.mkdir(parents=True)
        self.spare.write_bytes(CONTENT)
        self.kept.write_bytes(CONTENT)
        if is_aside:
            self.leave()

    def leave(self):
        path, digest = str(self.spare), steps.digest_at(str(self.spare))
        entry = Entry("a" * 32, path, digest, 0, str(self.kept), Attributes.of(path), str(self.home), "")
        with opened(str(self.aside)) as journal, suppress(steps.RefusedError):
            journal.begin([entry])
            steps.leave(journal, entry, digest)

    def come_back(self):
        with opened(str(self.aside)) as journal, suppress(steps.RefusedError):
            for entry in journal.at(Step.LEAVING, Step.RETURNING):
                steps.recover(journal, entry)
            for entry in journal.at(Step.ASIDE):
                steps.come_back(journal, entry)


@pytest.fixture
def scene(tmp_path, aside):
    return Scene(tmp_path / "home", aside)


def each_step(disk):
    for step in count():
        yield step
        if not disk.is_struck:
            assert step > 5
            return


@pytest.mark.parametrize("how", ["kill", "error", "full disk"])
@pytest.mark.parametrize("is_going_home", [False, True])
def test_a_failure_at_any_step_loses_nothing(scene, disk, files, how, is_going_home):
    for step in each_step(disk):
        scene.reset(is_aside=is_going_home)
        with disk.failing(step, how):
            scene.come_back() if is_going_home else scene.leave()
        assert CONTENT in [path.read_bytes() for path in (scene.spare, scene.place) if path.exists()], step
        scene.come_back()
        assert (files(scene.home), files(scene.aside)) == ({"spare.jpg": CONTENT, "kept.jpg": CONTENT}, {}), (
            step
        )


@pytest.mark.parametrize("is_going_home", [False, True])
def test_a_file_that_appears_at_the_target_is_never_replaced(scene, disk, is_going_home):
    target = scene.spare if is_going_home else scene.place
    for step in each_step(disk):
        scene.reset(is_aside=is_going_home)
        written = []

        def race(*_, written=written):
            if not target.exists():
                written.append(target.write_bytes(NEWCOMER))

        with disk.at_step(step, race):
            scene.come_back() if is_going_home else scene.leave()
        assert target.read_bytes() == (NEWCOMER if written else CONTENT), step
        others = [scene.place, scene.spare, scene.aside.joinpath("again-2", *mirrored(scene.spare))]
        assert CONTENT in [path.read_bytes() for path in others if path.exists()], step


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_that_is_saved_during_its_move_stays_at_home(scene, disk, in_place):
    if sys.platform == "win32" and not in_place:
        pytest.skip("Windows deletes no file that is open")

    def save(*_):
        if not in_place:
            scene.spare.unlink(missing_ok=True)
        scene.spare.write_bytes(NEWCOMER)

    for step in each_step(disk):
        scene.reset()
        with disk.at_step(step, save):
            scene.leave()
        assert not disk.is_struck or scene.spare.read_bytes() == NEWCOMER, step


def test_the_move_is_called_off_if_the_kept_file_goes_before_the_spare_one(scene, disk, files):
    for step in each_step(disk):
        scene.reset()
        was_home = []

        def delete(*_, was_home=was_home):
            was_home.append(scene.spare.exists())
            scene.kept.unlink()

        with disk.at_step(step, delete):
            scene.leave()
        if was_home == [True]:
            assert (files(scene.home), files(scene.aside)) == ({"spare.jpg": CONTENT}, {}), step


def test_a_copy_is_on_the_disk_and_verified_before_its_source_goes(scene, disk, monkeypatch):
    scene.reset()
    disk.boundary, calls = scene.aside, []
    synced = 1 if sys.platform == "win32" else 2  # the file, and its folder where that can be opened
    disk.before = lambda name, *_: calls.append(name)
    scene.leave()
    assert calls[calls.index("copy") : calls.index("rename")].count("fsync") == synced
    assert calls.index("write") < calls.index("fsync", calls.index("write")) < calls.index("link")

    scene.reset()
    monkeypatch.setattr(shutil, "copyfileobj", lambda old, new, _: new.write(old.read().upper()))
    scene.leave()
    assert scene.spare.read_bytes() == CONTENT


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_kept_file_that_is_a_link_to_the_spare_one_keeps_it_at_home(scene, files, link):
    scene.reset()
    scene.kept.unlink()
    link(scene.spare, scene.kept)
    scene.leave()
    assert (files(scene.home), files(scene.aside)) == ({"spare.jpg": CONTENT, "kept.jpg": CONTENT}, {})


@pytest.mark.parametrize(
    ("path", "below"),
    [
        (PurePosixPath("/home/a b/c:\\d.jpg"), "home/a b/c:\\d.jpg"),
        (PureWindowsPath(r"c:\Users\a.jpg"), "C/Users/a.jpg"),
        (PureWindowsPath(r"\\?\D:\a.jpg"), "D/a.jpg"),
        (PureWindowsPath(r"\\nas\photos\2020\a.jpg"), "UNC/nas/photos/2020/a.jpg"),
        (PureWindowsPath(r"\\?\UNC\nas\photos\a.jpg"), "UNC/nas/photos/a.jpg"),
    ],
)
def test_a_mirrored_path_has_no_drive_or_root(path, below):
    assert "/".join(mirrored(path)) == below
