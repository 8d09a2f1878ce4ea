"""Search among millions of vectors, beside LanceDB and bare FAISS.

python tools/benchmarks/scale.py million FOLDER... [--kind colors|gradients]    beside the peers
python tools/benchmarks/scale.py ten-million FOLDER... [--kind ...]             latency, recall and memory
python tools/benchmarks/scale.py papers FOLDER                                  two-layer and som-dwt

The folders hold images; ten million distinct patches need about 9,000. Linux only.
"""

import argparse
import json
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import faiss
import numpy as np
import psutil

from lookalike import Collection
from lookalike.search.pool import pool_of
from patch_vectors import KINDS, patch_vectors
from stopwatch import duration, header, median_over, row, run, seconds

K = 10
FEW = 200  # queries for the slow contenders
FIRST_QUERY = """
import json, sys, time, numpy, psutil
from lookalike import Collection

def private():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared

queries, imported, start = numpy.load(sys.argv[2]), private(), time.perf_counter()
collection = Collection.open(sys.argv[1])
collection.search(queries[0])
first = time.perf_counter() - start
for number, query in enumerate(queries[: int(sys.argv[3])]):
    collection.search(query, where=f"group={number % 100}" if number % 5 == 0 else ())
print(json.dumps([first, private(), private() - imported]))
"""


class Truth:
    """The distance of each query's tenth neighbour among some rows, by brute force."""

    def __init__(self, vectors, queries, rows=None):
        self.vectors, self.queries = vectors, queries
        # FAISS's batched distances are rough, so take many and measure them again.
        near = faiss.knn(queries, vectors if rows is None else vectors[rows], 20 * K)[1]
        self.limits = np.sort(self.distances(near if rows is None else rows[near]))[:, K - 1] * (1 + 1e-5)

    def distances(self, rows):
        return np.linalg.norm(self.vectors[rows] - self.queries[: len(rows), None], axis=2)

    def recall(self, found):
        """Of lists of keys, for the first queries."""
        rows = np.array([[int(str(key).removeprefix("patch-")) for key in keys] for keys in found])
        return float(np.mean(self.distances(rows) <= self.limits[: len(rows), None]))


def labels(count):
    """Keys, and a field whose every value keeps 1% of the rows."""
    return [f"patch-{number}" for number in range(count)], np.random.default_rng(0).integers(100, size=count)


def build(path, vectors, keys, groups):
    Collection.create(path, "vectors").add_vectors(keys, vectors, {"group": groups})


def measure(collection, queries, truth, **options):
    """The median time of a search, and the recall."""

    def search(query):
        return [hit.key for hit in collection.search(query, K, **options)]

    recall = truth.recall(list(map(search, queries)))
    return median_over(search, queries), recall


def bare_batch(collection, queries, truth, recall):
    """The best time of FAISS alone on the segment's inverted file and vectors, at no lower a recall."""
    with collection.reading() as reading:
        (segment,) = reading.snapshot.segments(reading.models.method().features[0].key)
    cells, pointer = segment.cell_search.cells, faiss.swig_ptr

    def search(probes, shortlist):
        parameters = faiss.SearchParametersIVF(nprobe=probes)
        rough, rows = cells.index.search(cells.sketcher.sketch(queries), shortlist, params=parameters)
        arrays = map(pointer, (rough, queries, segment.rows, rows))
        faiss.fvec_L2sqr_by_idx(*arrays, queries.shape[1], len(queries), shortlist)
        return np.take_along_axis(rows, rough.argsort()[:, :K], axis=1)

    times = []
    for shortlist in (100, 200, 400, 800):
        for probes in (24, 32, 40, 48, 64, 80, 96, 112, 128, 160):
            if truth.recall(search(probes, shortlist)) >= recall:
                times.append(seconds(search, probes, shortlist, repeat=3))
                break
    return min(times)


def flat_time(vectors, queries):
    """On one thread or on all, whichever is quicker."""
    index, threads, times = faiss.IndexFlatL2(vectors.shape[1]), faiss.omp_get_max_threads(), []
    index.add(vectors)
    for count in (1, threads):
        faiss.omp_set_num_threads(count)
        times.append(median_over(lambda query: index.search(query[None], K), queries[:20]))
    return min(times)


def in_new_process(path, queries, count=0):
    """Seconds from opening to the first hits; private bytes after some queries, and those beyond imports."""
    np.save(path.parent / "queries.npy", queries)
    return json.loads(run(sys.executable, "-c", FIRST_QUERY, path, path.parent / "queries.npy", count))


def opening_time(path, queries):
    return statistics.median(in_new_process(path, queries)[0] for _ in range(3))


def adding_time(collection, queries):
    def add(start):
        keys = [f"new-{number}" for number in range(start, start + 100)]
        collection.add_vectors(keys, queries[start : start + 100], {"group": [0] * 100})

    return median_over(add, range(0, 900, 100))


def compare(name, ours, theirs, peer):
    times = (
        f"{duration(time)}" + "".join(f", recall {r:.3f}" for r in rest) for time, *rest in (ours, theirs)
    )
    row(name, next(times), f"{next(times)} ({peer})", f"{theirs[0] / ours[0]:.2f}")


