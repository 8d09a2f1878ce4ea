import os

import pytest

from lookalike.cli import app
from lookalike.cli.wildcards import expanded


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("index . --exclude *.gif", "index . --exclude *.gif"),
        ("index --exclude=*.gif *.gif", "index --exclude=*.gif a.gif b.gif"),
        ("index --json ?.gif --exclude a* *.png", "index --json a.gif b.gif --exclude a* *.png"),
        ("search [a].jpg [a].j* https://host/a.jpg?b", "search [a].jpg [a].jpg https://host/a.jpg?b"),
        ("index ~/b ~b -i ~/c", "index HOME/b ~b -i HOME/c"),
        ("", ""),
    ],
)
def test_wildcards_are_expanded_in_arguments_but_not_in_the_values_of_options(
    tmp_path, monkeypatch, typed, meant
):
    monkeypatch.chdir(tmp_path)
    for name in ("a.gif", "b.gif", "a.jpg", "[a].jpg"):
        (tmp_path / name).touch()
    home = os.path.expanduser("~")
    assert list(expanded(app, typed.split())) == [word.replace("HOME", home) for word in meant.split()]
