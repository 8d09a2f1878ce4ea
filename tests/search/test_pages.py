"""One hit for each value of a field, pages of hits, and every image's neighbours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from films import shots, write_video
from lookalike import Collection, Fisher, Histogram, Key
from lookalike.errors import InvalidInputError
from lookalike_indexes.segments.segment import Segment
from photos import jpeg, write_photos
from probes import INLINE

METHODS = ["diffused", "two-layer:words=8,shortlist=8"]  # the contract's tests take every other
ROWS = 600


@dataclass(frozen=True)
class Diffused(Fisher):
    """`fisher`'s re-ranking, on a feature that needs no fitting."""

    name = "diffused"

    @property
    def features(self):
        return Histogram().features


@pytest.fixture(autouse=True)
def no_copies(monkeypatch):
    """Histograms are so close that all would stay in plain order."""
    monkeypatch.setattr("lookalike.methods.fisher.COPY_DISTANCE", 0)


def keys(hits):
    return [hit.key for hit in hits]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Views of products. Every seventh row has no `sku`."""
    random = np.random.default_rng(0)
    products = random.integers(50, size=ROWS)
    vectors = np.float32(random.normal(size=(50, 8))[products] + 0.2 * random.normal(size=(ROWS, 8)))
    skus = [f"p{product}" if row % 7 else None for row, product in enumerate(products)]
    with Collection.create(tmp_path_factory.mktemp("shop") / "index", ["vectors"]) as collection:
        collection.add_vectors(map(str, range(ROWS)), vectors, {"sku": skus, "row": range(ROWS)})
        yield collection, vectors, skus


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Enough for `fisher` to re-rank."""
    with Collection.create(tmp_path_factory.mktemp("photos") / "index", METHODS) as collection:
        images = {str(number): jpeg(number) for number in range(60)}
        collection.add(images, metadata=lambda key: {"set": int(key) % 18 or None}, **INLINE)
        yield collection


def best_of_each(order, label_of):
    first = {}
    for key in order:
        first.setdefault(label_of(key) or ("alone", key), key)
    return list(first.values())


def test_groups_are_those_of_a_brute_force_search(shop):
    collection, vectors, skus = shop
    distances = np.linalg.norm(vectors - vectors[1], axis=1)
    order = [str(row) for row in distances.argsort() if row >= 100 and row != 150]
    expected = best_of_each(order, lambda key: skus[int(key)])
    options = {"group_by": "sku", "where": "row>=100", "exclude": ["150"]}
    assert keys(collection.search(vectors[1], 20, **options)) == expected[:20]
    assert keys(collection.search(vectors[1], 5, offset=20, **options)) == expected[20:25]
    near = [key for key in expected if distances[int(key)] <= 3]
    assert keys(collection.search(vectors[1], max_distance=3, offset=2, **options)) == near[2:]
    assert keys(collection.search_many(vectors[:3], 4, offset=3, **options)[1]) == expected[3:7]


