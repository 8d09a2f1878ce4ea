"""Timing and memory measurement for the benchmarks."""

import statistics
import subprocess
import sys
import time
from contextlib import suppress

import psutil

LOOKALIKE = [sys.executable, "-m", "lookalike"]


def seconds(action, *arguments, repeat=1):
    """The median time of a call."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def median_over(action, inputs):
    return statistics.median(seconds(action, one) for one in inputs)


def run(*command):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def lookalike(*arguments):
    return run(*LOOKALIKE, *arguments)


def peak_megabytes(*arguments):
    """Over all of a command's processes, 20 times a second: resident memory, and that less mapped files."""
    command = psutil.Popen([*LOOKALIKE, *map(str, arguments)], stdout=subprocess.DEVNULL)
    resident = private = 0
    while command.poll() is None:
        with suppress(psutil.Error):
            processes = [command, *command.children(recursive=True)]
            usage = [process.memory_info() for process in processes]
            resident = max(resident, sum(each.rss for each in usage))
            private = max(private, sum(each.rss - getattr(each, "shared", 0) for each in usage))
        time.sleep(0.05)
    if command.returncode:
        sys.exit(command.returncode)
    return f"{resident / 1e6:.0f} ({private / 1e6:.0f} private)"


def duration(time_taken):
    return f"{time_taken:.2f} s" if time_taken >= 1 else f"{time_taken * 1000:.3g} ms"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
