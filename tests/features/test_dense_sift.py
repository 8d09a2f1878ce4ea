import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data

from lookalike.features.dense_sift import dense_sift
from lookalike.features.kmeans import fit_centres, nearest_centres


@pytest.mark.parametrize(
    ("right", "down", "gradients"),
    [
        (2, 0, {0: 2}),
        (0, 2, {2: 2}),
        (-1, 1, {3: 2**0.5}),
        (-1, -2, {5: 2**0.5, 6: 1}),
        (2, -1, {7: 2**0.5, 0: 1}),
    ],
)
def test_a_ramp_is_shared_between_its_two_nearest_directions(right, down, gradients):
    y, x = np.mgrid[-24:24, -24:24]
    cell = np.array([gradients.get(direction, 0) + 0.5 for direction in range(8)])

    descriptors = dense_sift((128 + right * x + down * y).astype(np.uint8), levels=1)

    middle = descriptors.reshape(5, 5, 128)[2, 2]
    np.testing.assert_allclose(middle, np.sqrt(np.tile(cell, 16) / (16 * cell.sum())), atol=1e-5)


def test_each_level_halves_the_grid():
    assert dense_sift(data.camera()[:256, :384]).shape == (31 * 47 + 15 * 23 + 7 * 11, 128)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 3)])
def test_blank_slivers_get_uniform_descriptors(shape):
    descriptors = dense_sift(np.zeros(shape, np.uint8))

    assert len(descriptors)
    np.testing.assert_allclose(descriptors, 128**-0.5, rtol=1e-5)


def test_points_go_to_the_nearest_centre():
    points, centres = np.random.default_rng(0).normal(size=(2, 200, 16)).astype(np.float32)

    np.testing.assert_array_equal(nearest_centres(points, centres), cdist(points, centres).argmin(axis=1))


def test_centres_are_the_means_of_separate_groups():
    points = np.array([[0], [2], [100], [104]], np.float32)

    assert sorted(fit_centres(points, 2, seed=0).ravel()) == [1, 102]


@pytest.mark.filterwarnings("error")
def test_a_few_equal_points_can_be_fitted():
    np.testing.assert_array_equal(fit_centres(np.ones((3, 2), np.float32), 10, seed=0), np.ones((3, 2)))
