import json
import sys
from dataclasses import dataclass

import pytest

from lookalike import Collection, Histogram, Key
from lookalike.methods import method as methods
from lookalike.web.api import search
from photos import jpeg, write_photo
from probes import INLINE


def found(response):
    assert response.status_code == 200, response.text
    return [(hit["rank"], hit["key"], hit["distance"], hit["id"]) for hit in response.json()["hits"]]


def post(client, path="/api/search", **content):
    return client.post(path, content=json.dumps(content), headers={"Content-Type": "application/json"})


def upload(client, image, *more, **options):
    files = [("image", image), *more]
    return client.post("/api/search/upload", files=files, data={"options": json.dumps(options)})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 3, "exact": True},
        {"method": "som-dwt:neighbors=4", "k": 30},
        {"max_distance": 0.9},
        {"where": ["width>=800", "taken=2020-05"]},
        {"region": [10, 10, 40, 30]},
    ],
    ids=str,
)
def test_key_id_and_upload_give_the_hits_of_python(client, photos, options):
    key = photos.keys()[5]
    expected = photos.search(key, **options)
    assert expected
    assert found(post(client, key=key, **options)) == expected
    assert found(post(client, id=photos[key].id, **options)) == expected
    with open(key, "rb") as file:
        assert found(upload(client, file.read(), **options)) == expected


def test_marks_folders_and_exclusions_take_keys_or_ids(client, photos, folder):
    query, liked, unliked, excluded = photos.keys()[0:48:12]
    under = str(folder / "coffee")
    expected = photos.search(query, like=[liked], unlike=[unliked], exclude=[excluded], under=under)
    options = {"like": [liked], "unlike": [photos[unliked].id], "exclude": [excluded, photos[excluded].id]}
    assert found(post(client, key=query, under=under, **options)) == expected
    assert found(post(client, like=[query, liked])) == photos.search(like=[query, liked])


def test_a_folder_can_be_excluded(client, photos, folder):
    query, excluded = photos.keys()[0], [str(folder / "astronaut"), str(folder / "coffee") + "/"]
    assert found(post(client, key=query, exclude=excluded, k=99)) == photos.search(
        query, 99, exclude=excluded
    )
    assert len(found(post(client, key=query, exclude=excluded, k=99))) < len(photos)


@pytest.mark.parametrize("name", ["gone", "/no/such/folder", "*.jpg", ".", "", __file__, 10**30, -1])
def test_an_exclusion_that_names_nothing_is_refused(client, name):
    response = post(client, id=0, exclude=[name])
    assert response.status_code == 422
    assert response.json()["detail"].startswith("cannot exclude")


def test_an_offline_folder_and_a_removed_image_can_be_excluded(connect, build, tmp_path):
    keys = [str(write_photo(tmp_path / "root" / name / "x.jpg", number)) for number, name in enumerate("abc")]
    collection = build(tmp_path / "root")
    removed = collection[keys[2]].id
    collection.remove(keys[2])
    (tmp_path / "root").rename(tmp_path / "away")
    hits = found(post(connect(collection), key=keys[0], exclude=[str(tmp_path / "root/a"), removed]))
    assert [hit[1] for hit in hits] == [keys[1]]


def test_no_filter_of_an_upload_displaces_another(client, photos, folder):
    def send(options, **fields):
        data = {"options": json.dumps(options), **fields}
        return client.post("/api/search/upload", files={"image": jpeg(0)}, data=data)

    first, second = (hit.key for hit in photos.search(jpeg(0), 2))
    both = send({"exclude": [first], "where": ["width<800"]}, exclude=second, where="width>0", k=99)
    assert found(both) == photos.search(jpeg(0), 99, exclude=[first, second], where="width<800")
    folders = [str(folder / "coffee"), str(folder / "rocket")]
    assert (
        send({}, under=folders).status_code
        == send({"under": folders[0]}, under=folders[1]).status_code
        == 422
    )


