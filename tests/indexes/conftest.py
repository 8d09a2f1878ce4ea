"""A database beside a dictionary of the same rows, which answers every search by brute force."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lookalike_indexes import Metric, writer
from lookalike_indexes.database import Database
from lookalike_indexes.query.pool import Pool
from lookalike_indexes.segments import sealing

SCIPY_METRICS = {Metric.L2: "euclidean", Metric.L1: "cityblock", Metric.COSINE: "cosine"}


class Mirrored:
    """Row `id` has the key `row-id`, and the field `number` holds its id."""

    feature = SimpleNamespace(key="space")

    def __init__(self, folder, metric):
        self.folder, self.metric = folder, metric
        self.database = Database.create(folder, {})
        self.vectors, self.live = None, np.zeros(0, bool)
        with self.database.writer() as writing, writing.transaction() as transaction:
            transaction.create_space("space", metric, {"weights": np.arange(3)})

    def add(self, vectors, *, tidy=True):
        vectors = np.asarray(vectors, np.float32)
        with self.database.writer() as writing:
            with writing.transaction() as transaction:
                first = transaction.manifest.next_id
                ids = transaction.add([f"row-{id_}" for id_ in range(first, first + len(vectors))])
                transaction.put_vectors("space", ids, vectors)
                transaction.put_values("number", ids, ids.tolist())
            self.vectors = vectors if self.vectors is None else np.vstack([self.vectors, vectors])
            self.live = np.append(self.live, np.ones(len(vectors), bool))
            if tidy:
                writing.tidy()
        return self

    def remove(self, ids, *, tidy=True):
        with self.database.writer() as writing:
            with writing.transaction() as transaction:
                transaction.remove(np.asarray(ids))
            self.live[ids] = False
            if tidy:
                writing.tidy()

    def flag(self, name, mask):
        with self.database.writer() as writing, writing.transaction() as transaction:
            transaction.put_values(name, np.flatnonzero(self.live), mask[self.live].tolist())

    def segments(self):
        with self.database.snapshot() as snapshot:
            return snapshot.manifest.spaces["space"].segments

    def nearest(self, query, k, conditions=(), *, exact=False):
        with self.database.snapshot() as snapshot:
            return Pool.of(snapshot, conditions, exact=exact).nearest(self.feature, {"space": query}, k)

    def nearest_each(self, pool, queries, k):
        return pool.map(lambda query: pool.nearest(self.feature, query, k), queries, [self.feature])

    def distances(self, query):
        return cdist(np.float32([query]), self.vectors, SCIPY_METRICS[self.metric])[0]

    def assert_nearest(self, found, query, k, allowed=True):
        """Float32 may swap rows whose distances differ by rounding alone, so distances are compared."""
        allowed, truth = self.live & allowed, self.distances(query)
        tolerance = {"rtol": 1e-4, "atol": 1e-6 * (self.metric is Metric.COSINE)}
        np.testing.assert_allclose(found.distances, np.sort(truth[allowed])[:k], **tolerance)
        np.testing.assert_allclose(found.distances, truth[found.ids], **tolerance)
        assert allowed[found.ids].all()
        ranks = list(zip(found.distances.tolist(), found.ids.tolist(), strict=True))
        assert ranks == sorted(set(ranks))

    def assert_sound(self):
        """A new reader sees exactly the mirrored rows."""
        database = Database(self.folder)
        with database.snapshot() as snapshot:
            pool = Pool.of(snapshot, exact=True)
            assert snapshot.keys(pool.ids) == [f"row-{id_}" for id_ in np.flatnonzero(self.live)]
            query = self.vectors[0] + 0.1
            self.assert_nearest(pool.nearest(self.feature, {"space": query}, len(self.live)), query, None)
        assert database.check().problems == []


@pytest.fixture(scope="session")
def make_mirrored(tmp_path_factory):
    return lambda metric=Metric.L2: Mirrored(tmp_path_factory.mktemp("database") / "index", metric)


@pytest.fixture
def mirrored(make_mirrored):
    return make_mirrored()


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def small_limits(monkeypatch):
    """Hundreds of rows then go through all that otherwise takes hundreds of thousands."""
    monkeypatch.setattr(sealing, "CELLS_FROM", 300)
    monkeypatch.setattr(writer, "_SEAL_AT_REST", 20)
    monkeypatch.setattr(writer, "_WASTE_WORTH_A_COPY", 0)
