"""Shards on a real scheduler and two worker processes, of which each sees only its own."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from films import write_pages
from lookalike import Collection, Key, LookalikeError, Shards
from lookalike.errors import InvalidInputError, UnreachableShardError
from lookalike.images.encoded import LARGEST_HELD
from lookalike.shards.workers import OnWorkers
from photos import crop, jpeg
from probes import INLINE, Learned
from sharding import assert_same_hits, build_shards

loopback = pytest.importorskip("loopback", reason="needs the extra 'dask'")
NAMES = ["0.index", "1.index", "2.index"]


@pytest.fixture(scope="module")
def whole(photo_folder, tmp_path_factory):
    """The workers cannot import its first method."""
    collection = Collection.create(tmp_path_factory.mktemp("whole"), [Learned(), "histogram"])
    collection.add(photo_folder, metadata=described, **INLINE)
    return collection


def described(key):
    return {"sku": int(key[-6:-4]) % 5}


@pytest.fixture(scope="module")
def homes(whole, photo_folder, tmp_path_factory):
    homes = [tmp_path_factory.mktemp("home") for _ in range(2)]
    shutil.move(build_shards(homes[0], 3, photo_folder, donor=whole.path, metadata=described)[1], homes[1])
    return homes


@pytest.fixture(scope="module")
def cluster(homes, tmp_path_factory):
    with loopback.Cluster(tmp_path_factory.mktemp("dask"), homes) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def shards(cluster):
    with Shards.open(NAMES, scheduler=cluster.address) as opened:
        yield opened


def test_hits_equal_those_of_one_index(whole, shards):
    key = whole.keys()[3]
    requests = [
        {"query": crop(100), "k": 50},
        {"query": Key(key), "group_by": "sku", "where": "sku != 2", "exclude": key},
        {"query": Key(key), "region": (0, 0, 50, 50), "unlike": [crop(4)], "method": "histogram"},
    ]
    with ThreadPoolExecutor(3) as threads:
        for found, request in zip(
            threads.map(lambda each: shards.search(**each), requests), requests, strict=True
        ):
            assert_same_hits(found, whole.search(**request))
    assert np.array_equal(shards.search(key).sheet(), whole.search(key).sheet())
    assert (len(shards), shards.info().images, shards.read(key)) == (36, 36, whole.read(key))


def test_a_search_takes_few_round_trips(whole, shards, monkeypatch):
    trips, call = [], OnWorkers.call
    shards.search(crop(100))
    monkeypatch.setattr(OnWorkers, "call", lambda *arguments: trips.append(1) or call(*arguments))
    for query, expected in [(crop(100), 1), (Key(whole.keys()[0]), 2), (whole.keys()[0], 2), (jpeg(100), 2)]:
        trips.clear()
        assert (len(shards.search(query)), len(trips)) == (10, expected)


def test_a_long_file_is_read_through_its_worker_in_blocks(cluster, tmp_path):
    pytest.importorskip("pypdfium2")
    write_pages(path := tmp_path / "long.pdf", [0, 1])
    start, mark, end = path.read_bytes().rpartition(b"startxref")
    path.write_bytes(content := start + b"\n" * LARGEST_HELD + mark + end)
    Collection.create(tmp_path / "index", "histogram").add(path, **INLINE)
    with Shards.open([tmp_path / "index"], scheduler=cluster.address) as shards, shards.reading() as reading:
        with reading.content(reading.item(str(path))).read().open() as file:
            file.seek(-20, os.SEEK_END)
            assert file.read(30) == content[-20:]
        assert shards.read(path) == content


def test_a_shard_s_own_refusal_arrives_as_it_is(whole, shards):
    with pytest.raises(LookalikeError, match="region") as raised:
        shards.search(Key(whole.keys()[0]), region=(500, 500, 10, 10))
    assert not isinstance(raised.value, UnreachableShardError)


def test_a_reading_keeps_its_commits_and_the_next_search_sees_a_write(shards, homes):
    written = [Collection.open(path) for home in homes for path in home.glob("*.index")]
    with shards.reading() as before:
        before.search({"query": crop(0)})
        for shard in written:
            shard.add(jpeg(70), key="new", **INLINE)
        assert len(before.search({"query": crop(70), "k": 99})) == 36
    assert shards.search(jpeg(70))[0].key == "new"
    assert sum(shard.remove("new") for shard in written if "new" in shard) == 1
    with pytest.raises(InvalidInputError, match="not in the index"):
        shards.search(Key("new"))


def test_an_index_that_no_worker_has_is_named(cluster):
    with pytest.raises(UnreachableShardError, match=r"shard elsewhere\.index: no worker"):
        Shards.open([NAMES[0], "elsewhere.index"], scheduler=cluster.address)


def test_a_silent_worker_is_an_error_and_no_hang(cluster, shards, monkeypatch):
    worker = psutil.Process(cluster.workers[1].pid)
    worker.suspend()
    try:
        with monkeypatch.context() as patch, pytest.raises(UnreachableShardError, match=r"1\.index"):
            patch.setattr("lookalike.shards.workers.SILENT_SECONDS", 0.3)
            shards.search(crop(100))
    finally:
        worker.resume()
    assert len(shards.search(crop(100), k=99)) == 36


def test_a_killed_worker_is_named_by_its_shard_until_it_is_back(cluster, shards, homes, whole):
    cluster.workers[1].kill()
    cluster.workers[1].wait()
    for _ in range(2):
        with pytest.raises(UnreachableShardError, match=r"the shard 1\.index:"):
            shards.search(crop(100))
    cluster.start_worker(homes[1])
    cluster.wait_for(2)
    assert_same_hits(shards.search(crop(100)), whole.search(crop(100)))
