from concurrent.futures import ThreadPoolExecutor

import numpy as np

from photos import jpeg, write_photos


def keys_of(client, **request):
    keys, after = [], -1
    while after is not None:
        page = client.post("/api/browse", json={**request, "after": after, "limit": 25}).json()
        keys += [image["key"] for image in page["images"]]
        after = page["next"]
    assert page["total"] == len(keys)
    return keys


def test_pages_cover_the_collection_once(client, photos):
    assert keys_of(client) == photos.keys()


def test_filters_narrow_the_pages(client, folder):
    assert keys_of(client, where=["taken>=2020"]) == [str(folder / "large.jpg")]
    assert sorted(keys_of(client, under=str(folder / "ihc"))) == sorted(map(str, folder.glob("ihc/*")))


def test_an_image_has_its_details(client, photos, folder):
    path = folder / "large.jpg"
    image = client.get(f"/api/images/{photos[path].id}").json()
    assert (image["width"], image["height"], image["size"]) == (800, 600, path.stat().st_size)
    assert (image["format"], image["taken"]) == ("jpeg", "2020-05-17T10:30:00")


def test_folders_are_counted_from_the_one_that_holds_them_all(client, folder):
    expected = {str(each): len(list(each.rglob("*.jpg"))) for each in [folder, *folder.glob("*/")]}
    assert {each["path"]: each["images"] for each in client.get("/api/folders").json()} == expected
    assert [each["path"] for each in client.get("/api/folders?contains=ROCK").json()] == [
        str(folder / "rocket")
    ]


def test_each_image_lies_in_its_cell_of_the_map(client, photos):
    keys, places = photos.features("som-dwt", feature=0)
    cells = client.post("/api/map", json={}).json()["cells"]
    assert len(cells) == 9
    for number, cell in enumerate(cells):
        members = np.array(keys)[places[:, 0] == number].tolist()
        assert keys_of(client, cell=number) == members
        assert cell["count"] == len(members)
        assert len(cell["samples"]) == min(9, len(members))
        assert set(cell["samples"]) <= {photos[key].id for key in members}
    assert client.post("/api/browse", json={"cell": 9}).status_code == 422


def test_an_index_without_a_map_says_how_to_add_one(connect, build):
    assert "--method som-dwt" in connect(build(None)).post("/api/map", json={}).json()["detail"]


def test_an_empty_index_answers_and_then_follows_a_build(connect, build, tmp_path):
    collection = build(None, ["som-dwt"])
    client = connect(collection)
    assert keys_of(client) == keys_of(client, cell=0) == []
    assert client.post("/api/search/upload", files={"image": jpeg(0)}).json()["hits"] == []
    assert {cell["count"] for cell in client.post("/api/map", json={}).json()["cells"]} == {0}
    assert client.get("/api/folders").json() == []

    keys = write_photos(tmp_path / "new", range(5))
    with ThreadPoolExecutor(1) as executor:
        type(collection).open(collection.path).add(tmp_path / "new", executor=executor)
    assert sorted(keys_of(client)) == sorted(keys)
    assert client.get("/api/info").json()["images"] == client.get("/api/overview").json()["images"] == 5
