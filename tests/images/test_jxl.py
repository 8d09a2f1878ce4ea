import io
import sys
from datetime import datetime

import numpy as np
import pillow_jxl  # noqa: F401  (it lets Pillow write the format)
import pytest
from PIL import ExifTags, Image

from lookalike.errors import ImageError, MissingExtraError
from lookalike.images import stored
from lookalike.images.decode import decode
from photos import crop


def jxl(image, **options):
    image.save(encoded := io.BytesIO(), "JXL", lossless=True, effort=1, **options)
    return encoded.getvalue()


@pytest.mark.parametrize("size", [(96, 72), (64, 64), (37, 600), (300, 41)])
@pytest.mark.parametrize("use_container", [False, True])
def test_pixels_are_exact_and_the_limit_goes_by_the_header(monkeypatch, size, use_container):
    content = jxl(crop(0, size), use_container=use_container)
    assert np.array_equal(decode(content).picture.rgb, crop(0, size))
    monkeypatch.setattr(stored, "MAX_PIXELS", 100)
    with pytest.raises(ImageError, match=f"{size[0]}x{size[1]} is past the limit"):
        decode(content[:100])


def test_a_packed_jpeg_gives_the_jpegs_own_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    crop(0).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as jpeg:
        jpeg.save(tmp_path / "a.jxl", lossless_jpeg=True)
    packed = decode(tmp_path / "a.jxl")
    assert np.array_equal(packed.picture.rgb, decode(tmp_path / "a.jpg").picture.rgb)
    assert (packed.format, packed.width) == ("jxl", 72)


def test_a_date_is_read_from_the_exif_box():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:05:17 10:00:00"
    assert decode(jxl(crop(0), exif=exif.tobytes())).taken == datetime(2020, 5, 17, 10)


def test_a_cut_off_file_and_a_missing_extra_get_a_line(monkeypatch):
    content = jxl(crop(0))
    with pytest.raises(ImageError, match="the JXL file is"):
        decode(content[: len(content) // 2])
    monkeypatch.setitem(sys.modules, "pillow_jxl", None)
    with pytest.raises(MissingExtraError, match="'jxl'"):
        decode(content)
