import numpy as np
import pytest
import pywt
from skimage import data

from lookalike.features.som_dwt.block_texture import BlockTexture
from lookalike.features.wavelet import haar_approximation, haar_bands
from lookalike.images.picture import Picture


@pytest.mark.parametrize("level", [1, 2, 3])
def test_bands_match_pywavelets_on_the_whole_blocks_of_an_odd_picture(level):
    plane = data.camera()[100:199, 200:331]
    whole = plane[: 99 // 2**level * 2**level, : 131 // 2**level * 2**level]
    approximation, details, *_ = pywt.wavedec2(whole, "haar", level=level)

    bands = haar_bands(plane, level)

    assert list(bands) == ["ll", "lh", "hl", "hh"]
    np.testing.assert_allclose(list(bands.values()), [approximation, *details], atol=1e-3)
    np.testing.assert_allclose(haar_approximation(plane, level), approximation, atol=1e-3)


@pytest.mark.parametrize(("levels", "block", "blocks"), [(2, 8, 8), (1, 8, 16), (3, 2, 16), (4, 16, 1)])
def test_texture_is_the_block_means_of_the_coarsest_bands(levels, block, blocks):
    picture = Picture(data.astronaut()[:256, :256])
    approximation, details, *_ = pywt.wavedec2(picture.gray, "haar", level=levels)
    bands = np.reshape([approximation, *details], (4, blocks, block, blocks, block))

    texture = BlockTexture(levels, block).extract(picture)

    np.testing.assert_allclose(texture, bands.mean(axis=(0, 2, 4)).ravel(), atol=1e-2)
