"""Bad and huge files: a plain cause, quickly, and no side effects."""

import io
import os
import struct
import subprocess
import sys
import threading
import warnings
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from lookalike.errors import ImageError, NotAnImageError
from lookalike.images.decode import decode, read_image_file
from lookalike.images.quiet import quietly

PHOTO = Image.fromarray(data.chelsea()[::3, ::3])
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]


def encoded(format, image=PHOTO, **options):
    file = io.BytesIO()
    image.save(file, format, speed=10, **options)
    return file.getvalue()


def png_claiming(width, height):
    file = encoded("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


def gray_jpeg(width, height):
    """A valid file of any size in no time: every 16x16 block of a mid-grey JPEG is the same four bytes."""
    file = encoded("JPEG", Image.new("RGB", (16, 16), (128, 128, 128)))
    frame = file.index(b"\xff\xc0") + 5
    header = file[:frame] + struct.pack(">HH", height, width) + file[frame + 4 : -6]
    return header + file[-6:-2] * (width * height // 256) + file[-2:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"BMW service notes, spring", "not an image"),
        (b"P1 is the first player", "not an image"),
        (b"\x00\x00\x00\x18ftypM4A \x00\x00\x02\x00isomiso2", "sound only"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image"),
    ],
)
def test_other_content_is_not_an_image(content, cause):
    with pytest.raises(NotAnImageError, match=cause):
        decode(content)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
def test_a_truncated_file_says_so(format, kept):
    file = encoded(format)
    with pytest.raises(ImageError, match=f"the {format} file is truncated"):
        decode(file[: int(len(file) * kept)])


def test_a_jpeg_with_a_hole_is_damaged():
    file = encoded("JPEG")
    with pytest.raises(ImageError, match="damaged"):
        decode(file[:1500] + file[3000:])


def test_harmless_jpeg_flaws_are_passed_over():
    file = encoded("JPEG")
    tables = file.index(b"\xff\xdb")
    for flawed in (file[:-2], file + b"a motion photo's video", file[:tables] + b"\0\0\0" + file[tables:]):
        assert np.array_equal(decode(flawed).picture.rgb, decode(file).picture.rgb)


@pytest.mark.parametrize("format", FORMATS)
def test_changed_bytes_give_a_picture_or_an_image_error(format):
    random = np.random.default_rng(0)
    file = np.frombuffer(encoded(format), np.uint8)
    for _ in range(40):
        changed = file.copy()
        changed[random.integers(0, 300, 3)] = random.integers(0, 256, 3)
        try:
            assert decode(changed.tobytes()).picture.rgb.shape[2] == 3
        except ImageError as error:
            assert "\n" not in str(error)


def test_broken_exif_costs_neither_the_photo_nor_a_warning():
    file = encoded("JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x05\0\x12\x01")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert decode(file).picture.size == PHOTO.size
        assert not caught
        Image.open(io.BytesIO(file)).getexif()
        assert caught


def test_other_threads_still_get_their_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with quietly():
            warnings.warn("ours", stacklevel=1)
            thread = threading.Thread(target=warnings.warn, args=["theirs"])
            thread.start()
            thread.join()
    assert [str(warning.message) for warning in caught] == ["theirs"]


def damaged_tiff(image):
    file = encoded("TIFF", image, compression="tiff_lzw")
    return file[:300] + b"\xff" * 600 + file[900:]


@pytest.mark.skipif(sys.platform == "win32", reason="Pillow hides libtiff there")
@pytest.mark.parametrize("image", [PHOTO, PHOTO.convert("L").convert("I;16")], ids=["Pillow", "OpenCV"])
def test_a_damaged_tiff_is_refused_and_nothing_is_printed(image, capfd):
    level = cv2.utils.logging.getLogLevel()
    with pytest.raises(ImageError, match="damaged"):
        decode(damaged_tiff(image))
    assert capfd.readouterr() == ("", "")
    assert cv2.utils.logging.getLogLevel() == level


def test_the_host_program_still_gets_the_messages_of_libtiff(capfd):
    with pytest.raises(OSError, match=r"-2|broken data stream"):  # as Pillow words it before 13, and since
        Image.open(io.BytesIO(damaged_tiff(PHOTO))).load()
    assert "Using code not yet in table" in capfd.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files: truncate writes the zeros there")
def test_a_video_of_any_size_is_left_to_be_streamed(tmp_path):
    with open(tmp_path / "video", "wb") as file:
        file.write(b"\x00\x00\x00\x18ftypisom")
        file.truncate(400 * 10**9)
    assert len(read_image_file(tmp_path / "video")) == 400 * 10**9


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files: truncate writes the zeros there")
def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.write(encoded("JPEG"))
        file.truncate(400 * 10**9)
    with pytest.raises(ImageError, match="2 GB"):
        read_image_file(tmp_path / "huge")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(NotAnImageError, match="regular file"):
        read_image_file(tmp_path / "pipe.jpg")


def test_os_errors_pass_through(tmp_path):
    with pytest.raises(FileNotFoundError):
        decode(tmp_path / "missing.jpg")


UNDER_A_MEMORY_CAP = """
import resource, sys, psutil
from lookalike.errors import ImageError
from lookalike.images.decode import decode
import cv2

cv2.setNumThreads(0)
cap = psutil.Process().memory_info().vms + 150 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(decode(path).picture.size)
    except ImageError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_huge_images_in_little_memory(tmp_path):
    files = [
        gray_jpeg(16320, 12240),
        gray_jpeg(20000, 20000),
        png_claiming(60000, 60000),
        png_claiming(9000, 9000),
    ]
    paths = [tmp_path / str(number) for number in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    command = [sys.executable, "-W", "error", "-c", UNDER_A_MEMORY_CAP, *paths]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "(365, 274)",
        "the image is too large: 20000x20000 is past the limit of 250 megapixels",
        "the image is too large: 60000x60000 is past the limit of 250 megapixels",
        "there is not enough memory to decode the image",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Pillow hides libtiff there")
def test_libtiff_has_its_own_handler_except_during_a_decode():
    program = """
import ctypes
from PIL import _imaging
swap = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
swap.restype, swap.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
def handler():
    swap(found := swap(None))
    return found
usual = handler()
from lookalike.images.quiet import quietly
assert handler() == usual
with quietly():
    assert handler() != usual
assert handler() == usual
"""
    subprocess.run([sys.executable, "-c", program], check=True)
