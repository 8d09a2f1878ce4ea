"""LanceDB, at the fastest of many settings that reaches a recall."""

import bisect
import math
import warnings

import lancedb
import pyarrow as pa

from stopwatch import median_over

PROBES = (8, 12, 16, 20, 24, 32, 48, 64, 80, 96, 128, 192, 256, 384, 512, 1024)
REFINE_FACTORS = {"IVF_FLAT": [None], "IVF_SQ": [2, 4], "IVF_HNSW_SQ": [2, 4], "IVF_RQ": [10], "IVF_PQ": [30]}


def build(folder, index_type, keys, vectors, **fields):
    """The first field gets a bitmap index."""
    column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
    table = lancedb.connect(folder).create_table(
        index_type, pa.table({"key": keys, **fields, "vector": column})
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        partitions = 1 if "HNSW" in index_type else math.isqrt(len(keys))
        table.create_index(index_type=index_type, num_partitions=partitions)
        table.create_scalar_index(next(iter(fields)), index_type="BITMAP")
    return table


def searcher(table, index_type, probes, refine_factor, where):
    def search(query):
        request = table.search(query).limit(10).select(["key", "_distance"])
        request = request.ef(4 * probes + 40) if "HNSW" in index_type else request.nprobes(probes)
        if refine_factor:
            request = request.refine_factor(refine_factor)
        if where:
            request = request.where(where(query) if callable(where) else where, prefilter=True)
        return request.to_arrow()["key"].to_pylist()

    return search


def fastest(tables, queries, recall_of, where=None):
    """The median time, the recall and the name of the best setting with a recall of 0.99."""
    results = []
    for index_type, table in tables.items():
        searcher(table, index_type, PROBES[-1], None, None)(queries[0])  # loads the index into its cache
        for refine_factor in REFINE_FACTORS[index_type]:
            recalls = {}

            def reaches(probes, setting=(table, index_type), refine_factor=refine_factor, recalls=recalls):
                search = searcher(*setting, probes, refine_factor, where)
                recalls[probes] = recall_of(list(map(search, queries)))
                return recalls[probes] >= 0.99

            for probes in PROBES[bisect.bisect_left(PROBES, True, key=reaches) :][:1]:
                time = median_over(searcher(table, index_type, probes, refine_factor, where), queries)
                name = f"{index_type}, {probes} probes" + f", refined {refine_factor}x" * bool(refine_factor)
                results.append((time, recalls[probes], name))
    return min(results)
