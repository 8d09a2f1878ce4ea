"""Many files as queries, which worker processes extract."""

import ctypes
import multiprocessing
import os
import sys
import threading
from dataclasses import dataclass
from importlib import import_module

import cloudpickle
import numpy as np
import pytest

from lookalike import Collection, Feature, Key
from lookalike.errors import ImageError
from lookalike.search.extraction import Extractor, extract_many
from photos import crop, jpeg
from probes import INLINE


@dataclass(frozen=True)
class ProcessId(Feature):
    is_large: bool = False
    held: object = None

    def worker_limit(self):
        return 2 if self.is_large else None

    def extract(self, image):
        return np.array([os.getpid()])


class Unloadable:
    def __reduce__(self):
        return import_module, ("a_module_that_workers_lack",)


@pytest.fixture(autouse=True)
def few_are_enough(monkeypatch):
    monkeypatch.setattr("lookalike.search.extraction.WORTH_WORKERS", 4)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("photos") / "index", "histogram") as collection:
        collection.add({str(number): jpeg(number) for number in range(8)}, **INLINE)
        yield collection


def is_extracted_here(feature, count):
    found = [get() for get in extract_many(Extractor([feature], False), map(jpeg, range(count)))]
    assert len(found) == count
    (is_here,) = {query[feature.key][0] == os.getpid() for (query,) in found}
    return is_here


def test_workers_are_used_only_where_they_pay_and_can_be_had(monkeypatch):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    assert not is_extracted_here(ProcessId(), 20)
    assert is_extracted_here(ProcessId(), 3)
    assert is_extracted_here(ProcessId(is_large=True), 20)
    assert is_extracted_here(ProcessId(held=Unloadable()), 20)
    assert is_extracted_here(ProcessId(held=threading.Lock()), 20)
    assert is_extracted_here(ProcessId(held=ctypes.pointer(ctypes.c_int())), 20)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert is_extracted_here(ProcessId(), 20)


def test_hits_are_those_of_each_query_alone(photos):
    queries = [*map(jpeg, range(4, 30)), crop(40), Key("3"), photos.features()[1][2], jpeg(41)]
    assert photos.search_many(queries, 3) == [photos.search(query, 3) for query in queries]


@pytest.mark.parametrize("bad", [b"no image", "missing.jpg"])
def test_a_bad_query_has_the_error_that_it_has_alone(photos, bad):
    with pytest.raises(ImageError) as alone:
        photos.search(bad)
    with pytest.raises(ImageError) as among:
        photos.search_many([*map(jpeg, range(10, 30)), bad, jpeg(31)])
    assert str(among.value) == f"query 20 (counting from 0): {alone.value}"
