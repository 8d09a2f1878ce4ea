"""Every method and option gives over shards what it gives in one index of the same files."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from films import write_pages
from lookalike import Collection, Histogram, Key, LookalikeError, Method, Shards
from photos import crop, jpeg, write_photos
from probes import INLINE, CentredQuadrants
from sharding import assert_same_hits, build_shards


@dataclass(frozen=True)
class Staged(Method):
    """A user's own, with the stages that the built-in ones do not chain."""

    name = "staged-probe"

    @property
    def features(self):
        return [*Histogram().features, CentredQuadrants()]

    def rank(self, query, pool, k):
        colors, quadrants = self.features
        near = pool.within(colors, query, float(pool.nearest(colors, query, 20).distances.max()))
        kept = near.without(near.files[:1]).nearest(quadrants, query, k)
        return pool.ranked(kept.ids[::-1], kept.distances[::-1])


METHODS = [
    "fisher",
    "histogram",
    "color-zones",
    "som-dwt",
    "two-layer:words=16,shortlist=14",
    Staged(),
    "objects",
]


def described(key):
    number = Path(key).stem
    if not number.isdigit() or int(number) % 7 == 0:
        return {}
    return {"sku": f"sku {int(number) % 11}", "price": int(number)} | (
        {"rare": True} if number == "005" else {}
    )


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a build's workers. On a busy machine, fitting is many times slower with more."""
    import sklearn.cluster  # noqa: F401  its OpenMP must be loaded to be limited

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    write_photos(folder, range(54))
    for number in range(4):
        write_pages(folder / f"pages{number}.tiff", range(200 + 5 * number, 203 + 5 * number), (96, 72))
    return folder


@pytest.fixture(scope="module")
def whole(folder, tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("whole"), METHODS) as collection:
        collection.add(folder, metadata=described, **INLINE)
        yield collection


@pytest.fixture(scope="module")
def shards(folder, whole, tmp_path_factory):
    paths = build_shards(tmp_path_factory.mktemp("shards"), 3, folder, donor=whole.path, metadata=described)
    with Shards.open(paths[::-1]) as opened:
        yield opened


def requests(folder, keys):
    query = crop(100)
    return [
        {"query": query},
        {"query": query, "k": 100},
        {"query": Key(keys[3]), "exclude": [keys[3], folder / "coffee"]},
        {"query": folder / "pages1.tiff", "k": 5, "group_by": "sku"},
        {"query": keys[20], "region": (10, 10, 60, 50), "where": "price >= 20 or rare = true"},
        {"query": query, "under": folder / "rocket"},
        {"query": query, "like": [keys[1]], "unlike": [keys[4], keys[10]]},
        {"like": [keys[1], keys[30]], "k": 4, "offset": 3},
        {"query": query, "k": 6, "group_by": "sku", "offset": 2},
        {"query": query, "group_by": "rare"},
    ]


@pytest.mark.parametrize("method", [*METHODS, "som-dwt:neighbors=3"], ids=str)
def test_exact_hits_equal_those_of_one_index(method, folder, whole, shards):
    keys = sorted(whole)
    for request in requests(folder, keys):
        expected = whole.search(**request, method=method, exact=True)
        assert_same_hits(shards.search(**request, method=method, exact=True), expected)
    limit = max(hit.distance for hit in whole.search(keys[5], k=20, method=method)) + 1e-4
    for options in ({}, {"group_by": "sku"}):
        request = {"method": method, "max_distance": limit, **options}
        assert_same_hits(shards.search(keys[5], **request), whole.search(keys[5], **request))


def test_many_queries_at_once(whole, shards):
    queries = [jpeg(100), Key(whole.keys()[0]), crop(101)]
    for found, expected in zip(shards.search_many(queries), whole.search_many(queries), strict=True):
        assert_same_hits(found, expected)


def test_ids_are_unique_and_lead_back_to_their_images(whole, shards):
    hits = shards.search(crop(100), k=100)
    assert len({hit.id for hit in hits}) == len(hits) == len(shards) == len(whole) == 58
    assert [shards[hit.key].id for hit in hits] == [hit.id for hit in hits]
    rest = shards.search(crop(100), k=100, exclude=[hit.id for hit in hits[:5]])
    assert {hit.key for hit in rest} == {hit.key for hit in hits[5:]}
    assert sorted(shards) == sorted(whole)


def test_hits_show_and_keep_their_metadata(whole, shards):
    with Shards.open(shards.paths) as briefly:
        hits = briefly.search(crop(100), k=30)
    expected = whole.search(crop(100), k=30)
    assert np.array_equal(hits.sheet(), expected.sheet())
    assert_same_hits(pickle.loads(pickle.dumps(hits)), expected)


@pytest.mark.parametrize(
    "mistake",
    [{"where": "colour=red"}, {"under": "/nowhere"}, {"exclude": "nothing"}, {"query": Key("nothing")}],
    ids=str,
)
def test_mistakes_get_the_same_answer(mistake, whole, shards):
    request, messages = {"query": crop(100)} | mistake, []
    for collection in (whole, shards):
        with pytest.raises(LookalikeError) as raised:
            collection.search(**request)
        messages.append(sorted(str(raised.value).replace(",", "").split()))
    assert messages[0] == messages[1]


def test_own_vectors_in_shards_of_which_one_is_empty(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    keys, paths = list(map(str, range(300))), [tmp_path / str(number) for number in range(4)]
    for number, path in enumerate(paths):
        with Collection.create(path, "vectors", shard=(number, 4)) as shard:
            shard.add_vectors(keys, vectors, {"number": range(300)}) if number else None
    with Shards.open(paths) as shards:
        held = np.array(sorted(map(int, shards)))
        assert 200 < len(held) == len(set(held)) < 250
        nearest = held[np.linalg.norm(vectors[held] - vectors[0], axis=1).argsort()[:10]]
        hits = shards.search(vectors[0])
        assert [(hit.key, hit.metadata) for hit in hits] == [(str(at), {"number": at}) for at in nearest]
