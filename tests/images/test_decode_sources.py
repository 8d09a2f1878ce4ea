"""Paths, bytes, PIL images and arrays give the same picture, whole or in part."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

from lookalike.errors import ImageError, InvalidInputError
from lookalike.images.decode import decode
from lookalike.images.picture import WORKING_PIXELS, resize

SMALL = data.chelsea()[::2, ::2]
LARGE = cv2.resize(data.coffee(), (3001, 2003), interpolation=cv2.INTER_CUBIC)


def encoded(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def test_every_source_of_a_lossless_image_gives_the_same_pixels(tmp_path):
    path = tmp_path / "photo.bmp"
    Image.fromarray(LARGE).save(path)
    expected = decode(LARGE).picture
    assert difference(expected.rgb, cv2.resize(LARGE, expected.size, interpolation=cv2.INTER_AREA)) < 1.5
    with Image.open(path) as image:
        for source in (path, str(path), path.read_bytes(), bytearray(path.read_bytes()), image):
            assert np.array_equal(decode(source).picture.rgb, expected.rgb)


@pytest.mark.parametrize("size", [(400, 250), (641, 479), (1603, 1201), (3001, 2003)])
def test_a_jpeg_is_within_a_level_of_its_array(size):
    file = encoded(cv2.resize(LARGE, size), "JPEG")
    array = np.asarray(Image.open(io.BytesIO(file)))
    assert difference(decode(file).picture.rgb, decode(array).picture.rgb) < 1


@pytest.mark.parametrize(
    "array",
    [
        SMALL / 255,
        SMALL.astype(np.float16),
        SMALL.astype(np.int64),
        SMALL.astype(np.uint16) * 257,
        np.asfortranarray(SMALL),
        np.dstack([SMALL, np.full(SMALL.shape[:2], 255, np.uint8)]),
        np.dstack([SMALL / 255, np.ones(SMALL.shape[:2])]),
    ],
    ids=lambda array: f"{array.dtype}x{array.shape[2]}",
)
def test_arrays_of_any_type_are_scaled_to_bytes(array):
    rgb = decode(array).picture.rgb
    assert rgb.dtype == np.uint8
    assert np.array_equal(rgb, SMALL)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([[False, True]]), [0, 255]),
        (np.uint8([[[3], [9]]]), [3, 9]),
        (np.uint8([[[3, 255], [9, 0]]]), [3, 255]),
        (np.float32([[-1000, -600, 1000]]), [0, 51, 255]),
        (np.float32([[np.nan, 0.2, np.inf]]), [0, 51, 255]),
        (np.uint16([[0, 6, 30]]), [0, 51, 255]),
        (np.float32([[1e9, 1e9]]), [0, 0]),
    ],
)
def test_gray_arrays(array, expected):
    assert decode(array).picture.gray.tolist() == [expected]


@pytest.mark.parametrize("mode", Image.MODES)
def test_pil_images_of_every_mode_are_read(mode):
    assert decode(Image.new(mode, (5, 4))).picture.rgb.shape == (4, 5, 3)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(128), r"shape \(128,\)"),
        (np.zeros((3, 20, 20)), r"shape \(3, 20, 20\)"),
        (np.zeros((0, 5, 3)), "no pixels"),
        (np.zeros((4, 4), complex), "complex"),
        (np.full((4, 4), np.nan), "no finite"),
    ],
)
def test_other_arrays_are_refused(array, cause):
    with pytest.raises(ImageError, match=cause):
        decode(array)


def test_other_objects_are_refused():
    with pytest.raises(InvalidInputError, match="not list"):
        decode([[1, 2]])


def test_the_callers_image_is_neither_changed_nor_shared():
    exif = Image.Exif()
    exif[274] = 6
    image = Image.open(io.BytesIO(encoded(LARGE, "JPEG", exif=exif)))
    assert decode(image).width == 2003
    assert (image.size, image.getexif()[274]) == ((3001, 2003), 6)
    array = SMALL.copy()
    assert not np.shares_memory(decode(array).picture.rgb, array)


@pytest.mark.parametrize(
    ("size", "working"),
    [
        ((1, 1), (1, 1)),
        ((400, 250), (400, 250)),
        ((5000, 100), (2236, 45)),
        ((1, 300_000), (1, WORKING_PIXELS)),
    ],
)
def test_the_working_size_keeps_the_proportions_and_never_enlarges(size, working):
    assert decode(encoded(np.zeros(size[::-1], np.uint8), "PNG")).picture.size == working


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_is_in_upright_pixels_and_at_full_detail(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    file = encoded(LARGE[:1200, :1600], "JPEG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    decoded = decode(file, region=(700, 901, 300, 200))
    assert (decoded.width, decoded.height) == upright.size
    assert np.array_equal(decoded.picture.rgb, upright.crop((700, 901, 1000, 1101)))


def test_a_large_region_is_shrunk():
    picture = decode(encoded(LARGE, "JPEG"), region=(500, 200, 2400, 1600)).picture
    assert difference(picture.rgb, decode(LARGE[200:1800, 500:2900]).picture.rgb) < 1


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ((0, 0, 227, 10), "outside the 226x150 image"),
        ((-1, 0, 5, 5), "at least 0"),
        ((0, 0, 0, 5), "at least 1"),
        ((0.1, 0.1, 0.5, 0.5), "whole numbers"),
        ((1, 2, 3), "four"),
    ],
)
def test_a_bad_region_is_explained(region, cause):
    with pytest.raises(InvalidInputError, match=cause):
        decode(SMALL, region=region)


@pytest.mark.parametrize("width", [400, 401, 403, 799, 1601])
def test_stripes_finer_than_the_result_turn_gray(width):
    stripes = np.tile(np.uint8([0, 255]), (8, width))[:, :width]
    assert np.abs(resize(stripes, (100, 4)).astype(int) - 128).max() <= 4
