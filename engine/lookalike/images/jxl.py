"""JPEG XL, through pillow-jxl-plugin."""

from PIL import Image

from lookalike.errors import MissingExtraError
from lookalike.images.exif import Orientation
from lookalike.images.jpeg import read_jpeg
from lookalike.images.picture import Size
from lookalike.images.stored import Slack, Stored, checked_size, with_metadata

_CODESTREAM = b"\xff\x0a"
_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_SIDE_BITS = (9, 13, 18, 30)


def read_jxl(data: bytes, slack: Slack) -> Stored:
    try:
        from pillow_jxl import Decoder
    except ImportError as error:
        raise MissingExtraError("Reading JPEG XL", "jxl") from error

    size, orientation = _header(data)  # whose orientation overrules that of EXIF
    checked_size(size)
    is_jpeg, info, content, profile, boxes = Decoder(num_threads=1)(data)
    if is_jpeg:  # it was packed without loss, and so gives the very picture that the JPEG does
        return read_jpeg(bytes(content), slack)._replace(format="jxl", orientation=orientation)
    mode = "F" if info.mode == "F;16" else info.mode  # the decoder has widened them
    image = Image.frombytes(mode, (info.width, info.height), content)
    image.info["icc_profile"] = bytes(profile) or None
    if exif := next((bytes(box.data) for box in boxes if box.box_type == b"Exif"), None):
        image.info["exif"] = exif if exif[:2] in (b"II", b"MM") else exif[4:]  # an offset comes first
    # The decoder has turned it.
    return with_metadata(image, image.size, "jxl", image)._replace(orientation=Orientation.UPRIGHT)


def _header(data: bytes) -> tuple[Size, Orientation]:
    start = 0
    while not data.startswith(_CODESTREAM) and data[start + 4 : start + 8] not in (b"jxlc", b"jxlp"):
        if (length := int.from_bytes(data[start : start + 4])) < 8:
            raise EOFError
        start += length
    start = data.index(_CODESTREAM, start and start + 8) + len(_CODESTREAM)
    bits = int.from_bytes(data[start : start + 12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if is_small else take(_SIDE_BITS[take(2)]) + 1

    is_small = take(1)
    height, ratio = side(), _RATIOS[take(3)]
    width = side() if ratio is None else height * ratio[0] // ratio[1]
    has_orientation = not take(1) and take(1)  # not all is by default, and there are extra fields
    return (width, height), Orientation(take(3) + 1 if has_orientation else 1)
