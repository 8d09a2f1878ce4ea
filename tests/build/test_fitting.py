import os
import shutil

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, LookalikeError
from lookalike.build import session
from lookalike.build.extract import loading
from lookalike.catalog import settings
from lookalike.errors import OfflineError
from lookalike_indexes.store.transaction import Transaction
from photos import crop, jpeg, png, write_photo, write_photos
from probes import INLINE, Learned


@pytest.fixture
def photos(tmp_path):
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        write_photos(tmp_path / "first", range(8))
        collection.add(tmp_path / "first", **INLINE)
        yield collection


@pytest.fixture
def without_pictures(photos):
    """As the first release wrote it."""
    with photos._database.writer() as writer, writer.transaction() as transaction:
        transaction.detach(np.arange(8))


def kept_bytes(collection):
    return b"".join(path.read_bytes() for path in collection.path.glob("packs/*"))


def seen_by_model(collection):
    with collection.reading() as view:
        return int(view.models.fitted(Learned().features[0]).model["count"])


def distances(collection):
    return {hit.key: pytest.approx(hit.distance, abs=1e-3) for hit in collection.search(crop(99), k=1000)}


def test_models_are_refitted_once_the_collection_has_grown_enough(photos):
    before = distances(photos)
    photos.add(crop(20), key="ninth", **INLINE)
    assert seen_by_model(photos) == 8
    photos.add(jpeg(21), key="tenth", **INLINE)
    assert seen_by_model(photos) == 10
    assert all(distances(photos)[key] == distance.expected for key, distance in before.items())


def test_a_settled_model_stays_until_retrain_and_info_says_when(photos, monkeypatch):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 8)
    photos.add({str(number): jpeg(number) for number in range(20, 50)}, **INLINE)
    assert (seen_by_model(photos), photos.info().method_details[0].retrain_due) == (8, True)
    assert "lookalike retrain" in photos.rescan(**INLINE).notes[0]
    assert photos.retrain(**INLINE).extracted == 38
    assert (seen_by_model(photos), photos.info().method_details[0].retrain_due) == (38, False)


def test_unreadable_files_do_not_count_as_seen(tmp_path):
    write_photos(tmp_path / "root", range(2))
    for number in range(30):
        (tmp_path / "root" / f"{number}.jpg").touch()
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        collection.add(tmp_path / "root", **INLINE)
        collection.add(jpeg(9), key="third", **INLINE)
        assert seen_by_model(collection) == 3


def test_a_folder_of_nothing_but_bad_files_leaves_a_usable_index(tmp_path):
    (tmp_path / "bad.jpg").touch()
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        assert len(collection.add(tmp_path, **INLINE).failed) == 1
        assert collection.search(jpeg(0)) == []
        assert collection.add(jpeg(0), key="good", **INLINE).added == 1


@pytest.mark.parametrize("size", [(96, 72), (900, 700)])
def test_a_refit_does_not_wait_for_a_file_that_is_away_or_has_changed(photos, tmp_path, size):
    (tmp_path / "other").mkdir()
    for number in (10, 11):
        crop(number, size).save(tmp_path / f"other/{number}.bmp")
    photos.add(tmp_path / "other", **INLINE)
    before = [hit.distance for hit in photos.search(crop(99), k=10)]
    shutil.rmtree(tmp_path / "first")
    (tmp_path / "other/10.bmp").unlink()
    crop(12, size).save(tmp_path / "other/11.bmp")
    report = photos.add({str(number): jpeg(number) for number in range(20, 30)}, **INLINE)
    assert (seen_by_model(photos), report.notes, report.failed) == (20, [], [])
    after = [hit.distance for hit in photos.search(crop(99), k=10, under=tmp_path)]
    assert after == pytest.approx(before, abs=1)  # of 255 levels


def test_pictures_of_files_are_erased_when_the_models_freeze(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 12)
    photos.add(jpeg(20), key="upload", **INLINE)
    photos.remove(tmp_path / "first/astronaut/000.jpg")
    assert (jpeg(0) in kept_bytes(photos), jpeg(1) in kept_bytes(photos)) == (False, True)
    photos.add(write_photos(tmp_path / "second", range(30, 36)), **INLINE)
    assert (kept_bytes(photos), photos.check().ok) == (jpeg(20), True)