def test_scattered_groups_cost_few_more_rows_than_hits(tmp_path, monkeypatch):
    vectors, asked, search = np.random.default_rng(0).normal(size=(6000, 4)), [], Segment.search
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(map(str, range(6000)), vectors, {"sku": np.arange(6000) // 12 + 1})
        store.search(vectors[0], group_by="sku")
        monkeypatch.setattr(
            Segment, "search", lambda *given, **named: asked.append(given[3]) or search(*given, **named)
        )
        order = map(str, np.linalg.norm(vectors - vectors[1], axis=1).argsort())
        expected = best_of_each(order, lambda key: int(key) // 12 + 1)[:10]
        assert keys(store.search(vectors[1], group_by="sku")) == expected
        assert 10 <= sum(asked) <= 20


def test_groups_do_not_change_where_steering_leads(shop):
    collection, vectors, skus = shop
    marks = {"like": [vectors[2]], "unlike": [vectors[3]]}
    expected = best_of_each(keys(collection.search(vectors[1], ROWS, **marks)), lambda key: skus[int(key)])
    assert keys(collection.search(vectors[1], 30, group_by="sku", **marks)) == expected[:30]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("group_by", [None, "set"])
def test_pages_tile_the_longer_list(photos, method, group_by):
    options = {"method": method, "group_by": group_by}
    whole = photos.search(jpeg(70), 18, **options)
    pages = [hit for offset in (0, 6, 12) for hit in photos.search(jpeg(70), 6, offset=offset, **options)]
    assert [hit.rank for hit in pages] == [hit.rank for hit in whole]
    assert pages == whole
    if group_by:
        assert best_of_each(keys(pages), lambda key: int(key) % 18) == keys(pages)


def test_pages_tile_for_a_query_of_several_pictures(photos, tmp_path):
    video = Path(write_video(tmp_path / "clip.mp4", shots([70, 71, 72])))
    pages = [hit for offset in range(0, 30, 5) for hit in photos.search(video, 5, offset=offset)]
    assert pages == photos.search(video, 30)
    assert pages != sorted(pages, key=lambda hit: hit.distance)


@pytest.mark.parametrize("method", METHODS)
def test_neighbours_are_what_a_search_without_the_image_gives(photos, method):
    options = {"method": method, "where": "set<3 or set is missing"}
    found = dict(photos.neighbours(4, **options))
    assert list(found) == [str(number) for number in range(60) if number % 18 < 3]
    for key, hits in list(found.items())[::4]:
        assert hits == photos.search(Key(key), 4, exclude=[key], **options)


def test_neighbours_of_vectors_are_those_of_a_brute_force_search(shop):
    collection, vectors, skus = shop
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    orders = [list(map(str, rows[1:])) for rows in distances.argsort()]
    assert [keys(hits) for _, hits in collection.neighbours(3)] == [order[:3] for order in orders]
    for key, hits in collection.neighbours(2, group_by="sku", exclude=iter(["599"])):
        others = [other for other in orders[int(key)][:60] if other != "599"]
        assert keys(hits) == best_of_each(others, lambda key: skus[int(key)])[:2]
    assert key == "598"
    near = [len(hits) for _, hits in collection.neighbours(max_distance=0.7)]
    assert near == ((distances <= 0.7).sum(axis=1) - 1).tolist()


def test_the_index_may_change_while_neighbours_are_read(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        assert list(store.neighbours()) == []
        store.add_vectors(map(str, range(ROWS)), np.arange(ROWS)[:, None])
        stream = store.neighbours(1)
        next(stream)
        store.remove(["598"])
        store.add_vectors(["new"], [[599.5]])
        assert [(key, keys(hits)) for key, hits in stream][-2:] == [("597", ["596"]), ("599", ["new"])]
        with pytest.raises(InvalidInputError, match="no field"):
            store.neighbours(where="colour=red")


def test_a_video_is_one_image_among_neighbours(tmp_path):
    (tmp_path / "files").mkdir()
    write_video(tmp_path / "files/clip.mp4", shots([1, 2, 3]))
    write_photos(tmp_path / "files", range(3))
    with Collection.create(tmp_path / "index", ["histogram"]) as files:
        files.add(tmp_path / "files", **INLINE)
        assert dict(files.neighbours()) == {key: files.search(Key(key), exclude=[key]) for key in files}


def test_a_page_past_the_end_is_empty(shop):
    assert shop[0].search(shop[1][0], offset=10**12) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offset": -1}, "offset must be"),
        ({"offset": 1.5}, "offset must be"),
        ({"group_by": ["sku"]}, "one field"),
        ({"group_by": "SKU"}, "no field 'SKU'. The fields are: sku, row"),
    ],
)
def test_bad_options_are_refused(shop, options, message):
    with pytest.raises(InvalidInputError, match=message):
        shop[0].search(shop[1][0], **options)