@pytest.mark.parametrize("huge", [10**400, -(10**400), 2**63])
def test_a_huge_number_is_obeyed_or_refused(client, huge):
    requests = [
        {"id": 0, "region": [0, 0, huge, huge]},
        {"id": 0, "region": [huge, 0, 1, 1]},
        {"id": 0, "k": huge},
        {"id": 0, "like": [huge]},
        {"id": 0, "unlike": [[huge]]},
        {"id": 0, "where": [f"taken>{huge}"]},
        {"id": 0, "method": f"som-dwt:neighbors={huge}"},
        {"id": huge},
        {"vector": [huge]},
    ]
    for request in requests:
        assert post(client, **request).status_code in (404, 422)
    for request in ({"max_distance": huge}, {"where": [f"size>{huge}MB"]}, {"where": [f"width<{huge}"]}):
        assert post(client, id=0, **request).status_code in (200, 422)
    assert upload(client, jpeg(0), region=[0, 0, huge, 1]).status_code == 422
    assert post(client, "/api/browse", cell=huge).status_code == 422
    assert client.get(f"/api/images/{huge}/thumbnail").status_code == 404


def test_an_upload_takes_its_options_as_fields_too(client, photos, folder):
    def send(**fields):
        return client.post("/api/search/upload", files={"image": jpeg(200)}, data=fields)

    options = {"k": 3, "under": str(folder / "coffee"), "where": ["width>1", "height>1"], "exact": True}
    expected = photos.search(jpeg(200), region=(5, 5, 40, 30), like=photos.keys()[:1], **options)
    for region in ("5,5,40,30", [5, 5, 40, 30]):
        assert found(send(region=region, options='{"like": [0], "k": 9}', **options)) == expected
    for name, value in [("top", 3), ("k", "many"), ("region", "1,2"), ("max_distance", "nan")]:
        response = send(**{name: value})
        assert (response.status_code, response.json()["detail"].split(":")[0]) == (422, name)


def test_uploads_can_steer(client, photos):
    response = upload(client, jpeg(200), ("like", jpeg(201)), ("unlike", jpeg(202)), k=5)
    assert found(response) == photos.search(jpeg(200), 5, like=[jpeg(201)], unlike=[jpeg(202)])


def test_words_go_to_the_method_that_understands_them(client, photos, color_words):
    assert client.get("/api/overview").json()["text_methods"] == ["histogram"]
    assert found(post(client, text="gray", k=4)) == photos.search_text("gray", 4)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_a_key_that_is_not_utf8_goes_there_and_back(client, photos, odd_key):
    under = odd_key.rpartition("/")[0]
    response = post(client, key=odd_key, under=under, details=True)
    assert response.content.isascii()
    (hit,) = response.json()["hits"]
    assert hit["key"] == hit["image"]["key"] == odd_key
    assert hit["image"]["label"].endswith('\\n"caf\\udce9".jpg')
    assert hit["image"]["metadata"] == {"note": "<script>alert(1)</script>", "score": "inf"}
    assert found(upload(client, jpeg(0), under=under)) == photos.search(jpeg(0), under=under)


def test_own_vectors_are_searched_by_vector_or_key(connect, vectors):
    client = connect(vectors)
    assert found(post(client, vector=[3, 4], k=2)) == [(1, "row 1", 0, 1), (2, "row 0", 5, 0)]
    assert found(post(client, key="row 19", k=2)) == vectors.search(Key("row 19"), 2)
    assert client.get("/api/overview").json()["has_pictures"] is False
    assert client.get("/api/images/0/thumbnail").status_code == 404
    assert client.get("/api/folders").json() == []
    for response in (upload(client, jpeg(0)), post(client, vector=[1]), client.get("/api/duplicates")):
        assert response.status_code == 422


def test_more_matches_than_the_limit_are_cut_and_flagged(connect, vectors, monkeypatch):
    monkeypatch.setattr(search, "MAX_HITS", 5)
    client = connect(vectors)
    for distance, truncated in [(20, False), (25, True)]:
        results = post(client, vector=[0, 0], max_distance=distance).json()
        assert (len(results["hits"]), results["truncated"]) == (5, truncated)


