import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lookalike_indexes import Metric
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.segments import cell_search, sealing
from lookalike_indexes.segments.direction import by_direction

ROWS, QUERIES = 30_000, 200


def embeddings(random, count, width=48):
    """Overlapping topics in a space whose later directions matter less."""
    points = random.normal(size=(200, 24))[random.integers(200, size=count)] + random.normal(size=(count, 24))
    return (points / np.arange(1, 25) ** 0.6) @ random.normal(size=(24, width))


def near_copies(random, count):
    originals = embeddings(random, ROWS // 30 + QUERIES)
    copies = np.repeat(originals[:-QUERIES], 30, axis=0) + random.normal(0, 0.01, (ROWS, 48))
    return np.vstack([copies, originals[-QUERIES:]])


def sparse_minority(width, directions):
    """97% of the rows lie in four dimensions. The others, and all the queries, spread over more."""

    def shape(random, count):
        few = ROWS * 3 // 100 + QUERIES
        bulk = random.normal(size=(count - few, 4)) @ random.normal(size=(4, width))
        spread = np.linalg.qr(random.normal(size=(width, directions)))[0].T
        return np.vstack([bulk, random.normal(0, 2, (few, directions)) @ spread])

    return shape


SHAPES = {
    "embeddings": embeddings,
    "wide": lambda random, count: embeddings(random, count, 500),
    "gaussian": lambda random, count: random.normal(size=(count, 32)),
    "unnormalised": lambda random, count: embeddings(random, count) * random.lognormal(3, 1, (count, 1)),
    "near copies": near_copies,
}
CASES = [(shape, Metric.L2) for shape in SHAPES] + [
    ("embeddings", Metric.COSINE),
    ("embeddings", Metric.L1),
    ("near copies", Metric.L1),
]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(case))
def large(request, make_mirrored):
    shape, metric = request.param
    return calibrated(make_mirrored, SHAPES[shape], metric)


def calibrated(make_mirrored, shape, metric):
    """A calibrated segment, queries that it has not seen, and their distances to every row."""
    vectors = np.float32(shape(np.random.default_rng(0), ROWS + QUERIES))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sealing, "APPROXIMATE_FROM", ROWS)
        mirrored = make_mirrored(metric).add(vectors[:ROWS])
    name = {Metric.L2: "euclidean", Metric.L1: "cityblock", Metric.COSINE: "cosine"}[metric]
    return mirrored, vectors[ROWS:], np.float32(cdist(vectors[ROWS:], mirrored.vectors, name))


def recall(large, k, conditions=(), allowed=slice(None), *, exact=False):
    mirrored, queries, truth = large
    k_found = min(k, truth[:, allowed].shape[1])
    limits = np.partition(truth[:, allowed], k_found - 1, axis=1)[:, k_found - 1] * (1 + 1e-5)
    found = [mirrored.nearest(query, k, conditions, exact=exact).ids for query in queries]
    assert {len(ids) for ids in found} == {k_found}
    assert np.isin(found, np.arange(ROWS)[allowed]).all()
    return np.mean(np.take_along_axis(truth, np.array(found), axis=1) <= limits[:, None])


@pytest.mark.parametrize("k", [1, 10, 200])
def test_recall_on_new_queries_is_at_least_99_percent(large, k):
    assert recall(large, k) >= 0.99


@pytest.mark.parametrize("metric", [Metric.L1, Metric.L2, Metric.COSINE])
@pytest.mark.parametrize(("width", "directions"), [(16, 16), (40, 40), (64, 12)])
def test_recall_holds_in_a_sparse_minority_of_the_rows(make_mirrored, metric, width, directions):
    large = calibrated(make_mirrored, sparse_minority(width, directions), metric)
    assert min(recall(large, 1), recall(large, 10)) >= 0.99


def test_recall_by_codes_holds_for_means_of_many_rows(make_mirrored):
    def shape(random, _):
        topics = random.normal(size=(100, 150))[random.integers(100, size=ROWS)]
        points = (topics + random.normal(size=(ROWS, 150))) / np.arange(1, 151) ** 0.45
        rows = points @ random.normal(size=(150, 192))
        return np.vstack([rows, rows[random.integers(ROWS, size=(QUERIES, 100))].mean(axis=1)])

    large = calibrated(make_mirrored, shape, Metric.L2)
    assert large[0].segments()[0].effort.shortlist
    assert recall(large, 10) >= 0.99


@pytest.mark.parametrize("metric", [Metric.L2, Metric.COSINE])
@pytest.mark.parametrize("gap", [0, 3])
def test_queries_far_from_unit_rows_are_ranked_by_codes(make_mirrored, monkeypatch, metric, gap):
    """Words lie to one side of all images. With no gap they are short instead, and so lie in their middle."""

    def shape(random, count):
        vectors = embeddings(random, count, 200)
        vectors += random.normal(0, 0.1 * vectors.std(), vectors.shape)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[ROWS:] = 0.1 * (vectors[ROWS:] + gap * random.normal(size=200) / 200**0.5) * (1 + gap)
        return vectors

    large, answers = calibrated(make_mirrored, shape, metric), []
    monkeypatch.setattr(
        cell_search, "by_direction", lambda *given: answers.append(by_direction(*given)) or answers[-1]
    )
    large[0].flag("kept", kept := np.arange(ROWS) % 3 > 0)
    assert min(recall(large, 10), recall(large, 10, [Condition("kept", "=", True)], kept)) >= 0.99
    assert sum(rows is not None for rows in answers) > QUERIES or (metric is Metric.COSINE and not gap)


def test_one_short_row_among_unit_rows_is_found(make_mirrored):
    def shape(random, count):
        vectors = embeddings(random, count, 200)
        vectors[ROWS:] = random.normal(size=(QUERIES, 200))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[7] = 0
        return vectors

    assert recall(calibrated(make_mirrored, shape, Metric.L2), 1) == 1


def test_the_estimate_is_close_to_the_recall(large):
    with large[0].database.snapshot() as snapshot:
        assert snapshot.estimated_recall("space") == pytest.approx(recall(large, 10), abs=0.01)


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.2, 0.6, 0.99])
@pytest.mark.parametrize("correlated", [False, True])
def test_a_filter_keeps_the_recall_and_the_length_of_the_list(large, share, correlated):
    mirrored = large[0]
    values = mirrored.vectors[:, 0] if correlated else np.random.default_rng(1).random(ROWS)
    allowed = values <= np.quantile(values, share)
    mirrored.flag("kept", allowed)
    assert recall(large, 10, [Condition("kept", "=", True)], allowed) >= 0.99


def test_exact_search_and_radii_miss_nothing(large):
    mirrored, queries, truth = large
    assert recall(large, 10, exact=True) == 1
    with mirrored.database.snapshot() as snapshot:
        for query, distances in zip(queries[:50], truth, strict=False):
            radius = float(np.partition(distances, 40)[40])
            found = Pool.of(snapshot).within(mirrored.feature, {"space": query}, radius)
            assert set(np.flatnonzero(distances < radius * (1 - 1e-4))) <= set(found.ids)


def test_a_collection_below_the_threshold_is_exact(mirrored, random):
    with mirrored.add(embeddings(random, ROWS)).database.snapshot() as snapshot:
        assert snapshot.estimated_recall("space") is None
