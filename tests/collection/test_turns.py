from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lookalike import Collection
from lookalike.errors import IndexLockedError
from photos import jpeg
from probes import INLINE


def test_threads_that_write_to_one_collection_wait_their_turn(tmp_path):
    store = Collection.create(tmp_path / "index", ["vectors"])

    def write(thread):
        for number in range(4):
            store.add_vectors([key := f"{thread}/{number}"], np.full((1, 3), thread))
            store.set_metadata(key, {"number": number})

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(8)))
    assert {key: store[key].metadata for key in store} == {
        f"{thread}/{number}": {"number": number} for thread in range(8) for number in range(4)
    }


def test_a_thread_that_writes_from_within_its_own_write_is_refused(tmp_path):
    photos = Collection.create(tmp_path / "index", ["histogram"])
    with pytest.raises(IndexLockedError):
        photos.add({"a": jpeg(0)}, metadata=lambda key: photos.compact(), **INLINE)
