"""What every image method must do. A new file in `methods/` joins by itself."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lookalike import Collection, Key
from lookalike.methods.registry import method_class, method_names
from photos import crop, jpeg

# The neural methods need downloads, and have suites of their own.
METHODS = [
    name
    for name in method_names()
    if method_class(name).__module__.startswith("lookalike.")
    and name not in ("vectors", "neural", "semantic")
]
OUTSIDER = 1000


def pairs(hits):
    return [(hit.key, hit.distance) for hit in hits]


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def photos(method, photo_folder, tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("index"), [method]) as collection:
        assert collection.add(photo_folder, workers=2).added == 36
        yield collection


def unknown_bytes(key):
    """The same picture under another hash, so that its vectors are extracted and not looked up."""
    return Path(key).read_bytes() + b"\0"


def test_an_image_finds_itself_first_at_distance_zero(photos):
    for key in photos:
        assert pairs(photos.search(unknown_bytes(key), k=1)) == [(key, pytest.approx(0, abs=1e-5))]


def queries_differ(photos):
    """Whether pixels make a better query than what the index stores of them."""
    return any(feature.queries_differ for feature in photos.methods[0].features)


def test_only_content_that_is_indexed_is_not_extracted(photos, monkeypatch):
    key = Key(photos.keys()[0]) if queries_differ(photos) else photos.keys()[0]
    monkeypatch.setattr("lookalike.search.extraction.decode", None)
    assert pairs(photos.search(key, k=1)) == [(key, 0)]
    with pytest.raises(TypeError):
        photos.search(unknown_bytes(key))


def test_pixels_find_their_file(photos):
    for key in photos.keys()[::5]:
        for pixels in (Image.open(key), np.asarray(Image.open(key))):
            (hit,) = photos.search(pixels, k=1)
            assert hit.key == key
            assert hit.distance == pytest.approx(0, abs=1e-5)


def test_path_bytes_and_key_give_identical_hits(photos):
    key = photos.keys()[3]
    stored, extracted = photos.search(Key(key)), photos.search(unknown_bytes(key))
    by_path = photos.search(Path(key))
    assert by_path == photos.search(Path(key).read_bytes())
    assert by_path[0] == stored[0] if queries_differ(photos) else by_path == stored
    assert pairs(extracted) == [(hit.key, pytest.approx(hit.distance, abs=1e-5)) for hit in by_path]


def test_hits_are_mostly_of_the_same_subject(photos):
    found = [(key, photos.search(unknown_bytes(key), k=1, exclude=[key])[0].key) for key in photos]
    assert all(key != hit for key, hit in found)
    assert np.mean([Path(key).parent == Path(hit).parent for key, hit in found]) > 0.6  # chance is 0.14


def test_k_past_the_size_gives_each_image_at_most_once(photos, method):
    hits = photos.search(jpeg(OUTSIDER), k=10**12)
    assert [hit.rank for hit in hits] == list(range(1, len({hit.key for hit in hits}) + 1))
    assert len(hits) == 36 or (method == "som-dwt" and hits)


def test_a_threshold_is_inclusive_and_returns_every_match(photos):
    everything = photos.search(jpeg(OUTSIDER), k=100)
    limit = sorted(hit.distance for hit in everything)[len(everything) // 2]
    within = photos.search(jpeg(OUTSIDER), max_distance=limit)
    assert set(pairs(within)) == {pair for pair in pairs(everything) if pair[1] <= limit}


def test_search_many_equals_search(photos):
    queries = [jpeg(OUTSIDER), crop(OUTSIDER + 1), photos.keys()[0]]
    assert photos.search_many(queries, k=5) == [photos.search(query, k=5) for query in queries]


@pytest.mark.parametrize("group_by", [None, "folder"])
def test_pages_tile_the_longer_list(photos, group_by):
    whole = photos.search(query := Key(photos.keys()[0]), 8, group_by=group_by)
    assert [hit for at in (0, 4) for hit in photos.search(query, 4, offset=at, group_by=group_by)] == whole
    assert not group_by or len({Path(hit.key).parent for hit in whole}) == len(whole)


def test_neighbours_are_what_a_search_without_the_image_gives(photos, photo_folder):
    found = dict(photos.neighbours(3, under=(folder := photo_folder / "coffee")))
    assert len(found) == 6
    assert found == {key: photos.search(Key(key), 3, under=folder, exclude=[key]) for key in found}


def test_a_region_searches_like_its_crop(photos):
    pixels = np.asarray(crop(OUTSIDER, (200, 150)))
    assert photos.search(pixels, region=(20, 30, 100, 80)) == photos.search(pixels[30:110, 20:120])


def test_liking_an_image_brings_it_closer(photos):
    liked = photos.keys()[-1]
    others = [key for key in photos if key != liked]
    plain, steered = (photos.search(jpeg(OUTSIDER), exclude=others, like=like) for like in ([], [liked]))
    assert steered[0].distance < plain[0].distance


def test_reopening_changes_nothing(photos):
    with Collection.open(photos.path) as reopened:
        assert reopened.search(jpeg(OUTSIDER)) == photos.search(jpeg(OUTSIDER))


def test_the_worker_count_changes_nothing(photos, method, photo_folder, tmp_path):
    with Collection.create(tmp_path / "index", [method]) as other:
        other.add(photo_folder, workers=1)
        assert other.search(jpeg(OUTSIDER), k=36) == photos.search(jpeg(OUTSIDER), k=36)


def test_empty_and_one_image_collections_work(method, tmp_path):
    with Collection.create(tmp_path / "index", [method]) as collection:
        assert collection.search(jpeg(0)) == []
        assert collection.search_many([jpeg(0)], like=[jpeg(1)]) == [[]]
        collection.add(jpeg(0), key="only", workers=1)
        assert [hit.key for hit in collection.search(jpeg(1))] == ["only"]
        assert collection.search(jpeg(1), exclude=["only"]) == []
        collection.remove("only")
        assert collection.search(jpeg(1)) == []


def test_degenerate_pictures_get_finite_vectors(method, tmp_path):
    odd = {
        "pixel": np.full((1, 1, 3), 200, np.uint8),
        "blank": np.zeros((80, 80, 3), np.uint8),
        "wide": np.asarray(crop(0, (500, 10))),
        "tall": np.asarray(crop(1, (10, 500))),
    }
    with Collection.create(tmp_path / "index", [method]) as collection:
        assert collection.add(odd, workers=1).added == 4
        for pixels in odd.values():
            assert collection.search(pixels, k=1)[0].distance == pytest.approx(0, abs=1e-3)
