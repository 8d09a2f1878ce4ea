import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import psutil
import pytest

from lookalike import Collection, LookalikeError
from lookalike.errors import IndexLockedError
from lookalike.runtime import workers
from photos import crop, write_photos
from probes import CUE_WIDTH, Faulty, Misbehaving

TESTS = str(Path(__file__).parents[1])


def script(tmp_path, body):
    """A user's script, with no `__main__` guard."""
    path = tmp_path / "script.py"
    path.write_text(f"import sys\nsys.path.insert(0, {TESTS!r})\n" + textwrap.dedent(body))
    return subprocess.Popen([sys.executable, path], cwd=tmp_path, stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("how", "reason"),
    [("crash", "crashed"), ("hang", "no answer"), ("raise", "ZeroDivisionError: on cue"), ("nan", "finite")],
)
def test_a_misbehaving_file_costs_only_itself(tmp_path, monkeypatch, how, reason):
    write_photos(tmp_path / "root", range(30))
    crop(0, (CUE_WIDTH, 20)).save(culprit := tmp_path / "root/coffee/cue.png")
    if how == "hang":
        monkeypatch.setattr(workers, "PATIENCE", 3)
    with Collection.create(tmp_path / "index", [Faulty(how)]) as collection:
        report = collection.add(tmp_path / "root", workers=2)
    assert (report.added, [key for key, _ in report.failed]) == (30, [str(culprit)])
    assert reason in report.failed[0].reason


def test_a_feature_that_workers_cannot_import_stops_the_build_and_blames_no_file(
    tmp_path, photo_folder, monkeypatch
):
    monkeypatch.setitem(sys.modules, "only_here", module := ModuleType("only_here"))
    module.Misbehaving = Misbehaving
    with Collection.create(tmp_path / "index", [Faulty()]) as collection:
        with monkeypatch.context() as moved, pytest.raises(LookalikeError, match="cannot load the features"):
            moved.setattr(Misbehaving, "__module__", "only_here")
            collection.add(photo_folder, workers=2)
        assert collection.rescan(workers=2).added == 36


def test_workers_load_neither_faiss_nor_lmdb(tmp_path, photo_folder):
    with Collection.create(tmp_path / "index", [Faulty("imports"), "two-layer", "fisher"]) as collection:
        collection.add(photo_folder, workers=2)
        assert not collection.features()[1].any()


def test_any_executor_gives_the_same_index(tmp_path, photo_folder):
    with ThreadPoolExecutor(3) as threads:
        one, other = (Collection.create(tmp_path / name, ["histogram"]) for name in "ab")
        one.add(photo_folder, workers=2), other.add(photo_folder, executor=threads)
    assert one.search(crop(99), k=36) == other.search(crop(99), k=36)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_a_killed_build_leaves_no_worker_and_a_rerun_completes_it(tmp_path, signal_name):
    keys = write_photos(tmp_path / "root", range(120))
    collection = Collection.create(tmp_path / "index", [Faulty("slow")])
    build = script(
        tmp_path,
        """
        import probes, lookalike, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
        lookalike.Collection.open("index").add("root", workers=2)
        """,
    )
    wait_until(lambda: len(collection))
    with pytest.raises(IndexLockedError, match="another build"):
        collection.add(tmp_path / "root")
    children, committed = psutil.Process(build.pid).children(recursive=True), collection.keys()
    os.kill(build.pid, getattr(signal, signal_name))
    build.communicate()  # the workers share its stderr, so this waits for them too

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, children)))
    assert set(committed) <= set(collection) < set(keys)
    assert len(collection.search(crop(0), k=999)) == len(collection)
    left = 120 - len(collection)
    assert collection.rescan(workers=2).added == left
    assert collection.check().ok
