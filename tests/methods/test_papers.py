"""The papers' methods, in a real collection, against rankings made by brute force from the stored vectors."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from skimage import data

from lookalike import Collection
from lookalike.errors import InvalidInputError, MissingExtraError
from lookalike.features.two_layer.surf import surf
from lookalike.methods.color_zones import ColorZones
from lookalike.methods.histogram import Histogram
from lookalike.methods.som_dwt import SomDwt
from lookalike.methods.two_layer import TwoLayer
from photos import crop
from probes import INLINE

TWO_LAYER = TwoLayer(words=40, shortlist=8)
PARTS = [replace(TWO_LAYER, part=part) for part in ("words", "fused", "texture", "color")]
COSINE = Histogram("rgb", root=False, distance="cosine")


def build(folder, methods, images):
    collection = Collection.create(folder / "index", methods)
    with ThreadPoolExecutor(1) as executor:
        assert not collection.add(images, executor=executor).failed
    return collection


@pytest.fixture(scope="module")
def crops():
    photos = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket(), data.immunohistochemistry()]
    corners = np.random.default_rng(0).integers(0, 150, (40, 2))
    return {str(n): photos[n % 5][y : y + 150, x : x + 200] for n, (y, x) in enumerate(corners)}


@pytest.fixture(scope="module")
def collection(crops, tmp_path_factory):
    with build(tmp_path_factory.mktemp("papers"), [TWO_LAYER, *PARTS, SomDwt(), COSINE], crops) as built:
        yield built


def vectors(collection, method, feature=-1):
    keys, matrix = collection.features(method, feature=feature)
    return matrix[np.argsort([int(key) for key in keys])]


def others_by_distance(matrix, metric):
    """Row n lists every image but n, nearest first."""
    return cdist(matrix, matrix, metric).argsort(axis=1, kind="stable")[:, 1:]


def search(collection, crops, method, query, k):
    hits = collection.search(crops[str(query)], k, method=method, exclude=[str(query)])
    return [int(hit.key) for hit in hits]


@pytest.mark.parametrize("k", [5, 12, 20])
def test_second_layer_orders_the_first_layers_shortlist_and_each_doubling(collection, crops, k):
    by_words = others_by_distance(vectors(collection, TWO_LAYER, 0), "cityblock")
    by_fused = others_by_distance(vectors(collection, TWO_LAYER), "cityblock")

    for query in range(10):
        tiers = by_words[query, :8], by_words[query, 8:16], by_words[query, 16:32]
        expected = [n for tier in tiers for n in by_fused[query] if n in tier][:k]
        assert search(collection, crops, TWO_LAYER, query, k) == expected


@pytest.mark.parametrize(("method", "length"), list(zip(PARTS, [40, 530, 512, 18], strict=True)))
def test_each_part_ranks_alone(collection, crops, method, length):
    matrix = vectors(collection, method)

    assert matrix.shape[1] == length
    assert search(collection, crops, method, 0, 20) == list(others_by_distance(matrix, "cityblock")[0, :20])


def test_colour_has_half_the_say_of_texture(collection):
    texture, color = np.split(vectors(collection, TWO_LAYER), [512], axis=1)

    assert pdist(color, "cityblock").mean() / pdist(texture, "cityblock").mean() == pytest.approx(
        0.5, abs=0.1
    )


def test_words_find_crops_of_the_same_photo(collection):
    nearest = others_by_distance(vectors(collection, TWO_LAYER, 0), "cityblock")[:, 0]

    assert np.mean(nearest % 5 == np.arange(40) % 5) > 0.9


def test_anchor_is_chosen_after_the_query_is_excluded(tmp_path):
    red, blue = np.array([255, 0, 0]), np.array([0, 0, 255])
    # By brightness, which is all the texture that they have, the query is nearest to the bright blue.
    paints = {"query": red * 0.4, "red": red, "bright blue": blue, "dark blue": blue * 0.5}
    images = {key: np.full((8, 8, 3), paint, np.uint8) for key, paint in paints.items()}

    with build(tmp_path, [SomDwt()], images) as collection:
        counted = collection.search(images["query"])
        left_out = collection.search(images["query"], exclude=["query"])

    assert [hit.key for hit in counted] == ["query", "red"]
    assert [hit.key for hit in left_out] == ["bright blue", "dark blue"]


@pytest.mark.parametrize(("neighbors", "reach"), [(0, 0), (4, 1), (8, 1.5)])
def test_results_are_the_nearest_textures_around_the_anchors_cell(collection, crops, neighbors, reach):
    places = np.column_stack(np.divmod(vectors(collection, SomDwt(), 0)[:, 0], 3))
    by_texture = others_by_distance(vectors(collection, SomDwt()), "euclidean")

    for query in range(10):
        anchor = by_texture[query, 0]
        expected = [n for n in by_texture[query] if np.linalg.norm(places[n] - places[anchor]) <= reach]
        assert search(collection, crops, SomDwt(neighbors=neighbors), query, 40) == expected


def test_cosine_distance_is_that_of_the_pixel_counts(collection, crops):
    counts = [np.histogramdd(crop.reshape(-1, 3), 8, [(0, 256)] * 3)[0].ravel() for crop in crops.values()]
    expected = cdist(counts[:1], counts, "cosine")[0]

    hits = collection.search(crops["0"], 40, method=COSINE)

    assert [hit.distance for hit in hits] == pytest.approx([expected[int(hit.key)] for hit in hits], abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (20, 1000), (5000, 1)])
def test_one_blank_picture_is_enough_to_fit(tmp_path, crops, shape):
    methods = [TwoLayer(), TwoLayer(descriptor="surf", level=3), SomDwt(), COSINE, ColorZones()]
    blank = np.zeros((*shape, 3), np.uint8)

    with build(tmp_path, methods, {"blank": blank}) as collection:
        for method in methods:
            assert collection.search(blank, method=method)[0].distance == pytest.approx(0, abs=1e-6)
            assert 0 < collection.search(crops["0"], method=method)[0].distance < 1e4


def test_surf_describes_a_photo_and_names_its_extra(monkeypatch, tmp_path):
    gray = data.camera()[::2, ::2]
    np.testing.assert_allclose(np.linalg.norm(surf(gray), axis=1), 1, atol=1e-3)

    monkeypatch.setitem(sys.modules, "mahotas.features.surf", None)
    with pytest.raises(MissingExtraError, match=r"\[surf\]"):
        Collection.create(tmp_path / "index", [TwoLayer(descriptor="surf")])
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        (TwoLayer, "words", 0),
        (TwoLayer, "words", 2.5),
        (TwoLayer, "bands", "lh+lh"),
        (TwoLayer, "spaces", "lab"),
        (TwoLayer, "color_weight", float("nan")),
        (TwoLayer, "seed", -1),
        (SomDwt, "neighbors", 5),
        (SomDwt, "block", 8.0),
        (Histogram, "bins", 256),
        (Histogram, "space", "lab"),
    ],
)
def test_a_bad_option_is_refused_by_name(method, option, value):
    with pytest.raises(InvalidInputError, match=f"'{method.name}' cannot use {option}=.*Give "):
        method(**{option: value})


def test_a_som_dwt_query_needs_no_hues_of_its_own(tmp_path, monkeypatch):
    photos = Collection.create(tmp_path, "som-dwt")
    photos.add({str(number): crop(number) for number in range(6)}, **INLINE)
    monkeypatch.delattr("lookalike.features.som_dwt.color_cluster.ColorCluster.extract")
    assert photos.search(crop(3), like=[crop(3)])[0].key == "3"
