"""The server over shards answers as it does over one index."""

import pytest

from lookalike import Collection, LookalikeError, Shards
from photos import jpeg
from probes import INLINE
from sharding import build_shards

web = pytest.importorskip("lookalike.web", reason="needs the extra 'web'")
TestClient = pytest.importorskip("fastapi.testclient").TestClient


@pytest.fixture(scope="module")
def whole(photo_folder, tmp_path_factory):
    collection = Collection.create(tmp_path_factory.mktemp("whole"), ["histogram", "som-dwt"])
    collection.add(photo_folder, metadata={"shop": "north"}, **INLINE)
    return collection


@pytest.fixture(scope="module")
def shards(whole, photo_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    return Shards.open(build_shards(folder, 3, photo_folder, donor=whole.path, metadata={"shop": "north"}))


def client_of(searched):
    return TestClient(web.create_app(searched), base_url="http://localhost")


def seen_by_the_page(searched, key):
    client, images, after = client_of(searched), [], -1
    while after is not None:
        page = client.post("/api/browse", json={"limit": 10, "after": after}).json()
        images, after = images + page["images"], page["next"]
    (id_,) = [image["id"] for image in images if image["key"] == key]
    hits = client.post("/api/search", json={"id": id_, "exclude": [id_], "details": True}).json()["hits"]
    uploaded = client.post("/api/search/upload", files={"image": jpeg(100)}).json()["hits"]
    assert [hit["image"] for hit in hits] == [client.get(f"/api/images/{hit['id']}").json() for hit in hits]
    info, overview = client.get("/api/info").json(), client.get("/api/overview").json()
    return [
        sorted((image | {"id": 0} for image in images), key=lambda image: image["key"]),
        [(hit["key"], hit["distance"], hit["metadata"]) for hit in hits + uploaded],
        client.get(f"/api/images/{id_}/thumbnail").content,
        [cell["count"] for cell in client.post("/api/map", json={}).json()["cells"]],
        client.get("/api/folders").json(),
        [info[name] for name in ("images", "methods", "folders", "fields")],
        [overview[name] for name in ("images", "methods", "has_map")],
        [client.get(f"/api/images/{id_}").status_code for id_ in (-1, 10**6)],
    ]


def test_the_page_sees_one_collection(whole, shards):
    key = whole.keys()[7]
    assert seen_by_the_page(shards, key) == seen_by_the_page(whole, key)


def test_what_needs_one_index_is_refused(shards):
    client = client_of(shards)
    assert not client.get("/api/overview").json()["has_duplicates"]
    for answer in (client.get("/api/duplicates"), client.post("/api/duplicates")):
        assert (answer.status_code, "not over shards" in answer.json()["detail"]) == (409, True)
    with pytest.raises(LookalikeError, match="serve each by itself"):
        web.create_app(shards, web.Access("a-long-enough-token", write=True))


def test_the_command_refuses_an_incomplete_set(shards, cli):
    assert "missing: 2/3" in cli("serve", "-i", shards.paths[0], "-i", shards.paths[1], expect=2).stderr


def test_a_shard_answers_only_for_writes_of_its_own(tmp_path):
    with Collection.create(tmp_path, "vectors", shard="0/2") as shard, shard.write_queue() as queue:
        with pytest.raises(LookalikeError, match="belongs to shard 1/2"):
            queue.add_vectors(list("abcdef"), [[1.0]] * 6)
        assert not len(shard)
