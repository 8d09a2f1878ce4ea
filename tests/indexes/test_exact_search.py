import itertools
import tracemalloc

import faiss
import numpy as np
import pytest

from lookalike_indexes import Metric, writer
from lookalike_indexes.errors import InvalidInputError
from lookalike_indexes.query.candidates import Candidates
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.query.predicates import Condition
from lookalike_indexes.segments import sealing, segment

METRICS = [Metric.L2, Metric.L1, Metric.COSINE]


def clustered(random, rows, width):
    return random.normal(size=(30, width))[random.integers(30, size=rows)] + random.normal(
        0, 0.3, (rows, width)
    )


SHAPES = {
    "clustered": clustered,
    "gaussian": lambda random, rows, width: random.normal(size=(rows, width)),
    "copies": lambda random, rows, width: random.normal(size=(7, width))[random.integers(7, size=rows)],
    "one point": lambda random, rows, width: np.ones((rows, width)),
    "far from zero": lambda random, rows, width: 10_000 + clustered(random, rows, width),
    "tiny": lambda random, rows, width: 1e-9 * clustered(random, rows, width),
    "huge": lambda random, rows, width: 1e13 * clustered(random, rows, width),
    "heavy tails": lambda random, rows, width: random.standard_cauchy((rows, width)),
    "a line": lambda random, rows, width: np.outer(random.normal(size=rows), random.normal(size=width)),
}


def assert_all_searches_agree(mirrored, random, queries):
    size = len(mirrored.live)
    cut = int(random.integers(size))
    numbers = np.arange(size)
    filters = [
        ([], True),
        ([Condition("number", "<", cut)], numbers < cut),
        ([Condition("number", ">=", size - 40)], numbers >= size - 40),
        ([Condition("number", "<", 0)], False),
    ]
    with mirrored.database.snapshot() as snapshot:
        for query, (conditions, allowed) in itertools.product(np.float32(queries), filters):
            pool, named = Pool.of(snapshot, conditions, exact=True), {"space": query}
            k = int(random.choice([1, 10, 150]))
            found = pool.nearest(mirrored.feature, named, k)
            mirrored.assert_nearest(found, query, k, allowed)

            rest = pool.without(found.ids[:3]).nearest(mirrored.feature, named, k)
            mirrored.assert_nearest(rest, query, k, allowed & ~np.isin(numbers, found.ids[:3]))

            listed = Candidates(snapshot, pool.ids).nearest(mirrored.feature, named, size)
            mirrored.assert_nearest(listed, query, size, allowed)
            assert found.ids.tolist() == listed.ids[:k].tolist()
            if len(found):
                radius = float(found.distances[-1])
                inside = pool.within(mirrored.feature, named, radius)
                assert inside.ids.tolist() == listed.ids[listed.distances <= radius].tolist()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("metric", METRICS)
def test_search_agrees_with_brute_force_on_any_data(make_mirrored, small_limits, random, metric, shape):
    width = int(random.choice([2, 17, 40]) if shape != "clustered" else 150)
    vectors = SHAPES[shape](random, 6003, width)
    mirrored = make_mirrored(metric).add(vectors[:5500]).add(vectors[5500:5990]).add(vectors[5990:6000])
    mirrored.remove(random.choice(6000, 100, replace=False))
    assert len(mirrored.segments()) == 2
    assert_all_searches_agree(mirrored, random, [*vectors[6000:], vectors[5], vectors[6] * -30])


@pytest.mark.parametrize("width", [1, 3, 16, 33, 1100])
def test_any_width_works_with_cells(mirrored, small_limits, random, width):
    vectors = random.normal(size=(1203, width))
    assert_all_searches_agree(mirrored.add(vectors[:1200]), random, vectors[1200:])


