import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from lookalike.web import load
from photos import jpeg


@pytest.fixture
def connection(listen, photos):
    with closing(HTTPConnection(urlsplit(listen(photos)).netloc)) as connection:
        yield connection


def announce(connection, path, length):
    connection.request("POST", path, headers={"Content-Length": length, "Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, json.load(response)["detail"]


@pytest.mark.parametrize(("path", "limit"), [("/api/search/upload", 100), ("/api/search", 1)])
def test_too_large_a_body_is_refused_before_it_is_sent(connection, path, limit):
    status, detail = announce(connection, path, limit * 10**6 + 1)
    assert status == 413
    assert f"{limit}.0 MB" in detail


def test_a_body_that_gives_no_length_is_counted(connection):
    connection.request(
        "POST", "/api/search", iter([b" " * 100_000] * 11), {"Content-Type": "application/json"}
    )
    assert connection.getresponse().status == 413


def test_a_body_that_never_comes_is_given_up(connection, monkeypatch):
    monkeypatch.setattr(load, "SILENT_SECONDS", 0.05)
    assert announce(connection, "/api/search", 10)[0] == 408


def test_bodies_past_the_shared_budget_get_503_and_give_their_share_back(client, monkeypatch):
    monkeypatch.setattr(load, "BYTES_AT_ONCE", 10_000)
    assert client.post("/api/search/upload", files={"image": bytes(20_000)}).status_code == 503
    for _ in range(5):
        assert client.post("/api/search/upload", files={"image": jpeg(0)}).status_code == 200


def test_a_full_lane_gives_503_while_other_requests_go_on(client, monkeypatch):
    client.app.state.service.slow = load.Lane(threads=1, queue=2)
    release = threading.Event()
    monkeypatch.setattr("lookalike.render.renditions.Rendition.jpeg", lambda _: release.wait() and jpeg(0))
    with ThreadPoolExecutor(4) as threads:
        requests = [threads.submit(client.get, "/api/images/0/large") for _ in range(4)]
        try:
            refused = next(as_completed(requests)).result()
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert client.get("/api/health").json() == {"status": "ok"}
            assert client.post("/api/search", json={"id": 0}).status_code == 200
        finally:
            release.set()
    assert sorted(request.result().status_code for request in requests) == [200, 200, 200, 503]
    assert client.get("/api/images/0/large").status_code == 200
