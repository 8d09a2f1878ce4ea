import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pytest
from PIL import ExifTags, Image

from lookalike import Collection, LookalikeError
from photos import crop, jpeg, write_photos
from probes import INLINE

ROWS = {
    "a": (1, "red", True, datetime(2019, 12, 31, 23, 59, 59)),
    "b": (2.5, "dark red", False, datetime(2020, 1, 1)),
    "c": (-3, "007", True, datetime(2020, 2, 29, 18)),
    "d": (2000, "'; x=<1", None, datetime(2020, 12, 31, 12)),
    "e": (None, None, None, None),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    collection = Collection.create(tmp_path_factory.mktemp("index"), ["vectors"])
    columns = dict(zip(["n", "tag", "seen", "shot on"], zip(*ROWS.values(), strict=True), strict=True))
    collection.add_vectors(ROWS, np.arange(5.0)[:, None], columns)
    return collection


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("n>=2.5", "bd"),
        (" n != 1 ", "bcd"),
        (["n>0", "n<2e3"], "ab"),
        ("tag==red", "a"),
        ("tag='dark red'", "b"),
        ("tag=007", "c"),
        ("tag<e", "bcd"),
        ([("tag", "=", "'; x=<1")], "d"),
        ("tag=__import__('os')", ""),
        ("tag='; x=<1", "d"),
        ('tag="\'; x=<1"', "d"),
        ("tag=light red", ""),
        ("tag=Bob's party (2020)", ""),
        ("tag!='red or blue'", "abcd"),
        ("tag=''", ""),
        ("seen=Yes", "ac"),
        ("shot on=2019-12-31 23:59", "a"),
        ("shot on=20191231T23", "a"),
        ("shot on=2019:12:31 23:59:58", ""),
        ("shot on>2019-12-31T23:59", "abcd"),
        ("shot on<=9999", "abcd"),
        ("shot on>=2020-01-01", "bcd"),
        ("shot on<=2020-02-29", "abc"),
        ("shot on>2019", "bcd"),
        ("shot on=2020", "bcd"),
        ("shot on=2020-02", "c"),
        ("shot on!=2020/2/29", "abd"),
        ("shot on<2020-02-29T18:00", "ab"),
        ([("shot on", "=", date(2020, 12, 31))], "d"),
        (("shot on", ">=", 2020), "bcd"),
        ("shot on in (2019, 2020-02)", "ac"),
        ("shot on=2019-12-31 23:59 or n<.05", "ac"),
        ("tag=dark red or tag=007", "bc"),
        ("tag=red OR n>2 AND seen=no", "ab"),
        ("(tag=red or n>2)and(seen=no)", "b"),
        ("not tag=red", "bcde"),
        ("tag!=red", "bcd"),
        ("tag not in [red, 'dark red']", "cd"),
        ("not tag in (red, dark red)", "cde"),
        ("tag in ()", ""),
        ("tag=OR or tag in (in, not, Bob's) or tag=photo (1)", ""),
        ("(tag=Bob's party (2020) or n=1)", "a"),
        ("seen is missing", "de"),
        ("seen is not null and n>0", "ab"),
        ("`shot on`<2020 or tag='''; x=<1'", "ad"),
        ({"or": [("tag", "in", {"red", "a or b"}), {"not": ["n", "is not", None]}, "n=-3"]}, "ace"),
    ],
)
def test_a_filter_keeps_the_rows_that_meet_it(store, where, expected):
    assert "".join(hit.key for hit in store.search([0.0], where=where)) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour=red", "no field 'colour'.*n, tag"),
        ("n", "cannot read the filter"),
        ("n=>3", "cannot read the filter"),
        ("n>big", "needs a number"),
        ("n>nan", "needs a number"),
        ("shot on>01/02/2020", "needs a date"),
        ("shot on>2020-13", "needs a date"),
        ("shot on=2020-01-01,2021", "needs a date"),
        ("shot on=2020-01-01 2021", "needs a date"),
        ("shot on=2020-01-01-05", "needs a date"),
        ("shot on=2019-2020", "needs a date"),
        ("shot on=2020-W05", "needs a date"),
        ("n=1..3", "needs a number"),
        ("n=", "needs a number"),
        ("n>1 && n<3", "Join whole conditions"),
        ("n>1 and", "ends too soon"),
        ("(n>1 or n<0", "ends too soon"),
        ("n=1 or 2", "cannot read the filter"),
        ("n in 1, 2", "'1, 2' is unexpected"),
        ("n>1 and tag=Rock and roll", 'album="Rock and roll"'),
        ("tag=red and colour=x", "no field 'colour'.*quote it"),
        ("n>1 and tag=r*", "no wildcards"),
        ("tag in (red or 007)", r'quote it: tag in \("red or 007"\)'),
        ("tag in (\u201cred\u201d)", "must be straight"),
        ("tag has red", "holds no lists"),
        ("not " * 5000 + "n=1", "at most 32 deep"),
        ("tag=" + "[" * 70_000, "at most 65,536 characters"),
        (" or ".join(["n=1"] * 257), "at most 256 conditions"),
        ([("n", "in", range(100_001))], "100,000 values"),
        ([("tag", "in", "red")], "takes a list of values"),
        ([("tag", "=", None)], "use the comparison 'is'"),
        ([("tag", "like", "red")], "cannot read the filter"),
        ({"and": []}, "cannot read the filter"),
        ([[]], "cannot read the filter"),
        ({"tag": "red"}, "cannot read the filter"),
        (5, "cannot read the filter"),
        ([("n", "!=", float("nan"))], "needs a number"),
        ([("n", "=", "one")], "holds number values"),
        ([("n", "=", [1])], "must be a number"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_filter_is_explained(store, where, message):
    with pytest.raises(LookalikeError, match=message):
        store.search([0.0], where=where)


@pytest.mark.parametrize("comparison", ["=", "!=", ">"])
@pytest.mark.parametrize(
    "value",
    [
        *("red or gat=007", "red OR 007", "red and m>0", "red && n>0", "red|007", "red,007", "red; 007"),
        *("red n>0", "red 007", "red/007", "in (red)", "(red)", "[red]", "'red' or '007'", '"red","007"'),
        *("r*", "re?", "%red", "~red", "!red", "not red", "a..z", "1 to 9", "2019-2021", "", "null"),
        *("'red", "\u201cred\u201d"),
    ],
)
def test_a_value_that_looks_like_syntax_is_refused_until_it_is_quoted(store, comparison, value):
    with pytest.raises(LookalikeError, match=r"looks like .* quote it: tag") as refusal:
        store.search([0.0], where=f"tag{comparison}{value}")
    quoted = str(refusal.value).partition("quote it: ")[2]
    assert store.search([0.0], where=quoted) == store.search([0.0], where=[("tag", comparison, value)])


@pytest.mark.parametrize("album", ["Summer trip", "Tom and Jerry", "Paris, 2019", "Why?", "a=b", "None"])
def test_a_value_that_the_field_has_needs_no_quotes(tmp_path, album):
    with Collection.create(tmp_path / "index", ["vectors"]) as albums:
        albums.add_vectors(["this", "other"], [[0], [1]], {"album": [album, "Summer"]})
        assert [hit.key for hit in albums.search([0], where=f"album={album}")] == ["this"]
        assert [hit.key for hit in albums.search([0], where=f"album!={album}")] == ["other"]


def test_text_with_two_readings_is_refused_with_the_way_to_write_each(tmp_path):
    with Collection.create(tmp_path / "index", ["vectors"]) as books:
        columns = {"title": ["Salt and pepper=x", "Salt"], "pepper": ["y", "x"]}
        books.add_vectors(["one", "two"], [[0], [1]], columns)
        with pytest.raises(LookalikeError, match=r'brackets.*quote it: title="Salt and pepper=x"'):
            books.search([0], where="title=Salt and pepper=x")
        assert [hit.key for hit in books.search([0], where='title="Salt and pepper=x"')] == ["one"]
        assert [hit.key for hit in books.search([0], where="(title=Salt and pepper=x)")] == ["two"]


@pytest.mark.parametrize("name", ["not sold", "made in", "sold or lent", "price (usd)"])
def test_a_name_that_looks_like_syntax_needs_quotes_only_beside_other_conditions(tmp_path, name):
    with Collection.create(tmp_path / "index", ["vectors"]) as shop:
        shop.add_vectors(["a", "b", "c"], np.eye(3), {name: [1, 0, 0], "sold": [0, 0, 1]})
        assert [hit.key for hit in shop.search([0, 0, 0], where=f"{name}=1")] == ["a"]
        with pytest.raises(LookalikeError, match="quote the field"):
            shop.search([0, 0, 0], where=f"sold=0 and {name}=1")
        assert [hit.key for hit in shop.search([0, 0, 0], where=f'sold=0 and "{name}"=1')] == ["a"]


def test_a_single_condition_does_not_load_the_parser(store):
    program = (
        "import sys, lookalike; lookalike.Collection.open(sys.argv[1]).search([0.0], where='tag=dark red');"
        "sys.exit('lark' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, store.path], check=True)


def test_built_in_fields_and_folders_filter_before_ranking(tmp_path):
    write_photos(tmp_path / "root", range(24))
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2021:06:01 10:00:00"}
    crop(3, (700, 500)).save(big := tmp_path / "root/big.png", exif=exif)
    with Collection.create(tmp_path / "index", ["histogram"]) as photos:
        photos.add(tmp_path / "root", **INLINE)
        for where in (
            "width>=700",
            "height>100",
            "format=PNG",
            "format!=jpg",
            "size>50kB",
            "taken=2021",
            "size>=.05MB",
            "format in (PNG, gif) and kind in (image, video)",
            "not taken is missing",
        ):
            assert [hit.key for hit in photos.search(jpeg(0), k=1, where=where)] == [str(big)]
        hits = photos.search(jpeg(0), under=tmp_path / "root/coffee")
        assert len(hits) == 4 and all("coffee" in hit.key for hit in hits)
        with pytest.raises(LookalikeError, match="no images under"):
            photos.search(jpeg(0), under=tmp_path / "root/coff")
