import shutil

import pytest

from lookalike.errors import InvalidInputError
from photos import write_photo
from probes import INLINE


@pytest.fixture
def folder(tmp_path):
    write_photo((folder := tmp_path / "photos") / "a.jpg", 0)
    write_photo(folder / "other.jpg", 1)
    for name in ("b.jpg", "c.jpg"):
        shutil.copy2(folder / "a.jpg", folder / name)
    return folder


def test_each_mark_is_listed_and_undone_alone(index, folder):
    photos, (a, b, c, other) = index(), map(str, sorted(folder.iterdir()))

    def groups():
        return [group.keys for group in photos.duplicates(**INLINE).groups]

    photos.mark_file(b, "keep")
    chosen, apart, distinct = (
        photos.mark_file(c, "keep"),
        photos.mark_file(b, "apart"),
        photos.mark_distinct([a, other]),
    )
    photos.compact()
    assert {(m.id, m.kind, m.keys) for m in photos.marks()} == {
        (chosen, "keep", (c,)),
        (apart, "apart", (b,)),
        (distinct, "distinct", (a, other)),
    }
    assert groups() == [[c, a]]
    photos.remove_mark(apart)
    assert groups() == [[c, a, b]]
    photos.remove_mark(chosen)
    assert (groups(), [mark.id for mark in photos.marks()]) == ([[a, b, c]], [distinct])
    for unknown in (chosen, "", "x"):
        with pytest.raises(InvalidInputError, match="no mark"):
            photos.remove_mark(unknown)
