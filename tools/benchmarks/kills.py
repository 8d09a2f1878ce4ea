"""Kill builds at random moments, and verify the index after each kill.

    python tools/benchmarks/kills.py PHOTOS [--kills 200] [--seed 0]

Between kills, files are added, rewritten, moved and deleted, so that the kills land in scans, fits,
commits, merges and compactions. Needs POSIX signals.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from corpus import make_corpus
from lookalike import Collection, Histogram, Key
from lookalike.images.decode import decode
from stopwatch import LOOKALIKE, seconds

METHODS = ["histogram", "som-dwt"]


def churn(folder, stock, chance):
    """Up to 1,500 changes, and now and then the loss of most files."""
    deleting = 0.9 if chance.random() < 0.15 else 0.15
    for _ in range(chance.randrange(1500)):
        path = folder / f"{chance.randrange(1, 2000)}.jpg"
        if chance.random() < deleting:
            path.unlink(missing_ok=True)
        elif chance.random() < 0.15 and path.exists():
            path.replace(folder / f"{chance.randrange(1, 2000)}.jpg")
        else:
            shutil.copy(chance.choice(stock), path)


def contents(folder):
    return {str(path): path.read_bytes() for path in folder.iterdir()}


def kill_after(delay, command):
    """Whether it was still running. No worker may outlive it."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    time.sleep(delay)
    if process.poll() is not None:
        assert process.returncode == 0, process.stderr.read().decode()
        return False
    process.kill()
    process.communicate(timeout=120)  # workers share its stderr, which ends only when they have all gone
    return True


def verify(photos, must_have):
    assert not (problems := photos.check().problems), problems
    keys = photos.keys()
    assert must_have <= set(keys), "a commit was lost"
    assert photos.features("histogram")[0] == keys, "half a batch is visible"
    for key in keys[::97]:
        assert photos.search(Key(key), k=1)[0].distance == 0


def verify_complete(photos, folder):
    keys, vectors = photos.features("histogram")
    assert set(keys) == set(contents(folder)) == set(photos.features("som-dwt")[0])
    (feature,) = Histogram().features
    assert np.allclose(vectors, [feature.extract(decode(key).picture) for key in keys])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance, kills, with_progress = random.Random(arguments.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        stock, folder = (
            make_corpus(arguments.photos, Path(scratch, "stock"), 3000, (64, 48)),
            Path(scratch, "photos"),
        )
        folder.mkdir()
        shutil.copy(stock[0], folder / "0.jpg")
        photos = Collection.create(Path(scratch, "index"), METHODS)
        index = [*LOOKALIKE, "index", folder, "--index", photos.path]
        while kills < arguments.kills:
            before = contents(folder)
            churn(folder, stock, chance)
            if not len(photos):
                usual = seconds(lambda: subprocess.run(index, check=True, capture_output=True))
                continue
            untouched = {key for key, content in contents(folder).items() if before.get(key) == content}
            kept = untouched & set(photos)
            for _ in range(4):
                state = photos.keys()
                if not kill_after(chance.uniform(0.1, 1) * usual, index):
                    break
                kills, with_progress = kills + 1, with_progress + (photos.keys() != state)
                verify(photos, kept)
            subprocess.run(index, check=True, capture_output=True)
            kills += kill_after(
                chance.uniform(0.1, 1) * usual, [*LOOKALIKE, "retrain", "--index", photos.path]
            )
            verify(photos, set(contents(folder)))
            verify_complete(photos, folder)
    print(
        f"{kills} kills, {with_progress} of them after a commit of that run: the index was whole every time"
    )


if __name__ == "__main__":
    main()
