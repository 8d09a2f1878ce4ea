import io

import numpy as np
import pytest
from PIL import Image

from lookalike import Key
from lookalike.build.ingest import streams
from lookalike.catalog import settings
from lookalike.errors import ImageError, InvalidInputError, OfflineError
from photos import crop, jpeg, write_photo
from probes import INLINE


def kept_bytes(photos):
    return sum(path.stat().st_size for path in photos.path.glob("packs/*"))


def test_a_stream_takes_bytes_pixels_paths_and_open_files(photos, tmp_path):
    def pairs():
        yield from [("bytes", jpeg(0)), ("pil", crop(1)), ("array", np.asarray(crop(2)))]
        yield "path", write_photo(tmp_path / "reused.jpg", 3)
        with open(write_photo(tmp_path / "reused.jpg", 4), "rb") as file:
            yield "file", file
        yield "missing", tmp_path / "missing.jpg"

    report = photos.add(pairs(), **INLINE)
    found = [photos.search(crop(number), k=1)[0].key for number in range(5)]
    assert found == ["bytes", "pil", "array", "path", "file"]
    assert [key for key, _ in report.failed] == ["missing"]
    with pytest.raises(InvalidInputError, match="pairs, not str"):
        photos.add([("a", jpeg(0)), "b.jpg"], **INLINE)


def test_a_long_stream_is_committed_as_it_goes_and_the_later_image_of_a_key_counts(photos, monkeypatch):
    monkeypatch.setattr(streams, "ROUND_IMAGES", 4)
    sizes = []

    def pairs():
        for number, key in enumerate("abacdefgb"):
            sizes.append(len(photos))
            yield key, jpeg(number)

    photos.add(pairs(), **INLINE)
    assert sizes == [0, 0, 0, 0, 3, 3, 3, 3, 7]
    assert [photos.search(jpeg(number), k=1)[0].key for number in (2, 8)] == ["a", "b"]


@pytest.mark.parametrize("quality", [40, 60, 75, 85, 95])
@pytest.mark.parametrize("form", [bytes, Image.open, np.asarray], ids=["bytes", "pil", "array"])
def test_kept_pictures_take_little_more_than_their_jpegs(photos, quality, form):
    files = [io.BytesIO() for _ in range(6)]
    for number, file in enumerate(files):
        crop(number, (384, 256)).save(file, "jpeg", quality=quality)
    images = [file.getvalue() if form is bytes else Image.open(file) for file in files]
    photos.add(
        [(str(n), form(image) if form is np.asarray else image) for n, image in enumerate(images)], **INLINE
    )
    assert 0 < kept_bytes(photos) < 1.5 * sum(len(file.getvalue()) for file in files)


def test_without_kept_pictures_a_key_is_still_never_read_as_a_file(photos, tmp_path):
    key = str(write_photo(tmp_path / "other.jpg", 5))
    photos.add([(key, jpeg(0)), ("b", jpeg(1))], keep_pictures=False, **INLINE)
    assert (kept_bytes(photos), photos.search(Key(key))[0].distance) == (0, 0)
    with pytest.raises(ImageError, match="without keeping"):
        photos.search(key, region=(0, 0, 9, 9))
    with pytest.raises(OfflineError, match="without keeping"):
        photos.retrain(**INLINE)
    report = photos.add_method("histogram", **INLINE)
    assert (report.extracted, len(report.failed)) == (0, 2)


def test_identical_images_do_not_freeze_a_model(photos, monkeypatch):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 8)
    photos.add(((f"same {number}", jpeg(0)) for number in range(10)), **INLINE)
    assert photos.rescan(**INLINE).extracted == 0
    assert photos.add(((str(number), jpeg(number)) for number in range(1, 9)), **INLINE).extracted == 10
    assert photos.add(((str(number), jpeg(number)) for number in range(9, 14)), **INLINE).extracted == 0
