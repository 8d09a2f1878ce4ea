"""Every method gives one hit for a file of several pictures. A stand-in decoder makes the files."""

import numpy as np
import pytest

from lookalike import Collection
from lookalike.build.extract import loading
from lookalike_indexes.store.parts import Part
from photos import crop, jpeg, write_photo
from probes import INLINE

METHODS = ["fisher:dimensions=8", "two-layer:words=20,shortlist=3", "som-dwt:side=1", "histogram"]
PAGES = range(100, 130)


@pytest.fixture
def book(tmp_path, monkeypatch):
    load = loading.load

    def with_pages(entry):
        if not entry.key.endswith("book.jpg"):
            return load(entry)
        parts = [Part(page=page) for page in range(1, len(PAGES) + 2)]
        return load(entry)._replace(parts=parts, later=[np.asarray(crop(number)) for number in PAGES])

    monkeypatch.setattr(loading, "load", with_pages)
    for number in range(7):
        write_photo(tmp_path / "files" / f"{'book' if number == 0 else number}.jpg", number)
    return str(tmp_path / "files" / "book.jpg")


def test_a_file_is_one_hit_with_the_page_of_its_best_picture(tmp_path, book):
    with Collection.create(tmp_path / "index", METHODS[:2]) as photos:
        photos.add(tmp_path / "files", metadata=lambda key: {"long": key == book}, **INLINE)
        assert photos.rescan(**INLINE).extracted == 0  # the models have seen every file
        for method in METHODS[2:]:
            photos.add_method(method, **INLINE)
        photos.retrain(**INLINE)
        assert (len(photos), len(photos.keys()), photos.check().ok) == (7, 7, True)
        for method in METHODS:
            first, *others = photos.search(crop(PAGES[10]), k=5, method=method)
            assert (first.key, first.id, first.page, first.time) == (book, photos[book].id, 12, None)
            assert first.metadata == {"long": True}
            assert [hit.page for hit in others] == [None] * 4
            everything = photos.search(crop(PAGES[10]), max_distance=1e9, method=method)
            assert sorted(hit.key for hit in everything) == sorted(photos.keys())
            for options in ({"exclude": [book]}, {"where": "long=false"}):
                found = photos.search(crop(PAGES[10]), method=method, **options)
                assert {hit.key for hit in found} == set(photos.keys()) - {book}
        assert photos.originals(jpeg(3), **INLINE).matches[0].key.endswith("3.jpg")
        assert (photos.remove(book), len(photos.search(crop(PAGES[10]))), photos.check().ok) == (1, 6, True)
