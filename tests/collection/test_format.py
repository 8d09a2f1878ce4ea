"""An index written by the first release, which every later one must open whole. Never write it again.

It holds `crop(0)` to `crop(5)`, added from memory, and `crop(6)` and `crop(7)` from the folder /photos.
"""

import shutil
from pathlib import Path

import pytest

from lookalike import Collection, Key
from photos import crop
from probes import INLINE

FIXTURE = Path(__file__).parents[1] / "fixtures" / "collection-format-1.index"
METHODS = ["fisher:dimensions=8", "two-layer:words=20", "som-dwt", "histogram", "color-zones"]
KEYS = [*map(str, range(6)), "/photos/6.png", "/photos/7.png"]


@pytest.fixture
def photos(tmp_path):
    with Collection.open(shutil.copytree(FIXTURE, tmp_path / "index")) as collection:
        yield collection


def test_format_1_opens_whole(photos):
    info = photos.info()
    assert (photos.keys(), info.methods, photos.check().ok) == (KEYS, METHODS, True)
    assert [(folder.path, folder.exclude) for folder in info.folders] == [("/photos", ["*.gif"])]
    assert (photos["1"].metadata, photos["/photos/6.png"].width) == ({"stars": 5}, 96)


@pytest.mark.parametrize("method", METHODS)
def test_todays_features_match_those_of_format_1(photos, method):
    for number, key in enumerate(KEYS):
        nearest, other = photos.search(crop(number), k=2, method=method.replace("dwt", "dwt:neighbors=8"))
        assert nearest.key == key
        assert nearest.distance < 0.1 * other.distance


def test_format_1_can_still_be_added_to(photos):
    photos.add(crop(0), key="again", **INLINE)
    assert {hit.key for hit in photos.search(Key("0"), k=2)} == {"0", "again"}
    assert [sorted(group.keys) for group in photos.duplicates(**INLINE).groups][:1] == [["0", "again"]]
