"""What refusals say: commands that act on the served index, and no validator's words."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lookalike.cli import app
from lookalike.web import commands


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="it needs bash")
@pytest.mark.parametrize("name", ["plain", "Ann's $HOME; `x` *", "l'été", "two\nlines 'caf\udce9'"])
def test_a_shell_reads_the_path_of_the_index_back(name):
    command = commands.on_index("lookalike index --method x", [Path(f"/data/{name}")])
    script = f'lookalike() {{ printf "%s|" "$@"; }}; {command}'
    printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert printed == os.fsencode(f"index|--index|/data/{name}|--method|x|")


@pytest.mark.parametrize(
    "message", ["/a/lookalike index is gone", "my lookalike info.jpg", "lookalike reads it"]
)
def test_other_words_stay_as_they_are(message):
    assert commands.on_index(message, [Path("/data")]) == message


def test_over_shards_no_single_one_is_named():
    assert (
        commands.on_index("Run: lookalike index", [Path("a"), Path("b")])
        == "Run: lookalike index --index SHARD"
    )


def test_each_known_verb_takes_an_index():
    for verb in set(commands.VERBS) & set(app.commands):
        assert any("--index" in option.opts for option in app.commands[verb].params)


def test_a_refusal_names_the_served_index(client, photos):
    detail = client.post("/api/search", json={"text": "a cat"}).json()["detail"]
    assert detail.endswith(f"lookalike index {commands.index_option([photos.path])} --method semantic")


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ({"id": 1.5}, "id: must be a whole number"),
        ({"id": 1, "k": 0}, "k: must be at least 1"),
        ({"id": 1, "k": 10**6}, "k: must be at most 10,000"),
        ({"id": 1, "region": [1]}, "region: must list at least 4"),
        ({"id": 1, "colour": 1}, "colour: there is no such option"),
        ({"like": [0] * 65}, "like: may list at most 64"),
    ],
)
def test_a_flaw_is_put_in_plain_words(client, body, detail):
    assert client.post("/api/search", json=body).json() == {"detail": detail}
