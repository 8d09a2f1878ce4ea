"""Filters that were never seen before, beside LanceDB, and `group_by` beside the plain search.

python tools/benchmarks/filters.py build FOLDER...     the indexes, which are kept beside the cached vectors
python tools/benchmarks/filters.py filter FOLDER...    `in` and a range, with other values in every query
python tools/benchmarks/filters.py groups FOLDER...    12 rows a group, scattered or close together
python tools/benchmarks/filters.py photos FOLDER       `group_by` with `fisher`, on a folder for each product

The folders hold images, as for scale.py. `--rebuild` makes lookalike's indexes again, and keeps LanceDB's.
"""

import argparse
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from lookalike import Collection, Key
from patch_vectors import CACHE, KINDS, cache_stem, image_files, patch_vectors
from scale import K, Truth, compare
from stopwatch import duration, header, median_over, row, seconds

CATEGORIES = np.array([f"category-{number}" for number in range(50)])
HIGHEST_PRICE = 100
VIEWS = 12
VIEW_SPREAD = 0.1  # of each value's deviation: a product's views are nearer than other products are


class Bench:
    def __init__(self, arguments):
        self.arguments, rows = arguments, arguments.rows
        self.vectors, queries = patch_vectors(arguments.folders, arguments.kind, rows)
        self.queries = queries[: arguments.queries]
        self.folder = CACHE / f"{cache_stem(image_files(arguments.folders), arguments.kind, rows)}-filters"
        self.keys = [f"patch-{number}" for number in range(rows)]
        random = np.random.default_rng(0)
        self.categories = random.integers(len(CATEGORIES), size=rows)
        self.prices = random.integers(100 * HIGHEST_PRICE, size=rows) / 100
        self.products = random.permutation(rows) // VIEWS
        self.columns = {"category": CATEGORIES[self.categories], "price": self.prices}
        if arguments.rebuild:
            shutil.rmtree(self.folder / "lookalike", ignore_errors=True)

    def kept(self, name, build):
        """A build that was stopped is not taken for a whole one."""
        if not (path := self.folder / name).exists():
            shutil.rmtree(unfinished := path.with_suffix(".unfinished"), ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            build(unfinished)
            unfinished.rename(path)
        return path

    def collection(self, name):
        def build(path):
            vectors = self.views() if name == "views" else self.vectors
            with Collection.create(path, "vectors") as collection:
                skus = [f"sku-{product}" for product in self.products.tolist()]
                collection.add_vectors(self.keys, vectors, self.columns | {"sku": skus})

        return Collection.open(self.kept(f"lookalike/{name}", build))

    def views(self):
        views = np.random.default_rng(1).standard_normal(self.vectors.shape, np.float32)
        views *= VIEW_SPREAD * self.vectors[:10_000].std(axis=0)
        views += self.vectors[self.products]
        return views

    def lance_tables(self):
        """By index type, for each choice of scalar indexes: a B-tree may slow a range down."""
        import lancedb.index

        import lance_peer

        choices = {"bitmap": {}, "bitmap and B-tree": {}}
        for index_type in self.arguments.lance:

            def build(path, index_type=index_type):
                table = lance_peer.build(path, index_type, self.keys, np.array(self.vectors), **self.columns)
                table.create_index("price", config=lancedb.index.BTree())

            database = lancedb.connect(self.kept(f"lance-{index_type}", build))
            both = choices["bitmap and B-tree"][index_type] = database.open_table(index_type)
            choices["bitmap"][index_type] = database.open_table(index_type, version=both.version - 1)
        return choices

    def filters(self, share):
        """For each query: a filter that both sides read, and the true neighbours within it."""
        random, count = np.random.default_rng(2), max(2, round(len(CATEGORIES) * share**0.5))
        span = HIGHEST_PRICE * min(1, share * len(CATEGORIES) / count)
        for query in self.queries:
            wanted = random.choice(len(CATEGORIES), count, replace=False)
            low = round(random.uniform(0, HIGHEST_PRICE - span), 2)
            high, listed = round(low + span, 2), ", ".join(f"'{name}'" for name in CATEGORIES[wanted])
            rows = np.flatnonzero(
                np.isin(self.categories, wanted) & (self.prices >= low) & (self.prices < high)
            )
            text = f"category in ({listed}) and price >= {low} and price < {high}"
            yield text, Truth(self.vectors, query[None], rows)


def build(bench):
    bench.collection("patches"), bench.collection("views"), bench.lance_tables()


def new_filters(bench):
    import lance_peer

    collection, tables = bench.collection("patches"), bench.lance_tables()
    header(f"{len(collection):,} {bench.arguments.kind}", "lookalike", "peer", "times as fast")
    for share in bench.arguments.shares:
        texts, truths = zip(*bench.filters(share), strict=True)
        by_query = dict(zip(map(bytes, bench.queries), texts, strict=True))

        def where(query, by_query=by_query):
            return by_query[bytes(query)]

        def recall(found, truths=truths):
            return np.mean([truth.recall([keys]) for truth, keys in zip(truths, found, strict=True)])

        def search(query, where=where):
            return [hit.key for hit in collection.search(query, K, where=where(query))]

        # Other filters than those that are timed warm the pages and columns.
        for query in bench.queries:
            collection.search(query, K, where=where(query) + "1")
        ours = median_over(search, bench.queries), recall(list(map(search, bench.queries)))
        *peer, setting = min(
            (*best[:2], f"{best[2]}, {scalars}")
            for scalars, by_type in tables.items()
            for best in [lance_peer.fastest(by_type, bench.queries, recall, where)]
        )
        compare(f"a new filter that keeps {share:.0%}", ours, peer, f"LanceDB {setting}")
    first = seconds(lambda: Collection.open(collection.path).search(bench.queries[0], K, where=texts[0]))
    row("opening, and a first search with a filter", duration(first), "", "")


def compare_grouped(name, collection, queries):
    @cache
    def keys(**options):
        return [[hit.key for hit in collection.search(query, K, **options)] for query in queries]

    def median(**options):
        keys(**options)  # warms the pages
        return median_over(lambda query: collection.search(query, K, **options), queries)

    plain, grouped = median(), median(group_by="sku")
    recall = np.mean(list(map(np.isin, keys(group_by="sku"), keys(group_by="sku", exact=True))))
    row(name, duration(plain), f"{duration(grouped)}, recall {recall:.3f}", f"{grouped / plain:.2f}")


def groups(bench):
    header(f"{len(bench.keys):,} {bench.arguments.kind}", "plain", "`group_by`", "times as long")
    compare_grouped(f"{VIEWS} rows a group, scattered", bench.collection("patches"), bench.queries)
    compare_grouped(f"{VIEWS} rows a group, close together", bench.collection("views"), bench.queries)


def photos(arguments):
    with tempfile.TemporaryDirectory() as scratch, Collection.create(Path(scratch) / "index") as collection:
        files = sorted(image_files(arguments.folders))[: arguments.rows]
        collection.add(files, metadata=lambda key: {"sku": Path(key).parent.name})
        keys = collection.keys()[:: max(1, len(collection) // arguments.queries)]
        header(f"{len(collection):,} photos", "plain", "`group_by`", "times as long")
        compare_grouped("`fisher`, by key", collection, list(map(Key, keys)))


def main():
    commands = {"build": build, "filter": new_filters, "groups": groups}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=[*commands, "photos"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--kind", choices=KINDS, default="gradients")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100, help="at least 65, or filters would be cached")
    parser.add_argument(
        "--shares", type=float, nargs="+", default=[0.05], help="of the rows that a filter keeps"
    )
    parser.add_argument("--lance", nargs="+", default=["IVF_FLAT", "IVF_SQ"], help="LanceDB's index types")
    parser.add_argument("--rebuild", action="store_true")
    arguments = parser.parse_args()
    if arguments.command == "photos":
        photos(arguments)
    else:
        commands[arguments.command](Bench(arguments))


if __name__ == "__main__":
    main()
