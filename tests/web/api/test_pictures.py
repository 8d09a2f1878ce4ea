import io
import os
import shutil
import stat
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from films import shots, write_pages, write_video
from lookalike import Collection
from lookalike.render.thumbnails import ThumbnailCache
from photos import crop, jpeg, write_photo
from probes import INLINE

THUMBNAIL = "/api/images/0/thumbnail"


def pixels(response):
    assert response.headers["content-type"] == "image/jpeg", response.text
    return np.asarray(Image.open(io.BytesIO(response.content)), float)


def shows(response, number):
    return np.abs(pixels(response) - np.asarray(crop(number))).mean() < 8


@pytest.fixture
def served(tmp_path, build, connect):
    path = write_photo(tmp_path / "photos" / "one.jpg", 1)
    collection = build(path.parent)
    client = connect(collection)
    assert shows(client.get(THUMBNAIL), 1)
    return client, collection, path


def test_a_thumbnail_is_shrunk_and_the_large_picture_is_not(client, photos, folder):
    id_ = photos[folder / "large.jpg"].id
    assert pixels(client.get(f"/api/images/{id_}/thumbnail")).shape == (335, 447, 3)
    assert pixels(client.get(f"/api/images/{id_}/large")).shape == (600, 800, 3)


def test_an_image_without_a_file_is_shown_from_the_index(connect, build):
    assert shows(connect(build({"from memory": jpeg(2)})).get(THUMBNAIL), 2)


def test_a_preview_is_upright(client):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    crop(0).save(file, "tiff", exif=exif)
    response = client.post("/api/preview/upload", files={"image": file.getvalue()})
    assert (response.headers["image-width"], response.headers["image-height"]) == ("72", "96")
    assert np.abs(pixels(response) - np.rot90(crop(0), -1)).mean() < 8


def test_a_cached_thumbnail_outlasts_the_server_and_is_not_decoded_again(served, connect, monkeypatch):
    monkeypatch.setattr("lookalike.render.renditions.decode", None)
    assert shows(connect(served[1]).get(THUMBNAIL), 1)


def test_a_removed_image_is_gone_for_every_cache(served):
    client, collection, path = served
    known = {"If-None-Match": client.get(THUMBNAIL).headers["etag"]}
    unchanged = client.get(THUMBNAIL, headers=known)
    assert (unchanged.status_code, unchanged.headers["cache-control"]) == (304, "private, no-cache")
    collection.remove(path)
    assert client.get(THUMBNAIL, headers=known).status_code == 404


def test_a_file_that_was_swapped_or_deleted_is_not_shown(served, tmp_path):
    client, _, path = served
    path.unlink()
    assert "is offline or missing" in client.get(THUMBNAIL).json()["detail"]
    path.symlink_to(write_photo(tmp_path / "private.jpg", 2))
    for url in (THUMBNAIL, "/api/images/0/large"):
        response = client.get(url)
        assert response.status_code == 409
        assert "has changed" in response.json()["detail"]


