import json
import os
import shutil
import time

import pytest

from children import search_for_duplicates_in_this_process
from lookalike.errors import InvalidInputError
from lookalike.web import Access, create_app
from probes import INLINE

TOKEN, READ_TOKEN = "a" * 16, "b" * 16


def finished(client, route):
    while (job := client.get(f"/api/duplicates{route}").json())["state"] == "running":
        time.sleep(0.01)
    return job


@pytest.fixture
def aside(tmp_path):
    return tmp_path / "aside"


@pytest.fixture
def client(connect, copies, aside, monkeypatch):
    search_for_duplicates_in_this_process(monkeypatch)
    client = connect(copies, Access(TOKEN, read_token=READ_TOKEN), set_aside=aside)
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    client.post("/api/duplicates")
    return client


def test_only_what_was_shown_is_moved(client, copies):
    shown = finished(client, "")
    twins = next(group for group in shown["groups"] if group["keys"][0].endswith("a.jpg"))
    copies.mark_file(twins["keys"][1], "keep")
    for stale in ({"revision": shown["revision"]}, {"group": twins["place"], "revision": twins["revision"]}):
        assert client.post("/api/duplicates/set-aside", json=stale).status_code == 409

    filters = {"where": ["width>200"], "under": os.path.dirname(twins["keys"][0])}
    shown = client.get("/api/duplicates", params={"filters": json.dumps(filters)}).json()
    assert [group["keys"] for group in shown["groups"]] == [twins["keys"][::-1]]
    assert client.post("/api/duplicates/set-aside", json=filters | {"revision": shown["revision"]}).is_success
    assert finished(client, "/moves")["moved"] == 1
    assert list(map(os.path.exists, twins["keys"])) == [False, True]
    assert (finished(client, "")["total"], finished(client, "")["outdated"]) == (2, False)


def test_a_protected_folder_keeps_its_files(connect, copies, aside, tmp_path, monkeypatch):
    search_for_duplicates_in_this_process(monkeypatch)
    (archive := tmp_path / "copies/archive").mkdir()
    with pytest.raises(InvalidInputError, match="cannot protect"):
        create_app(copies, keep_in=[archive])
    kept = shutil.copy(spare := tmp_path / "copies/alone.jpg", archive / "alone (1).jpg")
    copies.add(kept, **INLINE)
    (client := connect(copies, set_aside=aside, keep_in=[archive])).post("/api/duplicates")
    shown = finished(client, "")
    (group,) = (group for group in shown["groups"] if group["keys"] == [str(kept), str(spare)])
    assert ("protected" in group["why"], "protected" in group["members"][1]["loss"]) == (True, True)
    client.post("/api/duplicates/set-aside", json={"revision": shown["revision"]})
    assert (finished(client, "/moves")["state"], kept.exists(), spare.exists()) == ("done", True, False)


def test_no_reader_and_no_other_site_moves_a_file(client, aside):
    body = {"revision": finished(client, "")["revision"]}
    for headers in (
        {"Authorization": f"Bearer {READ_TOKEN}"},
        {"Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        for route in ("set-aside", "put-back", "prepare", "marks"):
            assert client.post(f"/api/duplicates/{route}", json=body, headers=headers).status_code == 403
    as_a_form = {"content": json.dumps(body), "headers": {"Content-Type": "text/plain"}}
    assert client.post("/api/duplicates/set-aside", **as_a_form).status_code == 422
    assert not aside.exists()


def test_the_folder_is_named_and_checked_when_the_server_starts(connect, copies, tmp_path):
    for route, body in (("set-aside", {"revision": ""}), ("put-back", {})):
        assert "--set-aside" in connect(copies).post(f"/api/duplicates/{route}", json=body).json()["detail"]
    with pytest.raises(InvalidInputError, match="holds other files"):
        create_app(copies, set_aside=tmp_path / "copies")
