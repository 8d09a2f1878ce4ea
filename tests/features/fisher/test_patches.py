import numpy as np
import pytest

from lookalike.features.fisher.patches import color_patches, shape_patches, texture_patches
from lookalike.images.picture import Picture
from photos import crop

ROWS, COLUMNS = np.indices((96, 96))


def picture(pixels):
    pixels = np.asarray(pixels, np.uint8)
    return Picture(np.ascontiguousarray(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)))


def usual(patches):
    return np.median(patches.descriptors, axis=0)


# A ramp that no turn or mirror maps onto itself.
SLOPE = 3 * COLUMNS[:60, :60] + ROWS[:60, :60]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [np.asarray, np.fliplr])
def test_texture_is_the_same_in_all_eight_poses(turns, mirror):
    posed = texture_patches(picture(np.rot90(mirror(SLOPE), turns)))
    assert usual(posed) == pytest.approx(usual(texture_patches(picture(SLOPE))), abs=1e-4)


@pytest.mark.parametrize("pose", [np.fliplr, np.rot90])
def test_the_cells_of_a_texture_patch_move_with_its_directions(pose):
    pixels = np.asarray(crop(0, (192, 192)))
    upright = texture_patches(picture(pixels)).descriptors.reshape(47, 47, 4, 8)
    posed = texture_patches(picture(pose(pixels))).descriptors.reshape(47, 47, 4, 8)
    same_pose = np.median(abs(pose(upright) - posed).sum(axis=(2, 3)))
    cells_swapped = np.median(abs(pose(upright) - posed[:, :, ::-1]).sum(axis=(2, 3)))
    assert same_pose < 0.6 * cells_swapped


def test_shape_ignores_a_mirror_but_not_a_turn():
    upright, mirrored, turned = (
        usual(shape_patches(picture(pose(SLOPE)))) for pose in (np.asarray, np.fliplr, np.rot90)
    )
    assert np.linalg.norm(mirrored - upright) < 0.2 * np.linalg.norm(turned - upright)


def test_flat_regions_have_no_say_in_texture():
    half_striped = np.where(COLUMNS < 48, 128, COLUMNS // 3 % 2 * 255)
    weights = texture_patches(picture(half_striped)).weights.reshape(23, 23)
    assert weights[:, :8].max() == 0
    assert weights[11, 14] > 0.8


def test_color_tells_hues_apart_and_mottled_from_plain():
    red, green = (
        usual(color_patches(picture(np.full((20, 20, 3), rgb)))) for rgb in [(200, 0, 0), (0, 102, 0)]
    )
    assert red[0] == pytest.approx(green[0], abs=0.01)  # equally bright, by ITU-R BT.601
    assert red[1] > 0 > green[1]

    plain, mottled = (
        usual(color_patches(picture(gray))) for gray in (np.full((96, 96), 100), (ROWS + COLUMNS) % 2 * 200)
    )
    assert mottled[:3] == pytest.approx(plain[:3], abs=0.01)
    assert mottled[3] == pytest.approx(np.sqrt(100 * 2 / 255), abs=0.01)
    assert plain[3] < 0.1