def million(arguments, scratch):
    import lance_peer

    vectors, queries = patch_vectors(arguments.folders, arguments.kind, arguments.rows or 1_000_000)
    vectors, (keys, groups) = np.array(vectors), labels(len(vectors))
    truth, filtered = Truth(vectors, queries), Truth(vectors, queries, np.flatnonzero(groups == 7))
    ours, tables, theirs = seconds(build, scratch / "large", vectors, keys, groups), {}, []
    for index_type in arguments.lance:
        start = time.perf_counter()
        tables[index_type] = lance_peer.build(scratch / "lance", index_type, keys, vectors, group=groups)
        theirs.append((time.perf_counter() - start, f"LanceDB {index_type}"))
    build(scratch / "small", vectors[:1000], keys[:1000], groups[:1000])
    large, small = Collection.open(scratch / "large"), Collection.open(scratch / "small")

    header(f"{len(vectors):,} {arguments.kind}", "lookalike", "peer", "times as fast")
    for name, answers, where in [("search", truth, None), ("search, 1% filter", filtered, "group = 7")]:
        *peer, setting = lance_peer.fastest(tables, queries[:FEW], answers.recall, where and "`group` = 7")
        compare(name, measure(large, queries, answers, where=where), peer, f"LanceDB {setting}")
    floor = min(
        median_over(lance_peer.searcher(table, name, 1, None, None), queries[:FEW])
        for name, table in tables.items()
    )
    row("search at any recall", "", f"{duration(floor)} (LanceDB, one probe)", "")
    exact = measure(large, queries[:FEW], truth, exact=True)
    compare("`exact=True`", exact, [flat_time(vectors, queries)], "`IndexFlatL2`")
    recall = truth.recall([[hit.key for hit in hits] for hits in large.search_many(queries, K)])
    batch = seconds(large.search_many, queries, K, repeat=5), recall
    bare = [bare_batch(large, queries, truth, recall - 0.001)]
    compare("`search_many`, 1,000 queries", batch, bare, "FAISS on the same index, without keys")
    compare("adding and indexing", [ours], min(theirs)[:1], min(theirs)[1])

    header("", "lookalike", "with 1,000 rows")
    opening = [duration(opening_time(scratch / name, queries)) for name in ("large", "small")]
    row("opening and one query", *opening)
    sizes(large, vectors, queries, "")
    row("adding 100 rows", *(duration(adding_time(one, queries)) for one in (large, small)))


def sizes(collection, vectors, queries, *blanks):
    disk = sum(path.stat().st_size for path in collection.path.rglob("*"))
    row("disk, over the raw vectors", f"{disk / vectors.nbytes:.2f}", *blanks)
    _, private, added = in_new_process(collection.path, queries, 500)
    shares = f"{added / vectors.nbytes:.1%}; with Python and its libraries {private / vectors.nbytes:.1%}"
    row("a searcher's private memory, over the raw vectors", shares, *blanks)


def ten_million(arguments, scratch):
    vectors, queries = patch_vectors(arguments.folders, arguments.kind, arguments.rows or 10_000_000)
    keys, groups = labels(len(vectors))
    process, private = psutil.Process(), []
    building = threading.Thread(target=build, args=(scratch / "large", vectors, keys, groups))
    start = time.perf_counter()
    while not private or building.is_alive():
        private.append(process.memory_info().rss - process.memory_info().shared)
        building.join(0.05) if building.ident else building.start()
    header(f"{len(vectors):,} {arguments.kind}", "lookalike")
    row("adding and indexing", duration(time.perf_counter() - start))
    row("its peak private memory", f"{(max(private) - private[0]) / 1e6:.0f} MB beyond the caller's")

    large, truth = Collection.open(scratch / "large"), Truth(vectors, queries[:500])
    filtered = Truth(vectors, queries[:500], np.flatnonzero(groups == 7))
    for name, (time_taken, recall) in {
        "search": measure(large, queries[:500], truth),
        "search, 1% filter": measure(large, queries[:FEW], filtered, where="group=7"),
        "`exact=True`": measure(large, queries[:50], truth, exact=True),
    }.items():
        row(name, f"{duration(time_taken)}, recall {recall:.3f}")
    row("opening and one query", duration(opening_time(large.path, queries)))
    sizes(large, vectors, queries)
    row("adding 100 rows", duration(adding_time(large, queries)))


def papers(arguments, scratch):
    from collages import collage_collection

    collection, queries = collage_collection(arguments.folders, arguments.rows or 1_000_000)
    header(
        f"{len(collection):,} collages",
        "default",
        "`exact=True`",
        "first stage's recall",
        "recall of the hits",
    )
    with collection.reading() as reading:
        for method, first, depth in zip(reading.models.methods, (0, -1), (110, 1), strict=True):
            times, hits, firsts = [], [], []
            for pool in (pool_of(reading.snapshot), pool_of(reading.snapshot, exact=True)):
                firsts.append([pool.nearest(method.features[first], query, depth).ids for query in queries])
                hits.append([method.rank(query, pool, K).ids for query in queries])
                times.append(
                    median_over(
                        lambda one, m=method, p=pool: reading.snapshot.keys(m.rank(one, p, K).ids),
                        queries[:30],
                    )
                )
            recalls = (np.mean(list(map(np.isin, *lists))) for lists in (firsts, hits))
            row(f"`{method.name}`", *map(duration, times), *(f"{recall:.3f}" for recall in recalls))


def main():
    commands = {"million": million, "ten-million": ten_million, "papers": papers}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--kind", choices=KINDS, default="gradients")
    parser.add_argument("--rows", type=int, help="another number of rows")
    parser.add_argument("--lance", nargs="+", default=["IVF_FLAT", "IVF_SQ"], help="LanceDB's index types")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        commands[arguments.command](arguments, Path(scratch))


if __name__ == "__main__":
    main()
