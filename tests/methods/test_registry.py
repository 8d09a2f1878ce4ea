import pytest

from lookalike import Collection, Histogram, LookalikeError, SomDwt, TwoLayer
from lookalike.methods.method import DEFINED
from lookalike.methods.registry import label_of, parse_method
from photos import jpeg
from probes import INLINE


def test_options_on_the_command_line_equal_those_in_python():
    assert parse_method(" Two-Layer: words=200, shortlist = 50") == TwoLayer(words=200, shortlist=50)
    assert parse_method("histogram:space=HSV") == Histogram(space="hsv")


def test_a_label_names_only_what_differs_from_the_defaults():
    assert label_of(SomDwt()) == "som-dwt"
    assert label_of(TwoLayer(words=200)) == "two-layer:words=200"


def test_options_left_out_come_from_the_index():
    assert parse_method("two-layer:shortlist=5", [TwoLayer(words=200)]) == TwoLayer(words=200, shortlist=5)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sift", "no method 'sift'.*two-layer"),
        ("registry", "no method 'registry'"),
        ("two-layer:wrods=5", "no option 'wrods'.*words"),
        ("two-layer:words=many", "must be int, not 'many'"),
        ("histogram:space=cmyk", "one of rgb, hsv"),
        (TwoLayer, "a name or an object"),
    ],
)
def test_a_bad_method_is_explained(spec, message):
    with pytest.raises(LookalikeError, match=message):
        parse_method(spec)


def test_a_method_is_found_by_entry_point(tmp_path, monkeypatch):
    (tmp_path / "plugged.py").write_text(
        "from lookalike import ColorZones\nclass Plugged(ColorZones):\n    name = 'plugged'\n"
    )
    package = tmp_path / "plugged-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plugged\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[lookalike.methods]\nplugged = plugged:Plugged\n")
    with monkeypatch.context() as installed:
        installed.syspath_prepend(tmp_path)
        collection = Collection.create(tmp_path / "index", ["plugged", "histogram"])
        collection.add(jpeg(0), key="only", **INLINE)
    del DEFINED["plugged"]
    collection = Collection.open(collection.path)
    for attempt in (lambda: collection.search(jpeg(1)), collection.rescan):
        with pytest.raises(LookalikeError, match="'plugged', which this program does not have"):
            attempt()
    assert collection.info().methods == ["plugged", "histogram"]
    assert len(collection.search(jpeg(1), method="histogram")) == 1
    collection.remove_method("plugged")
    assert len(collection.search(jpeg(1))) == 1
