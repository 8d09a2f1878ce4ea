import shutil
import sys

import numpy as np
import pytest

from lookalike.render.thumbnails import ThumbnailCache, erase

JPEG = bytes(20_000) + b"\xff\xd9"
DIGESTS = [bytes(row) for row in np.random.default_rng(0).integers(256, size=(200, 16), dtype="u1")]


def used(folder):
    return sum(file.stat().st_size for file in folder.glob("*/*"))


def test_two_servers_keep_one_cache_within_its_limit(tmp_path):
    limit = 1_000_000
    caches = [ThumbnailCache(tmp_path, limit) for _ in range(2)]
    for number, digest in enumerate(DIGESTS):
        caches[number % 2].put(digest, "name", JPEG)
    assert limit / 2 < used(tmp_path) <= limit
    assert caches[0].get(DIGESTS[-1], "name") == JPEG
    ThumbnailCache(tmp_path, limit // 2)
    assert used(tmp_path) <= limit / 2


def test_the_least_recently_used_thumbnail_goes_first(tmp_path):
    cache = ThumbnailCache(tmp_path, 1_000_000)
    for digest in DIGESTS:
        cache.put(digest, "name", JPEG)
        assert cache.get(DIGESTS[0], "name") == JPEG
    assert cache.get(DIGESTS[1], "name") is None


def test_erasing_takes_every_thumbnail_of_one_content_and_no_other(tmp_path):
    cache, neighbour = ThumbnailCache(tmp_path), DIGESTS[0][:-1] + b"x"
    entries = [(DIGESTS[0], "old"), (DIGESTS[0], "new"), (neighbour, "new")]
    for entry in entries:
        cache.put(*entry, JPEG)
    erase(DIGESTS[:1], tmp_path)
    assert [cache.get(*entry) for entry in entries] == [None, None, JPEG]
    assert used(tmp_path) == len(JPEG)


def test_erasing_takes_thumbnails_that_no_database_lists_and_creates_nothing(tmp_path):
    (tmp_path / "07").mkdir()
    (tmp_path / "07" / "47aa").write_bytes(JPEG)
    erase(DIGESTS[:1], tmp_path)
    erase(DIGESTS[:1], tmp_path / "absent")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no file that is open")
def test_the_folder_can_be_deleted_while_it_is_in_use(tmp_path):
    cache = ThumbnailCache(tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache")
    cache.put(DIGESTS[0], "name", JPEG)
    assert ThumbnailCache(tmp_path / "cache").get(DIGESTS[0], "name") == JPEG
