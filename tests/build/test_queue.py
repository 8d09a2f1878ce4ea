import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from lookalike import Collection, Key
from lookalike.build.live import queue as queueing
from lookalike.build.live import refit, upkeep
from lookalike.errors import BusyError, ImageError, InvalidInputError, KeyTakenError, NotIndexedError
from lookalike.images.decode import decode
from lookalike.runtime.workers import Workers
from lookalike_indexes import writer
from lookalike_indexes.database import Database
from photos import crop, jpeg, write_photos
from probes import CUE_WIDTH, INLINE, Faulty, Learned, quadrants

PATIENCE = 120


@pytest.fixture(autouse=True)
def quick_upkeep(monkeypatch):
    monkeypatch.setattr(upkeep, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(upkeep, "REST_SECONDS", 0.05)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def add_all(queue, numbers):
    return [future.result(PATIENCE) for future in [queue.add(f"{n}", jpeg(n)) for n in numbers]]


def hold(monkeypatch, module, name):
    """Stops calls of a function on their way back. Gives two events: one has come, and let it go."""
    has_come, go, function = threading.Event(), threading.Event(), getattr(module, name)

    def held(*arguments, **options):
        result = function(*arguments, **options)
        has_come.set()
        assert go.wait(PATIENCE)
        return result

    monkeypatch.setattr(module, name, held)
    return has_come, go


def assert_one_model(photos):
    keys, vectors = photos.features()
    assert keys == photos.keys()
    offsets = vectors - [quadrants(decode(photos.read(key)).picture.rgb) for key in keys]
    assert np.allclose(offsets, offsets[0], atol=1e-3)
    assert photos.check().ok


def test_an_answer_means_that_another_reader_finds_the_image(tmp_path):
    photos = Collection.create(tmp_path / "index", [Learned()])
    reader = Collection.open(photos.path)

    def add(number):
        id_ = queue.add(f"{number}", jpeg(number), {"n": number}).result(PATIENCE)
        (hit,) = reader.search(jpeg(number), k=1)
        assert (hit.id, hit.key, hit.metadata) == (id_, f"{number}", {"n": number})

    with photos.write_queue(**INLINE | {"workers": 2}) as queue, ThreadPoolExecutor(8) as clients:
        list(clients.map(add, range(40)))
        until(lambda: not photos.info().method_details[0].retrain_due)
    assert photos.info().method_details[0].fitted_on > 34
    assert_one_model(photos)


@pytest.mark.parametrize("step", ["fit_model", "one_by_one"])
def test_writes_go_on_during_a_refit_and_end_up_under_its_model(tmp_path, monkeypatch, step):
    photos = Collection.create(tmp_path / "index", [Learned()])
    photos.add({"first": jpeg(99)}, **INLINE)
    has_come, go = hold(monkeypatch, refit, step)
    with photos.write_queue(**INLINE) as queue:
        ids = add_all(queue, range(8))
        assert has_come.wait(PATIENCE)
        add_all(queue, range(8, 12))
        wait([queue.remove(0), queue.remove(ids[0]), queue.add("1", jpeg(50))], PATIENCE)
        assert photos.info().method_details[0].fitted_on == 1
        go.set()
        until(lambda: photos.info().method_details[0].fitted_on > 1)
    assert sorted(photos, key=int) == [f"{n}" for n in range(1, 12)]
    assert_one_model(photos)


def test_a_picture_that_is_erased_while_a_refit_reads_it_does_not_stop_the_refit(tmp_path, monkeypatch):
    photos = Collection.create(tmp_path / "index", [Learned()])
    photos.add({f"{n}": jpeg(n) for n in range(4)}, **INLINE)
    entries = refit.indexed_entries

    def overtaken(*arguments):
        monkeypatch.undo()
        photos.remove("0")
        return entries(*arguments)

    monkeypatch.setattr(refit, "indexed_entries", overtaken)
    refit.refit(Database(photos.path), Workers(1, INLINE["executor"]), *Learned().features)
    assert np.allclose(photos.features()[1].mean(axis=0), 0, atol=1e-3)


def test_an_upload_that_a_new_model_overtakes_is_extracted_again(tmp_path, monkeypatch):
    photos = Collection.create(tmp_path / "index", [Learned()])
    photos.add({f"{n}": jpeg(n) for n in range(20)}, **INLINE)
    has_come, go = hold(monkeypatch, queueing.Extractor, "extract")
    with photos.write_queue(**INLINE) as queue:
        late = queue.add("late", jpeg(30))
        assert has_come.wait(PATIENCE)
        photos.remove("0")
        photos.retrain(**INLINE)
        go.set()
        late.result(PATIENCE)
    assert_one_model(photos)


def test_writes_go_on_during_a_merge(tmp_path, monkeypatch):
    store = Collection.create(tmp_path / "index", ["vectors"])
    has_come, go = hold(monkeypatch, writer, "write_segment")
    with store.write_queue() as queue:
        queue.add_vectors(["a", "b"], [[0.0], [1.0]]).result(PATIENCE)
        assert has_come.wait(PATIENCE)
        (draft,) = (store.path / "segments").iterdir()
        wait([queue.remove(0), queue.add_vectors(["b", "c"], [[2.0], [3.0]])], PATIENCE)
        assert draft.exists()
        go.set()
    assert [(hit.key, hit.distance) for hit in store.search([0.0])] == [("b", 2), ("c", 3)]
    assert store.check().ok


def test_a_merge_that_another_process_overtakes_is_dropped(tmp_path, monkeypatch):
    store = Collection.create(tmp_path / "index", ["vectors"])
    has_come, go = hold(monkeypatch, writer, "write_segment")
    with store.write_queue() as queue:
        queue.add_vectors(["a", "b"], [[0.0], [1.0]]).result(PATIENCE)
        assert has_come.wait(PATIENCE)
        monkeypatch.undo()
        Collection.open(store.path).add_vectors(["c"], [[2.0]])
        go.set()
    assert [hit.key for hit in store.search([0.0])] == ["a", "b", "c"]
    assert store.check().ok


def test_a_bad_write_fails_alone_and_the_rest_of_its_group_lands(tmp_path, monkeypatch):
    (file,) = write_photos(tmp_path / "folder", [0])
    photos = Collection.create(tmp_path / "index", ["histogram"])
    photos.add(file, metadata={"n": 0}, **INLINE)
    has_come, go = hold(monkeypatch, queueing, "_commit")
    with photos.write_queue(**INLINE) as queue:
        queue.add("ahead", jpeg(9))
        assert has_come.wait(PATIENCE)
        futures = {
            None: queue.add("a", jpeg(1), {"n": 1}),
            ImageError: queue.add("cut", jpeg(2)[:700]),
            InvalidInputError: queue.add("wrong kind", jpeg(3), {"n": "three"}),
            KeyTakenError: queue.add(file, jpeg(4)),
            NotIndexedError: queue.set_metadata(77, {"n": 5}),
        }
        for _ in range(2):
            queue.add("twice", jpeg(6))
        until(lambda: len(queue._ready) == 6)
        go.set()
    assert all(type(future.exception()) is (error or type(None)) for error, future in futures.items())
    assert {key: photos[key].metadata for key in photos} == {
        file: {"n": 0},
        "ahead": {},
        "a": {"n": 1},
        "twice": {},
    }
    assert photos.read(file) == jpeg(0)


def test_an_upload_that_crashes_its_worker_fails_alone(tmp_path):
    photos = Collection.create(tmp_path / "index", [Faulty("crash")])
    with photos.write_queue(workers=1) as queue:
        futures = [queue.add(f"{n}", jpeg(n, (CUE_WIDTH if n == 1 else 64, 48))) for n in range(3)]
    assert "crashed" in str(futures[1].exception())
    assert photos.keys() == ["0", "2"]


def test_a_document_gets_a_row_for_each_page(tmp_path):
    photos, pages = Collection.create(tmp_path / "index", ["histogram"]), io.BytesIO()
    crop(0).save(pages, "tiff", save_all=True, append_images=[crop(1), crop(2)])
    with photos.write_queue(**INLINE) as queue:
        queue.add("scan", pages.getvalue())
        queue.add("still", jpeg(3))
    hit = photos.search(Image.fromarray(np.asarray(crop(2))))[0]
    assert (hit.key, hit.page, len(photos)) == ("scan", 3, 2)
    assert photos.search(Key("still"))[0].key == "still"


def test_a_full_queue_refuses_and_a_build_elsewhere_is_let_in_and_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike_indexes.database._GRACE_SECONDS", 0.01)
    monkeypatch.setattr(upkeep, "TICK_SECONDS", PATIENCE)
    store = Collection.create(tmp_path / "index", ["vectors"])
    with store.write_queue() as queue:
        monkeypatch.setattr(queue, "_limit", 2)
        monkeypatch.setattr(queueing, "LOCKED_SECONDS", 0)
        with Database(store.path).writer():
            assert isinstance(queue.add_vectors(["late"], [[0.0]]).exception(PATIENCE), BusyError)
            monkeypatch.setattr(queueing, "LOCKED_SECONDS", PATIENCE)
            for key in "ab":
                queue.add_vectors([key], [[0.0]])
            with pytest.raises(BusyError, match="2 writes are waiting"):
                queue.add_vectors(["c"], [[0.0]])
    assert sorted(store) == ["a", "b"]


def test_each_key_is_taken_by_one_shard_and_refused_by_the_other(tmp_path):
    keys, taken = list("abcdefgh"), []
    for number in range(2):
        shard = Collection.create(tmp_path / f"{number}", ["vectors"], shard=(number, 2))
        with shard.write_queue() as queue:
            for key in keys:
                with suppress(InvalidInputError):
                    queue.add_vectors([key], [[0.0]]).result(PATIENCE)
                    taken.append(key)
                    assert key in shard
    assert sorted(taken) == keys


def test_vectors_and_their_fields_are_lined_up_as_the_collection_does(tmp_path):
    store = Collection.create(tmp_path / "index", ["vectors"])
    store.add_vectors(["old"], [[0.0]], {"day": [datetime(2024, 1, 1)]})
    table = pd.DataFrame({"sku": ["a", "b"], "n": [1, 2]})
    with store.write_queue() as queue:
        queue.add_vectors(table.sku, [[1.0], [2.0]], table[["n"]][::-1])
        queue.add_vectors(["c"], [[3.0]], {"day": {"c": "2024-03-01"}})
        with pytest.raises(InvalidInputError, match="keys must be a list"):
            queue.add_vectors("xy", [[4.0], [5.0]])
    assert [store[key].metadata for key in "abc"] == [{"n": 1}, {"n": 2}, {"day": datetime(2024, 3, 1)}]