@pytest.mark.parametrize("seed", range(6))
def test_search_is_right_after_any_history(make_mirrored, small_limits, monkeypatch, seed):
    monkeypatch.setattr(writer, "_LARGEST_SEGMENT", 700)
    random = np.random.default_rng(seed)
    mirrored = make_mirrored(METRICS[seed % 3]).add(clustered(random, 50, 8))
    for _ in range(14):
        tidy = random.random() < 0.7
        if random.random() < 0.7 or not mirrored.live.any():
            mirrored.add(clustered(random, int(random.choice([1, 15, 90, 800])), 8), tidy=tidy)
        else:
            chosen = mirrored.live & (random.random(len(mirrored.live)) < random.choice([0.05, 0.5, 1]))
            mirrored.remove(np.flatnonzero(chosen), tidy=tidy)
        assert_all_searches_agree(mirrored, random, clustered(random, 1, 8))
        assert all(info.rows <= 700 for info in mirrored.segments())
    mirrored.assert_sound()


@pytest.mark.parametrize("rows", [12_000, sealing.CELLS_FROM])
@pytest.mark.parametrize("metric", [Metric.L2, Metric.L1])
def test_ties_go_to_the_lowest_id_and_a_radius_is_inclusive(make_mirrored, random, metric, rows):
    # Small whole numbers make every distance exact. From 10,000 rows FAISS's own search no longer is.
    mirrored = make_mirrored(metric).add(250 + random.integers(3, size=(rows, 8)))
    for query in mirrored.vectors[:5]:
        truth = np.float32(mirrored.distances(query))
        order = np.argsort(truth, kind="stable")
        for k in (1, 7, 300):
            assert mirrored.nearest(query, k).ids.tolist() == order[:k].tolist()
        with mirrored.database.snapshot() as snapshot:
            for radius in (0, 1, 2, np.inf):
                found = Pool.of(snapshot).within(mirrored.feature, {"space": query}, radius)
                assert found.ids.tolist() == order[truth[order] <= radius].tolist()


@pytest.mark.parametrize("gather", [False, True])
def test_a_cluster_is_the_same_through_a_selector_and_gathered(mirrored, random, monkeypatch, gather):
    monkeypatch.setattr(segment.Segment, "_gathers", lambda *_: gather)
    mirrored.add(clustered(random, 17_000, 16))
    clusters, label = random.integers(9, size=17_000), type(mirrored.feature)(key="cluster")
    with mirrored.database.writer() as writing:
        with writing.transaction() as transaction:
            transaction.create_space("cluster", Metric.L2, {})
            transaction.put_vectors("cluster", np.arange(17_000), np.float32(clusters[:, None]))
        writing.tidy()
    with mirrored.database.snapshot() as snapshot:
        for query in np.float32(clustered(random, 5, 16)):
            named, everything = {"space": query}, Pool.of(snapshot)
            for pool in (everything, Candidates(snapshot, everything.ids)):
                anchor = pool.nearest(mirrored.feature, named, 1)
                found = pool.same(label, anchor).nearest(mirrored.feature, named, 20)
                mirrored.assert_nearest(found, query, 20, clusters == clusters[anchor.ids[0]])
                found = pool.among(label, [2, 5, 77]).nearest(mirrored.feature, named, 20)
                mirrored.assert_nearest(found, query, 20, np.isin(clusters, [2, 5]))


@pytest.mark.parametrize(
    ("rows", "length", "by_selector"), [(1000, 110, True), (17_000, 110, False), (17_000, 9000, True)]
)
def test_a_shortlist_is_a_selector_unless_it_is_a_small_part_of_a_large_segment(
    make_mirrored, small_limits, random, monkeypatch, rows, length, by_selector
):
    mirrored = make_mirrored(Metric.L1).add(clustered(random, rows, 16))
    shortlist, query = random.permutation(rows)[:length], np.float32(clustered(random, 1, 16)[0])
    selected, range_search = [], faiss.IndexFlat.range_search

    def spy(index, *arguments, params):
        selected.append([row for row in range(rows) if params.sel.is_member(row)])
        return range_search(index, *arguments, params=params)

    monkeypatch.setattr(faiss.IndexFlat, "range_search", spy)
    with mirrored.database.snapshot() as snapshot:
        found = Candidates(snapshot, shortlist).nearest(mirrored.feature, {"space": query}, 10)
    mirrored.assert_nearest(found, query, 10, np.isin(np.arange(rows), shortlist))
    assert selected == [sorted(shortlist)] * by_selector


