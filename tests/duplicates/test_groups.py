import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from lookalike import Collection
from lookalike.duplicates import comparing, is_prepared, records
from lookalike.errors import InvalidInputError, MethodError
from lookalike_indexes.database import Database
from probes import INLINE


def names(collection, **options):
    groups = collection.duplicates(**INLINE, **options).groups
    return [[Path(key).name for key in group.keys] for group in groups]


def halve(source, name):
    Image.open(source).reduce(2).save(source.with_name(name), quality=85)


@pytest.fixture
def verified(monkeypatch):
    calls, relate = [], comparing.relate
    monkeypatch.setattr(comparing, "relate", lambda *pair: calls.append(pair) or relate(*pair))
    return calls


def test_groups_are_identical_or_copies_with_their_source_first(folder, index, photo):
    shutil.copy(folder / "0.jpg", folder / "same.jpg")
    Image.open(folder / "1.jpg").resize((450, 298)).save(folder / "large.jpg")
    ImageOps.mirror(Image.open(folder / "1.jpg").reduce(2)).save(folder / "small.png")
    groups = {group.kind: group for group in index().duplicates(**INLINE).groups}
    assert [Path(key).name for key in groups["identical"].keys] == ["0.jpg", "same.jpg"]
    assert [(m.width, Path(m.key).name) for m in groups["copy"].members] == [
        (300, "1.jpg"),
        (450, "large.jpg"),
        (150, "small.png"),
    ]
    assert (
        groups["copy"].frees == (folder / "large.jpg").stat().st_size + (folder / "small.png").stat().st_size
    )


def test_variants_are_listed_on_request_sharpest_first_and_free_nothing(folder, index):
    original = Image.open(folder / "0.jpg")
    original.filter(ImageFilter.GaussianBlur(1.5)).save(folder / "blurred.png")
    original.filter(ImageFilter.GaussianBlur(0.7)).convert("L").save(folder / "a soft grey.png")
    halve(folder / "0.jpg", "half.jpg")
    assert names(index()) == [["0.jpg", "half.jpg"]]
    _, variants = index().duplicates(variants=True, **INLINE).groups
    assert [Path(key).name for key in variants.keys] == ["0.jpg", "a soft grey.png", "blurred.png"]
    assert (variants.kind, variants.frees) == ("variant", 0)
    assert variants.members[1].reason == "its tones or colours differ"


def test_a_copy_of_a_variant_is_spare_in_favour_of_that_variant(folder, index):
    ImageDraw.Draw(captioned := Image.open(folder / "0.jpg")).text((20, 250), "good morning", font_size=24)
    captioned.save(folder / "captioned.jpg", quality=90)
    halve(folder / "captioned.jpg", "half.jpg")
    assert names(index()) == [["captioned.jpg", "half.jpg"]]


@pytest.mark.parametrize("second", ["0 (1).jpg", "0 - Copy.jpg", "Copy of 0.jpg", "0 copy 2.jpg"])
def test_a_name_breaks_a_tie_before_a_time(second, folder, index):
    os.utime(shutil.copy(folder / "0.jpg", folder / second), (1, 1))
    assert names(index()) == [["0.jpg", second]]


@pytest.mark.parametrize("sidecar", ["same.xmp", "same.jpg.xmp", "SAME.MOV", "same.jpg.supplemental.json"])
def test_of_two_identical_files_the_one_with_a_sidecar_is_kept(sidecar, folder, index):
    shutil.copy(folder / "0.jpg", folder / "same.jpg")
    (folder / sidecar).write_text("edits")
    assert names(index()) == [["same.jpg", "0.jpg"]]
    (folder / "0.xmp").write_text("other edits")
    assert names(index()) == []
    assert names(index(), variants=True) == [["0.jpg", "same.jpg"]]
    (folder / "0.xmp").write_text("edits")
    assert names(index()) == [["0.jpg", "same.jpg"]]


def test_a_copy_with_a_sidecar_is_not_spare(folder, index):
    halve(folder / "0.jpg", "half.jpg")
    (folder / "half.aae").write_text("edits")
    assert names(index()) == []


def test_a_file_that_a_needed_link_leads_to_is_not_spare(folder, index):
    halve(folder / "0.jpg", "half.jpg")
    os.symlink(folder / "half.jpg", folder / "link.jpg")
    (folder / "link.xmp").write_text("edits")
    assert names(index()) == []


def test_a_numbered_file_of_google_takeout_has_its_sidecar(folder, index):
    halve(folder / "0.jpg", "half(1).jpg")
    (folder / "half.jpg(1).json").write_text("{}")
    assert names(index()) == []


def test_a_link_with_a_sidecar_is_not_kept_in_place_of_its_target(folder, index):
    os.symlink(folder / "0.jpg", folder / "link.jpg")
    (folder / "link.xmp").write_text("edits")
    assert names(index()) == []


@pytest.mark.parametrize(
    "place", ["Photos Library.photoslibrary/originals", "#snapshot/monday", ".stversions"]
)
def test_files_of_other_programs_are_neither_spare_nor_kept_for_a_live_one(place, folder, index, tmp_path):
    (library := tmp_path / place).mkdir(parents=True)
    shutil.copy(folder / "0.jpg", library / "a.jpg")
    shutil.move(folder / "1.jpg", library / "b.jpg")
    Image.open(library / "b.jpg").reduce(2).save(folder / "half.jpg")
    (collection := index()).add(library, **INLINE)
    assert names(collection) == []
    assert sorted(map(sorted, names(collection, variants=True))) == [
        ["0.jpg", "a.jpg"],
        ["b.jpg", "half.jpg"],
    ]


def test_identical_files_are_read_again_before_they_are_listed(folder, index):
    shutil.copy(folder / "0.jpg", path := folder / "same.jpg")
    assert len(names(collection := index())) == 1
    status = path.stat()
    path.write_bytes(path.read_bytes()[:-300] + bytes(300))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert names(collection) == []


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


def test_many_copies_take_one_comparison_each(folder, index, photo, verified):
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


def test_an_image_from_memory_is_never_kept_in_place_of_a_file(folder, index, photo):
    (collection := index()).add({"big": photo(1, 600), "same": (folder / "0.jpg").read_bytes()}, **INLINE)
    assert names(collection) == [["0.jpg", "same"]]
    assert sorted(names(collection, variants=True)[1]) == ["1.jpg", "big"]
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
    collection.originals(np.zeros((8, 8, 3), np.uint8), **INLINE)  # extracts landmarks, and compares nothing
    status = (path := folder / spoilt).stat()
    path.write_bytes(path.read_bytes()[:-300] + bytes(300))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    found = collection.duplicates(**INLINE)
    assert (found.groups, [each.key for each in found.unchecked]) == ((), [str(path)])
