import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from duplicate_scenes import EDITS, encode, screenshots
from lookalike.errors import ImageError
from probes import INLINE


def keys(found):
    return [match.key for match in found.matches]


def test_each_edit_finds_its_original_alone(folder, index, photo):
    collection, rng = index(), np.random.default_rng(0)
    for number, edit in enumerate(EDITS.values()):
        found = collection.originals(edit(photo(number % 4), rng), **INLINE)
        assert keys(found) == [str(folder / f"{number % 4}.jpg")]
        assert keys(collection.originals(edit(photo(4), rng))) == []


def test_the_same_bytes_rank_before_a_copy_and_a_copy_before_a_crop(folder, index, photo):
    photo(1).crop((0, 0, 220, 150)).save(folder / "crop.jpg")
    photo(1, 200).save(folder / "small.jpg")
    found = index().originals(folder / "1.jpg", **INLINE)
    assert keys(found) == [str(folder / name) for name in ("1.jpg", "small.jpg", "crop.jpg")]
    assert [(m.rank, m.identical, m.same_file) for m in found.matches[:2]] == [
        (1, True, True),
        (2, False, False),
    ]


def test_candidates_that_were_given_up_are_mentioned(folder, index, photo, monkeypatch):
    monkeypatch.setattr("lookalike.duplicates.originals.landmarks.PATIENCE", 2)
    window = screenshots(photo(0), photo(1), np.random.default_rng(11))[0].resize((640, 480))
    for number in range(6):
        ImageDraw.Draw(shot := window.copy()).text((300, 450), f"page {number:b}", "red", font_size=16)
        shot.save(folder / f"shot{number}.png")
    found = index().originals(window, **INLINE)
    assert not found.is_known
    assert "4 look-alikes that were not compared" in found.unchecked[0].reason


def test_a_screenshot_is_a_copy_of_itself_and_a_variant_of_its_siblings(folder, index, photo):
    window = screenshots(photo(0), photo(1), np.random.default_rng(11))[0].resize((640, 480))
    for number in range(8):
        ImageDraw.Draw(shot := window.copy()).text((300, 450), f"page {number:b}", "red", font_size=16)
        shot.save(folder / f"shot{number}.png")
    found = index().originals(encode(shot, 80), **INLINE)
    assert keys(found)[0] == str(folder / "shot7.png")
    assert [match.kind for match in found.matches] == ["copy"] + ["variant"] * 7


@pytest.mark.parametrize("size", [(300, 300), (450, 200), (225, 400)])
def test_a_crop_with_a_bar_on_one_side_is_found_also_if_it_was_stretched(size, folder, index):
    box = np.multiply([0.38, 0.12, 1.12, 0.86], size * 2).round()
    query = Image.open(folder / "0.jpg").resize(size).crop(tuple(box))
    assert keys(index().originals(query, **INLINE)) == [str(folder / "0.jpg")]


def test_a_file_is_known_only_if_the_index_has_one_at_least_as_good(folder, index, photo, tmp_path):
    (card := tmp_path / "card").mkdir()
    photo(0, 500).save(card / "larger.jpg", quality=95)
    photo(1).convert("L").save(card / "grey.jpg")
    shutil.copy(folder / "2.jpg", card / "live.jpg")
    (card / "live.mov").write_text("the moment before")
    found = index().compare_folder(card, **INLINE)
    assert (found.known, found.new) == ({}, tuple(sorted(map(str, card.glob("*.jpg")))))
    assert [each.matches[0].reason for each in found.variants.values()] == [
        "its tones or colours differ",
        "the indexed image is a copy of it",
        "it has a sidecar or a video beside it",
    ]


def test_an_offline_candidate_is_named(folder, index, photo):
    (collection := index()).originals(photo(4), **INLINE)
    (folder / "1.jpg").unlink()
    found = collection.originals(photo(1, 200))
    assert (keys(found), [each.key for each in found.unchecked]) == ([], [str(folder / "1.jpg")])
    assert collection.originals(photo(4)).unchecked == ()


def test_later_builds_keep_the_landmarks_up_to_date(folder, index, photo):
    index().originals(photo(4), **INLINE)
    photo(4).save(folder / "4.jpg")
    assert keys(index().originals(photo(4, 200), extract=False)) == [str(folder / "4.jpg")]


def test_a_bad_query_is_named(folder, index):
    (folder / "notes.jpg").write_text("no picture")
    for name in ("notes.jpg", "missing.jpg"):
        with pytest.raises(ImageError, match=name):
            index().originals(folder / name)


@pytest.fixture
def card(tmp_path, folder, photo):
    (card := tmp_path / "card").mkdir()
    shutil.copy(folder / "0.jpg", card / "same.jpg")
    photo(1, 200).save(card / "small.jpg")
    photo(2, 200).save(card / "doubtful.jpg")
    photo(4).save(card / "new.jpg")
    (card / "film.mov").write_text("no picture")
    return card


def test_a_folder_is_sorted_into_known_new_and_unchecked(folder, index, card):
    (collection := index()).duplicates(**INLINE)
    (folder / "2.jpg").unlink()
    found = collection.compare_folder(card, **INLINE)
    assert {path: keys(each) for path, each in found.known.items()} == {
        str(card / "same.jpg"): [str(folder / "0.jpg")],
        str(card / "small.jpg"): [str(folder / "1.jpg")],
    }
    assert found.new == (str(card / "new.jpg"),)
    reasons = {each.key: each.reason for each in found.unchecked}
    assert reasons.keys() == {str(card / "doubtful.jpg"), str(card / "film.mov")}
    assert str(folder / "2.jpg") in reasons[str(card / "doubtful.jpg")]
    assert len(collection) == 4


def test_the_command_prints_json_and_names_offline_files(folder, index, card, cli):
    index().duplicates(**INLINE)
    (hit,) = json.loads(cli("duplicates", "--of", card / "small.jpg", "--json").stdout)
    assert (hit["rank"], hit["key"]) == (1, str(folder / "1.jpg"))
    assert "3 already indexed, 1 new" in cli("duplicates", "--of", card, "--workers", 1).stdout
    (folder / "1.jpg").unlink()
    result = cli("duplicates", "--of", card / "small.jpg", "--json")
    assert (json.loads(result.stdout), str(folder / "1.jpg") in result.stderr) == ([], True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_the_command_reports_groups_and_keeps_names_as_text(folder, index, cli, tmp_path):
    hostile = shutil.copy(folder / "0.jpg", folder / "<script>\x1b[31m.jpg")
    index().duplicates(**INLINE)
    listing = cli("duplicates", "--html", "page.html", "--sheet", "sheet.png").stdout
    page = (tmp_path / "page.html").read_text()
    assert "300x300" in listing and "\x1b" not in listing
    assert "&lt;script&gt;" in page and "<script" not in page and page.count("<img") == 2
    assert Image.open(tmp_path / "sheet.png").width > 480
    (group,) = json.loads(cli("duplicates", "--json", "--html", "page.html").stdout)
    assert (group["kind"], group["keys"]) == ("identical", [str(folder / "0.jpg"), str(hostile)])
    cli("duplicates", "--mark", *group["keys"])
    assert index().duplicates().groups == ()


def test_the_command_refuses_stray_keys_and_a_page_that_is_not_its_own(cli, tmp_path):
    (tmp_path / "mine.html").write_text("<p>mine")
    assert "--of" in cli("duplicates", "photo.jpg", expect=2).stderr
    assert "did not write" in cli("duplicates", "--html", "mine.html", expect=2).stderr