def test_a_path_outside_the_index_is_never_read(client, photos, tmp_path):
    secret = str(write_photo(tmp_path / "secret.jpg", 0))
    for request in ({"key": secret}, {"like": [secret]}, {"key": photos.keys()[0], "unlike": [secret]}):
        response = post(client, **request)
        assert response.status_code == 404
        assert "not a key of the index" in response.json()["detail"]


def test_a_request_cannot_point_a_method_at_a_path(connect, build, monkeypatch):
    monkeypatch.setattr(methods, "DEFINED", methods.DEFINED.copy())
    monkeypatch.setattr("lookalike.methods.registry.DEFINED", methods.DEFINED)

    @dataclass(frozen=True)
    class Weighted(Histogram):
        name = "weighted"
        model_folder: str | None = None

    client = connect(build({"a": jpeg(0)}, [Weighted()]))
    assert found(post(client, key="a", method="weighted"))
    for method, cause in [("weighted: model-folder=x", "cannot be set"), ("neural:model=x", "has no method")]:
        assert cause in post(client, key="a", method=method).json()["detail"]


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({}, 422, "needs an image"),
        ({"id": 0, "text": "a"}, 422, "only one of"),
        ({"id": 10**30}, 404, "no image"),
        ({"id": 0, "k": 0}, 422, "k: "),
        ({"id": 0, "top": 3}, 422, "top: "),
        ({"id": 0, "max_distance": float("nan")}, 422, "finite"),
        ({"id": 0, "where": ["colour=red"]}, 422, "no field 'colour'"),
        ({"id": 0, "under": "~\0"}, 422, "absolute"),
        ({"id": 0, "region": [0, 0, 900, 50]}, 422, "goes outside"),
        ({"id": 0, "method": "fisher"}, 422, "histogram, som-dwt"),
        ({"key": "~\ud800\0"}, 404, "not a key"),
        ({"text": "a bus"}, 422, "--method semantic"),
        ({"id": 0, "like": [[1, 2]]}, 422, "these have 2"),
        ({"id": 0, "unlike": [[1]]}, 422, "these have 1"),
        ({"vector": [1e300] * 3}, 422, "vector"),
    ],
    ids=repr,
)
def test_a_bad_search_is_told_its_cause(client, request_, status, cause):
    response = post(client, **request_)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("image", "options", "status", "cause"),
    [
        (b"", "{}", 415, "empty"),
        (b"<svg/>", "{}", 415, "not an image"),
        (jpeg(0)[:900], "{}", 422, "truncated"),
        (jpeg(0), "k=3", 422, "options must be a JSON object"),
        (jpeg(0), "[" * 100_000, 422, "options must be a JSON object"),
        (jpeg(0), '{"k": "many"}', 422, "options.k: "),
    ],
    ids=range(6),
)
def test_a_bad_upload_is_told_its_cause(client, image, options, status, cause):
    response = client.post("/api/search/upload", files={"image": image}, data={"options": options})
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_json_without_its_content_type_is_told_so(client):
    response = client.post("/api/search", data={"id": "1"})
    assert "Content-Type: application/json" in response.json()["detail"]


def test_a_hit_has_the_names_of_python(client, odd_key, photos):
    (hit,) = client.post("/api/search", json={"id": photos[odd_key].id, "k": 1}).json()["hits"]
    assert hit["metadata"] == {"note": "<script>alert(1)</script>", "score": "inf"}
    assert [hit[name] for name in ("verified", "box", "time", "page")] == [None] * 4


def test_verified_hits_and_their_boxes_are_those_of_python(tmp_path, connect):
    query = jpeg(6, (320, 240))
    with Collection.create(tmp_path / "index", "objects") as photos:
        photos.add({str(number): jpeg(number, (320, 240)) for number in range(3)}, **INLINE)
        expected = [(hit.verified, hit.box and list(hit.box)) for hit in photos.search(query)]
        hits = upload(connect(photos), query).json()["hits"]
    assert [(hit["verified"], hit["box"]) for hit in hits] == expected
    assert [verified for verified, _ in expected] == [True, False, False]
