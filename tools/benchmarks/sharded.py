"""Search over shards: whether it equals one index's, what Dask adds, and what a billion images need.

python tools/benchmarks/sharded.py equal FOLDER... [--method NAME]... [--shards 3] [--queries 20]
python tools/benchmarks/sharded.py dask FOLDER [--images 2000] [--queries 200]
python tools/benchmarks/sharded.py billion FOLDER... [--images 6000] [--rows 1000000]

The folders hold images, and for `equal` also videos and documents. Linux only.
"""

import argparse
import json
import math
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from corpus import make_corpus, photos_in
from lookalike import Collection, Fisher, Key, Shards
from patch_vectors import patch_vectors
from stopwatch import duration, header, median_over, row, run, seconds

METHODS = ["fisher", "histogram", "color-zones", "som-dwt", "two-layer", "objects"]
TIE = 1e-5  # distances this close may come in either order
BILLION, SHARD = 10**9, 10**7
MANY_SHARDS = 16
SEARCHER = """
import json, sys, numpy, psutil
from lookalike import Shards

def private():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared

queries, imported = numpy.load(sys.argv[2]), private()
shards = Shards.open([sys.argv[1]])
for query in queries:
    shards.search(query, k=int(sys.argv[3]))
print(json.dumps(private() - imported))
"""


def build_shards(folder, count, images, donor, **options):
    paths = [folder / f"{number}-of-{count}.index" for number in range(count)]
    for number, path in enumerate(paths):
        with Collection.create(path, shard=(number, count), models_from=donor) as shard:
            shard.add(images, progress=False, **options)
    return paths


def described(key):
    """Groups that span folders and shards."""
    return {"lot": sum(os.fsencode(key)) % 40}


def differing(found, expected):
    """The ranks at which two lists differ, other than by a tie."""
    unlike = sum(
        abs(one.distance - other.distance) > TIE * max(1, other.distance)
        or (one.key == other.key and (one.time, one.page, one.box) != (other.time, other.page, other.box))
        for one, other in zip(found, expected, strict=False)
    )
    return unlike + abs(len(found) - len(expected))


def requests(whole, method, count):
    draw, keys = random.Random(0), whole.keys()
    for key in draw.sample(keys, min(count, len(keys))):
        liked, unliked, other = map(Key, draw.sample(keys, 3))
        limit = max(hit.distance for hit in whole.search(Key(key), k=15, method=method, exact=True))
        yield {"query": key, "k": 50, "exclude": key}
        yield draw.choice(
            [
                {"query": Key(key), "where": "lot < 20", "offset": 5},
                {"query": Key(key), "group_by": "lot"},
                {"query": Key(key), "max_distance": limit + TIE},
                {"query": Key(key), "like": [liked], "unlike": [unliked, other]},
                {"query": Key(key), "region": (10, 10, 80, 60), "under": os.path.dirname(key)},
            ]
        )


def equal(options, scratch):
    methods = options.method or METHODS
    whole = Collection.create(scratch / "whole.index", methods)
    whole.add(options.folders, metadata=described, progress=False)
    shards = Shards.open(
        build_shards(scratch, options.shards, options.folders, whole.path, metadata=described)
    )
    title = f"{len(whole):,} files in {options.shards} shards"
    header(title, "searches", "hits", "that differ", "in another order, within a tie")
    for method in methods:
        pairs = [
            [each.search(**request, method=method, exact=True) for each in (shards, whole)]
            for request in requests(whole, method, options.queries or 20)
        ]
        wrong = sum(differing(*pair) for pair in pairs)
        moved = sum(one.key != other.key for pair in pairs for one, other in zip(*pair, strict=False))
        row(f"`{method}`", len(pairs), sum(len(hits) for _, hits in pairs), wrong, max(0, moved - wrong))


def added_by_dask(near, far, search, queries):
    """Medians in process and on Dask, taken in turns, and the median of their differences."""
    for query in queries[:5]:
        search(near, query), search(far, query)
    pairs = [[seconds(search, shards, query) for shards in (near, far)] for query in queries]
    return *map(statistics.median, zip(*pairs, strict=True)), statistics.median(b - a for a, b in pairs)


