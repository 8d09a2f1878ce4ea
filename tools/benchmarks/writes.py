"""Measure `lookalike serve --write`: its rate against a folder build's, searches meanwhile, and kills.

    python tools/benchmarks/writes.py PHOTOS SCRATCH [--only inputs|rate|empty|searches|kills]

`rate` and `searches` add to a copy of an index whose models are settled, and `empty` starts from nothing, so
that fitting counts on both sides. It starts its own servers on loopback. SCRATCH keeps the crops and that
index. `kills` times nothing, and needs POSIX signals.
"""

import argparse
import json
import os
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

import numpy as np

from corpus import make_corpus
from lookalike import Collection, Key
from lookalike.catalog.settings import SETTLED_SIZE, is_staged
from serve import ask, form, search, server
from stopwatch import duration, header, lookalike, row, seconds

CLIENTS = 16
SEARCH_PAUSE = 0.02


def connect(port):
    return HTTPConnection("127.0.0.1", port)


def add(connection, key, path, **metadata):
    parts = {'"key"': key.encode(), '"metadata"': json.dumps(metadata).encode()}
    return ask(connection, "/api/images", *form(parts | {'"image"; filename="a"': Path(path).read_bytes()}))


def add_all(port, paths):
    def client(share):
        connection = connect(port)
        for path in share:
            status, body = add(connection, f"upload {Path(path).stem}", path)
            assert status == 200, body

    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(client, (paths[first::CLIENTS] for first in range(CLIENTS))))


def fresh(scratch, original):
    shutil.rmtree(index := scratch / "written.index", ignore_errors=True)
    return shutil.copytree(original, index) if original else Collection.create(index).path


def await_workers(port, path):
    """A server is up long before its writes come. One worker's first image stands for that wait."""
    add(connect(port), "first", path)


def rate(scratch, original, paths):
    """The build's start is left out as the server's is: it is timed in this process, with warm workers."""
    with Collection.open(fresh(scratch, original)) as photos:
        Collection.create(scratch / f"warm-{time.time_ns()}", ["histogram"]).add(paths[:64])
        build = seconds(photos.add, scratch / "new")
    for warm in scratch.glob("warm-*"):
        shutil.rmtree(warm)
    with server(fresh(scratch, original), scratch, "--write") as (_, port):
        await_workers(port, paths[0]) if original else ask(connect(port), "/api/health")
        served = seconds(add_all, port, paths)
    header("images a second", "folder build", f"{CLIENTS} clients", "ratio")
    start = "a settled index" if original else "an empty index"
    row(
        f"{len(paths):,} into {start}",
        *(round(len(paths) / t) for t in (build, served)),
        f"{build / served:.2f}",
    )


def search_times(port, keys, action):
    """Of one client's searches by key, for as long as the action takes."""
    times, connection = [], connect(port)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(action)
        while not running.done():
            start = time.perf_counter()
            assert search(connection, key=keys[len(times) % len(keys)])[0] == 200
            times.append(time.perf_counter() - start)
            time.sleep(SEARCH_PAUSE)
        running.result()
    return times


def searches(scratch, original, paths):
    keys, index = Collection.open(original).keys(), fresh(scratch, original)
    with server(index, scratch) as (_, port):
        search(connect(port), key=keys[0])
        beside = search_times(port, keys, partial(lookalike, "index", scratch / "new", "--index", index))
    with server(fresh(scratch, original), scratch, "--write") as (_, port):
        search(connect(port), key=keys[0])
        await_workers(port, paths[0])
        during = search_times(port, keys, partial(add_all, port, paths))
    header("searches by key", "how many", "median", "p99", "ratio of p99")
    for name, times in (("beside a folder build", beside), (f"beside {CLIENTS} clients", during)):
        ratio = np.percentile(times, 99) / np.percentile(beside, 99)
        row(name, len(times), *map(duration, np.percentile(times, [50, 99])), f"{ratio:.2f}")


