import numpy as np
import pytest
from minisom import MiniSom
from skimage import color, data

from lookalike.features.som_dwt.color_cluster import ColorCluster
from lookalike.features.som_dwt.dominant_hues import DominantHues, quantize
from lookalike.images.picture import Picture


@pytest.mark.parametrize("photo", [data.astronaut, data.coffee, data.rocket])
def test_batch_map_quantises_as_well_as_minisom(photo):
    hues = (color.rgb2hsv(photo()[::8, ::8])[..., 0] * 179).astype(np.intp).reshape(-1, 1)
    som = MiniSom(4, 4, 1, random_seed=0)
    som.random_weights_init(hues)
    som.train(hues, len(hues), random_order=True)

    error = abs(hues - quantize(hues.ravel(), side=4)).min(axis=1).mean()

    assert error <= 1.1 * som.quantization_error(hues)


def test_dominant_hues_ascend_from_green_to_blue():
    pixels = np.zeros((256, 256, 3), np.uint8)
    pixels[:128, :, 2] = pixels[128:, :, 1] = 255

    hues = DominantHues().extract(Picture(pixels))

    assert len(hues) == 16
    assert list(hues) == sorted(hues)
    assert hues[[0, -1]] == pytest.approx([120 / 2, 240 / 2], abs=0.5)


def test_vector_is_the_nearest_cell_and_the_distance_to_each():
    cells = np.repeat([[0], [50], [120], [170]], 16, axis=1)
    cluster = ColorCluster(DominantHues(), side=2).with_model({"cells": cells})
    green = Picture(np.full((8, 8, 3), (0, 255, 0), np.uint8))

    assert cluster.extract(green) == pytest.approx([1, 4 * 60, 4 * 10, 4 * 60, 4 * 110])


@pytest.mark.parametrize(
    ("cell", "count", "expected"),
    [
        (4, 0, [4]),
        (4, 2, [4, 7, 5]),
        (4, 4, [4, 7, 5, 3, 1]),
        (4, 8, [4, 8, 7, 6, 5, 3, 2, 1, 0]),
        (2, 4, [2, 5, 1]),
        (2, 8, [2, 5, 4, 1]),
    ],
)
def test_neighbours_touch_the_cell_and_come_nearest_first(cell, count, expected):
    vector = np.array([cell, 9, 8, 7, 6, 5, 4, 3, 2, 1], np.float32)

    assert ColorCluster(DominantHues()).nodes_around(vector, count) == expected
