"""PDFs, TIFFs and animations, page by page."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
import tifffile

from films import scene, write_pages
from lookalike.errors import ImageError
from lookalike.images.decode import decode
from lookalike.images.picture import resize
from lookalike.images.series import series
from lookalike.images.series.pictures import outline_of, pictures_in
from lookalike_indexes.store.parts import Part


def pages_of(path):
    content = Path(path).read_bytes()
    found = (each for section in outline_of(content).sections for each in pictures_in(content, section))
    return {part.page: shown.picture.rgb for part, shown, _ in found}


def shows(picture, wanted):
    return np.abs(resize(picture, wanted.shape[1::-1]).astype(int) - wanted).mean() < 8


@pytest.mark.parametrize("suffix", ["pdf", "tiff", "gif", "webp", "png"])
def test_every_page_is_read(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(series, "SECTION_PAGES", 2)
    path = write_pages(tmp_path / f"a.{suffix}", range(5))
    found = pages_of(path)
    assert list(found) == [1, 2, 3, 4, 5]
    for page, picture in found.items():
        assert shows(picture, scene(page - 1))
        assert np.array_equal(decode(path, part=Part(page=page)).picture.rgb, picture)
    assert np.array_equal(decode(path).picture.rgb, found[1])


@pytest.mark.parametrize("suffix", ["tiff", "gif", "webp", "png"])
def test_an_image_of_one_picture_has_no_pages(tmp_path, suffix):
    assert outline_of(Path(write_pages(tmp_path / f"a.{suffix}", [0])).read_bytes()) is None


@pytest.mark.parametrize("bigtiff", [False, True])
def test_tiff_pages_may_differ_in_depth_and_size_and_previews_are_none(tmp_path, bigtiff):
    with tifffile.TiffWriter(tmp_path / "a.tif", bigtiff=bigtiff) as tiff:
        tiff.write(scene(0))
        tiff.write(scene(0)[::2, ::2], subfiletype=1)
        tiff.write(scene(1, (64, 80)).astype(np.uint16) * 257)
        tiff.write(scene(2))
    found = pages_of(tmp_path / "a.tif").values()
    assert all(map(np.array_equal, found, [scene(0), scene(1, (64, 80)), scene(2)]))
    assert len(found) == 3


def test_a_pdf_page_is_turned_as_it_says_and_has_a_size_at_150_dpi(tmp_path):
    with pypdfium2.PdfDocument(write_pages(tmp_path / "a.pdf", [0], resolution=75)) as document:
        document[0].set_rotation(90)
        document.save(tmp_path / "turned.pdf")
    decoded = decode(tmp_path / "turned.pdf", region=(0, 0, 240, 160))
    assert (decoded.width, decoded.height) == (240, 320)
    assert shows(decoded.picture.rgb, np.rot90(scene(0), -1)[:80])


def test_a_huge_page_is_drawn_small(tmp_path):
    decoded = decode(write_pages(tmp_path / "a.pdf", [1], resolution=0.01))
    assert decoded.width * decoded.height == pytest.approx(25e6, rel=0.01)
    assert shows(decoded.picture.rgb, scene(1))


def test_an_encrypted_pdf_is_refused_and_the_next_is_not_taken_for_one(tmp_path):
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%b) /U (%b) >> /Root" % (b"o" * 32, b"u" * 32)
    with pytest.raises(ImageError, match="encrypted, and needs a password"):
        decode(Path(write_pages(tmp_path / "a.pdf", [0])).read_bytes().replace(b"/Root", lock))
    pypdfium2.PdfDocument.new().save(tmp_path / "no pages.pdf")
    with pytest.raises(ImageError, match=r"^(?!.*password)"):
        decode(tmp_path / "no pages.pdf")


def test_junk_may_follow_a_pdfs_end_but_half_a_revision_may_not(tmp_path):
    content = Path(write_pages(tmp_path / "a.pdf", [0])).read_bytes()
    assert shows(decode(content + b"<p>Thank you for downloading</p>" * 100).picture.rgb, scene(0))
    with pytest.raises(ImageError, match="file is truncated"):
        decode(content + b"\n9 0 obj\n<< /Type /Page")


@pytest.mark.parametrize("suffix", ["pdf", "tiff", "gif", "webp", "png"])
def test_a_cut_off_file_is_refused(tmp_path, suffix):
    path = Path(write_pages(tmp_path / f"a.{suffix}", range(5)))
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    with pytest.raises(ImageError, match="file is truncated"):
        pages_of(path)


def test_too_many_pages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "MAX_PAGES", 2)
    with pytest.raises(ImageError, match="too many pages or frames: the limit is 2"):
        pages_of(write_pages(tmp_path / "a.pdf", range(3)))


def test_threads_can_read_pdfs_at_once(tmp_path):
    path = write_pages(tmp_path / "a.pdf", range(4))
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda at: decode(path, part=Part(page=1 + at % 4)).picture.rgb, range(40)))
    assert all(shows(picture, scene(at % 4)) for at, picture in enumerate(found))
