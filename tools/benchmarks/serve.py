"""Time `lookalike serve`: a search by key, a page of thumbnails, and 32 clients during a build.

    python tools/benchmarks/serve.py PHOTOS SCRATCH [--only latency|load]

It starts its own server on loopback. SCRATCH keeps the index of PHOTOS and the crops that the build adds.
The page of thumbnails needs `chromium` on PATH.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from corpus import make_corpus
from lookalike import Collection, Key
from lookalike.images.decode import decode
from lookalike.render.renditions import THUMBNAIL_PIXELS, to_jpeg
from stopwatch import LOOKALIKE, duration, header, lookalike, row, seconds

CLIENTS = 32
LOAD_THUMBNAILS = """async (first) => {
  const start = performance.now();
  await Promise.all(Array.from({length: 50}, (_, n) => new Promise((onload, onerror) => {
    Object.assign(new Image(), {onload, onerror, src: `/api/images/${first + n}/thumbnail`});
  })));
  return (performance.now() - start) / 1000;
}"""


@contextmanager
def server(index, scratch, *options):
    command = [*LOOKALIKE, "serve", "--index", index, "--port", "0", *options]
    environment = os.environ | {"XDG_CACHE_HOME": str(scratch / "cache")}
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process, int(re.search(r":(\d+)/", process.stderr.readline())[1])
        finally:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGINT)
            print(process.stderr.read(), end="")


def ask(connection, path, body=None, kind="application/json", verb=None):
    headers = {"Content-Type": kind, "Authorization": f"Bearer {os.environ.get('LOOKALIKE_TOKEN')}"}
    connection.request(verb or ("POST" if body else "GET"), path, body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def search(connection, **request):
    return ask(connection, "/api/search", json.dumps(request).encode())


def upload(connection, path, **options):
    parts = {'"options"': json.dumps(options).encode(), '"image"; filename="a"': Path(path).read_bytes()}
    return ask(connection, "/api/search/upload", *form(parts))


def form(parts):
    """A body and its type."""
    head = "--edge-of-a-part\r\nContent-Disposition: form-data; name={}\r\n\r\n"
    body = b"".join(head.format(name).encode() + content + b"\r\n" for name, content in parts.items())
    return body + b"--edge-of-a-part--\r\n", "multipart/form-data; boundary=edge-of-a-part"


def latency(index, scratch):
    collection = Collection.open(index)
    with server(index, scratch) as (_, port):
        connection = HTTPConnection("127.0.0.1", port)

        def over_http(key):
            return json.loads(search(connection, key=key)[1])["hits"]

        keys = [Key(key) for key in collection.keys()[:1000]]
        http, python = (
            np.median([seconds(way, key) for key in keys]) for way in (over_http, collection.search)
        )
        header("search by key", "Python", "HTTP", "difference")
        row(f"median of {len(keys):,}", *map(duration, (python, http, http - python)))

        for id_ in range(450):
            ask(connection, f"/api/images/{id_}/thumbnail")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{port}/#width=99999999")  # the page, with no picture on it
            page.wait_for_load_state("networkidle")
            times = [page.evaluate(LOAD_THUMBNAILS, first) for first in range(0, 450, 50)]
        header("50 cached thumbnails in Chromium", "median", "slowest")
        row(
            f"{len(times)} pages, none in the browser's cache",
            duration(np.median(times)),
            duration(max(times)),
        )


def client(port, keys, uploads, under, until, seed):
    """Each request's kind, subject, time, status and answer. A thumbnail is kept as a hash."""
    connection, chance, log = HTTPConnection("127.0.0.1", port), random.Random(seed), []
    requests = {
        "fisher": lambda id_: search(connection, key=keys[id_]),
        "histogram": lambda id_: search(connection, key=keys[id_], method="histogram", exact=True),
        "upload": lambda id_: upload(
            connection, uploads[id_ % len(uploads)], method="histogram", under=under
        ),
        "thumbnail": lambda id_: ask(connection, f"/api/images/{id_}/thumbnail"),
    }
    while (start := time.perf_counter()) < until:
        (kind,), id_ = chance.choices(list(requests), [3, 3, 1, 3]), chance.randrange(len(keys))
        status, body = requests[kind](id_)
        log.append(
            (kind, id_, time.perf_counter() - start, status, hash(body) if kind == "thumbnail" else body)
        )
    return log


