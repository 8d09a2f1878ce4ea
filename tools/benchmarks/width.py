"""Every feature through every interface that has it, each time beside its floor.

    python tools/benchmarks/width.py PHOTOS SCRATCH [--only INPUT]...

The inputs are mosaics of crops of PHOTOS, made once in SCRATCH.
A floor is what any program must pay for the same work:
Pillow's decoding (at reduced scale where it can), a bare directory walk, bare FAISS, a pass over the files.
The command line's floor adds the imports of its libraries, and HTTP's adds an empty request.
"""

import argparse
import csv
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import faiss
import httpx
import numpy as np
import xxhash
from PIL import Image

from builds import IMPORTS, bare_walk
from corpus import make_corpus
from lookalike import Collection, Key
from stopwatch import LOOKALIKE, duration, header, lookalike, median_over, row, run, seconds


class Input(NamedTuple):
    count: int
    size: tuple[int, int]
    suffix: str = ".jpg"
    per_folder: int = 10**9
    depth: int = 1
    worn: bool = False  # by 500 small updates and many deletions


INPUTS = {
    "100": Input(100, (640, 480)),
    "10k": Input(10_000, (160, 120)),
    "10k-worn": Input(10_000, (160, 120), worn=True),
    "100k-deep": Input(100_000, (128, 96), per_folder=20, depth=6),
    "12mp": Input(60, (4000, 3000)),
    "png": Input(500, (800, 600), ".png"),
    "webp": Input(500, (800, 600), ".webp"),
}
CORES = os.cpu_count()
SAMPLE = 100
MANY = 1000
EITHER = "size > 4000 or not format in (jpeg, png)"
TOKEN = secrets.token_hex()


def bare_decode(path):
    with Image.open(path) as image:
        image.draft("RGB", (384, 256))
        return np.asarray(image.convert("RGB"))


def bare_commit(folder):
    """LMDB syncs twice for a commit."""
    with open(folder / "probe", "wb", buffering=0) as file:
        for _ in range(2):
            file.write(bytes(4096))
            os.fsync(file.fileno())


def durable_copy(folder, copy):
    for path in shutil.copytree(folder, copy).rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


@contextmanager
def served(index):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*LOOKALIKE, "serve", "-i", index, "--port", str(port), "--cache-size", "0", "--write"]
    server = subprocess.Popen(
        command,
        env=os.environ | {"LOOKALIKE_TOKEN": TOKEN},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=600) as client:
            client.headers["Authorization"] = f"Bearer {TOKEN}"
            for _ in range(600):
                try:
                    client.get("/health")
                    break
                except httpx.ConnectError:
                    time.sleep(0.1)
            client.event_hooks["response"] = [httpx.Response.raise_for_status]
            yield client
    finally:
        server.terminate()
        server.wait()