def test_an_index_without_learned_models_keeps_no_picture_of_a_file(photos, tmp_path):
    photos.add_method("color-zones", **INLINE)
    photos.remove_method("learned-probe")
    photos.add(write_photo(tmp_path / "new.jpg", 20), **INLINE)
    assert not kept_bytes(photos)


@pytest.mark.parametrize("size", [(96, 72), (640, 480), (2400, 1800)])
def test_an_upload_costs_no_more_than_its_own_bytes_and_gives_the_same_vector_again(tmp_path, size):
    with Collection.create(tmp_path / "index", ["color-zones"]) as collection:
        collection.add(content := jpeg(0, size), key="upload", **INLINE)
        collection.add_method("histogram", **INLINE)
        assert collection.search(content + b"\0", method="histogram")[0].distance == 0
        assert 0 < len(kept_bytes(collection)) <= len(content)


def test_a_settled_model_whose_images_are_gone_is_fitted_again(photos, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 8)
    photos.add(jpeg(20), key="later", **INLINE)
    photos.remove(tmp_path / "first")
    assert photos.info().method_details[0].retrain_due and "lookalike retrain" in caplog.text
    photos.add(jpeg(21), key="last", **INLINE)
    assert (seen_by_model(photos), photos.info().method_details[0].retrain_due) == (2, False)


def test_a_model_that_was_fitted_while_most_images_were_offline_does_not_settle(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 8)
    with Collection.create(tmp_path / "index", ["color-zones"]) as collection:
        write_photos(tmp_path / "first", range(8))
        collection.add([tmp_path / "first", write_photo(tmp_path / "one.jpg", 9)], **INLINE)
        (tmp_path / "first").rename(tmp_path / "away")
        collection.add_method(Learned(), **INLINE)
        (tmp_path / "away").rename(tmp_path / "first")
        collection.rescan(**INLINE)
        assert seen_by_model(collection) == 9


def test_a_model_of_an_abandoned_build_is_not_used_for_other_images(tmp_path, photo_folder, monkeypatch):
    monkeypatch.setattr(settings, "SETTLED_SIZE", 30)
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        with pytest.raises(ZeroDivisionError):
            collection.add(photo_folder, metadata=lambda key: 1 / 0, **INLINE)
        collection.add({str(number): jpeg(number) for number in range(50, 53)}, **INLINE)
        assert seen_by_model(collection) == 3


def test_a_changed_file_without_a_picture_costs_no_refit(photos, without_pictures, tmp_path):
    write_photo(tmp_path / "first/astronaut/000.jpg", 50)
    report = photos.add({"a": jpeg(20), "b": jpeg(21)}, **INLINE)
    assert (report.extracted, "000.jpg: has changed" in report.notes[0]) == (0, True)
    photos.rescan(**INLINE)
    assert jpeg(1) in kept_bytes(photos)


def test_without_pictures_a_refit_waits_while_a_folder_is_offline(photos, without_pictures, tmp_path):
    (tmp_path / "first").rename(tmp_path / "away")
    write_photos(tmp_path / "second", range(20, 30))
    assert "first is offline" in photos.add(tmp_path / "second", **INLINE).notes[0]
    with pytest.raises(OfflineError, match="first is offline"):
        photos.retrain(**INLINE)
    assert (seen_by_model(photos), len(distances(photos))) == (8, 18)
    (tmp_path / "away").rename(tmp_path / "first")
    photos.rescan(**INLINE)
    assert (seen_by_model(photos), len(distances(photos))) == (18, 18)


def test_retrain_refuses_a_file_that_has_changed(photos, without_pictures, tmp_path):
    write_photo(tmp_path / "first/astronaut/000.jpg", 50)
    before = photos.search(crop(99))
    with pytest.raises(OfflineError, match=r"000\.jpg: has changed"):
        photos.retrain(**INLINE)
    assert photos.search(crop(99)) == before


