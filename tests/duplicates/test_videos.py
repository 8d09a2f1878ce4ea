"""Videos and documents are spare only beside identical files, and never at a photo's cost."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

from films import scene, shots, write_pages, write_video
from lookalike import Collection
from lookalike.images import encoded
from photos import crop, write_photo
from probes import INLINE

SIZE = (320, 240)


@pytest.fixture
def indexed(tmp_path):
    with Collection.create(tmp_path / "index", ["histogram"]) as photos:

        def build():
            assert not photos.add(tmp_path / "files", **INLINE).failed
            return photos

        yield build


def groups(photos, **options):
    found = photos.duplicates(**options, **INLINE)
    assert not found.unchecked
    return sorted(
        (group.kind, sorted(key.split("files" + os.sep)[-1] for key in group.keys)) for group in found.groups
    )


def pan(start, stop):
    wide = np.asarray(crop(0, (560, 420)))
    return [np.ascontiguousarray(wide[at : at + 240, 2 * at : 2 * at + 320]) for at in range(start, stop)]


def test_only_identical_files_are_spare_and_edits_are_variants(tmp_path, indexed):
    folder, frames = tmp_path / "files", pan(0, 60) + shots([1, 2], 20, SIZE)
    shutil.copy(write_video(folder / "film.mp4", frames, 20), folder / "twin.mp4")
    write_video(
        folder / "smaller.webm",
        [np.asarray(Image.fromarray(f).resize((240, 180))) for f in frames],
        20,
        codec="libvpx-vp9",
    )
    write_video(folder / "trimmed.mkv", frames[27:75], 20)
    write_video(folder / "stamped.mp4", [np.pad(f[:-24], ((0, 24), (0, 0), (0, 0))) for f in frames], 20)
    write_video(folder / "other.mp4", shots([3, 4], 20, SIZE), 20)
    shutil.copy(write_pages(folder / "book.pdf", [10, 11], SIZE), folder / "same.pdf")
    write_pages(folder / "longer.pdf", [10, 11, 13], SIZE)
    Image.fromarray(frames[0]).save(folder / "frame.png")
    crop(10, SIZE).save(folder / "page.jpg", quality=40)
    photos, identical = (
        indexed(),
        [("identical", ["book.pdf", "same.pdf"]), ("identical", ["film.mp4", "twin.mp4"])],
    )
    assert groups(photos) == identical
    edits = ["film.mp4", "smaller.webm", "stamped.mp4", "trimmed.mkv"]
    assert groups(photos, variants=True) == [*identical, ("variant", edits)]
    for still in "frame.png", "page.jpg":
        kinds = {
            match.kind for match in photos.originals(folder / still, **INLINE).matches if not match.same_file
        }
        assert kinds == {"variant"}


def test_a_screenshot_leads_to_its_moment_and_a_page_to_its_number(tmp_path, indexed):
    frames = shots([1], 20, SIZE) + pan(0, 80)
    film = write_video(tmp_path / "files" / "film.mp4", frames, 20)
    book = write_pages(tmp_path / "files" / "book.pdf", [2, 3, 4], SIZE)
    (match,) = (photos := indexed()).originals(frames[67], **INLINE).matches
    assert (match.key, match.kind, match.time, match.page) == (
        film,
        "variant",
        pytest.approx(3.35, abs=0.11),
        None,
    )
    (match,) = photos.originals(scene(3, SIZE), **INLINE).matches
    assert (match.key, match.kind, match.time, match.page) == (book, "variant", None, 2)

    card = tmp_path / "card"
    excerpt, new = (
        write_video(card / "excerpt.mp4", frames[30:70], 20),
        write_video(card / "new.mp4", shots([5])),
    )
    twin = shutil.copy(film, card / "twin.mp4")
    assert [(m.key, m.kind) for m in photos.originals(excerpt, **INLINE).matches] == [(film, "variant")]
    found = photos.compare_folder(card, **INLINE)
    assert (list(found.known), found.new, list(found.variants)) == ([str(twin)], (excerpt, new), [excerpt])


def test_a_live_photo_and_its_video_never_lose_each_other(tmp_path, indexed):
    folder = tmp_path / "files"
    write_photo(folder / "a" / "alone.jpg", 0)
    write_video(folder / "a" / "loose.mov", shots([1]))
    for pair, photo in ("b", 0), ("c", 0), ("d", 2):
        write_photo(folder / pair / "IMG.jpg", photo)
        shutil.copy(folder / "a" / "loose.mov", folder / pair / "img.MOV")
    found = indexed().duplicates(**INLINE)
    spare = {os.path.relpath(key, folder) for group in found.groups for key in group.keys[1:]}
    assert {name for name in spare if not name.endswith(".jpg")} == {os.path.join("a", "loose.mov")}
    assert spare >= {os.path.join("a", "alone.jpg")}
    assert len(spare & {os.path.join(pair, "IMG.jpg") for pair in "bc"}) == 1


def test_a_streamed_twin_is_read_through_before_it_is_called_spare(tmp_path, indexed, monkeypatch):
    monkeypatch.setattr(encoded, "LARGEST_HELD", 100)
    twin = shutil.copy(write_video(tmp_path / "files" / "a.mp4", shots([0])), tmp_path / "files" / "b.mp4")
    photos, before = indexed(), os.stat(twin)
    assert groups(photos) == [("identical", ["a.mp4", "b.mp4"])]
    twin.write_bytes(twin.read_bytes()[:-1] + b"!")
    os.utime(twin, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not photos.duplicates(**INLINE).groups
