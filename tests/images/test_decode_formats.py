"""Each kind of file is read as a viewer shows it."""

import io
import struct
import sys
from datetime import datetime

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from skimage import data

from lookalike.errors import MissingExtraError
from lookalike.images.decode import decode

PHOTO = data.chelsea()[30:270:2, 60:380:2].copy()  # 160x120
GRAY = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)


def encoded(image, format, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def heic(pixels):
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        file, quality=90, enc_params={"preset": "ultrafast"}
    )
    return file.getvalue()


def difference(source, expected):
    return np.abs(decode(source).picture.rgb - np.atleast_3d(expected).astype(int)).mean()


@pytest.mark.parametrize(
    ("format", "options", "name", "tolerance"),
    [
        ("JPEG", {"quality": 95}, "jpeg", 3),
        ("JPEG", {"quality": 95, "progressive": True}, "jpeg", 3),
        ("JPEG", {"quality": 95, "keep_rgb": True}, "jpeg", 3),
        ("PNG", {}, "png", 0),
        ("WEBP", {"lossless": True}, "webp", 0),
        ("WEBP", {"quality": 95}, "webp", 3),
        ("AVIF", {"quality": 95, "speed": 10}, "avif", 3),
        ("GIF", {}, "gif", 4),
        ("BMP", {}, "bmp", 0),
        ("TIFF", {}, "tiff", 0),
        ("TIFF", {"compression": "tiff_lzw"}, "tiff", 0),
        ("TIFF", {"big_tiff": True}, "tiff", 0),
        ("JPEG2000", {}, "jpeg2000", 0),
        ("PPM", {}, "pnm", 0),
        ("QOI", {}, "qoi", 0),
        ("PCX", {}, "pcx", 0),
        ("ICO", {"sizes": [(160, 120)]}, "ico", 0),
    ],
)
def test_the_content_decides_the_format(tmp_path, format, options, name, tolerance):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(encoded(PHOTO, format, **options))
    decoded = decode(path)
    assert (decoded.format, decoded.width, decoded.height) == (name, 160, 120)
    assert difference(path, PHOTO) <= tolerance


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF"), ("P", "PNG")]
)
def test_other_color_models_become_rgb(mode, format):
    image = Image.fromarray(PHOTO).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(encoded(image, format), PHOTO) < 5


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "TIFF", "MPO"])
def test_the_first_frame_is_read(format):
    frames = encoded(PHOTO, format, save_all=True, append_images=[Image.fromarray(255 - PHOTO)], quality=90)
    assert difference(frames, PHOTO) < 5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    image = Image.fromarray(PHOTO)
    image.getexif()[274] = orientation
    upright = ImageOps.exif_transpose(image)
    file = encoded(PHOTO, format, exif=image.getexif().tobytes(), quality=90, speed=10)
    decoded = decode(file)
    assert (decoded.width, decoded.height) == upright.size
    assert difference(file, np.asarray(upright)) < 5
    assert difference(Image.open(io.BytesIO(file)), np.asarray(upright)) < 5


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF"])
def test_alpha_is_laid_over_white(format):
    pixels = np.uint8([[[200, 0, 0, 255], [200, 0, 0, 0], [0, 0, 0, 51]]])
    rgb = decode(encoded(pixels, format, lossless=True)).picture.rgb
    assert rgb.tolist() == [[[200, 0, 0], [255, 255, 255], [204, 204, 204]]]


@pytest.mark.parametrize(("pixels", "key"), [(np.uint8([[7, 100]]), 7), (np.uint16([[7, 100 * 257]]), 7)])
def test_a_transparent_color_is_white(pixels, key):
    assert decode(encoded(pixels, "PNG", transparency=key)).picture.gray.tolist() == [[255, 100]]


@pytest.mark.parametrize("photo", [GRAY, PHOTO], ids=["gray", "color"])
@pytest.mark.parametrize("white", [2**16 - 1, 2**14 - 1, 2**12 - 1, 2**10 - 1])
def test_sixteen_bit_files_use_the_depth_of_their_data(photo, white):
    deep = np.round(photo * (white / 255)).astype(np.uint16)
    png = cv2.imencode(".png", deep[..., ::-1] if deep.ndim == 3 else deep)[1].tobytes()
    assert difference(png, photo) < 1
    assert difference(tiff(deep, byteorder=">"), photo) < 1


@pytest.mark.parametrize("photo", [GRAY, PHOTO], ids=["gray", "color"])
@pytest.mark.parametrize("white", [1, 255])
def test_float_tiffs_are_scaled(photo, white):
    pixels = (photo * (white / 255)).astype(np.float32)
    assert difference(tiff(pixels, photometric="rgb" if photo.ndim == 3 else None), photo) == 0


PLANES = {"photometric": "rgb", "planarconfig": "separate"}


