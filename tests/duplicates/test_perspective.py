"""Originals that landmarks miss, and local features find."""

import zipfile

import numpy as np
import pytest
from PIL import ImageOps

from duplicate_views import VIEWS, photographed
from probes import INLINE


def found(collection, image, **options):
    return [(match.key, match.kind) for match in collection.originals(image, **INLINE, **options).matches]


def test_each_view_finds_its_original_alone_as_a_variant(folder, index, photo):
    collection, rng = index(), np.random.default_rng(0)
    for number, edit in enumerate(VIEWS.values()):
        assert found(collection, edit(photo(number % 4), rng)) == [
            (str(folder / f"{number % 4}.jpg"), "variant")
        ]
        assert found(collection, edit(photo(4), rng)) == []
    mirrored = ImageOps.mirror(photographed(photo(0), rng))
    assert found(collection, mirrored) == [(str(folder / "0.jpg"), "variant")]


@pytest.mark.parametrize("place", [(160, 10), (20, 150)])
def test_a_shared_emblem_is_not_the_same_shot(folder, index, photo, place):
    emblem = photo(0).crop((70, 10, 200, 140))
    (marked := photo(4).copy()).paste(emblem, place)
    collection = index()
    collection.add_method("objects", **INLINE)
    assert collection.search(marked, method="objects")[0].verified
    assert found(collection, marked) == []


def test_local_features_are_extracted_only_when_landmarks_find_nothing(folder, index, photo):
    collection, slanted = index(), photographed(photo(0), np.random.default_rng(0))
    assert found(collection, photo(0, 200))
    assert found(collection, slanted, extract=False) == []
    assert found(collection, slanted) == found(collection, slanted, extract=False) != []


def test_a_folder_gets_the_second_look_on_request(folder, index, photo, tmp_path):
    (leaks := tmp_path / "test set").mkdir()
    photographed(photo(0), np.random.default_rng(0)).save(leaks / "print.jpg")
    photo(4).save(leaks / "other.jpg")
    assert index().compare_folder(leaks, **INLINE).variants == {}
    compared = index().compare_folder(leaks, variants=True, **INLINE)
    assert len(compared.new) == 2
    assert {path: each.matches[0].key for path, each in compared.variants.items()} == {
        str(leaks / "print.jpg"): str(folder / "0.jpg")
    }


def test_an_indexed_print_finds_itself_and_then_its_original(folder, index, photo):
    photographed(photo(0), np.random.default_rng(0)).save(path := folder / "print.jpg")
    assert found(index(), path) == [(str(path), "identical"), (str(folder / "0.jpg"), "variant")]
    index().mark_distinct([str(path), str(folder / "0.jpg")])
    assert found(index(), path) == [(str(path), "identical")]


@pytest.mark.parametrize("source", ["bytes", "zip"])
def test_a_print_that_is_no_file_finds_its_original_by_its_key(tmp_path, folder, index, photo, source):
    photographed(photo(0), np.random.default_rng(0)).save(path := tmp_path / "print.jpg")
    with zipfile.ZipFile(container := tmp_path / "prints.zip", "w") as archive:
        archive.write(path, path.name)
    collection = index()
    collection.add({"bytes": {path.name: path.read_bytes()}, "zip": container}[source], **INLINE)
    (key,) = (key for key in collection.keys() if key.endswith(path.name))  # noqa: SIM118
    assert [each for each, _ in found(collection, key)] == [key, str(folder / "0.jpg")]


def test_a_close_up_of_an_emblem_is_not_the_shot_that_has_it(index, photo):
    assert found(index(), photo(0, 900).crop((210, 30, 600, 420)).rotate(30)) == []
