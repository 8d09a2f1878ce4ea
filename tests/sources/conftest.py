import pytest

from lookalike import Collection
from lookalike.sources.remote import requests
from object_store import object_store
from probes import Learned


@pytest.fixture
def photos(tmp_path):
    with Collection.create(tmp_path / "index", [Learned()]) as collection:
        yield collection


@pytest.fixture(scope="session")
def running_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with object_store(tmp_path_factory.mktemp("store"), "photos") as store:
            yield store


@pytest.fixture
def s3(running_store, monkeypatch):
    for name, value in running_store.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(requests, "FIRST_WAIT", 0.001)
    running_store.gate.refuses = lambda method, path: False
    running_store.gate.requests.clear()
    return running_store


@pytest.fixture
def prefix(tmp_path):
    """A folder of the bucket for this test alone."""
    return f"s3://photos/{tmp_path.name}"
