"""The answers come from how each pair was made."""

import io
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFont, ImageOps

from duplicate_edits import PLAIN, VARIANTS
from duplicate_scenes import LOOKALIKES, encode, grainy, scaled, screenshots
from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.relations import relate


def spare(first, second):
    """Which of the two may be deleted, the same in either order. None if they are unrelated."""
    relation, reverse = (relate(*map(LoadedImage, pair)) for pair in ((first, second), (second, first)))
    answers = [
        each and {name for name, why in zip(names, each.objections, strict=True) if why is None}
        for each, names in ((relation, ("first", "second")), (reverse, ("second", "first")))
    ]
    assert answers[0] == answers[1]
    return answers[0]


def opened(content):
    return Image.open(io.BytesIO(content)).convert("RGB")


def saved(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("edit", PLAIN)
@pytest.mark.parametrize(("own", "theirs"), [(75, 95), (92, 60), (None, 80)])
def test_a_plain_copy_is_spare_and_its_original_is_not(edit, own, theirs, photo):
    number = len(edit) % 4
    original = encode(photo(number), own)
    copy = encode(PLAIN[edit](opened(original), np.random.default_rng(number)), theirs)
    assert spare(original, copy) == {"second"}


@pytest.mark.parametrize("edit", VARIANTS)
def test_any_other_edit_is_a_variant(edit, photo):
    for number, (own, theirs) in enumerate([(75, 95), (92, 75), (85, None)]):
        original = encode(photo(number), own)
        assert (
            spare(original, encode(VARIANTS[edit](opened(original), np.random.default_rng(number)), theirs))
            == set()
        )


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_lookalikes_are_never_spare(kind, photo):
    for number, quality in enumerate([None, 90, 75]):
        pair = LOOKALIKES[kind](photo(number), photo(4), np.random.default_rng(number))
        relation = relate(*(LoadedImage(encode(image, quality)) for image in pair))
        assert not (relation and relation.has_copy)


def test_other_photos_are_unrelated(photo):
    assert [spare(photo(number), photo(4)) for number in range(4)] == [None] * 4


def test_a_mirror_image_at_the_same_quality_is_told_from_its_source(photo):
    original = encode(photo(0, 320), 75)
    assert spare(original, encode(ImageOps.mirror(opened(original)), 75)) == {"second"}


def test_a_lossless_mirror_image_leaves_doubt_and_the_same_pixels_are_a_tie(photo):
    assert spare(encode(photo(0), None), encode(ImageOps.mirror(photo(0)), None)) == set()
    assert spare(encode(photo(0), None), saved(photo(0), "bmp")) == {"first", "second"}


@pytest.mark.parametrize("format", ["jpeg", "webp"])
def test_a_lossy_file_is_spare_beside_its_master_and_kept_beside_its_own_pixels(format, photo):
    lossy = saved(photo(0), format, quality=80)
    assert spare(encode(photo(0), None), lossy) == spare(lossy, encode(opened(lossy), None)) == {"second"}


@pytest.mark.parametrize("edit", ["halved", "enlarged", "bordered", "cropped"])
def test_of_two_exports_from_one_master_the_edited_one_is_spare(edit, photo):
    edited = PLAIN[edit](photo(2), np.random.default_rng(1))
    assert spare(encode(photo(2), 92), encode(edited, 70)) == {"second"}


def test_a_noisy_photo_has_copies_and_fresh_noise_makes_another_exposure(photo):
    rng = np.random.default_rng(0)
    first, second = (encode(grainy(photo(0), rng, 12), 95) for _ in range(2))
    assert spare(first, second) == set()
    assert spare(first, encode(opened(first), 70)) == {"second"}


@pytest.mark.parametrize("number", range(3))
def test_an_original_is_not_spare_beside_a_worse_file_that_was_saved_more_finely(number, photo):
    original = encode(photo(number), 75)
    denoised = Image.fromarray(cv2.bilateralFilter(np.asarray(opened(original)), 5, 25, 5))
    twice_saved = opened(encode(opened(original), 80))
    assert spare(original, encode(denoised, 95)) == set()
    assert spare(original, encode(twice_saved, 92)) <= {"second"}


@pytest.mark.parametrize("number", range(3))
def test_an_original_is_no_crop_of_its_captioned_version_with_the_same_quantisation(number, photo):
    original = encode(photo(number).convert("L").crop((0, 0, 288, 192)), 75)
    captioned = ImageOps.expand(opened(original), (0, 0, 0, 32), "white")
    ImageDraw.Draw(captioned).text((8, 202), "in the garden", "black")
    assert spare(original, encode(captioned, 75)) == set()


def test_a_bar_where_a_crop_was_cut_is_padding(photo):
    original = encode(photo(0), 90)
    barred = ImageOps.expand(opened(original).crop((17, 9, 289, 270)), (0, 0, 0, 22), "black")
    assert spare(original, encode(barred, 85)) == {"second"}


def test_a_small_whole_does_not_make_a_detailed_crop_spare(photo):
    assert spare(encode(photo(0, 250)), encode(photo(0, 500).crop((100, 50, 400, 350)))) == set()


def test_the_two_views_of_a_stereo_pair_are_not_copies():
    views = (LoadedImage(files("skimage") / f"data/motorcycle_{side}.png") for side in ("left", "right"))
    assert not ((relation := relate(*views)) and relation.has_copy)


def test_one_changed_digit_makes_a_variant_also_at_half_size(photo):
    window = screenshots(photo(0), photo(1), np.random.default_rng(3))[0]
    shots = [window.copy(), window.copy()]
    for shot, text in zip(shots, ("total 38", "total 36"), strict=True):
        ImageDraw.Draw(shot).text((20, 500), text, "black", ImageFont.load_default(16))
    first, *halves = encode(shots[0], None), *(encode(scaled(shot, 0.5), 85) for shot in shots)
    assert [spare(first, half) for half in halves] == [{"second"}, set()]


def test_a_change_that_only_the_full_size_shows_is_seen(photo):
    touched = (large := photo(2, 1500)).copy()
    ImageDraw.Draw(touched).point([(900, 300), (901, 300)], "blue")
    assert spare(encode(large, None), encode(touched, 95)) == set()


def test_transparency_counts(photo):
    (cut_out := photo(0).copy()).putalpha(
        Image.radial_gradient("L").resize(cut_out.size).point(lambda v: 255 * (v < 200))
    )
    flat = Image.alpha_composite(Image.new("RGBA", cut_out.size, "white"), cut_out).convert("RGB")
    assert spare(encode(cut_out, None), encode(flat, None)) == {"second"}


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_photo_that_is_stored_on_its_side_keeps_its_traces(orientation, photo):
    (exif := Image.Exif())[0x0112] = orientation
    original = saved(photo(1), "jpeg", quality=75, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(original)))
    assert spare(original, encode(upright, 95)) == {"second"}


def test_a_colour_profile_may_be_dropped_with_or_without_applying_it(photo):
    usual = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = usual.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    muted = Image.blend(photo(0), photo(0).convert("L").convert("RGB"), 0.8)
    original = saved(muted, "jpeg", quality=92, icc_profile=swapped)
    for pixels in (opened(original), Image.fromarray(LoadedImage(original).detailed.rgb)):
        assert spare(original, encode(pixels, 80)) == {"second"}


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (17, 17), (20, 4000), (40, 40)])
def test_odd_shapes_are_compared(shape, photo):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert not spare(pixels, photo(0))
    assert not spare(pixels, 255 - pixels)
    assert spare(pixels, encode(Image.fromarray(pixels), 90)) in (None, set(), {"second"})