def test_a_file_that_was_only_touched_is_still_shown(served):
    os.utime(served[2], (0, 0))
    assert shows(served[0].get(THUMBNAIL), 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_the_cache_is_private_and_outside_the_index(served, tmp_path):
    (cached,) = (tmp_path / "cache").glob("thumbnails/*/*")
    assert stat.S_IMODE(cached.parents[1].stat().st_mode) == 0o700
    assert not [path for path in served[1].path.rglob("*") if cached.name in path.name]


def test_a_read_only_index_is_cached_too_and_refuses_a_dismissal(photos, connect, tmp_path, monkeypatch):
    frozen = shutil.copytree(photos.path, tmp_path / "frozen")
    monkeypatch.setattr(os, "access", lambda path, mode: not (mode & os.W_OK and "frozen" in str(path)))
    before = {path: path.stat().st_mtime_ns for path in frozen.rglob("*")}
    client = connect(Collection.open(frozen))
    assert client.get(THUMBNAIL).status_code == 200
    assert len(list(tmp_path.glob("cache/thumbnails/*/*"))) == 1
    response = client.post("/api/duplicates/dismiss", json={"images": [0, 1]})
    assert (response.status_code, "read-only" in response.text) == (409, True)
    assert {path: path.stat().st_mtime_ns for path in frozen.rglob("*")} == before


def test_a_cached_file_that_is_cut_short_is_made_again(served, tmp_path):
    (cached,) = (tmp_path / "cache").glob("thumbnails/*/*")
    cached.write_bytes(cached.read_bytes()[:500])
    assert shows(served[0].get(THUMBNAIL), 1)


def test_a_cache_that_cannot_be_made_stops_nothing(served, connect):
    _, collection, path = served
    assert shows(connect(collection, cache=ThumbnailCache(path / "below a file")).get(THUMBNAIL), 1)


def test_no_file_of_the_cache_holds_a_removed_image(served, tmp_path):
    client, collection, path = served
    collection.add({"upload": jpeg(2)}, **INLINE)
    thumbnails = [client.get(f"/api/images/{id_}/thumbnail").content for id_ in (0, 1)]

    def cached():
        files = [file.read_bytes() for file in (tmp_path / "cache").rglob("*") if file.is_file()]
        return [any(thumbnail[-200:] in file for file in files) for thumbnail in thumbnails]

    assert cached() == [True, False]
    collection.remove(path.parent)
    assert cached() == [False, False]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no file that is open")
def test_an_image_that_is_removed_while_it_is_drawn_is_not_cached(served, tmp_path, monkeypatch):
    client, collection, path = served
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr("lookalike.render.renditions.to_jpeg", lambda _: collection.remove(path) and jpeg(1))
    assert shows(client.get(THUMBNAIL), 1)
    assert not list(tmp_path.glob("cache/thumbnails/*/*"))


def test_pictures_are_made_on_a_python_that_has_no_simplejpeg():
    program = """
import sys
sys.modules["simplejpeg"] = None
from lookalike.images.decode import decode
from lookalike.render.renditions import to_jpeg
sys.stdout.buffer.write(to_jpeg(decode(sys.stdin.buffer.read()).picture))
"""
    made = subprocess.run([sys.executable, "-c", program], input=jpeg(0), capture_output=True)
    assert made.returncode == 0, made.stderr.decode()
    assert np.abs(np.asarray(Image.open(io.BytesIO(made.stdout)), float) - np.asarray(crop(0))).mean() < 8


@pytest.mark.parametrize("size", [(90_000, 1), (1, 90_000), (70_000, 3), (4_000_000, 1)])
def test_a_picture_longer_than_a_jpeg_can_be_is_shrunk(connect, build, tmp_path, size):
    Image.new("RGB", size, "red").save(path := tmp_path / "long.png")
    collection = build(path)
    client = connect(collection)
    preview = client.post("/api/preview/upload", files={"image": path.read_bytes()})
    assert (int(preview.headers["Image-Width"]), int(preview.headers["Image-Height"])) == size
    for response in (preview, client.get("/api/images/0/thumbnail"), client.get("/api/images/0/large")):
        assert Image.open(io.BytesIO(response.content)).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)
    assert collection.search(path, region=(0, 0, *size)).sheet().width < 1000


def test_a_hits_time_or_page_gives_the_picture_that_matched(tmp_path, build, connect):
    write_video(tmp_path / "files" / "a.mp4", shots([0, 1, 2], size=(96, 72)))
    write_pages(tmp_path / "files" / "b.pdf", [3, 4], (96, 72), resolution=150, quality=95)
    client = connect(build(tmp_path / "files"))
    for number, place in (2, "time"), (4, "page"):
        hit = client.post("/api/search/upload", files={"image": jpeg(number)}).json()["hits"][0]
        for size in "thumbnail", "large":
            assert shows(client.get(f"/api/images/{hit['id']}/{size}", params={place: hit[place]}), number)
    assert shows(client.get(THUMBNAIL), 0)
    assert client.get("/api/images/0").json()["kind"] == "video"
