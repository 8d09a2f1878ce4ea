import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from lookalike import Collection
from lookalike.duplicates import comparing, is_prepared, records
from lookalike.errors import InvalidInputError, MethodError
from lookalike_indexes.database import Database
from probes import INLINE


def names(collection):
    return [[Path(key).name for key in group.keys] for group in collection.duplicates(**INLINE).groups]


@pytest.fixture
def verified(monkeypatch):
    calls, verify = [], comparing.verify
    monkeypatch.setattr(comparing, "verify", lambda *pair: calls.append(pair) or verify(*pair))
    return calls


def test_groups_are_identical_or_copies_with_the_most_pixels_first(folder, index, photo):
    shutil.copy(folder / "0.jpg", folder / "same.jpg")
    photo(1, 420).save(folder / "large.jpg")
    ImageOps.mirror(photo(1, 150)).save(folder / "small.png")
    groups = {group.kind: group for group in index().duplicates(**INLINE).groups}
    assert [Path(key).name for key in groups["identical"].keys] == ["0.jpg", "same.jpg"]
    assert [(m.width, Path(m.key).name) for m in groups["copy"].members] == [
        (420, "large.jpg"),
        (300, "1.jpg"),
        (150, "small.png"),
    ]
    assert groups["copy"].frees == (folder / "1.jpg").stat().st_size + (folder / "small.png").stat().st_size


def test_among_equal_sizes_the_file_that_shows_most_is_best(folder, index, photo):
    photo(1).convert("L").save(folder / "grey.png")
    photo(1).save(folder / "crushed.jpg", quality=20)
    photo(1).crop((0, 0, 210, 139)).resize(photo(1).size).save(folder / "zoomed.png")
    for name in ("grey.png", "crushed.jpg", "zoomed.png"):
        os.utime(folder / name, (1, 1))
    (group,) = names(index())
    assert (group[0], len(group)) == ("1.jpg", 4)


def test_a_copy_that_shows_more_than_the_best_file_is_flagged(folder, index, photo):
    photo(1, 400).convert("L").save(folder / "grey.jpg")
    (group,) = index().duplicates(**INLINE).groups
    assert [(Path(m.key).name, m.richer) for m in group.members] == [("grey.jpg", False), ("1.jpg", True)]


def test_groups_do_not_chain(folder, index, photo):
    whole = photo(4, 400)
    whole.crop((0, 0, 280, 400)).save(folder / "left.png")
    whole.crop((130, 0, 400, 400)).save(folder / "right.png")
    whole.crop((135, 50, 275, 350)).save(folder / "middle.png")  # part of both
    assert names(index()) == [["left.png", "middle.png"]]


def test_links_free_nothing_and_a_symlink_is_never_the_best(folder, index):
    os.link(folder / "0.jpg", folder / "hard.jpg")
    os.symlink(folder / "1.jpg", folder / "00.jpg")
    found = index().duplicates(**INLINE)
    assert names(index()) == [["0.jpg", "hard.jpg"], ["1.jpg", "00.jpg"]]
    assert found.frees == 0


def test_one_file_under_two_paths_is_not_its_own_duplicate(folder, index, tmp_path):
    os.symlink(folder, tmp_path / "alias")
    (collection := index()).add(tmp_path / "alias" / "0.jpg", **INLINE)
    assert names(collection) == []


def test_blank_frames_group_only_by_their_bytes(folder, index, verified):
    for number in range(300):
        Image.new("L", (64, 48), number % 100).save(folder / f"blank{number}.png")
    groups = index().duplicates(**INLINE).groups
    assert {(group.kind, len(group.keys)) for group in groups} == {("identical", 3)}
    assert (len(groups), verified) == (100, [])


def test_many_copies_take_one_verdict_each(folder, index, photo, verified):
    for step in range(40):
        photo(1, 150 + step).save(folder / f"copy{step}.jpg")
    assert [len(group) for group in names(index())] == [41]
    assert len(verified) < 80


def test_a_later_run_verifies_only_what_is_new(folder, index, photo, verified, monkeypatch):
    photo(1, 200).save(folder / "a.jpg")
    assert (names(index()), len(verified)) == ([["1.jpg", "a.jpg"]], 1)
    (folder / "a.jpg").rename(folder / "moved.jpg")
    assert (names(index()), len(verified)) == ([["1.jpg", "moved.jpg"]], 1)
    photo(2, 200).save(folder / "b.jpg")
    assert (len(names(index())), len(verified)) == (2, 2)
    for name in ("_PAIRS", "_SEARCHED"):
        monkeypatch.setattr(records, name, getattr(records, name).replace(b":", b"9:"))
    assert (len(names(index())), len(verified)) == (2, 4)


