import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from lookalike import Collection
from lookalike.cli import app
from lookalike_indexes.database import Database
from photos import jpeg, write_photo
from probes import INLINE


@pytest.fixture
def photos(photo_folder):
    collection = Collection.create(os.environ["LOOKALIKE_INDEX"], ["histogram"])
    collection.add(photo_folder, **INLINE)
    return collection


def test_index_search_and_info_print_the_promised_json(cli, photo_folder, tmp_path):
    shutil.copytree(photo_folder, tmp_path / "pictures")
    (tmp_path / "pictures/bad.jpg").write_bytes(jpeg(0)[:500])
    built = cli("index", "pictures", "--json")
    report = json.loads(built.stdout)
    assert [report[name] for name in ("added", "updated", "moved", "removed", "unchanged")] == [
        36,
        0,
        0,
        0,
        0,
    ]
    assert report["failed"][0].keys() == {"key", "reason"}
    assert built.stderr.count("bad.jpg") == 1
    cli("index", "--strict", expect=1)
    info = json.loads(cli("info", "--json").stdout)
    assert (info["images"], info["methods"]) == (36, ["fisher"])
    hits = json.loads(cli("search", "pictures/coffee/002.jpg", "-k", 3, "--json").stdout)
    assert len(hits) == 3
    assert [hits[0][name] for name in ("rank", "key", "distance")] == [
        1,
        str(tmp_path / "pictures/coffee/002.jpg"),
        0,
    ]


def test_search_passes_every_option_on(cli, photos, photo_folder):
    query, liked, unliked, left_out = photos.keys()[:4]
    arguments = [
        "--like",
        liked,
        "--unlike",
        unliked,
        "--exclude",
        left_out,
        "--region",
        "5,5,60,50",
        "--exact",
    ]
    arguments += ["--where", "width>1", "--under", photo_folder / "astronaut", "--max-distance", 9]
    hits = photos.search(
        query,
        like=[liked],
        unlike=[unliked],
        exclude=[left_out],
        region=(5, 5, 60, 50),
        under=photo_folder / "astronaut",
    )
    printed = json.loads(cli("search", query, *arguments, "--json").stdout)
    assert [(hit["key"], hit["distance"]) for hit in printed] == [hit[1:3] for hit in hits]


def test_a_sheet_replaces_an_earlier_sheet_but_never_a_photo(cli, photos, tmp_path):
    for k in (1, 8):
        cli("search", photos.keys()[0], "-k", k, "--sheet", "hits.png")
    assert Image.open(tmp_path / "hits.png").width > 1000
    write_photo(tmp_path / "mine.jpg", 0)
    assert "did not draw it" in cli("search", photos.keys()[0], "--sheet", "mine.jpg", expect=2).stderr
    assert (tmp_path / "mine.jpg").read_bytes() == jpeg(0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names")
def test_odd_names_round_trip_through_json_and_stay_text_on_a_terminal(cli, tmp_path):
    name = os.fsdecode(b"\x1b[2J\xff\n\xc2\x9b")
    photo = write_photo(tmp_path / name / f"{name}.jpg", 0)
    (tmp_path / name / f"{name}.png").touch()
    results = [
        cli("index", name, "-m", "histogram"),
        cli("search", photo),
        cli("info"),
        cli("search", name, expect=1),
    ]
    for result in results:
        assert "\\x1b[2J\\udcff\\n\\x9b" in result.stdout + result.stderr
        assert not {"\x1b", "\x9b"} & set(result.stdout + result.stderr)
    assert json.loads(cli("search", photo, "--json").stdout)[0]["key"] == str(photo)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["info", "--index", "nowhere"], 1, "no index at"),
        (["index", "typo", "--index", "new"], 2, "typo does not exist"),
        (["index", "", "--index", "new"], 2, "is not a path"),
        (["index", ".", "-m", "vectors", "--index", "new"], 2, "from Python"),
        (["index", "--method", "sift"], 2, "no method 'sift'"),
        (["search", "corrupt.jpg"], 1, "corrupt.jpg"),
        (["search", "corrupt.jpg", "--region", "1,2"], 2, "X,Y,W,H"),
        (["search", "--text", "a bus"], 1, "index --method semantic"),
        (["search"], 2, "name an IMAGE"),
    ],
)
def test_a_failure_is_one_line(cli, photos, tmp_path, arguments, status, message):
    (tmp_path / "corrupt.jpg").write_bytes(jpeg(0)[:700])
    result = cli(*arguments, expect=status)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert message in result.stderr
    assert not (tmp_path / "new").exists()


def test_a_second_writer_is_refused_while_readers_go_on(cli, photos):
    with Database(photos.path).writer():
        assert cli("index", expect=1).stderr.startswith("error: another build is writing")
        assert len(cli("search", photos.keys()[0]).stdout.splitlines()) == 10


def test_check_finds_damage_and_repairs_it(cli, photos):
    before = cli("search", photos.keys()[0]).stdout
    photos.close()
    (segment,) = photos.path.glob("segments/*")
    segment.write_bytes(segment.read_bytes()[:100])
    assert "check --repair" in cli("info", expect=1).stderr
    assert segment.name in cli("check", expect=1).stdout
    assert json.loads(cli("check", "--repair", "--json").stdout)["ok"]
    assert cli("search", before.split()[2]).stdout == before


def test_remove_relocate_and_retrain(cli, photos, photo_folder, tmp_path):
    shutil.copytree(photo_folder, tmp_path / "mounted")
    assert cli("relocate", photo_folder, "mounted").stdout == "moved 36 images\n"
    assert cli("remove", "mounted/coffee", "mounted/ihc/004.jpg").stdout == "removed 7 images\n"
    cli("retrain")
    assert len(photos) == 29


def test_the_demo_needs_no_argument_and_leaves_the_default_index_alone(cli, tmp_path):
    hits = json.loads(cli("demo", "--json").stdout)
    assert all(hit["key"].startswith("temple/") and hit["verified"] for hit in hits[:5])
    assert [path.name for path in tmp_path.iterdir()] == ["lookalike-demo.png"]


@pytest.mark.parametrize("command", app.commands)
def test_every_command_has_an_example_and_a_place_in_the_manual(command):
    assert f"  lookalike {command}" in app.commands[command].help
    assert f"lookalike {command}" in (Path(__file__).parents[2] / "docs/cli.md").read_text()
