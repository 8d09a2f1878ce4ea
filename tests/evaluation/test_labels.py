import os

import pytest

from lookalike.errors import InvalidInputError
from lookalike.evaluation.labels import read_labels

NAMES = ["cats/a.jpg", "cats/café, 2.jpg", "dogs/a.jpg"]
CLEAN = 'path,label\ncats/a.jpg,cat\n"cats/café, 2.jpg",cat\ndogs/a.jpg,dog\n'
TABS = "path\tlabel\ncats/a.jpg\tcat\ncats/café, 2.jpg\tcat\ndogs/a.jpg\tdog\n"


@pytest.fixture
def keys(tmp_path):
    return [str(tmp_path / "photos" / name) for name in NAMES]


@pytest.fixture
def read(tmp_path, keys):
    def read(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(path, keys)

    return read


def test_the_folder_is_the_class(keys):
    assert list(read_labels("folder", [*keys, "no folder"]).by_key.values()) == ["cats", "cats", "dogs"]


@pytest.mark.parametrize("empty", [None, float("nan")])
def test_a_mapping_takes_paths_and_numbers(tmp_path, keys, empty):
    labels = read_labels({tmp_path / "photos/cats/a.jpg": 0, keys[1]: empty, "dogs/a.jpg": 1}, keys)
    assert labels.by_key == {keys[0]: "0", keys[2]: "1"}


SPREADSHEETS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": TABS.encode("utf-16"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + TABS.replace("\t", ";"),
    "spaces": TABS.replace("\t", " | "),
    "no header": CLEAN.partition("\n")[2],
    "unknown header": CLEAN.replace("path,label", "Bild,Art"),
    "title": "Pets, labelled in May,\n,\n" + CLEAN,
    "a title that names a file": "Pets like tom.jpg,May\n" + CLEAN,
    "a title that looks like a header": "Image,Class\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "letter case": CLEAN.replace("path,label", "File Name,CLASS").replace("a.jpg", "A.JPG"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "backslashes": CLEAN.replace("/", "\\"),
    "relative to the file": CLEAN.replace("cats/", "./photos/dogs/../cats/"),
    "more columns": "n;label;path\n" + "".join(f"{n};{name[:3]};{name}\n" for n, name in enumerate(NAMES)),
    "a repeated row": CLEAN + "dogs/a.jpg,dog",
}


@pytest.mark.parametrize("variant", SPREADSHEETS)
def test_a_spreadsheets_file_reads_like_the_clean_one(read, keys, variant):
    labels = read(SPREADSHEETS[variant])
    assert labels.by_key == dict(zip(keys, ["cat", "cat", "dog"], strict=True))
    assert not labels.notes


def test_folders_in_buckets_and_containers_are_classes():
    keys = ["s3://b/cats/1.jpg", "/x.tar!/cats/2.jpg", "s3://b/x.zip!/dogs/3.jpg", "/owls.zip!/4.jpg"]
    assert list(read_labels("folder", keys).by_key.values()) == ["cats", "cats", "dogs", "owls.zip"]


def test_labels_name_objects_and_members(tmp_path):
    (tar := tmp_path / "x.tar").touch()
    keys = ["s3://b/1.jpg", "http://127.0.0.1/big%20cat.jpg", f"{tar}!/a/2.jpg"]
    absent = {"s3://b/9.jpg?Signature=secret": "d", f"{tar}!/9.jpg": "d"}
    labels = read_labels({"S3://b/1.jpg": "a", "big cat.jpg": "b", "a/2.jpg": "c"} | absent, keys)
    assert labels.by_key == dict(zip(keys, "abc", strict=True))
    assert labels.notes == ("2 labelled but not indexed, such as 's3://b/9.jpg'",)


@pytest.mark.parametrize("heading", ["key", "id"])
def test_keys_need_not_be_paths(tmp_path, heading):
    (tmp_path / "labels.csv").write_text(f"label,{heading}\n1,0\n0,1\n")
    assert read_labels(tmp_path / "labels.csv", ["0", "1"]).by_key == {"0": "1", "1": "0"}


def test_names_that_are_not_utf8_match(tmp_path):
    key = os.path.abspath("/photos/caf\udce9.jpg")
    (tmp_path / "labels.csv").write_bytes(b"caf\xe9.jpg,cup\n")
    assert read_labels(tmp_path / "labels.csv", [key]).by_key == {key: "cup"}


@pytest.mark.parametrize(
    ("first", "second"), [("cat", "Cat"), ("cat", "cat."), ("7", "7.0"), ("cat's", "cat\u2019s")]
)
def test_spellings_of_one_label_are_merged_with_a_note(read, first, second):
    labels = read(f"cats/a.jpg,{first}\ndogs/a.jpg,{second}")
    assert set(labels.by_key.values()) == {first}
    assert f"{second!r} and {first!r}" in labels.notes[0]


def test_a_spreadsheets_error_is_no_class(read, keys):
    assert read("cats/a.jpg,#N/A\ndogs/a.jpg,none").by_key == {keys[2]: "none"}


def test_a_file_that_is_not_indexed_is_noted(read, tmp_path):
    (tmp_path / "broken.jpg").touch()
    assert read(CLEAN + "broken.jpg,cat").notes == ("1 labelled but not indexed, such as 'broken.jpg'",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no row with an indexed image"),
        ("path,label\ncats/a.jpg,\n", "no indexed image has a label in labels.csv"),
        ("path\ncats/a.jpg\n", "two columns"),
        ("cats/typo.jpg,cat\ndogs/a.jpg,dog", "line 1: 'cats/typo.jpg' is neither in the index nor a file"),
        ("a.jpg,cat", "line 1: 'a.jpg' could be"),
        (CLEAN + "dogs/a.jpg,cat", "line 5: 'dogs/a.jpg' is both 'dog' and 'cat'"),
        ("cats/a.jpg,cat,indoors", "several columns"),
        ('cats/a.jpg,"cat\ndogs/a.jpg,dog', "unclosed quote"),
        (CLEAN.replace(",dog", ",dog, small"), "line 4 has more cells"),
        (CLEAN.replace(",dog", ";dog"), "line 4 lacks the separator ','"),
        (CLEAN.encode("cp1252"), "line 3: .* CSV UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00", "not a text file"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content)


def test_a_missing_file_is_named(tmp_path, keys):
    with pytest.raises(InvalidInputError, match=r"nowhere\.csv: No such file"):
        read_labels(tmp_path / "nowhere.csv", keys)
