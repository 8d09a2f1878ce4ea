"""Building shards for tests, and comparing their hits with one index's."""

import pytest

from lookalike import Collection
from probes import INLINE


def build_shards(folder, count, images, methods=None, donor=None, **options):
    paths = [folder / f"{number}.index" for number in range(count)]
    for number, path in enumerate(paths):
        with Collection.create(path, methods, shard=(number, count), models_from=donor) as shard:
            shard.add(images, **options, **INLINE)
    return paths


def facts(hits):
    """All but the ids, which are each collection's own."""
    return [
        (hit.rank, hit.key, pytest.approx(hit.distance, abs=1e-5), hit.metadata, hit.time, hit.page, hit.box)
        for hit in hits
    ]


def assert_same_hits(found, expected):
    assert expected, "the comparison would be empty"
    assert facts(expected) == [
        (hit.rank, hit.key, hit.distance, hit.metadata, hit.time, hit.page, hit.box) for hit in found
    ]