def write_until_killed(port, paths, states, answered, seed):
    """`states` has, for each of this client's keys, what the index may hold: (path, number), or None."""
    connection, chance, ids = connect(port), random.Random(seed), {}
    with suppress(OSError, HTTPException):
        for number in count():
            key = chance.choice(list(ids)) if ids and chance.random() < 0.4 else f"{seed}/{number}"
            action = chance.choice(["POST", "PATCH", "DELETE"]) if key in ids else "POST"
            (before,) = states.get(key, [None])
            path = chance.choice(paths) if action == "POST" else before[0]
            states[key] = [before, after := None if action == "DELETE" else (path, number)]
            if action == "POST":
                status, body = add(connection, key, path, number=number)
            else:
                change = json.dumps({"metadata": {"number": number}}).encode()
                status, body = ask(connection, f"/api/images/{ids.pop(key)}", change, verb=action)
            assert status == 200, body
            states[key] = [after]
            ids |= {key: json.loads(body)["id"]} if after else {}
            answered.release()


def count_lost(index, states):
    """Keys that are in no state which an answer, or a request that was cut off, accounts for."""
    with Collection.open(index) as photos:
        assert not (problems := photos.check().problems), problems
        keys = photos.keys()
        assert photos.features()[0] == keys, "an image has no vector"
        assert set(keys) <= states.keys()
        assert all(photos.search(Key(key), k=1)[0].distance < 1e-3 for key in keys[-20:])
        lost = 0
        for key, allowed in states.items():
            held = (photos.read(key), photos[key].metadata["number"]) if key in photos else None
            fitting = [one for one in allowed if held == (one and (Path(one[0]).read_bytes(), one[1]))]
            lost, states[key] = lost + (not fitting), fitting[:1] or allowed
        return lost, len(keys), photos.info().method_details[0].fitted_on


def await_backfill(index):
    """A server that is killed within seconds would never get as far. It gives up after half a minute."""
    deadline = time.monotonic() + 30
    with Collection.open(index) as photos:
        while photos.info().method_details[0].retrain_due and time.monotonic() < deadline:
            with photos.reading() as reading:
                if any(map(is_staged, reading.snapshot.manifest.spaces)):
                    return
            time.sleep(0.1)


def kills(scratch, paths, times):
    """From an empty index, so that kills land in fits, refits and merges too."""
    index, chance, states, writes = fresh(scratch, None), random.Random(0), {}, 0
    for kill in range(times):
        answered, enough = threading.Semaphore(0), chance.randrange(1, 250)
        with server(index, scratch, "--write") as (process, port), ThreadPoolExecutor(CLIENTS) as threads:
            seeds = range(kill * CLIENTS, (kill + 1) * CLIENTS)
            clients = threads.map(partial(write_until_killed, port, paths, states, answered), seeds)
            try:
                assert all(answered.acquire(timeout=300) for _ in range(enough)), "the server has stalled"
                if kill % 5 == 0:
                    await_backfill(index)
                time.sleep(chance.uniform(0, 0.2))
            finally:
                process.kill()
            list(clients)
        writes += enough + sum(1 for _ in iter(partial(answered.acquire, blocking=False), False))
        lost, images, fitted_on = count_lost(index, states)
    header("kills", "acknowledged writes", "lost", "images at the end", "models fitted on")
    row(times, f"{writes:,}", lost, f"{images:,}", f"{fitted_on:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", choices=["inputs", "rate", "empty", "searches", "kills"])
    parser.add_argument("--images", type=int, default=2000, help="to add")
    parser.add_argument("--indexed", type=int, default=SETTLED_SIZE + 100, help="beforehand")
    parser.add_argument("--kills", type=int, default=50)
    arguments = parser.parse_args()
    os.environ["LOOKALIKE_TOKEN"] = os.urandom(16).hex()
    scratch, only = arguments.scratch.absolute(), arguments.only
    paths = make_corpus(arguments.photos, scratch / "new", arguments.images, seed=1)
    if only not in ("empty", "kills") and not (settled := scratch / "settled.index").exists():
        make_corpus(arguments.photos, scratch / "indexed", arguments.indexed)
        lookalike("index", scratch / "indexed", "--index", settled)
    if only in (None, "rate"):
        rate(scratch, settled, paths)
    if only in (None, "empty"):
        rate(scratch, None, paths)
    if only in (None, "searches"):
        searches(scratch, settled, paths)
    if only in (None, "kills"):
        kills(scratch, paths, arguments.kills)


if __name__ == "__main__":
    main()