def test_a_gathered_shortlist_allocates_nothing_of_the_segments_size(make_mirrored, random):
    rows = 90_000
    mirrored = make_mirrored(Metric.L1).add(random.normal(size=(rows, 2)))
    with mirrored.database.snapshot() as snapshot:
        shortlist, query = Candidates(snapshot, np.arange(0, rows, 3000)), {"space": np.zeros(2)}
        shortlist.nearest(mirrored.feature, query, 5)
        tracemalloc.start()
        shortlist.nearest(mirrored.feature, query, 5)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < rows / 4


def test_any_number_of_rows_can_be_left_out(mirrored, random):
    mirrored.add(clustered(random, 2000, 8))
    query, order = mirrored.vectors[0], mirrored.distances(mirrored.vectors[0]).argsort()
    with mirrored.database.snapshot() as snapshot:
        for left_out in (order[:5], order[:900], order[1:901], order):
            pool = Pool.of(snapshot).without(left_out[:2]).without(left_out[2:])
            found = pool.nearest(mirrored.feature, {"space": query}, 10)
            mirrored.assert_nearest(found, query, 10, ~np.isin(np.arange(2000), left_out))
            assert len(pool) == len(pool.ids) == 2000 - len(left_out)


@pytest.mark.parametrize("shape", ["clustered", "copies", "far from zero", "heavy tails", "tiny"])
@pytest.mark.parametrize("metric", METRICS)
def test_a_batch_gives_what_its_queries_give_one_by_one(make_mirrored, small_limits, random, metric, shape):
    vectors = np.float32(SHAPES[shape](random, 1300, 24))
    mirrored = make_mirrored(metric).add(vectors[:1000]).add(vectors[1000:1200]).add(vectors[1200:1210])
    queries = [{"space": vector} for vector in vectors[1190:]]
    with mirrored.database.snapshot() as snapshot:
        filtered = Pool.of(snapshot, [Condition("number", ">", 500)]).without([1195, 1205])
        for pool, k in [(Pool.of(snapshot), 5), (filtered, 12), (filtered.take(slice(30)), 40)]:
            for query, found in zip(queries, mirrored.nearest_each(pool, queries, k), strict=True):
                alone = pool.nearest(mirrored.feature, query, k)
                assert (found.ids.tolist(), found.distances.tolist()) == (
                    alone.ids.tolist(),
                    alone.distances.tolist(),
                )
        assert mirrored.nearest_each(pool, [], 3) == []


def test_a_row_is_at_distance_zero_from_itself(make_mirrored, random):
    for metric in METRICS:
        mirrored = make_mirrored(metric).add(random.random((50, 530)) * 255)
        assert [mirrored.nearest(row, 1).distances[0] for row in mirrored.vectors] == [0] * 50


@pytest.mark.parametrize("query", [[1, 2], [1, 2, np.nan], [1, 2, np.inf], [[1, 2, 3]], ["a", "b", "c"]])
def test_a_bad_query_is_refused(mirrored, query):
    mirrored.add(np.eye(3))
    with pytest.raises(InvalidInputError):
        mirrored.nearest(np.array(query), 1)
    with mirrored.database.snapshot() as snapshot, pytest.raises(InvalidInputError):
        queries = [{"space": np.ones(3)}, {"space": np.array(query)}]
        mirrored.nearest_each(Pool.of(snapshot), queries, 1)


def test_an_empty_space_finds_nothing(mirrored):
    assert len(mirrored.nearest(np.ones(4), 3)) == 0
