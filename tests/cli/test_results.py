"""Several queries, CSV and `neighbours`."""

import csv
import io
import json
import os
from decimal import Decimal

import pytest
from click.testing import CliRunner

from lookalike import Collection, Key
from lookalike.cli import app
from lookalike.errors import InvalidInputError
from photos import jpeg, write_photo
from probes import INLINE


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["new/b.jpg", "new/deep/c.jpg", "a.jpg"]):
        write_photo(tmp_path / name, number)
    (tmp_path / "new/notes.txt").write_text("no image")
    fields = {"price": Decimal("-1.50"), "tags": ["é", "a,b"], "rank": "@home\nline"}
    with Collection.create(os.environ["LOOKALIKE_INDEX"], ["histogram"]) as collection:
        images = {f"={number}": jpeg(number) for number in range(6)}
        collection.add(images, metadata=lambda key: fields | {"sku": int(key[1]) // 2}, **INLINE)
        yield collection


def run(*arguments, expect=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result


def test_each_image_of_the_arguments_and_their_folders_is_a_query(shop, tmp_path):
    printed = json.loads(run("search", "a.jpg", "new", "--group-by", "sku", "--offset", "1", "--json").stdout)
    queries = ["a.jpg", str(tmp_path / "new/b.jpg"), str(tmp_path / "new/deep/c.jpg")]
    assert printed == [
        {"query": query, "hits": [hit.to_json() for hit in shop.search(query, group_by="sku", offset=1)]}
        for query in queries
    ]
    assert [hit["rank"] for hit in printed[0]["hits"]] == [2, 3]
    assert printed[0]["hits"][0]["metadata"]["price"] == -1.5


def test_a_query_that_cannot_be_read_stops_nothing(shop, tmp_path):
    (tmp_path / "new/bad.jpg").write_bytes(jpeg(0)[:300])
    result = run("search", "new", "--json", expect=1)
    assert len(json.loads(result.stdout)) == 2
    assert result.stderr.count("bad.jpg") == 1
    result = run("search", "gone.jpg", "a.jpg", "-k", "1", expect=1)
    assert "gone.jpg" in result.stderr
    assert result.stdout.split() == ["a.jpg:", "1", "0.0000", "=2"]


def test_text_stays_text_in_csv(shop):
    (row,) = csv.DictReader(io.StringIO(run("search", "a.jpg", "-k", "1", "--csv").stdout))
    assert (row["query"], row["rank"], row["key"], row["distance"]) == ("a.jpg", "1", "'=2", "0.0")
    assert (row["price"], row["tags"], row["metadata.rank"]) == ("-1.50", '["é", "a,b"]', "'@home\\nline")


def test_neighbours_has_rows_for_every_image(shop):
    rows = csv.DictReader(io.StringIO(run("neighbours", "-k", "2", "--csv").stdout))
    expected = [(key, hit.key) for key in shop for hit in shop.search(Key(key), 2, exclude=[key])]
    assert [(row["query"][1:], row["key"][1:]) for row in rows] == expected
    assert json.loads(run("neighbours", "--where", "sku>9", "--json").stdout) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new", "--csv", "--json"], "one of"),
        (["new", "--sheet", "hits.png"], "take one IMAGE"),
        (["new", "--where", "colour=red"], "no field"),
        (["default.index"], "no images in"),
    ],
)
def test_a_bad_request_is_refused_as_a_whole(shop, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        run("search", *arguments)
