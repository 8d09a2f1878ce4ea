"""Disks as Windows and macOS show them, simulated beneath the `os` module."""

import builtins
import os
import shutil
import unicodedata
import zipfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from lookalike import Collection, LookalikeError
from lookalike.build import relocation
from lookalike.catalog.folders import FolderSet
from lookalike.search.query_folders import images_in
from lookalike.sources.keys import lineage, repointed
from packing import pack
from photos import jpeg, png, write_photo
from probes import INLINE

NAMES = ["a.jpg", "b.jpg", "Café/c.jpg", "Café/d.jpg"]
MARKS = {
    "OneDrive": {"st_file_attributes": 0x40_0020},
    "recalled on opening": {"st_file_attributes": 0x4_0000},
    "offline": {"st_file_attributes": 0x1000},
    "iCloud": {"st_flags": 0x4000_0020},
}


def changed(status, **values):
    return SimpleNamespace(**{name: getattr(status, name) for name in dir(status) if "st_" in name} | values)


class Entry:
    def __init__(self, entry, folder, disk):
        self._entry, self._disk = entry, disk
        self.path = os.path.join(folder, entry.name)

    def __getattr__(self, name):
        return getattr(self._entry, name)

    def __fspath__(self):
        return self.path

    def stat(self, **options):
        status = os.stat(self.path, **options)
        return status if self._disk.lists_inodes else changed(status, st_ino=0, st_dev=0, st_nlink=0)


class Disk:
    """It changes how the paths below its root behave."""

    def __init__(self, root, patch):
        self.root, self.lists_inodes, self.folds = str(root), True, False
        self.marks, self.downloads = {}, []
        self._os = SimpleNamespace(**vars(os))
        for name in ("access", "listdir", "statvfs", "readlink"):
            if hasattr(os, name):
                patch.setattr(os, name, self._translated(getattr(os, name)))
        for name in ("stat", "lstat"):
            patch.setattr(os, name, self._marked(getattr(os, name)))
        for owner in (os, builtins):
            patch.setattr(owner, "open", self._watched(owner.open))
        patch.setattr(os, "scandir", self._scandir)

    def evict(self, path, mark):
        self.marks[self._os.stat(path).st_ino] = MARKS[mark]

    def _is_ours(self, path):
        return isinstance(path, str | Path) and str(path).startswith(self.root + os.sep)

    def _stored(self, path):
        if not (self.folds and self._is_ours(path)):
            return path
        folder, name = os.path.split(path)
        folder = self._stored(folder)
        try:
            names = {unicodedata.normalize("NFD", each).lower(): each for each in self._os.listdir(folder)}
        except OSError:
            names = {}
        return os.path.join(folder, names.get(unicodedata.normalize("NFD", name).lower(), name))

    def _translated(self, call):
        return lambda path=".", *rest, **options: call(self._stored(path), *rest, **options)

    def _marked(self, call):
        def stat(path, **options):
            status = call(self._stored(path), **options)
            return changed(status, **self.marks[status.st_ino]) if status.st_ino in self.marks else status

        return stat

    def _watched(self, call):
        def open_(path, *rest, **options):
            if self._is_ours(path) and os.path.exists(path) and os.stat(path).st_ino in self.marks:
                self.downloads.append(path)
            return call(self._stored(path), *rest, **options)

        return open_

    def _scandir(self, folder):
        @contextmanager
        def listing():
            with self._os.scandir(self._stored(folder)) as entries:
                yield (Entry(entry, folder, self) for entry in entries)

        return listing() if self._is_ours(folder) else self._os.scandir(folder)


@pytest.fixture
def root(tmp_path):
    for number, name in enumerate(NAMES):
        write_photo(tmp_path / "disk/Pictures" / name, number)
    return tmp_path / "disk/Pictures"


@pytest.fixture
def disk(root, monkeypatch):
    disk = Disk(root.parent, monkeypatch)
    yield disk
    assert not disk.downloads


@pytest.fixture
def photos(tmp_path):
    with Collection.create(tmp_path / "index", ["color-zones"]) as collection:
        yield collection


def names(collection, root):
    return sorted(Path(key).relative_to(root).as_posix() for key in collection)


def test_a_renamed_folder_is_followed_where_listings_have_no_inodes(disk, photos, root):
    disk.lists_inodes = False
    photos.add(root, **INLINE)
    report = photos.add(root := root.rename(root.with_name("Photos")), **INLINE)
    assert (str(report), report.offline, names(photos, root)) == ("0 added, 4 moved", [], sorted(NAMES))


@pytest.mark.parametrize("mark", MARKS)
def test_a_folder_of_queries_leaves_out_online_only_files(disk, root, mark, caplog):
    disk.evict(root / "a.jpg", mark)
    assert len(queries := list(images_in(root))) == len(NAMES) - 1 and str(root / "a.jpg") not in queries
    assert "online-only" in caplog.text