def dask(options, scratch):
    from loopback import Cluster

    keys = make_corpus(options.folders[0], scratch / "corpus", options.images or 2_000)
    donor = Collection.create(scratch / "donor.index", options.method or METHODS[:2])
    donor.add(keys[:500], progress=False)
    paths = build_shards(scratch, 2, scratch / "corpus", donor.path, metadata=described)
    indexed = list(map(Key, random.Random(0).choices(keys, k=options.queries or 200)))
    outside = [Path(path).read_bytes() for path in photos_in(options.folders[0])[: len(indexed)]]
    kinds = {
        "by key": (indexed, {}),
        "by a new image": (outside, {}),
        "by key, filtered and grouped": (indexed, {"where": "lot < 20", "group_by": "lot"}),
    }
    with Cluster(scratch, [scratch] * 2) as cluster, Shards.open(paths, cluster.address) as far:
        near = Shards.open(paths)
        header(f"{len(near):,} images, 2 workers", "in process", "on Dask", "added")
        for method in donor.info().methods:
            for kind, (queries, more) in kinds.items():

                def search(shards, query, more=more, method=method):
                    shards.search(query, method=method, **more)

                row(f"`{method}`, {kind}", *map(duration, added_by_dask(near, far, search, queries)))


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def build_costs(options, scratch):
    """For each image: a core's seconds, the seconds to pass over another shard's, and bytes on disk."""
    count = options.images or 6_000
    keys = make_corpus(options.folders[0], scratch / "corpus", count)
    donor = Collection.create(scratch / "donor.index")
    donor.add(keys[:500], progress=False)
    shard = Collection.create(scratch / "built.index", shard=(0, 1), models_from=donor.path)
    empty = bytes_in(shard.path)
    taken = seconds(lambda: shard.add(scratch / "corpus", workers=1, progress=False))
    other = Collection.create(scratch / "other.index", shard=(0, 10_000), models_from=donor.path)
    other.add(scratch / "corpus", workers=1, progress=False)
    passing = seconds(lambda: other.rescan(progress=False), repeat=3)
    return taken / count, passing / count, (bytes_in(shard.path) - empty) / count


def search_costs(options, scratch):
    """Of one large shard: seconds a search, and for each row its mapped and its private bytes."""
    vectors, queries = patch_vectors(options.folders, "gradients", options.rows)
    keys = [f"/archive/{number // 1000:06}/{number:09}.jpg" for number in range(len(vectors))]
    with Collection.create(path := scratch / "large.index", "vectors") as large:
        large.add_vectors(keys, vectors)
    np.save(scratch / "queries.npy", queries[:200])
    private = json.loads(run(sys.executable, "-c", SEARCHER, path, scratch / "queries.npy", Fisher.rerank))
    with Shards.open([path]) as shards:
        taken = median_over(lambda query: shards.search(query, k=Fisher.rerank), queries[:200])
    return taken, bytes_in(path / "segments") / len(keys), private / len(keys)


def gathering_cost(options, scratch):
    """The seconds of the searching process's own CPU time that one more shard on Dask takes."""
    from loopback import Cluster

    times, paths = [], {}
    for count in (2, MANY_SHARDS):
        images = photos_in(scratch / "corpus")[: 60 * MANY_SHARDS]
        paths[count] = build_shards(scratch, count, images, scratch / "donor.index", workers=1)
    with Cluster(scratch, [scratch] * 2) as cluster:
        for some in paths.values():
            with Shards.open(some, cluster.address) as shards:
                keys = list(map(Key, shards.keys()[:100]))
                shards.search(keys[0])
                start = sum(os.times()[:2])
                for key in keys:
                    shards.search(key)
                times.append((sum(os.times()[:2]) - start) / len(keys))
    return (times[1] - times[0]) / (MANY_SHARDS - 2)


def billion(options, scratch):
    building, passing, disk = build_costs(options, scratch)
    searching, mapped, private = search_costs(options, scratch)
    gathering, shards = gathering_cost(options, scratch), math.ceil(BILLION / SHARD)
    header("`fisher`", "measured", f"worked out for a billion images in {shards} shards")
    row(
        "a core's time to add a 384x256 JPEG",
        duration(building),
        f"{building * BILLION / 3600:,.0f} core-hours",
    )
    row(
        "passing over another shard's file",
        duration(passing),
        f"{passing * BILLION / 3600:,.1f} hours a shard",
    )
    for name, size in [("disk", disk), ("mapped memory", mapped), ("private memory", private)]:
        row(
            name,
            f"{size:,.0f} bytes an image",
            f"{size * BILLION / 1e9:,.0f} GB; {size * SHARD / 1e9:.1f} GB a shard",
        )
    at_most = f"at most {duration(searching * max(1, SHARD / options.rows))}, all shards at once"
    row(f"the {Fisher.rerank} nearest of {options.rows:,} rows", duration(searching), at_most)
    row(
        "the searcher's CPU time for each shard",
        duration(gathering),
        f"{duration(gathering * shards)} a query",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["equal", "dask", "billion"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--method", action="append")
    parser.add_argument("--shards", type=int, default=3)
    parser.add_argument("--queries", type=int)
    parser.add_argument("--images", type=int)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"equal": equal, "dask": dask, "billion": billion}[options.part](options, Path(scratch))


if __name__ == "__main__":
    main()
