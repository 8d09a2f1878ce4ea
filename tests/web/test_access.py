import pytest

from lookalike.errors import InvalidInputError
from lookalike.web import Access
from lookalike.web.server import access_for

TOKEN = "correct-horse-battery"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8765"}, 200),
        ({"Host": "[::1]:8765", "Origin": "http://[::1]:8765"}, 200),
        ({"Host": "LOCALHOST", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:1@other.example"}, 403),
        ({"Host": "192.0.2.7"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
    ids=str,
)
def test_only_its_own_host_and_origin_are_served(client, headers, status):
    assert client.get("/api/images/0/thumbnail", headers=headers).status_code == status


def test_another_site_may_link_to_the_page_but_not_frame_it(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert response.status_code == 200
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= {
        *response.headers["content-security-policy"].split("; ")
    }


def test_static_files_do_not_lead_out_of_their_folder(client):
    assert client.get("/static/js/main.js").status_code == 200
    for path in ("/static/%2e%2e/app.py", "/static/%00", "/static/" + "a" * 300):
        assert client.get(path).status_code == 404


def test_a_token_guards_every_route_but_health(connect, photos):
    client = connect(photos, Access(TOKEN))
    paths = client.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()["paths"]
    for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xe9"}):
        open_paths = {
            path
            for path, verbs in paths.items()
            for verb in verbs
            if client.request(verb, path.format(id=0), headers=headers).status_code != 401
        }
        assert open_paths == {"/api/health"}


def test_signing_in_sets_a_cookie_that_is_not_the_token(connect, photos):
    client = connect(photos, Access(TOKEN))
    cookie = client.post("/api/session", headers={"Authorization": f"Bearer {TOKEN}"}).headers["set-cookie"]
    assert TOKEN not in cookie
    assert {"HttpOnly", "SameSite=strict"} <= {*cookie.split("; ")}
    assert client.get("/api/info").status_code == 200


@pytest.mark.parametrize(
    ("host", "token", "names"),
    [
        ("0.0.0.0", None, []),
        ("", None, []),
        ("::", None, []),
        ("192.0.2.7", None, []),
        ("127.0.0.1", None, ["photos.example"]),
        ("0.0.0.0", "short", []),
    ],
)
def test_reaching_beyond_loopback_needs_a_good_token(host, token, names):
    with pytest.raises(InvalidInputError, match="token"):
        access_for(host, token, names)


def test_an_exposed_server_answers_to_addresses_and_its_given_names(connect, photos):
    client = connect(photos, access_for("0.0.0.0", TOKEN, ["Photos.example"]))
    for host, status in [("192.0.2.7:8765", 200), ("photos.example", 200), ("other.example", 403)]:
        headers = {"Host": host, "Origin": f"https://{host}", "Authorization": f"Bearer {TOKEN}"}
        assert client.get("/api/info", headers=headers).status_code == status
