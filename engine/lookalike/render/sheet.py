"""Contact sheets: search results or groups of duplicates as one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFont

from lookalike.errors import InvalidInputError
from lookalike.images.picture import Picture
from lookalike.render.text import printable

MAX_TILES = 250  # even in one column, the sheet stays within JPEG's 65,500 rows

_WIDTH, _PICTURE_HEIGHT, _HEIGHT = 240, 180, 228  # of a card
_GAP, _PADDING, _LINE = 14, 10, 34
_PAPER, _CARD, _WELL, _INK, _FADED, _ACCENT = "#14161a", "#262a31", "#1c1f24", "#f2f4f7", "#a3abb8", "#ffb224"
_FOUND = "#30ff6a"


@dataclass(frozen=True)
class Tile:
    picture: Picture | None  # None if the image cannot be read now
    caption: str  # such as a rank and a distance
    detail: str = ""  # a second line, such as the file's name
    marked: bool = False  # the query, or the copy to keep
    box: Sequence[float] | None = None  # x, y, width and height, as shares of the picture's sides


def contact_sheet(
    tiles: Sequence[Tile] | Sequence[Sequence[Tile]], *, title: str = "", columns: int = 6
) -> Image.Image:
    """Tiles in a grid. Given groups of tiles, it starts each group on a row of its own, below a rule."""
    if columns < 1:
        raise InvalidInputError(f"a contact sheet needs at least one column, not {columns}")
    groups, left_out = _groups_to_show(tiles)
    footer = f"and {left_out:,} more" if left_out else "" if groups else "No images"

    columns = min(columns, max(map(len, groups), default=1))
    rows = [-(-len(group) // columns) for group in groups]
    width = _GAP + max(columns, 2 if title else 1) * (_WIDTH + _GAP)
    height = sum(rows) * (_HEIGHT + _GAP) + max(1, len(groups)) * _GAP + _LINE * (bool(title) + bool(footer))
    sheet = _Sheet(width, height)

    top = _GAP
    if title:
        sheet.write(title, _GAP, top, width - 2 * _GAP, sheet.heading, _INK)
        top += _LINE
    for number, group in enumerate(groups):
        if number:
            sheet.draw.line((_GAP, top, width - _GAP - 1, top), _FADED)
            top += _GAP
        for position, tile in enumerate(group):
            row, column = divmod(position, columns)
            sheet.place(tile, _GAP + column * (_WIDTH + _GAP), top + row * (_HEIGHT + _GAP))
        top += rows[number] * (_HEIGHT + _GAP)
    sheet.write(footer, _GAP, top, width - 2 * _GAP, sheet.heading, _FADED)
    return sheet.image


def _groups_to_show(tiles: Sequence[Tile] | Sequence[Sequence[Tile]]) -> tuple[list[Sequence[Tile]], int]:
    """The groups that fit, and the number of tiles that do not."""
    loose = [entry for entry in tiles if isinstance(entry, Tile)]
    shown: list[Sequence[Tile]] = []
    count = 0
    for group in (loose, *(entry for entry in tiles if not isinstance(entry, Tile))):
        if group and count < MAX_TILES:
            shown.append(group[: MAX_TILES - count])
        count += len(group)
    return shown, max(0, count - MAX_TILES)


class _Sheet:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), _PAPER)
        self.draw = ImageDraw.Draw(self.image)
        self.heading = _font("DejaVuSans", 18)
        self.bold = _font("DejaVuSans-Bold", 13)
        self.small = _font("DejaVuSans", 12)

    def place(self, tile: Tile, left: int, top: int) -> None:
        card = left, top, left + _WIDTH - 1, top + _HEIGHT - 1
        self.draw.rectangle(card, _CARD)
        self.draw.rectangle((left, top, card[2], top + _PICTURE_HEIGHT - 1), _WELL)
        if tile.picture is None:
            center = left + _WIDTH // 2, top + _PICTURE_HEIGHT // 2
            self.draw.text(center, "not available", _FADED, self.small, anchor="mm")
        else:
            width, height = tile.picture.size
            scale = min(_WIDTH / width, _PICTURE_HEIGHT / height)
            size = max(1, round(width * scale)), max(1, round(height * scale))
            corner = left + (_WIDTH - size[0]) // 2, top + (_PICTURE_HEIGHT - size[1]) // 2
            shown = Image.fromarray(tile.picture.rgb).resize(size, Image.Resampling.BICUBIC)
            if tile.box:
                _draw_box(shown, tile.box)
            self.image.paste(shown, corner)
        if tile.marked:
            self.draw.rectangle(
                (card[0] - 3, card[1] - 3, card[2] + 3, card[3] + 3), outline=_ACCENT, width=3
            )
        x, y, room = left + _PADDING, top + _PICTURE_HEIGHT, _WIDTH - 2 * _PADDING
        self.write(tile.caption, x, y + 7, room, self.bold, _ACCENT if tile.marked else _INK)
        self.write(tile.detail, x, y + 26, room, self.small, _FADED)

    def write(self, text: str, x: int, y: int, room: int, font: ImageFont.FreeTypeFont, color: str) -> None:
        """One line. What does not fit is cut from the middle, since file names differ at their ends."""
        text = printable(text)
        line, kept = text, min(len(text) // 2, room // 6)
        while font.getlength(line) > room and kept:
            line = f"{text[:kept]}…{text[-kept:]}"
            kept -= 1
        self.draw.text((x, y), line, color, font)


def _draw_box(image: Image.Image, box: Sequence[float]) -> None:
    """With a dark lining, so that it shows on any colour."""
    x, y, width, height = (share * (side - 1) for share, side in zip(box, 2 * image.size, strict=True))
    for color, thickness in ((_PAPER, 3), (_FOUND, 2)):
        ImageDraw.Draw(image).rectangle((x, y, x + width, y + height), outline=color, width=thickness)


def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. Matplotlib ships one that does, and need not be imported for it."""
    path = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}.ttf")
    return ImageFont.truetype(str(path), size)
