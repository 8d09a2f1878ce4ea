import io
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from duplicate_scenes import EDITS, LOOKALIKES, caption, crop, encode, grainy, scaled, screenshots
from lookalike.duplicates.specimen import Specimen
from lookalike.duplicates.verify import verify


def verdict(first, second):
    return verify(Specimen(first), Specimen(second))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_a_copy_whichever_comes_first(edit, photo):
    for number in range(4):
        edited = EDITS[edit](photo(number), np.random.default_rng(number))
        pair = (edited, photo(number))[:: (-1) ** number]
        assert verdict(*pair).objection is None


@pytest.mark.parametrize("kind", [kind for kind in LOOKALIKES if kind != "burst, only noise"])
def test_lookalikes_are_not_copies(kind, photo):
    for number, quality in enumerate([None, 90, 75, 90]):
        first, second = LOOKALIKES[kind](photo(number), photo(4), np.random.default_rng(number))
        second = scaled(second, 0.6) if number == 3 else second
        assert not verdict(encode(first, quality), encode(second, quality)).is_copy


def test_a_still_scene_with_fresh_noise_is_two_exposures(photo):
    rng = np.random.default_rng(0)
    first, second = (grainy(photo(0), rng, 6) for _ in range(2))
    assert verdict(first, second).objection == "they are separate exposures"
    assert verdict(first, encode(first, 60)).is_copy


def test_the_two_views_of_a_stereo_pair_are_not_copies():
    assert not verdict(
        *(files("skimage") / f"data/motorcycle_{side}.png" for side in ("left", "right"))
    ).is_copy


@pytest.mark.parametrize("step", [4, 30, 70])
def test_a_subject_that_moves_sideways_is_not_taken_for_a_caption(step, photo):
    frames = [photo(2).copy(), photo(2).copy()]
    for frame, left in zip(frames, (40, 40 + step), strict=True):
        ImageDraw.Draw(frame).ellipse((left, 30, left + 20, 50), "white")
    assert not verdict(*frames).is_copy


def test_one_photo_under_two_captions_is_two_pictures(photo):
    memes = [photo(1).copy(), photo(1).copy()]
    for meme, words in zip(memes, ("before the meeting", "after the holiday"), strict=True):
        ImageDraw.Draw(meme).text((30, 160), words, "white", ImageFont.load_default(22))
    assert not verdict(*memes).is_copy
    assert all(verdict(meme, photo(1)).is_copy for meme in memes)


def test_lettering_over_all_that_a_picture_shows_is_no_caption(photo):
    shots = [Image.new("RGB", (300, 200), "#181818") for _ in range(2)]
    for shot in shots:
        shot.paste(photo(4).resize((280, 50)), (10, 80))
    ImageDraw.Draw(shots[1]).text((12, 72), "Cold Cough", "white", ImageFont.load_default(52))
    assert not verdict(*shots).is_copy


def test_a_screenshot_has_copies_too(photo):
    screenshot = screenshots(photo(0), photo(1), np.random.default_rng(3))[0]
    assert verdict(screenshot, encode(screenshot, 60)).is_copy
    assert verdict(screenshot, encode(scaled(screenshot, 0.5), 75)).is_copy


def test_a_change_that_the_working_picture_would_hide_is_seen(photo):
    large = photo(2, 1800)
    touched = large.copy()
    ImageDraw.Draw(touched).ellipse((900, 300, 904, 304), "blue")
    assert not verdict(large, touched).is_copy
    assert verdict(large, encode(scaled(large, 0.3), 70)).is_copy


def test_frames_within_one_second_are_told_apart_by_its_fraction(photo):
    def frame(fraction, quality):
        exif, encoded = Image.Exif(), io.BytesIO()
        exif[0x8769] = {0x9003: "2024:05:01 10:00:00"} | ({0x9291: fraction} if fraction else {})
        photo(0).save(encoded, "jpeg", exif=exif, quality=quality)
        return encoded.getvalue()

    assert not verdict(frame("10", 90), frame("35", 80)).is_copy
    assert verdict(frame("10", 90), frame("100", 80)).is_copy
    assert verdict(frame("10", 90), frame(None, 80)).is_copy


def test_photos_taken_at_different_times_are_not_copies(photo, tmp_path):
    for second, quality in (1, 90), (2, 80):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 10:00:0{second}"
        photo(0).save(tmp_path / f"{second}.jpg", exif=exif, quality=quality)
    assert not verdict(tmp_path / "1.jpg", tmp_path / "2.jpg").is_copy
    assert verdict(tmp_path / "1.jpg", photo(0)).is_copy


def test_a_border_painted_over_the_edges_is_an_edit(photo):
    assert verdict(ImageOps.expand(ImageOps.crop(photo(2), 12), 12, "white"), photo(2)).is_copy


def test_the_verdict_names_the_picture_that_shows_less(photo):
    rng = np.random.default_rng(1)
    for poorer in (
        photo(1).convert("L"),
        crop(photo(1), rng, 0.5),
        caption(photo(1), np.random.default_rng(0)),
    ):
        assert (verdict(poorer, photo(1)).poorer, verdict(photo(1), poorer).poorer) == (0, 1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (17, 17), (20, 4000), (40, 40)])
def test_odd_shapes_get_a_verdict(shape, photo):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert not verdict(pixels, photo(0)).is_copy
    assert not verdict(pixels, 255 - pixels).is_copy
    assert verdict(pixels, pixels // 2 * 2).distance <= 1
