import numpy as np
import pytest
import pywt
from skimage import data
from skimage.feature import local_binary_pattern

from lookalike.features.two_layer.band_texture import BandTexture, binary_patterns
from lookalike.images.picture import Picture


def square_patterns(plane):
    """scikit-image samples a circle. Those of radius 1 and root 2 each meet four of the square's values."""
    edges, corners = (local_binary_pattern(plane, 8, radius).astype(np.uint8) for radius in (1, 2**0.5))
    return (edges & 0b01010101 | corners & 0b10101010)[1:-1, 1:-1]


def test_patterns_match_scikit_image_ties_included():
    plane = np.random.default_rng(0).integers(-3, 4, (40, 50)).astype(np.int16)

    np.testing.assert_array_equal(binary_patterns(plane), square_patterns(plane))


def test_texture_is_the_rooted_pattern_histograms_of_two_bands():
    picture = Picture(data.coffee()[:256, :384])
    _, (horizontal, vertical, _) = pywt.dwt2(picture.gray, "haar")
    codes = [square_patterns(np.rint(2 * band).astype(int)).ravel() for band in (horizontal, vertical)]
    shares = np.concatenate([np.bincount(band, minlength=256) / len(band) for band in codes])

    np.testing.assert_allclose(BandTexture().extract(picture), np.sqrt(shares), atol=1e-6)


def test_without_patterns_stripes_show_in_their_own_band():
    pixels = np.zeros((256, 384, 3), np.uint8)
    pixels[::2] = 100

    horizontal, vertical = BandTexture(lbp=False).extract(Picture(pixels)).reshape(2, 256)

    assert horizontal[50] == pytest.approx(1)  # each row is 50 from the mean
    assert vertical[0] == pytest.approx(1)
