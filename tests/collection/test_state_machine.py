"""Random histories, compared with a dictionary and brute force."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lookalike import Collection
from photos import crop, png
from probes import INLINE, Learned, quadrants

NAMES = st.sampled_from("abcdef")
PHOTOS = st.integers(0, 9)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.root = self.folder / "root"
        self.root.mkdir()
        (self.root / "readme.txt").write_text("an empty folder would count as offline")
        self.collection = Collection.create(self.folder / "index", [Learned()])
        self.photos = {}  # key: number
        self.clock = 0

    def teardown(self):
        self.collection.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @rule(photos=st.dictionaries(NAMES, PHOTOS, max_size=4))
    def add_or_replace_uploads(self, photos):
        self.collection.add({key: png(number) for key, number in photos.items()}, **INLINE)
        self.photos |= photos

    @rule(changes=st.lists(st.tuples(NAMES, PHOTOS | NAMES | st.none()), max_size=5))
    def write_move_and_delete_files(self, changes):
        for name, change in changes:
            path = self.root / f"{name}.bmp"
            if isinstance(change, int):
                crop(change).save(path)
                self.clock += 1
                os.utime(path, (self.clock, self.clock))
                self.photos[str(path)] = change
            elif path.exists() and change:
                self.photos[str(path.replace(path.with_stem(change)))] = self.photos.pop(str(path))
            elif path.exists():
                path.unlink()
                del self.photos[str(path)]
        assert not self.collection.add(self.root, **INLINE).failed

    @precondition(lambda self: self.photos)
    @rule(position=st.integers(0, 11))
    def remove(self, position):
        key = sorted(self.photos)[position % len(self.photos)]
        assert self.collection.remove([key]) == 1
        del self.photos[key]
        if key.endswith(".bmp"):
            Path(key).unlink()

    @rule()
    def reopen(self):
        self.collection.close()
        self.collection = Collection.open(self.folder / "index")
        assert self.collection.check().ok

    @rule()
    def retrain(self):
        self.collection.retrain(**INLINE)

    @invariant()
    def agrees_with_brute_force(self):
        query = quadrants(np.asarray(crop(50)))
        expected = {
            key: np.linalg.norm(quadrants(np.asarray(crop(number))) - query)
            for key, number in self.photos.items()
        }
        hits = self.collection.search(crop(50), k=100)
        assert len(hits) == len(self.collection) == len(expected)
        assert {hit.key: hit.distance for hit in hits} == pytest.approx(expected, abs=1e-2)


TestHistory = History.TestCase
TestHistory.settings = settings(
    max_examples=25, stateful_step_count=20, deadline=None, derandomize=True, database=None
)
