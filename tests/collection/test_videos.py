"""Videos and documents in an index, from the build to the hits."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from films import scene, shots, write_pages, write_video
from lookalike import Collection, Key
from lookalike.build.extract import loading
from lookalike.build.history import notes
from lookalike.catalog import settings
from lookalike.errors import InvalidInputError
from lookalike.images import encoded
from lookalike.images.series import video
from lookalike.runtime import workers
from photos import crop, write_photo
from probes import INLINE, Learned

METHODS = ["fisher:dimensions=32", "two-layer:words=20,shortlist=4", "som-dwt:side=1", "histogram"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_video(folder / "film.mp4", shots(range(100, 112)))
    write_video(folder / "short.mkv", shots([120, 121]))
    write_pages(folder / "book.pdf", range(200, 240), resolution=150, quality=95)
    write_pages(folder / "loop.gif", range(300, 303))
    for number in range(5):
        write_photo(folder / f"{number}.jpg", number)
    return folder


@pytest.fixture(scope="module")
def library(files, tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("library") / "index", METHODS[:2]) as photos:
        assert str(photos.add(files, metadata=lambda key: {"long": "film" in key}, **INLINE)) == "9 added"
        assert photos.rescan(**INLINE).extracted == 0  # the models have seen every file
        for method in METHODS[2:]:
            photos.add_method(method, **INLINE)
        photos.retrain(**INLINE)
        assert photos.check().ok
        yield photos


@pytest.fixture
def photos(tmp_path):
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        yield collection


def place(hit):
    return os.path.basename(hit.key), hit.time, hit.page


def names(hits):
    return {os.path.basename(hit.key) for hit in hits}


@pytest.mark.parametrize("method", METHODS)
def test_a_file_is_one_hit_with_the_place_of_its_best_picture(library, files, method):
    with Image.open(files / "loop.gif") as loop:
        loop.seek(2)
        queries = scene(107), scene(235), loop.convert("RGB")
    found = [place(library.search(query, method=method)[0]) for query in queries]
    assert found == [("film.mp4", 7, None), ("book.pdf", None, 36), ("loop.gif", None, 3)]
    hits = library.search(scene(107), max_distance=1e9, method=method)
    assert sorted(hit.key for hit in hits) == sorted(library.keys())
    assert (hits[0].id, hits[0].metadata) == (library[files / "film.mp4"].id, {"long": True})
    for options in ({"exclude": [files / "film.mp4"]}, {"where": "long=false"}):
        assert names(library.search(scene(107), method=method, **options)) == names(hits[1:])


def test_a_video_is_a_query(library, files, tmp_path):
    excerpt = write_video(tmp_path / "excerpt.webm", [0 * scene(0)] * 5 + shots([109]), codec="libvpx-vp9")
    assert place(library.search(excerpt)[0]) == ("film.mp4", 9, None)
    assert library.search_many([excerpt, scene(1)], k=3)[0] == library.search(excerpt, k=3)
    hits = library.search(Key(files / "film.mp4"), k=20)
    assert (len(hits), len(names(hits)), place(hits[0])[0], hits[0].distance) == (9, 9, "film.mp4", 0)


def test_a_sheet_shows_the_picture_that_matched(library):
    for number in 107, 235:
        sheet = np.asarray(library.search(scene(number), k=1).sheet()).astype(int)
        assert np.abs(sheet[20:190, 20:250] - sheet[20:190, 274:504]).mean() < 8


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("kind=video", {"film.mp4", "short.mkv"}),
        ("kind=Documents", {"book.pdf"}),
        ("kind!=image", {"film.mp4", "short.mkv", "book.pdf"}),
        (["kind=image", "format!=jpeg"], {"loop.gif"}),
        (["kind!=video", "format!=jpeg"], {"loop.gif", "book.pdf"}),
        ("duration>10", {"film.mp4"}),
        ("pages>=3", {"book.pdf", "loop.gif"}),
        ("format=mkv", {"short.mkv"}),
    ],
)
def test_filters(library, where, wanted):
    assert names(library.search(scene(0), where=where)) == wanted


def test_items_say_what_they_are(library, files):
    items = [library[files / name] for name in ("film.mp4", "book.pdf", "0.jpg")]
    assert [(i.kind, i.duration, i.pages) for i in items] == [
        ("video", 12, None),
        ("document", None, 40),
        ("image", None, None),
    ]
    with pytest.raises(InvalidInputError, match="image, video, document"):
        library.search(scene(0), where="kind=film")


def test_a_users_field_keeps_its_name(photos, files):
    photos.add(
        files, metadata=lambda key: {"kind": "cat", "pages": "many"} if "0.jpg" in key else {}, **INLINE
    )
    assert names(photos.search(scene(0), where=["kind=cat", "pages=many"])) == {"0.jpg"}
    assert not photos.search(scene(0), where="kind=video")
    assert photos[files / "0.jpg"].metadata == {"kind": "cat", "pages": "many"}


def test_a_long_file_has_only_its_share_of_a_sample(photos, tmp_path):
    write_pages(tmp_path / "files" / "book.pdf", range(100, 300), (32, 24))
    for number in range(40):
        write_photo(tmp_path / "files" / f"{number}.jpg", number)
    photos.add(tmp_path / "files", **INLINE)
    with photos.reading() as reading:
        assert 41 < reading.snapshot.model(Learned().features[0].key)["count"] <= 50


def test_a_few_long_files_are_read_again_only_when_the_collection_has_grown_fourfold(
    photos, tmp_path, monkeypatch
):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 12)
    photos.add(write_video(tmp_path / "film.mp4", shots(range(100, 112))), **INLINE)
    added = [photos.add(write_photo(tmp_path / f"{n}.jpg", n), **INLINE) for n in range(5)]
    assert [report.extracted for report in added] == [0, 0, 0, 4, 0]
    assert not photos.info().method_details[0].retrain_due


@pytest.mark.parametrize("suffix", ["pdf", "tiff"])
def test_blank_pages_do_not_bring_documents_together(photos, tmp_path, suffix):
    white = Image.new("RGB", (320, 240), "white")
    dotted = white.copy()
    dotted.paste("black", (50, 50, 52, 52))
    books = {"a": [white, crop(1), white], "b": [crop(2), white, dotted], "empty": [white, white]}
    paths = [tmp_path / f"{name}.{suffix}" for name in books]
    for path, (first, *others) in zip(paths, books.values(), strict=True):
        first.copy().save(path, save_all=True, append_images=[page.copy() for page in others])
    photos.add(paths, **INLINE)
    assert photos.add_method("histogram", **INLINE).extracted == 3
    with photos.reading() as reading:
        kept = [[part.page for part in reading.snapshot.parts_of_file(photos[path].id)] for path in paths]
    assert (kept, [photos[path].pages for path in paths]) == ([[2], [1, 3], [1]], [3, 3, 2])
    first, second, _ = photos.search(paths[0], method="histogram")
    assert (place(first), first.distance) == ((paths[0].name, None, 2), pytest.approx(0, abs=1e-4))
    assert second.distance > 0.1


def test_sections_leave_no_seams_and_no_black_frames(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(video, "SECTION_SECONDS", 1)
    black = [0 * scene(0)] * 15
    path = write_video(
        tmp_path / "a.mp4", black + shots([0], 40) + black + shots([1], 30), options={"g": "10"}
    )
    photos.add([path, write_video(tmp_path / "night.mp4", black)], **INLINE)
    with photos.reading() as reading:
        assert [part.time for part in reading.snapshot.parts_of_file(photos[path].id)] == [1.5, 7]
    assert len(photos) == 2


def test_a_streamed_file_is_hashed_moved_and_shown_like_any_other(photos, tmp_path, monkeypatch):
    path = write_video(tmp_path / "files" / "a.mp4", shots(range(3)))
    content = Path(path).read_bytes()
    monkeypatch.setattr(encoded, "LARGEST_HELD", 100)
    monkeypatch.setattr(encoded, "MAX_FILE_BYTES", 100)
    book = write_pages(tmp_path / "files" / "b.pdf", [4, 5])
    assert str(photos.add(tmp_path / "files", **INLINE)) == "2 added"
    assert photos[path].digest == loading.digest_of(content)
    os.rename(path, moved := tmp_path / "files" / "moved.mp4")
    assert photos.rescan(**INLINE).moved == 1
    assert photos.add_method("histogram", **INLINE).extracted == 2
    assert [place(photos.search(scene(n), method="histogram")[0]) for n in (2, 5)] == [
        ("moved.mp4", 2, None),
        ("b.pdf", None, 2),
    ]
    assert [photos.search(each)[0].distance for each in (moved, book)] == [0, 0]


def test_members_and_bytes_from_memory_have_parts_too(photos, files, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(files / "film.mp4", "film.mp4")
    photos.add(tmp_path / "a.zip", **INLINE)
    photos.add([("book", (files / "book.pdf").read_bytes())], **INLINE)
    assert photos.add_method("histogram", **INLINE).extracted == 2
    found = [place(photos.search(scene(number), method="histogram")[0]) for number in (103, 238)]
    assert found == [("film.mp4", 3, None), ("book", None, 39)]


def test_files_wait_for_their_extras(photos, files, monkeypatch):
    with monkeypatch.context() as patch:
        for module in "video", "pdf":
            patch.setitem(sys.modules, f"lookalike.images.series.{module}", None)
        report = photos.add(files, **INLINE)
    assert (report.added, report.failed, report.needs_extra) == (6, [], {"video": 2, "pdf": 1})
    assert photos.rescan(**INLINE).added == 3


def test_an_older_index_gains_later_pages_and_videos_at_the_next_rescan(photos, files, tmp_path, monkeypatch):
    Image.fromarray(scene(9)).save(still := tmp_path / "still.png")
    with monkeypatch.context() as patch:
        patch.setattr(loading, "may_be_series", lambda _: False)
        patch.setattr(loading, "PAGED_FORMATS", ())
        photos.add([files / "loop.gif", still], metadata={"mine": 1}, **INLINE)
    film = os.stat(key := str(files / "short.mkv"))
    with photos._database.writer() as writer, writer.transaction() as transaction:
        transaction.put_note(key, notes.Note(film.st_size, film.st_mtime, "not an image")[:6])
    assert photos.add_method("histogram", **INLINE).extracted == 2
    assert photos.search(scene(302))[0].page is None
    assert str(photos.rescan(**INLINE)).startswith("0 added, 1 updated, 1 unchanged")
    hit = photos.search(scene(302))[0]
    assert (place(hit), hit.metadata) == (("loop.gif", None, 3), {"mine": 1})
    assert str(photos.rescan(**INLINE)) == "0 added, 2 unchanged"
    assert photos.add(key, **INLINE).added == 1


def test_an_older_index_loses_its_blank_vectors_at_the_next_rescan(photos, tmp_path, monkeypatch):
    icon = Image.new("RGBA", (64, 64), (255, 255, 255, 0))
    icon.paste("white", (8, 8, 40, 56))
    icon.save(tmp_path / "icon.png")
    with monkeypatch.context() as patch:
        patch.setattr("lookalike.images.levels.BLACK", 255)
        patch.setattr(loading, "PAGED_FORMATS", ())
        photos.add(tmp_path / "icon.png", **INLINE)
    assert photos.search(icon)[0].distance > 0.1
    assert [photos.rescan(**INLINE).updated for _ in range(2)] == [1, 0]
    assert photos.search(icon)[0].distance == pytest.approx(0, abs=1e-4)


def test_a_section_gets_patience_by_its_length(photos, tmp_path, monkeypatch):
    efforts, map_ = [], workers.Workers.map

    def watched(self, function, batches, effort):
        return map_(self, function, (efforts.append(effort(each)) or each for each in batches), effort)

    monkeypatch.setattr(workers.Workers, "map", watched)
    photos.add(write_video(tmp_path / "a.mp4", shots([0], 3), times=[0, 3600, 7200]), **INLINE)
    assert max(efforts) >= 7200 / video.SECTION_SECONDS


def test_a_search_by_a_jpeg_loads_no_decoder_of_video_or_pdf(library, files):
    code = (
        "import sys, lookalike;"
        "lookalike.Collection.open(sys.argv[1]).search(sys.argv[2], region=(0, 0, 9, 9));"
        "assert not {'av', 'pypdfium2', 'pillow_jxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, library.path, files / "0.jpg"], check=True)


def test_objects_finds_a_photo_on_a_page_and_a_thing_in_a_film(tmp_path):
    thing, pages = crop(0, (240, 180)), [Image.new("RGB", size, "white") for size in [(400, 300), (480, 640)]]
    pages[1].paste(thing, (120, 300))
    (tmp_path / "files").mkdir()
    pages[0].save(tmp_path / "files" / "a.pdf", save_all=True, append_images=pages[1:], resolution=150)
    shot = crop(5, (400, 300))
    shot.paste(thing, (140, 30))
    film = write_video(tmp_path / "files" / "a.mp4", shots([1, 2], 10, (400, 300)) + [np.asarray(shot)] * 10)
    with Collection.create(tmp_path / "index", ["objects"]) as photos:
        photos.add(tmp_path / "files", **INLINE)
        boxes = {place(hit): hit.box for hit in photos.search(thing)}
        assert boxes == {
            ("a.pdf", None, 2): pytest.approx((120, 300, 240, 180), abs=12),
            ("a.mp4", 2, None): pytest.approx((140, 30, 240, 180), abs=12),
        }
        assert [(place(hit)[0], hit.verified) for hit in photos.search(film)] == [
            ("a.mp4", True),
            ("a.pdf", True),
        ]
