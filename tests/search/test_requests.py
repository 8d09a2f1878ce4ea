"""What a search is asked to do, it does, or it says why not."""

from pathlib import Path

import numpy as np
import pytest

from lookalike import Collection, Key
from lookalike.errors import ImageError, InvalidInputError, NotAnImageError
from photos import crop, jpeg, png, write_photo
from probes import INLINE


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["A/a.jpg", "A/deep/b.jpg", "AB/c.jpg"]):
        write_photo(tmp_path / name, number)
    with Collection.create("index", ["histogram"]) as collection:
        collection.add(["A", "AB"], **INLINE)
        collection.add(crop(3), key="d", **INLINE)
        yield collection


def left(photos, **options):
    return "".join(sorted(Path(hit.key).stem for hit in photos.search(jpeg(0), **options)))


@pytest.mark.parametrize("offline", [False, True])
def test_folders_and_images_are_excluded_online_or_not(photos, tmp_path, offline):
    if offline:
        Path("A").rename("away")
    assert left(photos, exclude="A") == left(photos, exclude=[f"{tmp_path}/A/"]) == "cd"
    assert left(photos, exclude=[Path("A/deep"), "d"]) == "ac"
    assert left(photos, exclude=(key for key in ["A/a.jpg", photos["d"].id])) == "bc"
    assert left(photos, under="A", exclude="A/deep") == "a"


def test_info_and_exclusions_do_not_disturb_each_other(photos):
    photos.info()
    assert left(photos, exclude="A/deep") == "acd"


def test_a_query_that_is_not_indexed_can_be_excluded(photos, tmp_path):
    assert left(photos, exclude=write_photo(tmp_path / "query.jpg", 9)) == "abcd"


@pytest.mark.parametrize(
    "name", ["deep", "a.jpg", "A/*.jpg", "A,AB", "", "index", "A\0", 4, -1, True, b"A", 1.5]
)
def test_an_exclusion_that_names_nothing_is_refused(photos, name):
    with pytest.raises(InvalidInputError, match=r"cannot exclude|a key is a string"):
        photos.search(jpeg(0), exclude=["AB", name])


@pytest.mark.parametrize("under", ["", ["A", "AB"], "A*", "A/a.jpg", "deep", 3])
def test_under_takes_one_folder_of_the_index(photos, under):
    with pytest.raises(InvalidInputError, match=r"one folder|no images under"):
        photos.search(jpeg(0), under=under)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--exclude", "deep"], "cannot exclude 'deep'"),
        (["--under", "A", "--under", "AB"], "--under takes one folder"),
        (["--region", ""], "--region takes X,Y,W,H"),
    ],
)
def test_the_command_refuses_what_it_would_not_obey(photos, cli, arguments, message):
    assert message in cli("search", "A/a.jpg", "--index", "index", *arguments, expect=2).stderr


@pytest.mark.parametrize("options", [{}, {"max_distance": 9}])
@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        (b"no image", NotAnImageError, ""),
        ("missing.jpg", ImageError, "missing.jpg"),
        (Key("unknown"), InvalidInputError, "unknown"),
        ([1.0, 2.0], InvalidInputError, "these have 2"),
        ([[1.0], [1.0, 2.0]], InvalidInputError, "vector of numbers"),
        (None, InvalidInputError, "NoneType"),
    ],
)
def test_a_failing_query_among_many_is_named(photos, query, error, message, options):
    with pytest.raises(error, match=rf"^query 2 \(counting from 0\).*{message}"):
        photos.search_many([jpeg(0), "A/a.jpg", query, b"a later failure"], **options)


def test_a_failing_row_is_named_past_the_first_batch(tmp_path):
    queries = np.ones((1500, 2))
    queries[1234, 1] = np.nan
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(["a"], [[0, 1]])
        with pytest.raises(InvalidInputError, match=r"^query 1234 .*NaN"):
            store.search_many(queries)


@pytest.mark.parametrize("size", [(1920, 1080), (1001, 777), (403, 3001)])
def test_a_region_of_an_image_from_memory_is_in_its_original_pixels(photos, size):
    width, height = size
    photos.add(png(4, size), key="large", **INLINE)
    (whole,) = photos.search(Key("large"), 1, region=(0, 0, width, height))
    assert (whole.key, whole.distance) == ("large", 0)
    assert photos.search(Key("large"), region=(width - 1, height - 1, 1, 1))
    quarter = (width // 2, height // 2, width // 2, height // 2)
    photos.add(np.asarray(crop(4, size))[quarter[1] :, quarter[0] :], key="quarter", **INLINE)
    assert photos.search(Key("large"), region=quarter)[0].key == "quarter"
    with pytest.raises(InvalidInputError, match=f"1,0,{width},9 goes outside the {width}x{height} image"):
        photos.search(Key("large"), region=(1, 0, width, 9))


@pytest.mark.parametrize("query", ["A/a.jpg", Key("d")])
@pytest.mark.parametrize("place", range(4))
def test_a_huge_region_is_refused(photos, query, place):
    for huge in (10**400, -(10**400), 10**5000, 2**63):
        with pytest.raises(InvalidInputError, match="goes outside any image"):
            photos.search(query, region=tuple(huge if side == place else 1 for side in range(4)))