class Bench:
    def __init__(self, name, source, scratch):
        self.source = source
        self.spec = spec = INPUTS[name]
        self.scratch, self.folder, self.index = (
            scratch,
            scratch / name.removesuffix("-worn"),
            scratch / "index",
        )
        shape = spec.size, spec.suffix
        self.paths = make_corpus(
            source, self.folder, spec.count, *shape, per_folder=spec.per_folder, depth=spec.depth, across=2
        )
        self.queries = make_corpus(source, f"{self.folder}-queries", 16, *shape, seed=1)
        self.imports = seconds(run, sys.executable, "-c", IMPORTS, repeat=3)
        self.decoding = median_over(bare_decode, self.paths[:20])

    def report(self, feature, floor, python=None, cli=None, http=None):
        """`python` and `http` are times; `cli` is a command's arguments."""
        command = cli and seconds(lookalike, *cli, "-i", self.index)
        measured = [(python, 0), (command, self.imports), (http, getattr(self, "request", 0))]
        cells = [
            f"{duration(taken)}, {taken / (floor + extra):.1f}x" if taken else "" for taken, extra in measured
        ]
        row(feature, duration(floor), *cells)

    def building(self):
        floor = self.decoding * len(self.paths) / CORES
        for method in ("histogram", "fisher"):
            shutil.rmtree(self.index, ignore_errors=True)
            self.report(f"first build, {method}", floor, cli=["index", self.folder, "-m", method])
        photos = Collection.open(self.index)
        if self.spec.worn:
            random = np.random.default_rng(0)
            for _ in range(500):
                some = [self.paths[at] for at in random.choice(len(self.paths), 12, replace=False)]
                photos.remove(some)
                photos.add(some)
        walk = seconds(bare_walk, self.folder, repeat=3)
        self.report("rescan", walk, seconds(photos.rescan, repeat=3), ["index"])
        return photos

    def searching(self, photos, client):
        keys, vectors = photos.features()
        flat = faiss.IndexFlatL2(vectors.shape[1])
        flat.add(vectors)
        scan = median_over(lambda vector: flat.search(vector[None], 10), vectors[:50])
        self.request = seconds(client.get, "/health", repeat=30)
        some, query = keys[:: len(keys) // 16][:16], self.queries[0]

        def upload(path):
            client.post("/search/upload", files={"image": Path(path).read_bytes()})

        by_file = (
            median_over(photos.search, self.queries),
            ["search", query],
            median_over(upload, self.queries),
        )
        self.report("search by file", self.decoding + scan, *by_file)
        near = photos.search(Key(some[0]), k=20)[-1].distance
        for feature, options, arguments in (
            ("search by key", {}, []),
            (
                "exact, no re-ranking",
                {"exact": True, "method": "fisher:rerank=0"},
                ["--exact", "-mfisher:rerank=0"],
            ),
            ("with a filter", {"where": ["size>4000"]}, ["--where", "size>4000"]),
            ("with `or` and `not`", {"where": EITHER}, ["--where", EITHER]),
            ("one hit a group", {"group_by": "size"}, ["--group-by", "size"]),
            ("a later page", {"offset": 40}, ["--offset", 40]),
            ("within a distance", {"max_distance": near}, ["--max-distance", near]),
            ("with a like", {"like": [keys[1]]}, ["--like", keys[1]]),
        ):
            python = median_over(lambda key, options=options: photos.search(Key(key), **options), some)
            http = median_over(
                lambda key, body=options: client.post("/search", json={"key": key, **body}), some
            )
            self.report(feature, scan, python, ["search", some[0], *arguments], http)
        region = [0, 0, *(side // 2 for side in self.spec.size)]
        python = median_over(lambda path: photos.search(path, region=region), self.queries)
        http = median_over(lambda key: client.post("/search", json={"key": key, "region": region}), some)
        cli = ["search", query, "--region", ",".join(map(str, region))]
        self.report("by a region", self.decoding + scan, python, cli, http)
        batch = len(self.queries) * self.decoding / CORES + seconds(flat.search, vectors[:16], 10, repeat=3)
        self.report("search_many, 16 files", batch, seconds(photos.search_many, self.queries, repeat=3))
        if len(self.paths) >= MANY:
            many = make_corpus(self.source, f"{self.folder}-many", MANY, self.spec.size, seed=2)
            floor, python = batch * MANY / len(self.queries), seconds(photos.search_many, many)
            self.report(
                f"search_many, {MANY:,} files", floor, python, ["search", f"{self.folder}-many", "--csv"]
            )
        if len(keys) <= 10 * MANY:
            python = seconds(lambda: list(photos.neighbours()))
            self.report("neighbours", seconds(flat.search, vectors, 11), python, ["neighbours", "--csv"])
        sheet = seconds(lambda: photos.search(query).sheet(), repeat=3)
        cli = ["search", query, "--sheet", self.scratch / "sheet.png"]
        self.report("contact sheet of 10", 12 * self.decoding, sheet, cli)
        thumbnail = median_over(lambda key: client.get(f"/images/{photos[key].id}/thumbnail"), some)
        self.report("thumbnail, not cached", self.decoding, http=thumbnail)
        labels = self.scratch / "labels.csv"
        labels.write_text("".join(f"{key},{number % 10}\n" for number, key in enumerate(keys)))
        deep = seconds(flat.search, vectors[:SAMPLE], min(1000, len(keys)))
        python = seconds(lambda: photos.evaluate(labels=labels, sample=SAMPLE))
        self.report(
            f"evaluate, {SAMPLE} queries", deep, python, ["evaluate", "--labels", labels, "--sample", SAMPLE]
        )

    def maintaining(self, photos, client):
        def read_everything():
            return [xxhash.xxh3_64(path.read_bytes()) for path in self.index.rglob("*") if path.is_file()]

        whole = seconds(read_everything, repeat=3)
        info = seconds(photos.info, repeat=3), ["info"], seconds(client.get, "/info", repeat=3)
        self.report("info", seconds(bare_walk, self.index, repeat=3), *info)
        self.report("check", whole, seconds(photos.check), ["check"])
        self.report("export the features", whole, seconds(photos.features))
        copy = self.scratch / "backup"
        floor = seconds(durable_copy, self.index, copy / "bare")
        self.report("backup", floor, seconds(photos.backup, copy / "python"), ["backup", copy / "command"])
        shutil.rmtree(copy)

    def writing(self, photos, client):
        commit, some, ids = seconds(bare_commit, self.scratch, repeat=9), self.queries[1:8], []

        def upload(path):
            form = {"data": {"key": Path(path).name}, "files": {"image": Path(path).read_bytes()}}
            ids.append(client.post("/images", **form).json()["id"])

        added = median_over(photos.add, some), ["index", self.queries[0]], median_over(upload, some)
        self.report("add one file", self.decoding + commit, *added)
        stars = count()
        python = median_over(lambda path: photos.set_metadata(path, {"stars": next(stars)}), some)
        http = median_over(lambda id_: client.patch(f"/images/{id_}", json={"metadata": {"stars": 1}}), ids)
        self.report("set metadata", commit, python, http=http)
        http = median_over(lambda id_: client.delete(f"/images/{id_}"), ids)
        self.report("remove one", commit, median_over(photos.remove, some), ["remove", self.queries[0]], http)
        rows = {path: {"shelf": number % 50} for number, path in enumerate(self.paths)}
        sheet = self.scratch / "shelves.csv"
        sheet.write_text("key,rack\n" + "".join(f"{path},{row['shelf']}\n" for path, row in rows.items()))
        floor = commit + seconds(lambda: list(csv.DictReader(sheet.read_text().splitlines())))
        self.report("metadata for all", floor, seconds(photos.set_metadata, rows), ["metadata", sheet])
        python = seconds(lambda: photos.remove(where="shelf = 7"))
        self.report("remove by filter, 2%", commit, python, ["remove", "--where", "shelf = 8"])

    def finding_copies(self, photos):
        everything = self.decoding * len(self.paths) / CORES
        self.report("duplicates, first", everything, cli=["duplicates"])
        self.report(
            "duplicates, again", seconds(bare_walk, self.folder), seconds(photos.duplicates), ["duplicates"]
        )
        originals = median_over(photos.originals, self.queries[:5])
        self.report("duplicates --of", 2 * self.decoding, originals, ["duplicates", "--of", self.queries[0]])
        self.setting_aside(photos)
        self.report("retrain", everything, seconds(photos.retrain), ["retrain"])

    def setting_aside(self, photos):
        copies, aside = self.scratch / "copies", self.scratch / "aside"
        for folder in (copies, aside):
            shutil.rmtree(folder, ignore_errors=True)
        for twin in ("a", "b"):
            (copies / twin).mkdir(parents=True)
            for path in self.queries:
                shutil.copy(path, copies / twin)
        photos.add(copies)
        groups = photos.duplicates(under=copies).groups
        floor = seconds(durable_copy, copies / "a", aside / "bare")
        python = seconds(photos.set_aside, aside / "python", groups)
        back = seconds(photos.restore, aside / "python")
        self.report(
            "set 16 files aside",
            floor,
            python,
            ["duplicates", "--under", copies, "--set-aside", aside / "command"],
        )
        self.report("restore them", floor, back, ["restore", aside / "command"])
        photos.remove(copies)

    def run(self):
        with self.building() as photos:
            with served(self.index) as client:
                self.searching(photos, client)
                self.maintaining(photos, client)
                self.writing(photos, client)
            self.finding_copies(photos)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", action="append", choices=INPUTS)
    arguments = parser.parse_args()
    for name in arguments.only or INPUTS:
        header(name, "floor", "Python", "command", "HTTP")
        Bench(name, arguments.photos, arguments.scratch.resolve()).run()
