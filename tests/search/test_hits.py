import json
import pickle
import shutil
from datetime import datetime

import pytest

from lookalike import Collection, Key
from photos import jpeg
from probes import INLINE

FIELDS = {"stars": 5, "seen": datetime(2024, 3, 1), "score": float("inf")}


@pytest.fixture
def photos(tmp_path):
    collection = Collection.create(tmp_path / "default.index", "histogram")
    collection.add({"a": jpeg(0), "b": jpeg(1)}, **INLINE)
    collection.set_metadata("a", FIELDS)
    return collection


def test_a_hit_has_its_metadata_and_still_unpacks_into_four(photos):
    first, second = photos.search(Key("a"))
    assert (first.metadata, second.metadata) == (FIELDS, {})
    assert (first.verified, first.box, first.time, first.page) == (None,) * 4
    assert tuple(first) == (1, "a", 0, photos["a"].id)
    assert [hits[0].metadata for hits in photos.search_many([Key("b"), Key("a")])] == [{}, FIELDS]


def test_a_search_reads_no_metadata_until_it_is_asked_for(photos, monkeypatch):
    monkeypatch.setattr("lookalike.search.details.LazyMetadata.read", None)
    assert [hit.key for hit in photos.search(Key("a"))] == ["a", "b"]


@pytest.mark.parametrize(
    "change",
    [
        lambda photos: photos.remove("a"),
        lambda photos: photos.set_metadata("a", {"stars": 1}),
        lambda photos: (photos.close(), shutil.rmtree(photos.path)),
    ],
)
def test_a_hit_keeps_the_metadata_that_its_search_saw(photos, change):
    hit = photos.search(Key("a"))[0]
    change(photos)
    assert hit.metadata == FIELDS


def test_an_image_that_another_writer_has_removed_has_no_metadata(photos):
    hit = photos.search(Key("a"))[0]
    Collection.open(photos.path).remove("a")
    assert hit.metadata == {}


def test_hits_can_be_pickled(photos):
    copy = pickle.loads(pickle.dumps(hits := photos.search(Key("a"))))
    assert (copy, copy[0].metadata) == (hits, FIELDS)


def test_hits_show_after_closing_without_opening_the_index_again(photos, monkeypatch):
    hits = photos.search(Key("a"))
    before = hits._repr_html_()
    photos.close()
    monkeypatch.setattr("lookalike_indexes.database.Database.__init__", None)
    assert hits._repr_html_() == before
    assert before.startswith("<img")


def test_the_command_gives_the_same_names_in_strict_json(photos, cli):
    (hit,) = json.loads(cli("search", "a", "-k", 1, "--json").stdout, parse_constant=pytest.fail)
    metadata = {"stars": 5, "seen": "2024-03-01T00:00:00", "score": "inf"}
    unset = dict.fromkeys(["verified", "box", "time", "page"])
    assert hit == {"rank": 1, "key": "a", "distance": 0, "id": 0, "metadata": metadata, **unset}


def test_a_misspelt_option_is_refused(photos):
    with pytest.raises(TypeError, match="wehre"):
        photos.search(Key("a"), wehre="stars=5")