@pytest.mark.parametrize("mark", MARKS)
def test_online_only_files_are_taken_in_once_they_are_local(disk, photos, root, mark):
    (root / "clip.mp4").write_bytes(b"\0\0\0\x18ftypisom")
    (root / "letter.docx").write_text("words")
    for name in ("a.jpg", "clip.mp4", "letter.docx"):
        disk.evict(root / name, mark)
    report = photos.add(root, **INLINE)
    assert str(report) == "3 added"
    assert report.notes[0].startswith(f"passed over 2 online-only files, such as {root / 'a.jpg'}")
    assert "1 online-only file" in photos.add(root / "a.jpg", **INLINE).notes[0]
    (root / "clip.mp4").unlink()
    disk.marks.clear()
    report = photos.rescan(**INLINE)
    assert (str(report), report.notes) == ("1 added, 3 unchanged", [])


@pytest.mark.parametrize("mark", ["OneDrive", "iCloud"])
def test_indexed_files_that_go_online_only_stay_whatever_happens_to_them(disk, photos, root, mark):
    disk.lists_inodes = mark == "iCloud"
    photos.add(root, metadata={"stars": 5}, **INLINE)
    for name in NAMES:
        disk.evict(root / name, mark)
        os.chmod(root / name, 0o600)  # eviction changes the ctime too
    report = photos.rescan(**INLINE)
    assert (str(report), report.notes) == ("0 added, 4 unchanged", [])

    (root / "Café").rename(root / "Bar")
    (root / "b.jpg").rename(root / "e.jpg")
    assert str(photos.rescan(**INLINE)) == "0 added, 3 moved, 1 unchanged"
    root = root.rename(root.with_name("Photos"))
    assert str(photos.add(root, **INLINE)) == "0 added, 4 moved"

    os.truncate(root / "a.jpg", 500)  # edited on another device
    assert "1 online-only file" in photos.rescan(**INLINE).notes[0]
    assert names(photos, root) == ["Bar/c.jpg", "Bar/d.jpg", "a.jpg", "e.jpg"]
    assert photos.search(jpeg(1), k=1)[0].key == str(root / "e.jpg")
    assert photos[root / "e.jpg"].metadata == {"stars": 5}


def test_an_online_only_file_does_not_take_the_row_of_another_of_its_size_and_time(disk, photos, root):
    photos.add(root, **INLINE)
    old = (root / "a.jpg").stat()
    (root / "other.jpg").write_bytes(bytes(old.st_size))
    os.utime(root / "other.jpg", ns=(old.st_atime_ns, old.st_mtime_ns))
    disk.evict(root / "other.jpg", "OneDrive")
    (root / "a.jpg").unlink()
    assert str(photos.rescan(**INLINE)) == "0 added, 1 removed, 3 unchanged"


def test_an_older_icloud_stub_keeps_its_file_in_the_index(photos, root):
    single = write_photo(root.parent / "single.jpg", 9)
    photos.add([root, single], **INLINE)
    for path in (root / "a.jpg", single, root / "new.jpg"):
        path.unlink(missing_ok=True)
        path.with_name(f".{path.name}.icloud").write_bytes(b"bplist00")
    report = photos.rescan(**INLINE)
    assert (report.removed, report.failed, len(photos)) == (0, [], 5)
    assert "1 online-only file" in report.notes[0]


def test_an_online_only_archive_is_not_opened_and_keeps_its_images(disk, photos, root):
    for name in ("old.zip", "new.zip"):
        with zipfile.ZipFile(root / name, "w") as archive:
            archive.writestr("e.jpg", jpeg(9))
    disk.evict(root / "new.zip", "iCloud")
    report = photos.add(root, containers=True, **INLINE)
    assert report.added == 5 and "online-only" in report.failed[0].reason
    disk.evict(root / "old.zip", "iCloud")
    os.utime(root / "old.zip", (1, 1))
    assert (photos.rescan(**INLINE).removed, len(photos)) == (0, 5)


def test_neither_reading_nor_duplicates_nor_a_new_method_download_a_file(disk, photos, root):
    (root / "a copy.jpg").write_bytes(jpeg(0))
    (root / "b.png").write_bytes(png(1))
    photos.add(root, **INLINE)
    for name in ("a.jpg", "b.png"):
        disk.evict(root / name, "OneDrive")
    with pytest.raises(LookalikeError, match="online-only"):
        photos.read(root / "a.jpg")
    found = photos.duplicates(**INLINE)
    assert not found.groups
    assert {Path(each.key).name for each in found.unchecked} == {"a.jpg", "b.png"}
    unchecked = photos.compare_folder(root, **INLINE).unchecked
    assert any("online-only" in each.reason for each in unchecked)
    assert photos.add_method("histogram", **INLINE).extracted >= 4


