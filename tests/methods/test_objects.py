"""`verified` and `box`, against pictures whose places are known."""

import io
import json
import shutil
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, Key, Objects
from lookalike.methods.instances import evidence, ranking, weights
from photos import SUBJECTS
from probes import INLINE

FACE = (130, 40, 200, 200)  # in the astronaut
PASTED = (300, 150, 160, 160)  # where the poster has it


def sample(name):
    return Image.open(files("skimage") / "data" / name).convert("RGB")


def face():
    x, y, width, height = FACE
    return sample("astronaut.png").crop((x, y, x + width, y + height))


def poster():
    (image := sample("moon.png").resize((741, 500))).paste(face().resize(PASTED[2:]), PASTED[:2])
    return image


def boxes(hits):
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
    assert all(hit.verified == (hit.box is not None) == (hit.distance < 1) for hit in hits)
    return {hit.key.rsplit("/")[-1].rsplit("\\")[-1]: hit.box for hit in hits if hit.verified}


def near(box, slack=10):
    return pytest.approx(box, abs=slack)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Only the astronaut still has its file. The poster is stored on its side, at three times the size."""
    folder = tmp_path_factory.mktemp("photos")
    for name in SUBJECTS:
        sample(name).save(folder / f"{name.split('.')[0]}.jpg", quality=90)
    (exif := Image.Exif())[274] = 6
    poster().resize((3 * 741, 3 * 500)).rotate(90, expand=True).save(folder / "poster.jpg", exif=exif)
    with Collection.create(tmp_path_factory.mktemp("index"), [Objects(), "histogram"]) as collection:
        collection.add(folder, metadata=lambda key: {"poster": "poster" in key[-10:]}, **INLINE)
        for path in folder.iterdir():
            if path.stem != "astronaut":
                path.unlink()
        yield collection


def key_of(photos, name):
    return next(key for key in photos if key.endswith(f"{name}.jpg"))


@pytest.mark.parametrize("turns", range(4))
def test_a_thing_is_boxed_in_the_upright_pixels_of_each_picture_that_has_it(photos, turns):
    hits = photos.search(face().rotate(90 * turns, expand=True))
    assert boxes(hits) == {
        "astronaut.jpg": near(FACE),
        "poster.jpg": near(tuple(3 * side for side in PASTED), 25),
    }
    assert [hit.verified for hit in hits] == [True] * 2 + [False] * 5


def test_a_region_is_found_inside_other_pictures(photos):
    key = key_of(photos, "astronaut")
    for query in (key, Key(key)):
        assert boxes(photos.search(query, region=FACE, exclude=[key])).keys() == {"poster.jpg"}


def test_a_key_is_verified_without_its_file_and_the_box_stays_inside(photos):
    found = boxes(photos.search(Key(key_of(photos, "poster"))))
    assert found == {"poster.jpg": near((0, 0, 2223, 1500)), "astronaut.jpg": near((0, 0, 512, 475), 25)}
    x, y, width, height = found["astronaut.jpg"]
    assert min(x, y) >= 0 and max(x + width, y + height) <= 512


def test_filters_and_thresholds_apply(photos):
    assert boxes(photos.search(face(), where="poster = true", exact=True)).keys() == {"poster.jpg"}
    assert photos.search(face(), max_distance=1) == photos.search(face(), k=2)
    assert photos.search(face(), method="histogram")[0].verified is None


def test_liked_images_alone_are_all_sought_and_an_unliked_one_falls(photos):
    liked = [Key(key_of(photos, name)) for name in ("coffee", "chelsea")]
    with photos.reading() as reading:
        assert boxes(reading.search({"like": liked})).keys() == {"coffee.jpg", "chelsea.jpg"}
    first, second = photos.search(face(), k=2)
    assert photos.search(face(), k=1, unlike=[Key(first.key)])[0].key == second.key


def test_a_deeper_search_has_the_same_head(photos, monkeypatch):
    monkeypatch.setattr(ranking, "SCORED_ALIKE", 2)
    monkeypatch.setattr(evidence, "CHECKED", 2)
    monkeypatch.setattr(evidence, "WIDENING", 1)
    everything = photos.search(face(), k=7)
    assert len({hit.key for hit in everything}) == 7 and everything[-1].distance >= 2
    assert all(photos.search(face(), k=k) == everything[:k] for k in (1, 3, 6))
    assert photos.search(face(), max_distance=4) == everything


@pytest.mark.parametrize("shape", [(1, 1), (1, 9000), (9000, 2), (17, 23), (3000, 100), (200, 200)])
@pytest.mark.parametrize("levels", [1, 256])
def test_odd_pictures_are_ranked_and_not_verified(photos, shape, levels):
    hits = photos.search(np.random.default_rng(0).integers(0, levels, (*shape, 3), np.uint8))
    assert [hit.verified for hit in hits] == [False] * 7


def test_the_command_and_the_sheet_show_the_box(photos, cli, tmp_path):
    face().save(query := tmp_path / "face.png")
    asked = ("search", query, "--index", photos.path, "-k", 1, "--where", "poster = false")
    (hit,) = json.loads(cli(*asked, "--json").stdout)
    assert "verified at {},{},{},{}".format(*hit["box"]) in cli(*asked, "--sheet", "sheet.png").stdout
    rows, columns = np.nonzero((np.asarray(Image.open(tmp_path / "sheet.png")) == (48, 255, 106)).all(axis=2))
    assert (np.ptp(columns), np.ptp(rows)) == near((200 * 180 / 512,) * 2, 4)


def test_boxes_outlast_a_refit_from_kept_pictures_and_a_removed_image_is_no_hit(tmp_path):
    with Collection.create(tmp_path / "index", "objects") as photos:
        photos.add(poster(), key="poster", **INLINE)
        assert boxes(photos.search(face())) == {"poster": near(PASTED)}
        assert boxes(photos.search(sample("coffee.png"))) == {}
        photos.add({name: sample(name) for name in SUBJECTS[:3]}, **INLINE)
        photos.retrain(**INLINE)
        assert boxes(photos.search(face())) == {"poster": near(PASTED), "astronaut.png": near(FACE)}
        photos.remove("poster")
        assert boxes(photos.search(face())).keys() == {"astronaut.png"}
        assert photos.check().ok


def test_a_page_is_boxed_in_its_own_pixels(tmp_path):
    pages = [sample("coffee.png").resize((300, 200)), poster(), sample("chelsea.png")]
    pages[0].save(path := tmp_path / "pages.tif", save_all=True, append_images=pages[1:])
    with Collection.create(tmp_path / "index", "objects") as photos:
        photos.add(path, **INLINE)
        (hit,) = photos.search(face())
        assert (hit.page, hit.box) == (2, near(PASTED))


def test_more_copies_than_are_usually_checked_are_all_verified(tmp_path, monkeypatch):
    """Nor does it matter that their features are then too common to give any support."""
    monkeypatch.setattr(evidence, "CHECKED", 4)
    monkeypatch.setattr(ranking, "CHECKED_ALIKE", 2)
    monkeypatch.setattr(weights, "CROWD_IMAGES", 10**5)
    face().save(encoded := io.BytesIO(), "jpeg")
    with Collection.create(tmp_path / "index", "objects") as photos:
        photos.add({str(number): encoded.getvalue() for number in range(12)}, **INLINE)
        assert len(boxes(photos.search(face(), max_distance=1))) == 12


def test_evaluate_finds_each_pair(tmp_path):
    for name in SUBJECTS[:3]:
        (folder := tmp_path / "photos" / name).mkdir(parents=True)
        sample(name).save(folder / "whole.jpg")
        sample(name).crop((100, 50, 350, 300)).rotate(30).save(folder / "part.jpg")
    with Collection.create(tmp_path / "index", "objects") as photos:
        photos.add(tmp_path / "photos", **INLINE)
        shutil.rmtree(tmp_path / "photos")
        (result,) = photos.evaluate(k=1)
        assert result.map == 1
