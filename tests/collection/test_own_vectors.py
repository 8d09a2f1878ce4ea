import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lookalike import Collection, Key, LookalikeError, Vectors
from photos import jpeg

MATRIX = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)
KEYS = [f"row {number}" for number in range(300)]


@pytest.fixture
def store(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as collection:
        collection.add_vectors(KEYS, MATRIX, {"number": np.arange(300)})
        yield collection


@pytest.mark.parametrize(("metric", "name"), [("l2", "euclidean"), ("l1", "cityblock"), ("cosine", "cosine")])
def test_distances_agree_with_scipy(tmp_path, metric, name):
    np.save(tmp_path / "rows.npy", MATRIX.astype(np.float64))
    queries = np.random.default_rng(1).normal(size=(4, 8))
    with Collection.create(tmp_path / "index", [Vectors(metric)]) as store:
        store.add_vectors(KEYS, np.load(tmp_path / "rows.npy", mmap_mode="r"))
        for hits, expected in zip(store.search_many(queries), cdist(queries, MATRIX, name), strict=True):
            assert [hit.key for hit in hits] == [KEYS[row] for row in expected.argsort()[:10]]
            assert [hit.distance for hit in hits] == pytest.approx(np.sort(expected)[:10], abs=1e-5)


@pytest.mark.parametrize("scale", [1e-22, 1e-30, 1e14])
def test_cosine_distances_do_not_depend_on_the_scale(tmp_path, scale):
    with Collection.create(tmp_path / "index", [Vectors("cosine")]) as store:
        store.add_vectors(KEYS, MATRIX * scale)
        distances = [hit.distance for hit in store.search(MATRIX[0] * scale)]
    assert distances == pytest.approx(np.sort(cdist(MATRIX[:1], MATRIX, "cosine")[0])[:10], abs=1e-5)


def test_features_export_to_numpy(store):
    store.remove(KEYS[0])
    keys, matrix = store.features()
    assert keys == KEYS[1:] and np.array_equal(matrix, MATRIX[1:])


def test_a_known_key_gets_the_new_vector_and_keeps_its_metadata(store):
    report = store.add_vectors([KEYS[5], "new"], MATRIX[:2] + 9)
    assert (report.added, report.updated, store[KEYS[5]].metadata) == (1, 1, {"number": 5})
    assert store.search(MATRIX[0] + 9, k=1)[0][1:3] == (KEYS[5], 0)
    assert store.search(Key("new"), k=1)[0].key == store.search("new", k=1)[0].key == "new"


@pytest.mark.parametrize(
    ("keys", "vectors", "metadata", "message"),
    [
        (["x", "y"], np.zeros((2, 7)), {}, "8 values, and these have 7"),
        (["x", "y"], [[0] * 8, [np.nan] * 8], {}, "'y'.*NaN"),
        (["x", "y"], [[0] * 8, [0] * 7], {}, "one length"),
        (["x", "x"], MATRIX[:2], {}, "'x' is repeated"),
        (["x"], MATRIX[:2], {}, "1 rows"),
        ([1, 2], MATRIX[:2], {}, "must be a string"),
        ("xy", MATRIX[:2], {}, "keys must be a list"),
        (["x", "y"], MATRIX[:2], {"number": [1, "two"]}, "holds number values"),
        (["x", "y"], MATRIX[:2], {"number": [1, 2**60]}, "Store it as text"),
        (["x", "y"], MATRIX[:2], {"number": [1]}, "one value for each"),
        (["x", "y"], MATRIX[:2], {"a=b": [1, 2]}, "cannot name a field"),
    ],
)
def test_bad_input_writes_nothing(store, keys, vectors, metadata, message):
    with pytest.raises(LookalikeError, match=message):
        store.add_vectors(keys, vectors, metadata)
    assert store.keys() == KEYS


def test_the_names_of_image_fields_are_ordinary_metadata(store):
    store.add_vectors(KEYS[:2], MATRIX[:2], {"format": ["PDF", "jpg"]})
    store.add_vectors(KEYS[:2], MATRIX[:2])
    assert [hit.key for hit in store.search(MATRIX[9], where="format=PDF")] == KEYS[:1]
    assert store[KEYS[1]].metadata == {"number": 1, "format": "jpg"}


def test_images_and_vectors_do_not_mix(store, tmp_path):
    for attempt in (lambda: store.add(jpeg(0), key="x"), lambda: store.search(jpeg(0))):
        with pytest.raises(LookalikeError, match="your own vectors"):
            attempt()
    with pytest.raises(LookalikeError, match="holds images"):
        Collection.create(tmp_path / "images", ["histogram"]).add_vectors(KEYS, MATRIX)
    with pytest.raises(LookalikeError, match="cannot share"):
        Collection.create(tmp_path / "both", ["histogram", "vectors"])
