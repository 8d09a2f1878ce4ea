import json
import os
from functools import partial

import pytest

from lookalike import Collection
from lookalike.errors import InvalidInputError
from lookalike.web import Access
from photos import jpeg, write_photo
from probes import INLINE, Learned

TOKEN, READ_TOKEN = "correct-horse-battery", "may-only-read-staple"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def writable(connect, monkeypatch):
    queue = Collection.write_queue
    monkeypatch.setattr(Collection, "write_queue", lambda self, **_: queue(self, **INLINE))

    def client_of(collection):
        client = connect(collection, Access(TOKEN, read_token=READ_TOKEN, write=True))
        client.headers.update(bearer(TOKEN))
        return client

    return client_of


def upload(client, key, content, metadata="{}"):
    text = metadata if isinstance(metadata, str) else json.dumps(metadata)
    return client.post("/api/images", data={"key": key, "metadata": text}, files={"image": content})


def test_an_image_is_added_replaced_changed_and_removed(writable, build):
    client = writable(photos := build(None))
    first = upload(client, "sku 7", jpeg(0), {"brand": "Acme", "tags": ["red"]}).json()
    assert first == upload(client, "sku 7", jpeg(0)).json() == {"id": photos["sku 7"].id, "key": "sku 7"}
    second = upload(client, "sku 7", jpeg(1), {"stock": 3}).json()
    hit = client.post("/api/search/upload", files={"image": jpeg(1)}).json()["hits"][0]
    assert (hit["id"], hit["metadata"]) == (second["id"], {"brand": "Acme", "tags": ["red"], "stock": 3})
    assert client.delete(f"/api/images/{first['id']}").status_code == 404
    changed = client.patch(f"/api/images/{hit['id']}", json={"metadata": {"stock": 2, "tags": None}})
    assert changed.json()["metadata"] == photos["sku 7"].metadata == {"brand": "Acme", "stock": 2}
    assert client.delete(f"/api/images/{hit['id']}").json() == second
    assert not len(photos)
    assert not any(jpeg(1) in pack.read_bytes() for pack in photos.path.glob("packs/*"))


def test_vectors_are_added_all_or_none(writable, vectors):
    post = partial(writable(vectors).post, "/api/vectors")
    body = {"keys": ["row 0", "new"], "vectors": [[1, 1], [2, 2.5]], "metadata": {"year": [2020, None]}}
    assert post(json=body | {"vectors": [[1, 1], [2]]}).status_code == 422
    assert post(json=body | {"metadata": {"year": [2020, "soon"]}}).status_code == 422
    assert len(vectors) == 20
    assert post(json=body).json() == {"ids": [20, 21], "added": 1, "updated": 1}
    assert [hit.key for hit in vectors.search([1.6, 2], k=2)] == ["new", "row 0"]
    assert vectors["row 0"].metadata == {"year": 2020}


@pytest.mark.parametrize(
    ("key", "content", "metadata", "status"),
    [
        ("a", b"", "{}", 415),
        ("a", b"<html>", "{}", 415),
        ("a", jpeg(0)[:700], "{}", 422),
        ("", jpeg(0), "{}", 422),
        ("a" * 40_000, jpeg(0), "{}", 422),
        *(("a", jpeg(0), bad, 422) for bad in ("[]", "{", '{"a": NaN}', '{"a": {}}', '{"width": 1}')),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(writable, build, key, content, metadata, status):
    assert upload(writable(photos := build(None)), key, content, metadata).status_code == status
    assert not len(photos)


def test_a_key_is_never_opened_and_never_takes_a_files_place(writable, build, tmp_path, monkeypatch):
    file, secret = write_photo(tmp_path / "known/a.jpg", 0), write_photo(tmp_path / "secret.jpg", 1)
    client = writable(photos := build(file.parent, [Learned()]))
    for taken in (file, file.parent, file.parent / "later.jpg"):
        assert upload(client, str(taken), jpeg(2)).status_code == 409
    touched, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **more: touched.append(str(path)) or stat(path, **more))
    for key in (str(secret), secret.as_uri(), "memory://secret.jpg", "../secret.jpg"):
        id_ = upload(client, key, jpeg(2)).json()["id"]
        assert client.get(f"/api/images/{id_}/thumbnail").status_code == 200
    assert str(photos.rescan(**INLINE)).startswith("0 added, 1 unchanged")
    photos.retrain(**INLINE)
    assert [photos.read(key) for key in photos] == [jpeg(0), *[jpeg(2)] * 4]
    assert photos.search(jpeg(1))[0].distance > 1
    assert str(file) in touched
    assert not [path for path in touched if "secret" in path]


def test_only_the_token_itself_writes(writable, build):
    client = writable(photos := build({"a": jpeg(0)}))
    del client.headers["Authorization"]
    writes = [("POST", "images"), ("PATCH", "images/0"), ("DELETE", "images/0"), ("POST", "vectors")]

    def statuses(requests, **headers):
        return {client.request(verb, f"/api/{path}", headers=headers).status_code for verb, path in requests}

    assert statuses(writes) == {401}
    assert statuses(writes, **bearer(TOKEN), Origin="http://other.example") == {403}
    assert statuses([*writes, ("POST", "duplicates/dismiss")], **bearer(READ_TOKEN)) == {403}
    for token, marking in ((READ_TOKEN, 403), (TOKEN, 422)):
        client.post("/api/session", headers=bearer(token))
        assert client.post("/api/search", json={"id": 0}).status_code == 200
        assert statuses([*writes, ("POST", "vectors%0A")]) == {403}
        assert statuses([("POST", "duplicates/dismiss")]) == {marking}
        client.delete("/api/session")
        assert client.get("/api/info").status_code == 401
    assert photos.keys() == ["a"]


def test_writes_are_off_unless_asked_for_and_then_need_a_token(client):
    assert "--write" in client.delete("/api/images/0").json()["detail"]
    for options in ({"write": True}, {"read_token": READ_TOKEN}, {"token": TOKEN, "read_token": TOKEN}):
        with pytest.raises(InvalidInputError, match="token"):
            Access(**options)


def test_a_full_queue_and_a_large_body_are_refused(writable, build, monkeypatch):
    client = writable(build(None))
    monkeypatch.setattr(client.app.state.writes, "_limit", 0)
    response = upload(client, "a", jpeg(0))
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    monkeypatch.setattr("lookalike.web.load.UPLOAD_BYTES", 1000)
    assert upload(client, "a", jpeg(0)).status_code == 413


def test_a_flaw_in_json_is_told_with_its_place(writable, build):
    client = writable(build(None))
    refusal = upload(client, "sku", jpeg(0), '{"price": NaN}').json()
    assert refusal["detail"] == "metadata.price: a number must be finite"
    sent = {"content": '{"metadata": }', "headers": {"Content-Type": "application/json"}}
    assert client.patch("/api/images/0", **sent).json()["detail"].endswith("at character 14")
