"""The indexed files themselves, under `--originals`."""

import os
import zipfile
from pathlib import Path

import pytest

from films import shots, write_pages, write_video
from photos import jpeg, write_photo


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike.images.encoded.LARGEST_HELD", 100)  # so that it is streamed
    monkeypatch.setattr("lookalike.render.originals._BLOCK", 700)
    return Path(write_video(tmp_path / "files" / "a.mp4", shots([0, 1])))


def test_no_file_is_given_out_by_default(client):
    refused = client.get("/api/images/0/original")
    assert refused.status_code == 404
    assert "--originals" in refused.json()["detail"]


def test_ranges_give_the_bytes_that_they_name(video, build, connect):
    client, content = connect(build(video.parent), originals=True), video.read_bytes()
    size, url = len(content), "/api/images/0/original"
    for wanted, start, end in [
        ("0-0", 0, 1),
        ("5-1500", 5, 1501),
        ("9-", 9, size),
        ("-7", size - 7, size),
        ("3-99999999", 3, size),
        ("-99999999", 0, size),
    ]:
        part = client.get(url, headers={"Range": f"bytes={wanted}"})
        assert (part.status_code, part.content) == (206, content[start:end])
        assert part.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
        assert part.headers["content-type"] == "video/mp4"
    for headers in [
        {},
        {"Range": "bytes=9-3"},
        {"Range": "bytes=0-1,5-6"},
        {"Range": "bytes=0-1", "If-Range": '"x"'},
    ]:
        whole = client.get(url, headers=headers)
        assert (whole.status_code, whole.content) == (200, content)
    for wanted in (f"{size}-", "-0"):
        assert client.get(url, headers={"Range": f"bytes={wanted}"}).status_code == 416


def test_a_file_that_has_changed_is_refused_even_with_its_old_size_and_time(video, build, connect):
    client, status = connect(build(video.parent), originals=True), video.stat()
    assert client.get("/api/images/0/original").status_code == 200
    other = video.with_name("other")
    other.write_bytes(video.read_bytes()[:-6] + b"secret")
    os.utime(other, ns=(status.st_atime_ns, status.st_mtime_ns))
    other.replace(video)
    refused = client.get("/api/images/0/original")
    assert refused.status_code == 409
    assert "has changed" in refused.json()["detail"]


def test_nothing_is_sent_as_a_type_or_under_a_name_that_a_browser_would_run(tmp_path, build, connect):
    names = {"a.html": "a.html.jpeg", "é; b.svg": "%C3%A9%3B%20b.svg.jpeg", "c.pdf": "c.pdf"}
    write_pages(tmp_path / "c.pdf", [0, 1])
    for number, name in enumerate(list(names)[:2]):
        write_photo(tmp_path / name, number)
    collection = build([tmp_path / name for name in names])
    client = connect(collection, originals=True)
    for name, saved in names.items():
        answer = client.get(f"/api/images/{collection[tmp_path / name].id}/original")
        assert answer.content == (tmp_path / name).read_bytes()
        assert answer.headers["content-type"] == "application/octet-stream"
        assert answer.headers["content-disposition"] == f"attachment; filename*=UTF-8''{saved}"


def test_a_member_of_a_zip_is_given_alone_and_an_image_from_memory_has_no_file(tmp_path, build, connect):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jpg", jpeg(0))
    collection = build(tmp_path / "a.zip")
    collection.add({str(write_photo(tmp_path / "named.jpg", 1)): jpeg(1)}, workers=1)
    client = connect(collection, originals=True)
    assert client.get("/api/images/0/original").content == jpeg(0)
    assert client.get("/api/images/1/original").status_code == 404


def test_a_page_or_a_moment_that_a_file_lacks_is_not_found(video, build, connect):
    keys = [video, write_pages(video.with_name("b.pdf"), [0, 1]), write_photo(video.with_name("c.jpg"), 2)]
    collection = build(video.parent)
    client, places = connect(collection), ["page=1", "page=2", "page=99", "time=1", "time=99"]
    for key, found in zip(keys, [["time=1"], ["page=1", "page=2"], ["page=1"]], strict=True):
        statuses = [
            client.get(f"/api/images/{collection[key].id}/thumbnail?{at}").status_code for at in places
        ]
        assert statuses == [200 if place in found else 404 for place in places]
