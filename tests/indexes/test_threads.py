import threading

import faiss
import numpy as np
import pytest

from lookalike_indexes import Metric, distances
from lookalike_indexes.query import candidates
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.segments import cells
from lookalike_indexes.threads import in_threads, thread_count


@pytest.fixture
def three_threads():
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(3)
    yield
    assert faiss.omp_get_max_threads() == 3
    faiss.omp_set_num_threads(before)


def test_work_keeps_its_order_and_starts_no_threads_of_its_own(three_threads):
    results = in_threads(lambda item: (item, thread_count(), threading.get_ident()), range(10))
    assert [result[:2] for result in results] == [(item, 1) for item in range(10)]
    assert len({result[2] for result in results}) > 1


@pytest.mark.parametrize("metric", [Metric.L2, Metric.L1])
def test_split_scans_and_batches_agree_with_brute_force(
    make_mirrored, small_limits, three_threads, monkeypatch, random, metric
):
    monkeypatch.setattr(cells, "_ROWS_A_THREAD", 100)
    monkeypatch.setattr(candidates, "_WORTH_THREADS", 0)
    monkeypatch.setattr(distances, "_CACHED_VALUES", 64)
    mirrored = make_mirrored(metric).add(random.normal(size=(3000, 16))).add(random.normal(size=(5, 16)))
    queries = np.float32(random.normal(size=(20, 16)))
    with mirrored.database.snapshot() as snapshot:
        batch = mirrored.nearest_each(Pool.of(snapshot), [{"space": query} for query in queries], 10)
    for query, found in zip(queries, batch, strict=True):
        mirrored.assert_nearest(found, query, 10)
        mirrored.assert_nearest(mirrored.nearest(query, 10), query, 10)