@pytest.mark.parametrize(
    ("pixels", "options", "expected"),
    [
        (PHOTO.transpose(2, 0, 1) * np.uint16(257), PLANES, PHOTO),
        (PHOTO.transpose(2, 0, 1) / 255, PLANES | {"compression": "zlib"}, PHOTO),
        ((GRAY / 255).astype("f4"), {"byteorder": ">", "compression": "zlib"}, GRAY),
        (np.uint16([[0, 52428, 65535]]), {"photometric": "miniswhite"}, [[255, 51, 0]]),
        (np.uint32([[0, 2**32 // 5, 2**32 - 1]]), {}, [[0, 51, 255]]),
        (PHOTO * np.uint16(257), {"extratags": [(274, "H", 1, 6)]}, np.rot90(PHOTO, -1)),
    ],
    ids=["planes", "float planes", "big-endian float", "white is zero", "32 bits", "turned"],
)
def test_layouts_of_deep_tiffs(pixels, options, expected):
    assert difference(tiff(pixels, **options), expected) == 0


def test_deep_tiffs_with_lzw():
    color = cv2.imencode(".tif", PHOTO[..., ::-1] * np.uint16(16), [cv2.IMWRITE_TIFF_COMPRESSION, 5])[1]
    assert difference(color.tobytes(), PHOTO) < 1
    turned = encoded(GRAY * np.uint16(257), "TIFF", compression="tiff_lzw", tiffinfo={274: 6})
    assert difference(turned, np.rot90(GRAY, -1)) == 0


def test_an_icc_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    assert difference(encoded(PHOTO, "PNG", icc_profile=swapped), PHOTO[..., ::-1]) < 0.5
    assert difference(tiff(PHOTO * np.uint16(257), iccprofile=swapped), PHOTO[..., ::-1]) < 0.5
    assert difference(encoded(PHOTO, "PNG", icc_profile=srgb), PHOTO) == 0
    assert difference(encoded(PHOTO, "PNG", icc_profile=b"broken"), PHOTO) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    ("text", "taken"),
    [("2009:02:13 23:31:30", datetime(2009, 2, 13, 23, 31, 30)), ("0000:00:00 00:00:00", None), ("  ", None)],
)
def test_the_date_taken_is_not_the_date_edited(format, text, taken):
    exif = Image.Exif()
    exif[306] = "2024:01:01 00:00:00"
    exif.get_ifd(0x8769)[36867] = text
    assert decode(encoded(PHOTO, format, exif=exif.tobytes())).taken == taken


def dng(preview=None):
    """Sensor data of a red scene, to be turned right, behind a thumbnail or a larger preview."""
    mosaic = np.tile(np.uint16([[40000, 1000], [1000, 1000]]), (300, 400))
    identity = [1, 1, 0, 1, 0, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0, 1, 1, 1]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(
            PHOTO if preview is None else preview,
            subfiletype=1,
            subifds=1,
            extratags=[
                (271, "s", 0, "Make"),
                (272, "s", 0, "Model"),
                (274, "H", 1, 6),
                (36867, "s", 0, "2009:02:13 23:31:30"),
                (50706, "B", 4, (1, 4, 0, 0)),
                (50721, "2i", 9, identity),
                (50728, "2I", 3, [1] * 6),
            ],
        )
        writer.write(
            mosaic, photometric="cfa", extratags=[(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        )
    return file.getvalue()


def test_camera_raw_shows_its_preview():
    preview = cv2.resize(PHOTO, (640, 480))
    decoded = decode(dng(preview))
    assert (decoded.format, decoded.width, decoded.height, decoded.taken.year) == ("raw", 600, 800, 2009)
    assert difference(dng(preview), cv2.resize(np.rot90(preview, -1), decoded.picture.size)) < 2


def test_camera_raw_with_only_a_thumbnail_is_developed():
    picture = decode(dng()).picture
    red, green, _ = picture.rgb.mean(axis=(0, 1))
    assert picture.size == (274, 365)
    assert red > 2 * green


def cr3_start(exif):
    """The boxes that a CR3 begins with."""

    def box(name, content):
        return struct.pack(">I4s", 8 + len(content), name) + content

    canon = box(b"CMT1", Image.Exif().tobytes()[6:]) + box(b"CMT2", exif.tobytes()[6:])
    return box(b"ftyp", b"crx \0\0\0\1crx isom") + box(b"moov", box(b"uuid", bytes(16) + canon))


def test_a_cr3_with_an_h265_preview_is_developed_and_dated(monkeypatch):
    import rawpy

    class AsIfCanon(rawpy.RawPy):
        """Nothing but a camera encodes Canon's sensor data, so a DNG's stands in for it."""

        def open_buffer(self, _):
            super().open_buffer(io.BytesIO(dng()))

        def extract_thumb(self):
            super().extract_thumb()
            raise NotImplementedError("thumb type: 4")

    monkeypatch.setattr(rawpy, "RawPy", AsIfCanon)
    exif = Image.Exif()
    exif.update({36867: "2021:05:12 12:21:21", 37521: "92"})
    decoded = decode(cr3_start(exif))
    red, green, _ = decoded.picture.rgb.mean(axis=(0, 1))
    assert decoded.taken == datetime(2021, 5, 12, 12, 21, 21, 920_000)
    assert red > 2 * green


def test_heic_is_read_without_registering_a_pillow_plugin(monkeypatch):
    file = heic(PHOTO)
    monkeypatch.delitem(Image.OPEN, "HEIF", raising=False)
    assert decode(file).format == "heic"
    assert difference(file, PHOTO) < 3
    assert "HEIF" not in Image.OPEN


@pytest.mark.parametrize(
    ("module", "extra", "make"),
    [
        ("pillow_heif", "heic", lambda: heic(PHOTO)),
        ("rawpy", "raw", dng),
        ("rawpy", "raw", lambda: struct.pack(">I", 24) + b"ftypcrx " + bytes(100)),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, module, extra, make):
    file = make()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError) as caught:
        decode(file)
    assert caught.value.extra == extra