def test_a_change_that_kept_size_and_mtime_is_found_by_a_retrain_and_then_a_rescan(
    photos, without_pictures, tmp_path
):
    path = tmp_path / "first/astronaut/000.jpg"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(OfflineError, match="has changed"):
        photos.retrain(**INLINE)
    assert photos.rescan(**INLINE).updated == 1
    assert not photos.retrain(**INLINE).failed


def test_searches_work_during_a_retrain_and_after_it_is_interrupted(photos, monkeypatch):
    photos.add(crop(20), key="ninth", **INLINE)
    before, commits, put_vectors = photos.search(crop(99)), [], Transaction.put_vectors

    def watched(*arguments):
        commits.append(photos.search(crop(99)))
        if len(commits) == 3:
            raise KeyboardInterrupt
        put_vectors(*arguments)

    monkeypatch.setattr(session, "COMMIT_ROWS", 2)
    monkeypatch.setattr(Transaction, "put_vectors", watched)
    with pytest.raises(KeyboardInterrupt):
        photos.retrain(**INLINE)
    assert [*commits, photos.search(crop(99))] == [before] * 4
    assert photos.retrain(**INLINE).extracted == 5  # four were done already
    assert seen_by_model(photos) == 9


def test_a_new_method_extracts_only_what_is_missing(photos, decoded):
    before = photos.features()[1]
    assert photos.add_method("color-zones", **INLINE).extracted == len(decoded) == 8
    assert photos.add_method("color-zones", **INLINE).extracted == 0
    assert np.array_equal(photos.features()[1], before)
    assert len(photos.search(jpeg(0), method="color-zones")) == 8


def test_each_image_is_decoded_once_for_all_methods(tmp_path, photo_folder, decoded):
    with Collection.create(tmp_path / "index", ["histogram", "color-zones"]) as collection:
        collection.add(photo_folder, **INLINE)
    assert len(decoded) == 36


def test_large_files_are_not_decoded_again_after_fitting(tmp_path, decoded):
    for number in range(3):
        crop(number, (600, 450)).save(tmp_path / f"{number}.bmp")
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        collection.add(tmp_path, **INLINE)
        assert collection.search(Image.open(tmp_path / "1.bmp"), k=1)[0][1:3] == (str(tmp_path / "1.bmp"), 0)
    assert len(decoded) == 3


def test_offline_images_get_a_new_method_when_they_are_back(photos, without_pictures, tmp_path, caplog):
    photos.add(jpeg(20), key="in memory", **INLINE)
    (tmp_path / "first").rename(tmp_path / "away")
    photos.add_method("color-zones", **INLINE)
    assert len(photos.search(jpeg(0), method="color-zones")) == 1
    assert "lacks 8 images" in caplog.text
    (tmp_path / "away").rename(tmp_path / "first")
    photos.rescan(**INLINE)
    assert len(photos.search(jpeg(0), method="color-zones")) == 9


@pytest.mark.parametrize("size", [(1000, 751), (3001, 97), (317, 317), (90, 4000)])
def test_the_kept_picture_of_a_large_png_gives_the_same_vector_again(tmp_path, size):
    with Collection.create(tmp_path / "index", ["color-zones"]) as collection:
        collection.add(png(0, size), key="upload", **INLINE)
        collection.add_method("histogram", **INLINE)
        assert collection.search(crop(0, size), method="histogram")[0].distance == 0


def test_a_removed_method_takes_its_vectors_along(photos):
    photos.add_method("color-zones", **INLINE)
    photos.remove_method("learned-probe")
    with photos.reading() as view:
        assert len(view.snapshot.manifest.spaces) == 1
    with pytest.raises(LookalikeError, match="only method"):
        photos.remove_method("color-zones")


def test_batches_are_bounded_by_bytes_too():
    sources = [loading.Entry(str(number), size=20 << 20) for number in range(5)]
    assert [len(batch) for batch in loading.batches(sources, 64)] == [2, 2, 1]
