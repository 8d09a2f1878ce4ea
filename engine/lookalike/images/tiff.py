"""A TIFF's tags, for the files that Pillow will not open or would misread."""

import io

from PIL import ExifTags, Image

Tag = ExifTags.Base

_SENSOR_DATA = (32803, 34892)  # values of PhotometricInterpretation: colour filter array, linear raw


def tiff_tags(data: bytes, offset: int | None = None) -> Image.Exif:
    """The directory at `offset`, or else the first one."""
    tags = Image.Exif()
    tags.bigtiff = b"+" in data[2:4]
    tags.endian = "<" if data.startswith(b"II") else ">"
    if offset is None:
        field = data[8:16] if tags.bigtiff else data[4:8]
        offset = int.from_bytes(field, "little" if tags.endian == "<" else "big")
    tags.load_from_fp(io.BytesIO(data), offset)
    return tags


def values(tags: Image.Exif, tag: int) -> tuple[int, ...]:
    value = tags.get(tag, ())
    return value if isinstance(value, tuple) else (value,)


def is_camera_raw(data: bytes) -> bool:
    """Whether a TIFF holds sensor data, as NEF, ARW, PEF and DNG files do behind a thumbnail."""
    first = tiff_tags(data)
    directories = [first, *(tiff_tags(data, offset) for offset in values(first, Tag.SubIFDs)[:8])]
    return Tag.DNGVersion in first or any(
        tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA for tags in directories
    )


def is_float_color(tags: Image.Exif) -> bool:
    return 3 in values(tags, Tag.SampleFormat) and tags.get(Tag.SamplesPerPixel) in (3, 4)
