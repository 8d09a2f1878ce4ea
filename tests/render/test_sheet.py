import numpy as np
import pytest

from lookalike.images.picture import Picture
from lookalike.render.sheet import MAX_TILES, Tile, contact_sheet

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def tile(color, shape=(30, 40), **options):
    return Tile(Picture(np.full((*shape, 3), color, np.uint8)), "1", **options)


def where(sheet, color):
    """Left, top, width and height of the patch in that color."""
    rows, columns = np.nonzero((np.asarray(sheet) == color).all(axis=2))
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def test_tiles_wrap_in_reading_order():
    sheet = contact_sheet([tile(RED), tile(GREEN), tile(BLUE)], columns=2)
    red, green, blue = (where(sheet, color) for color in (RED, GREEN, BLUE))
    assert red[0] == blue[0] < green[0]
    assert red[1] == green[1] < blue[1]


def test_each_group_starts_a_row():
    sheet = contact_sheet([[tile(RED)], [], [tile(GREEN), tile(BLUE)]])
    assert where(sheet, RED)[1] < where(sheet, GREEN)[1] == where(sheet, BLUE)[1]


@pytest.mark.parametrize(
    ("shape", "size"), [((1, 1), (180, 180)), ((10, 20), (240, 120)), ((1, 5000), (240, 1))]
)
def test_pictures_keep_their_proportions(shape, size):
    assert where(contact_sheet([tile(RED, shape)]), RED)[2:] == size


def test_a_marked_tile_stands_out():
    assert contact_sheet([tile(RED, marked=True)]) != contact_sheet([tile(RED)])


def test_a_missing_picture_keeps_its_place():
    with_gap = contact_sheet([Tile(None, "offline"), tile(RED)])
    assert where(with_gap, RED) == where(contact_sheet([tile(GREEN), tile(RED)]), RED)


@pytest.mark.parametrize("name", ["a\n" * 9, "\x1b[31m\0", "caf\udce9", "写真 صورة 🙂", "W" * 4000])
def test_any_name_stays_on_its_own_line(name):
    plain, named = (np.asarray(contact_sheet([tile(RED, detail=text), tile(BLUE)])) for text in ("", name))
    rows, columns = np.nonzero((plain != named).any(axis=2))
    assert np.ptp(rows) < 20
    assert np.ptp(columns) < 240


def test_the_sheet_is_bounded_and_may_be_empty():
    assert (
        contact_sheet([Tile(None, "")] * 100_000).size
        == contact_sheet([Tile(None, "")] * (MAX_TILES + 1)).size
    )
    assert contact_sheet([]).height < 100
