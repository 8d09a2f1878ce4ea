import re
import signal
import socket
import subprocess
import sys
import time

import httpx
import psutil
import pytest

from photos import write_photo


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_it_serves_follows_another_process_and_stops_quietly(build, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    index = build(None).path
    command = [sys.executable, "-m", "lookalike", "serve", "--index", index, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            (url,) = re.findall(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())
            with httpx.Client(base_url=url, trust_env=False, timeout=None) as client:
                assert client.get("api/info").json()["images"] == 0
                path = write_photo(tmp_path / "new/one.jpg", 1)
                cli("index", path.parent, "--index", index, "--workers", 1)
                assert client.post("api/search", json={"id": 0}).json()["hits"][0]["key"] == str(path)
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_search_for_duplicates_ends_quietly_with_the_server(copies, ending):
    options = ["--index", copies.path, "--port", "0", "--cache-size", "0"]
    command = [sys.executable, "-m", "lookalike", "serve", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            (url,) = re.findall(r"http://\S+", server.stderr.readline())
            with httpx.Client(base_url=url, trust_env=False, timeout=None) as client:
                client.post("api/duplicates")
                family = psutil.Process(server.pid)
                # The search has then started workers of its own.
                while len(children := family.children(recursive=True)) < 4:
                    if client.get("api/duplicates").json()["state"] != "running":
                        break
                    time.sleep(0.02)
        finally:
            server.send_signal(getattr(signal, ending))
        assert server.stderr.read() == ""
    alive = psutil.wait_procs(children, timeout=30)[1]
    assert {child.status() for child in alive} <= {psutil.STATUS_ZOMBIE}


def test_a_port_that_is_taken_is_named(photos, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", "--index", photos.path, "--port", port, "--cache-size", 0, expect=1)
    assert f"cannot listen on port {port}" in result.stderr


def test_without_the_extra_it_says_what_to_install(photos):
    script = "import sys; sys.modules['fastapi'] = None; from lookalike.cli import main; main()"
    command = [sys.executable, "-c", script, "serve", "--index", photos.path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("error: The web server needs the extra 'web'")
