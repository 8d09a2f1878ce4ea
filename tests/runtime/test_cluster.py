"""Builds on a real scheduler and two worker processes, on loopback."""

import json
import os
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pytest

from lookalike import Collection, LookalikeError
from lookalike.build.extract import loading
from photos import crop, write_photos
from probes import Inline

distributed = pytest.importorskip("distributed", reason="needs the extra 'dask'")
Cluster = pytest.importorskip("loopback").Cluster
METHODS = ["histogram", "som-dwt", "objects"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with Cluster(folder, [folder] * 2) as cluster:
        yield cluster.client, cluster.workers


@pytest.fixture(scope="module")
def local(photo_folder, tmp_path_factory):
    collection = Collection.create(tmp_path_factory.mktemp("local"), METHODS)
    collection.add(photo_folder, workers=2)
    return collection


def assert_same(one, other):
    for method in METHODS:
        assert one.features(method)[0] == other.features(method)[0]
        assert np.array_equal(one.features(method)[1], other.features(method)[1])
        assert one.search(crop(99), method=method) == other.search(crop(99), method=method)


def test_the_command_builds_the_same_index_on_a_cluster(cluster, local, photo_folder, cli):
    methods = [f"--method={method}" for method in METHODS]
    result = cli("index", photo_folder, *methods, "--scheduler", cluster[0].scheduler.address, "--json")
    assert json.loads(result.stdout)["added"] == 36
    assert_same(Collection.open(os.environ["LOOKALIKE_INDEX"]), local)


def test_an_address_that_is_no_scheduler_is_explained(cli, photo_folder):
    assert (
        "not the address of a scheduler" in cli("index", photo_folder, "--scheduler", "a:b", expect=2).stderr
    )


def test_a_killed_worker_changes_nothing(cluster, local, photo_folder, tmp_path):
    client, workers = cluster

    class Killing(Executor):
        calls, inner = 0, client.get_executor(pure=False)

        def submit(self, *arguments):
            self.calls += 1
            if self.calls == 5:
                workers[0].kill()
            return self.inner.submit(*arguments)

    with Collection.create(tmp_path / "index", METHODS) as collection:
        assert not collection.add(photo_folder, executor=Killing(), workers=2).failed
        assert workers[0].poll() is not None
        assert_same(collection, local)


@pytest.mark.parametrize(("method", "calls"), [("histogram", 0), ("histogram", 9), ("som-dwt", 9)])
def test_losing_the_scheduler_is_one_error_and_blames_no_image(
    cluster, photo_folder, tmp_path, method, calls
):
    client = distributed.Client(cluster[0].scheduler.address, set_as_default=False)

    class Losing(Executor):
        left, inner = calls, client.get_executor(pure=False)

        def submit(self, *arguments):
            if not self.left:
                client.close()
            self.left -= 1
            return self.inner.submit(*arguments)

    with Collection.create(tmp_path / "index", [method]) as collection:
        with pytest.raises(LookalikeError, match="lost the connection to the scheduler"):
            collection.add(photo_folder, executor=Losing(), workers=2)
        report = collection.add(photo_folder, executor=Inline())
        assert (len(collection), report.failed) == (36, [])


def test_work_that_a_closed_client_never_answers_does_not_hang_the_build(photo_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("lookalike.runtime.workers._HEARTBEAT_SECONDS", 0.01)

    class Closing(Inline):
        is_closed = False

        def submit(self, function, *arguments):
            self.is_closed |= function is int
            if self.is_closed:
                raise RuntimeError("the client is closed")
            return Future()

    with Collection.create(tmp_path / "index", ["histogram"]) as collection:
        with pytest.raises(LookalikeError, match="lost the connection"):
            collection.add(photo_folder, executor=Closing(), workers=1)
        assert collection.add(photo_folder, executor=Inline()).added == 36


def test_workers_that_cannot_see_the_files_are_sent_bytes(tmp_path, monkeypatch):
    class Remote(Inline):
        def submit(self, *arguments):
            (tmp_path / "root").rename(tmp_path / "hidden")
            try:
                return super().submit(*arguments)
            finally:
                (tmp_path / "hidden").rename(tmp_path / "root")

    keys = write_photos(tmp_path / "root", range(9))
    with Collection.create(tmp_path / "index", ["histogram"]) as collection:
        assert collection.add(tmp_path / "root", executor=Remote()).added == 9
        assert collection[keys[0]].digest == loading.digest_of(Path(keys[0]).read_bytes())
