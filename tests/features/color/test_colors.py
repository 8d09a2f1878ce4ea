import numpy as np
import pytest
from scipy.stats import entropy
from skimage import color, data

from lookalike.features.color.histogram import ColorHistogram
from lookalike.features.color.zones import ZoneColors
from lookalike.features.two_layer.color_statistics import ColorStatistics
from lookalike.images.picture import Picture

SMALL = data.astronaut()[::6, ::6].copy()


def test_rgb_histogram_matches_numpy():
    counts, _ = np.histogramdd(SMALL.reshape(-1, 3), bins=4, range=[(0, 256)] * 3)

    histogram = ColorHistogram("rgb", (4, 4, 4), root=False).extract(Picture(SMALL))

    np.testing.assert_allclose(histogram, counts.ravel() / counts.sum(), atol=1e-7)


def test_hsv_histogram_takes_the_root_of_each_share():
    red, dark_blue = (255, 0, 0), (0, 0, 100)
    expected = np.zeros((8, 8, 4))
    expected[0, 7, 3], expected[5, 7, 1] = 0.75**0.5, 0.25**0.5

    histogram = ColorHistogram().extract(Picture(np.array([[red, red], [red, dark_blue]], np.uint8)))

    np.testing.assert_allclose(histogram, expected.ravel(), atol=1e-7)


def test_a_grid_of_pixels_stands_for_all_of_them():
    pixels = data.chelsea()
    counts, _ = np.histogramdd(pixels.reshape(-1, 3), bins=8, range=[(0, 256)] * 3)

    histogram = ColorHistogram("rgb", (8, 8, 8), root=False).extract(Picture(pixels))

    assert abs(histogram - counts.ravel() / counts.sum()).sum() < 0.05


def test_zones_are_centre_top_bottom_left_and_right():
    y, x = np.mgrid[-1:1:200j, -1:1:300j]
    zones = np.select([x * x + y * y < 0.8 / np.pi, -y > abs(x), y > abs(x), x < 0], [0, 1, 2, 3], 4)
    paints = np.array([(255, 255, 255), (0, 0, 255), (0, 255, 0), (255, 0, 0), (0, 0, 0)], np.uint8)

    np.testing.assert_allclose(ZoneColors().extract(Picture(paints[zones])), paints.ravel() / 255, atol=0.04)


def test_statistics_are_each_channels_mean_and_entropy():
    channels = SMALL.reshape(-1, 3).T
    bits = [entropy(np.bincount(channel), base=2) for channel in channels]

    means, entropies = ColorStatistics(("rgb",)).extract(Picture(SMALL)).reshape(2, 3)

    assert means * 255 == pytest.approx(channels.mean(axis=1), rel=1e-5)
    assert entropies * 8 == pytest.approx(bits, rel=1e-5)


def test_means_in_other_spaces_match_scikit_image():
    hsv = color.rgb2hsv(SMALL).mean(axis=(0, 1))
    luma, blue, red = color.rgb2ypbpr(SMALL).mean(axis=(0, 1))

    means, _ = ColorStatistics(("hsv", "ycbcr")).extract(Picture(SMALL)).reshape(2, 6)

    assert means == pytest.approx([*hsv, luma, red + 0.5, blue + 0.5], abs=0.01)