def judge(collection, keys, uploads, under):
    """A function that tells a right answer. Ids only grow, so an answer has to be the best of some prefix."""
    stored_keys, vectors = collection.features("histogram")
    thumbnail = cache(lambda id_: hash(to_jpeg(decode(keys[id_], pixels=THUMBNAIL_PIXELS).picture)))
    uploaded = cache(partial(collection.search, method="histogram", under=under))
    distances = cache(lambda id_: np.linalg.norm(vectors - vectors[id_], axis=1))

    def is_right(kind, id_, body):
        if kind == "thumbnail":
            return body == thumbnail(id_)
        hits = json.loads(body)["hits"]
        ids, found = ([hit[name] for hit in hits] for name in ("id", "distance"))
        if len(set(ids)) != 10 or [hit["key"] for hit in hits] != [stored_keys[each] for each in ids]:
            return False
        if kind == "fisher":  # its models are refitted as the index grows, which moves the other hits
            return id_ in ids and found[ids.index(id_)] < 1e-3
        if kind == "upload":
            return ids == [hit.id for hit in uploaded(uploads[id_ % len(uploads)])]
        best = np.sort(distances(id_)[: max(len(keys), max(ids) + 1)])[:10]
        return np.allclose(found, best, atol=1e-3) and np.allclose(found, distances(id_)[ids], atol=1e-3)

    return is_right


def load(original, scratch, under, uploads, length):
    index = scratch / "growing.index"
    for stale in (index, scratch / "cache"):
        shutil.rmtree(stale, ignore_errors=True)
    collection = Collection.open(shutil.copytree(original, index))
    keys, memory = collection.keys(), []
    with server(index, scratch) as (process, port), ThreadPoolExecutor(CLIENTS) as threads:
        ask(HTTPConnection("127.0.0.1", port), "/api/health")
        command = [*LOOKALIKE, "index", scratch / "crops", "--index", index, "--workers", "1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as build:
            one_client = partial(client, port, keys, uploads, under, time.perf_counter() + length)
            logs = threads.map(one_client, range(CLIENTS))
            for _ in range(6):
                time.sleep(length / 6)
                used = process.memory_info()
                memory.append((len(collection), used.rss, used.rss - getattr(used, "shared", 0)))
            log = [entry for one in logs for entry in one]
            building = build.poll() is None
            build.send_signal(signal.SIGINT)
    is_right = judge(collection, keys, uploads, under)
    wrong = sum(status == 200 and not is_right(kind, id_, body) for kind, id_, _, status, body in log)
    header("requests", "a second", "median", "p99", "statuses", "wrong answers", "still building")
    percentiles = map(duration, np.percentile([entry[2] for entry in log], [50, 99]))
    statuses = dict(Counter(entry[3] for entry in log))
    row(f"{len(log):,}", round(len(log) / length), *percentiles, statuses, wrong, building)
    header("seconds", "images", "resident, MB", "without mapped files, MB")
    for step, (images, *sizes) in enumerate(memory, 1):
        row(step * length // 6, f"{images:,}", *(size // 10**6 for size in sizes))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, help="at least 450")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", choices=["inputs", "latency", "load"])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--crops", type=int, default=12_000, help="enough to keep the build going")
    arguments = parser.parse_args()
    photos, scratch = arguments.photos.absolute(), arguments.scratch.absolute()
    if not (index := scratch / "photos.index").exists():
        lookalike("index", photos, "--index", index, "--method", "fisher", "--method", "histogram")
    make_corpus(photos, scratch / "crops", arguments.crops)
    uploads = make_corpus(photos, scratch / "uploads", 50, seed=1)
    if arguments.only in (None, "latency"):
        latency(index, scratch)
    if arguments.only in (None, "load"):
        load(index, scratch, str(photos), uploads, arguments.seconds)


if __name__ == "__main__":
    main()