@pytest.mark.parametrize("name", ["a.jpg", "a copy.jpg"])
def test_setting_aside_downloads_no_file_that_went_online_only_after_the_search(disk, photos, root, name):
    (root / "a copy.jpg").write_bytes(jpeg(0))
    photos.add(root, **INLINE)
    groups = photos.duplicates(**INLINE).groups
    disk.evict(root / name, "OneDrive")
    moves = photos.set_aside(root.parents[1] / "spare", groups, **INLINE)
    assert not moves.moved and "online-only" in moves.left[0].reason


def test_comparing_a_folder_names_every_online_only_file(disk, photos, root):
    photos.add(root / "Café", **INLINE)
    disk.evict(root / "a.jpg", "recalled on opening")
    (root / ".new.jpg.icloud").write_bytes(b"bplist00")
    unchecked = photos.compare_folder(root, **INLINE).unchecked
    assert [Path(each.key).name for each in unchecked if "online-only" in each.reason] == ["a.jpg", "new.jpg"]


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("Pictures", "pictures"),
        ("PICTURES", "Pictures"),
        ("Pictures", "Pictures/CAFÉ"),
        ("pictures/café", "Pictures"),
        ("Pictures", "pictures/A.JPG"),
        ("pictures/A.JPG", "Pictures"),
        ("Pictures", decomposed("Pictures/Café")),
        (decomposed("Pictures/Café"), "Pictures"),
    ],
)
def test_another_spelling_on_a_disk_that_ignores_it_adds_nothing_twice(disk, photos, root, first, then):
    disk.folds = True
    for name in (first, then):
        photos.add(root.parent / name, **INLINE)
    assert str(photos.rescan(**INLINE)) == "0 added, 4 unchanged"
    assert names(photos, root) == sorted(NAMES)


def test_another_spelling_names_the_same_images(disk, photos, root):
    (root / "Café").rename(root / decomposed("Café"))
    photos.add(root, **INLINE)
    disk.folds, typed = True, root.parent / decomposed("pictures/CAFÉ")
    assert len(photos.search(jpeg(0), under=typed)) == 2
    assert photos.originals(typed / "C.jpg", **INLINE).matches[0].same_file
    assert photos.remove(typed / "C.jpg") == 1


def test_names_that_differ_in_case_stay_apart_on_a_disk_that_tells_them_apart(photos, root):
    if (root / "A.jpg").exists():
        pytest.skip("this disk ignores case")
    write_photo(root.with_name("pictures") / "a.jpg", 9)
    photos.add([root, root.with_name("pictures"), write_photo(root / "A.jpg", 8)], **INLINE)
    assert len(photos) == 6


def test_keys_of_either_system_have_their_own_folders():
    member = "C:\\p\\x.zip!/a/b.jpg"
    assert list(lineage(member))[1:] == ["C:\\p\\x.zip!/a", "C:\\p\\x.zip!", "C:\\p", "C:\\"]
    for folder in lineage(member):
        assert member in FolderSet([folder])
    assert member not in FolderSet(["C:\\p\\x"])
    assert repointed(member, "C:\\p", "/q") == "/q/x.zip!/a/b.jpg"
    assert repointed("/q/r/x.zip!/a/b.jpg", "/q", "C:\\") == "C:\\r\\x.zip!/a/b.jpg"


def test_an_index_from_another_system_is_relocated(photos, root, monkeypatch):
    elsewhere = "/home/ann/Pictures" if os.name == "nt" else "D:\\Pictures"
    photos.add(root, **INLINE)
    with monkeypatch.context() as patch, photos._database.writer() as writer, writer.transaction() as changes:
        patch.setattr(relocation, "_holds", lambda *_: True)
        relocation.relocate(changes, str(root), elsewhere)
    assert photos.rescan(**INLINE).offline == [elsewhere]
    assert photos.relocate(elsewhere, root) == 4
    assert str(photos.rescan(**INLINE)) == "0 added, 4 unchanged"
    assert names(photos, root) == sorted(NAMES)


@pytest.mark.parametrize("name", ["x.tar.gz", "x.parquet"])
def test_a_container_is_not_left_open_after_a_read(photos, tmp_path, name):
    path = pack(tmp_path / name, {"a.jpg": jpeg(0), "b.jpg": jpeg(1)})
    photos.add(path, keep_pictures=False, **INLINE)
    assert {photos.read(key) for key in photos} == {jpeg(0), jpeg(1)}
    if os.name == "posix":  # Windows shows it by refusing the next line
        assert str(path) not in [file.path for file in psutil.Process().open_files()]
    os.remove(path)


def test_a_closed_index_is_not_held_open_by_its_hits(photos, root):
    photos.add(root, **INLINE)
    hits, folder = photos.search(jpeg(0)), photos.path
    photos.close()
    if os.name == "posix":  # Windows shows it by refusing the next line
        assert not [file for file in psutil.Process().open_files() if file.path.startswith(str(folder))]
    shutil.rmtree(folder)
    assert hits[0].metadata == {}
