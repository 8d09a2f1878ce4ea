import csv
import io
import os
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from lookalike.duplicates import review
from lookalike.errors import StorageError
from photos import jpeg


def finished(client):
    assert client.post("/api/duplicates").status_code == 202
    while (findings := client.get("/api/duplicates").json())["state"] == "running":
        time.sleep(0.05)
    return findings


def groups_of(client, **parameters):
    return [group["keys"] for group in client.get("/api/duplicates", params=parameters).json()["groups"]]


def exported(client):
    return list(csv.DictReader(io.StringIO(client.get("/api/duplicates/export").content.decode("utf-8-sig"))))


@pytest.fixture
def client(connect, copies):
    return connect(copies)


def test_groups_are_those_of_python_in_pages(client, copies):
    assert client.get("/api/duplicates").json()["state"] == "idle"
    assert client.get("/api/duplicates/export").status_code == 409
    findings, expected = finished(client), copies.duplicates()
    assert (findings["total"], findings["frees"], findings["outdated"]) == (3, expected.frees, False)
    after = client.get("/api/duplicates?limit=2").json()["next"]
    assert groups_of(client, limit=2) + groups_of(client, after=after) == [g.keys for g in expected.groups]


def test_a_dismissal_lasts_and_can_be_undone(client, copies):
    first, *others = finished(client)["groups"]
    selection = {"images": [member["image"]["id"] for member in first["members"]]}
    assert client.post("/api/duplicates/dismiss", json=selection).status_code == 204
    assert (
        groups_of(client)
        == [group["keys"] for group in others]
        == [g.keys for g in copies.duplicates().groups]
    )
    assert len(exported(client)) == 4
    assert client.post("/api/duplicates/restore", json=selection).status_code == 204
    assert len(groups_of(client)) == len(copies.duplicates().groups) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_names_stay_text_in_the_export(client):
    finished(client)
    keys = [row["key"] for row in exported(client)]
    assert {"'=cmd|x", "' @sum"} <= set(keys)
    assert any(key.endswith('\\n"caf\\udce9".jpg') for key in keys)
    assert len(client.get("/api/duplicates/export").text.splitlines()) == 1 + len(keys) == 7


def test_no_copy_is_listed_once_its_best_file_has_gone(client):
    best = next(group for group in finished(client)["groups"] if group["kind"] == "copy")["keys"][0]
    os.remove(best)
    assert client.get("/api/duplicates").json()["outdated"]
    assert len(groups_of(client)) == 2
    assert "copy" not in {row["kind"] for row in exported(client)}


def test_a_reload_looks_only_at_the_files_shown_and_those_in_changed_folders(client, monkeypatch):
    first, second, _ = (group["keys"] for group in finished(client)["groups"])
    seen, problem_with = [], review.problem_with
    monkeypatch.setattr(review, "problem_with", lambda item: seen.append(item.key) or problem_with(item))
    assert groups_of(client, limit=1) == [first]
    assert set(filter(os.path.isfile, seen)) <= set(first)
    os.remove(second[0])
    assert [client.get("/api/duplicates?limit=1").json()["total"] for _ in range(2)] == [2, 2]


def test_the_search_runs_once_holds_nothing_up_and_tells_its_failure(client, monkeypatch):
    release, runs = threading.Event(), []

    def run(*arguments):
        runs.append(arguments)
        release.wait()
        raise StorageError("the disk is full")

    monkeypatch.setattr("lookalike.web.review.runs.Child", lambda *_: SimpleNamespace(result=run, stop=int))
    assert [client.post("/api/duplicates").json()["state"] for _ in range(3)] == ["running"] * 3
    assert client.post("/api/search", json={"id": 0}).status_code == 200
    release.set()
    while (findings := client.get("/api/duplicates").json())["state"] == "running":
        time.sleep(0.01)
    assert (findings["state"], findings["problem"], len(runs)) == ("failed", "the disk is full", 1)


def test_an_upload_finds_its_original(client, tmp_path):
    response = client.post("/api/duplicates/originals/upload", files={"image": jpeg(2, (240, 180))})
    assert [match["key"] for match in response.json()["matches"]] == [str(tmp_path / "copies/alone.jpg")]


def test_an_index_without_landmarks_is_left_as_it_is(connect, photos):
    client = connect(photos)
    assert [client.post("/api/duplicates").json()["state"] for _ in range(2)] == ["unprepared"] * 2
    response = client.post("/api/duplicates/originals/upload", files={"image": jpeg(0)})
    assert "lookalike duplicates" in response.json()["detail"]