def test_nothing_is_listed_in_favour_of_a_file_that_is_gone_or_changed(folder, index, photo):
    photo(1, 200).save(folder / "a.jpg")
    shutil.copy(folder / "2.jpg", folder / "b.jpg")
    collection = index()
    assert len(names(collection)) == 2
    (folder / "1.jpg").unlink()
    photo(4).save(folder / "2.jpg")
    found = collection.duplicates(**INLINE)
    assert found.groups == ()
    assert [(Path(each.key).name, each.reason.split()[1]) for each in found.unchecked] == [
        ("1.jpg", "offline"),
        ("2.jpg", "changed."),
    ]


def test_files_that_were_offline_at_first_use_are_named_and_caught_up(folder, index, photo, tmp_path):
    photo(1, 200).save(folder / "a.jpg")
    collection = index()
    (folder / "1.jpg").rename(tmp_path / "away")
    assert [each.key for each in collection.duplicates(**INLINE).unchecked] == [str(folder / "1.jpg")]
    (tmp_path / "away").rename(folder / "1.jpg")
    assert names(collection) == [["1.jpg", "a.jpg"]]


def test_images_from_memory_are_grouped_but_free_nothing(index, photo):
    (collection := index()).add({"big": photo(1, 600), "x": photo(4), "y": photo(4, 200)}, **INLINE)
    assert sorted(names(collection)) == [["1.jpg", "big"], ["x", "y"]]
    assert collection.duplicates(**INLINE).frees == 0


def test_a_mark_outlasts_a_move_and_can_be_undone(folder, index, photo):
    photo(1, 200).save(folder / "a.jpg")
    index().mark_distinct([folder / "1.jpg", folder / "a.jpg"])
    (folder / "a.jpg").rename(folder / "moved.jpg")
    collection = index()
    assert names(collection) == []
    collection.unmark([folder / "moved.jpg"])
    assert names(collection) == [["1.jpg", "moved.jpg"]]


def test_marked_files_never_share_a_group_through_a_third(folder, index, photo):
    photo(1, 200).save(folder / "a.jpg")
    photo(1, 190).save(folder / "b.jpg")
    index().mark_distinct([folder / "a.jpg", folder / "b.jpg"])
    assert [len(group) for group in names(index())] == [2]


def test_identical_files_can_be_marked(folder, index):
    shutil.copy(folder / "0.jpg", folder / "same.jpg")
    index().mark_distinct([folder / "0.jpg", folder / "same.jpg"])
    assert names(index()) == []


@pytest.mark.parametrize("keys", [["0.jpg"], ["0.jpg", "0.jpg"], ["0.jpg", "unknown.jpg"]])
def test_a_mark_needs_two_indexed_images(keys, folder, index):
    with pytest.raises(InvalidInputError):
        index().mark_distinct([folder / key for key in keys])


def test_only_the_first_extraction_needs_the_writers_lock(folder, index, photo):
    photo(1, 200).save(folder / "a.jpg")
    collection = index()
    assert not is_prepared(collection)
    with pytest.raises(MethodError, match="lookalike duplicates"):
        collection.duplicates(extract=False)
    collection.originals(photo(4), **INLINE)
    with Database(collection.path).writer():
        assert len(collection.duplicates(extract=False).groups) == 1
        collection.mark_distinct([folder / "1.jpg", folder / "a.jpg"])
        assert names(collection) == []
    assert [method.name for method in collection.methods] == ["histogram"]
    assert collection.check().ok


def test_an_empty_index_has_no_duplicates_and_vectors_are_refused(tmp_path, photo):
    empty = Collection.create(tmp_path / "empty")
    assert (empty.duplicates().groups, empty.originals(photo(0)).matches) == ((), ())
    with pytest.raises(MethodError, match="only images"):
        Collection.create(tmp_path / "vectors", "vectors").duplicates()


@pytest.mark.parametrize("spoilt", ["0.jpg", "small.jpg"])
def test_a_file_that_changed_under_the_same_size_and_mtime_joins_no_group(folder, index, photo, spoilt):
    photo(0, 200).save(folder / "small.jpg")
    collection = index()
    collection.add_method("landmarks", **INLINE)
    status = (path := folder / spoilt).stat()
    path.write_bytes(path.read_bytes()[:-300] + bytes(300))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    found = collection.duplicates(**INLINE)
    assert (found.groups, [each.key for each in found.unchecked]) == ((), [str(path)])
