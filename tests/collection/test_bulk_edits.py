from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from lookalike import Collection
from lookalike.cli import app
from lookalike.errors import InvalidInputError

KEYS = ["007", "7", "b/café.jpg"]


@pytest.fixture
def store(tmp_path):
    store = Collection.create(tmp_path / "default.index", ["vectors"])
    store.add_vectors(KEYS, np.eye(3))
    return store


@pytest.fixture
def imported(store, tmp_path):
    def run(content, **options):
        (table := tmp_path / "table.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        store.import_metadata(table, **options)
        return metadata(store)

    return run


def metadata(store):
    return [store[key].metadata for key in store]


@pytest.mark.parametrize(
    "shape",
    [dict, dict.items, lambda rows: pd.DataFrame.from_dict(rows, orient="index")],
    ids=["mapping", "pairs", "table"],
)
def test_metadata_is_set_for_many_images_or_for_none(store, shape):
    for flaw in ({"7": {"n": "two"}}, {"unknown": {"n": 2}}):
        with pytest.raises(InvalidInputError):
            store.set_metadata(shape({"007": {"n": 1}} | flaw))
    assert metadata(store) == [{}, {}, {}]
    assert store.set_metadata(shape({"007": {"n": 1}, "7": {"n": 2, "name": "b"}})) == 2
    assert metadata(store) == [{"n": 1}, {"n": 2, "name": "b"}, {}]


@pytest.mark.parametrize(
    "content",
    [
        "key,price,name\n007,1.5,Café\n7,1200,\n",
        "\ufeffsep=;\r\nprice;sku;name;\r\n1,50;007;Café;\r\n;;;\r\n1.200,00;7;;\r\n",
        'Stock,2024\n\n,Key, price ,name\n0,007,$1.50,Café\n1,7,"$1,200"\n',
        "id\tprice\tname\n007\t1.5\tCafé\n7\t1200\n".encode("utf-16"),
        'key,price,name\n"=""007""",1.5,Café\n7,1200,\n7,1200,\nCAFÉ.JPG,#DIV/0!,\n',
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(imported, content):
    assert imported(content) == [{"price": 1.5, "name": "Café"}, {"price": 1200}, {}]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12"], None),
        (["12345678901234567890", "1"], None),
        (["4006381333931", "1"], None),
        (["12E3", "1"], None),
        (["+4930123", "1"], None),
        (["NO", "NA"], None),
        (["$5", "€5"], None),
        (["TRUE", "false"], [True, False]),
        (["(7.75)", "2.5-"], [-7.75, -2.5]),
        (["(2019)", "5-"], None),
        (["1.2.10", "1.3.11"], None),
        (["-0.5", "1e-05"], [-0.5, 0.00001]),
        (["1 Mar 2024", "March 2 2024"], [datetime(2024, 3, 1), datetime(2024, 3, 2)]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["2024-03-01", "2024-03-01T10:30"], [datetime(2024, 3, 1), datetime(2024, 3, 1, 10, 30)]),
        (["01/02/2024", "13/02/2024 1:05 PM"], [datetime(2024, 2, 1), datetime(2024, 2, 13, 13, 5)]),
    ],
)
def test_a_column_is_text_unless_all_of_it_is_plainly_something_else(imported, cells, values):
    rows = imported(f"key,value\n007,{cells[0]}\n7,{cells[1]}\n")
    assert [row["value"] for row in rows[:2]] == (values or cells)


@pytest.mark.parametrize(
    "content",
    [
        'key,price,stock\n007,1.5,"1,300"\n',
        "key;price;stock\n007;1,5;1.300\n",
        "key,price,stock\n007,1.500,1300",
    ],
)
def test_the_other_columns_and_the_separator_tell_thousands_from_decimals(imported, content):
    assert imported(content)[0] == {"price": 1.5, "stock": 1300}


def test_a_description_may_have_lines_and_commas_and_pandas_may_write_the_lists(imported):
    row = {"about": "A mug.\nIn red, green, blue, or black\n", "tags": ["it's new", "red"], "n": 1}
    table = pd.DataFrame([row], index=pd.Index(["7"], name="key")).to_csv()
    assert imported(table, types={"tags": "list"})[1] == row | {"about": row["about"].strip()}


@pytest.mark.parametrize("fields", [{"name": "mug"}, {"name": "mug", "n": 2}])
def test_pandas_writes_no_heading_over_its_index(imported, fields):
    assert imported(pd.DataFrame([fields], index=["007"]).to_csv()) == [fields, {}, {}]


@pytest.mark.parametrize(
    "content",
    [
        "key,n\nunknown,7\n007,7\n7,7\ncafé.jpg,7",
        "n,sku\n7,007\n7,7\n7,café.jpg",
        "image,n,sku\nx.gif,7,007\ny.gif,7,7\nz.gif,7,café.jpg",
    ],
)
def test_a_number_that_is_also_a_key_does_not_make_its_column_that_of_the_images(imported, content):
    assert [row["n"] for row in imported(content, skip_unknown=True)] == [7, 7, 7]


def test_two_columns_may_name_the_same_images(imported):
    assert imported("name,place,n\ncafé.jpg,b/café.jpg,1")[2] == {"place": "b/café.jpg", "n": 1}


def test_what_cannot_be_seen_in_a_cell_does_not_hide_it_from_a_filter(imported):
    table = 'key,"shop\nname",all\xa0tags\n007,Cafe\u0301\xa0Noir,"on\xa0sale, new"\n'
    rows = imported(table, types={"all\xa0tags": "list"})
    assert rows[0] == {"shop name": "Café Noir", "all tags": ["on sale", "new"]}


def test_a_year_of_two_digits_is_read_once_the_order_is_given(imported):
    rows = imported("key,day\n007,3/1/24 10:30\n7,12/31/99", types={"day": "month-first"})
    assert [row["day"] for row in rows[:2]] == [datetime(2024, 3, 1, 10, 30), datetime(1999, 12, 31)]


def test_a_known_field_or_a_given_type_decides(store, imported):
    store.set_metadata("7", {"zip": "01234", "tags": ["old"]})
    rows = imported("key;ZIP;tags;day\n007;12345;red, sale;01/02/2024", types={"day": "month-first"})
    assert rows[0] == {"zip": "12345", "tags": ["red", "sale"], "day": datetime(2024, 1, 2)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("key,day\n7,01/02/2024", "line 2: '01/02/2024' could be .*day=day-first"),
        ("key,day\n7,24/03/01", "line 2: '24/03/01' does not show which part is the year.*day=day-first"),
        ("key;n\n7;1.234", "could be 1.234 or 1234"),
        ("key\tprice\tn\n7\t1,5\t1.234", "could be 1.234 or 1234"),
        ("key;version;n\n7;1.5;1.234", "could be 1.234 or 1234"),
        ("key,n\n7,1\n007,ask us\ncafé.jpg,2", "line 3: 'n' has mostly number values.*'ask us'.*n=text"),
        ('key,n\n7,1.5\n007,"1,5"', "'n' has mostly number values"),
        ("key,day\n7,2024-03-01\n007,2024-02-30\ncafé.jpg,2024-03-02", "line 3: 'day' has mostly date"),
        ("key,n\n,kg\n7,1", "line 2: the row names no image"),
        ('key,n,name\n7,1,"open\n007,2,"b"\n', "unclosed quote"),
        ("key,n\n7,1\nunknown,2", "line 3: 'unknown' is not in the index"),
        ("key,n\n7,1\n7,2", "line 3: 'n' of '7' is both"),
        ("rank,sku\n7,007\n007,7", "both 'rank' and 'sku' could name the images.*--key-column"),
        (",sku\n7,007\n007,7", "both column 1 and 'sku'"),
        ("key,n,n\n7,1,2", "two columns"),
        ("key,n\n7,1,5", "more cells"),
        ("7,1\n007,2", "needs a row of headings"),
        ('key,name\n7,"open\n007,b\n', "unclosed quote"),
        ("key,stock\n7,many", "line 2: 'stock' needs number values"),
        ("key,name\n7,Café".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_table_that_is_unclear_is_refused_whole(store, imported, content, message):
    store.set_metadata("007", {"stock": 1})
    with pytest.raises(InvalidInputError, match=message):
        imported(content)
    assert metadata(store) == [{"stock": 1}, {}, {}]


@pytest.mark.parametrize("where", ["", " ", [], [""], [[]], {}, "shelf", "shelve=a", "shelf!=aa", None])
def test_an_empty_or_mistyped_filter_removes_nothing(store, where):
    store.set_metadata({key: {"shelf": "a"} for key in KEYS})
    with pytest.raises(InvalidInputError):
        store.remove(where=where)
    assert len(store) == 3


def test_the_commands_set_metadata_back_up_and_remove_by_filter(store, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    (table := tmp_path / "table.csv").write_text("key,stock\n007,0\n7,3\nunknown,1\ncafé.jpg,2", "utf-8")
    assert run("metadata", table, "--skip-unknown") == "set stock (number) of 3 images\n"
    assert run("backup", tmp_path / "copy").startswith("backed up 3 images")
    assert run("remove", "--where", "stock=0", "--dry-run") == "007\n"
    assert run("remove", "--where", "stock=0") == "removed 1 image\n"
    assert store.keys() == KEYS[1:]
    assert run("remove", "--where", "stock>0", "--all") == "removed 2 images\n"
