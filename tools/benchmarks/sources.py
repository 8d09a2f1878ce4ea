"""First builds from each kind of source, against the same files in a local folder.

Each build is a process of its own. CPU time and memory cover its workers, but not the S3 server, which
runs on the same machine and so counts against the S3 times.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from corpus import make_corpus
from object_store import object_store
from packing import pack

DELAY = 0.020
CONTAINERS = {
    "tar": ("x.tar", None),
    "tar.gz": ("x.tar.gz", None),
    "zip": ("x.zip", None),
    "Parquet, groups of 100": ("groups.parquet", 100),
    "Parquet, one group": ("whole.parquet", None),
}
BUILD = """
import sys
from pathlib import Path
from lookalike import Collection
index, method, place, count = sys.argv[1:]
given = place.removeprefix("stream:")
if given != place:
    given = ((str(path), path.read_bytes()) for path in Path(given).rglob("*.jpg"))
report = Collection.create(index, method).add(given, progress=False)
assert report.added == int(count), report
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # the peak of the largest process
    requests: int


def build(place, count, method, scratch, store):
    shutil.rmtree(index := scratch / "index", ignore_errors=True)
    store.gate.requests.clear()
    cpu, peak, start = {}, 0, time.perf_counter()
    command = [sys.executable, "-c", BUILD, index, method, place, str(count)]
    with psutil.Popen(command, env=os.environ | store.environment) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                for each in process, *process.children(recursive=True):
                    cpu[each.pid] = sum(each.cpu_times()[:2])
                    peak = max(peak, each.memory_info().rss)
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, place)
    return Cost(time.perf_counter() - start, sum(cpu.values()), peak / 1e6, len(store.gate.requests))


def places(photos, count, scratch, store, wanted):
    """The same images in each source, one after another."""
    folder = scratch / str(count)
    files = {
        Path(path).relative_to(folder).as_posix(): Path(path).read_bytes()
        for path in make_corpus(photos, folder, count)
    }
    yield "folder", str(folder)
    for name, (file, rows) in CONTAINERS.items():
        if wanted(name):
            yield name, pack(scratch / file, files, rows_per_group=rows)
    if wanted("stream"):
        yield "stream", f"stream:{folder}"
    if wanted("S3 objects"):
        store.gate.delay = DELAY
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda name: store.put(f"s3://photos/{count}/{name}", files[name]), files))
        yield "S3 objects", f"s3://photos/{count}"
    if wanted("S3 tar"):
        store.gate.delay = DELAY
        yield "S3 tar", store.put("s3://photos/x.tar", Path(pack(scratch / "x.tar", files)).read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos to crop the images from")
    parser.add_argument("--counts", type=int, nargs="+", default=[5000], help="give two, to compare memory")
    parser.add_argument("--method", default="fisher")
    parser.add_argument("--repeat", type=int, default=1, help="the fastest counts")
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the sources' names")
    arguments = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    print(
        "| images | source | seconds | ratio | CPU ratio | peak MB | requests |", "|---" * 7 + "|", sep="\n"
    )
    with tempfile.TemporaryDirectory() as name:
        (data := (scratch := Path(name)) / "store").mkdir()
        with object_store(data, "photos") as store:
            for count in arguments.counts:
                floor = None
                for source, place in places(
                    arguments.photos,
                    count,
                    scratch,
                    store,
                    lambda source: source.startswith(tuple(arguments.only)),
                ):
                    cost = min(
                        build(place, count, arguments.method, scratch, store) for _ in range(arguments.repeat)
                    )
                    floor = floor or cost
                    ratios = f"{cost.seconds / floor.seconds:.2f} | {cost.cpu / floor.cpu:.2f}"
                    print(
                        f"| {count:,} | {source} | {cost.seconds:.1f} | {ratios}",
                        f"| {cost.megabytes:.0f} | {cost.requests:,} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
