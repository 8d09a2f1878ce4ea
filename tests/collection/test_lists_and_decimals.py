"""Lists of text and decimals as metadata, by every way in."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fastapi.testclient import TestClient

from lookalike import Collection
from lookalike.build.ingest import own_vectors
from lookalike.errors import InvalidInputError
from lookalike.web import create_app
from packing import pack
from photos import jpeg, write_photo
from probes import INLINE

LONG = Decimal("12345678901234567890.10")
COLUMNS = {"tags": [[], ["sale", "new"], None], "price": [Decimal("19.90"), LONG, None]}
ROWS = [{"tags": [], "price": Decimal("19.90")}, {"tags": ["sale", "new"], "price": LONG}, {}]


@pytest.fixture
def store(tmp_path):
    with Collection.create(tmp_path / "vectors", ["vectors"]) as collection:
        yield collection


@pytest.fixture
def photos(tmp_path):
    with Collection.create(tmp_path / "photos", ["histogram"]) as collection:
        yield collection


def assert_holds(collection, rows):
    """`repr` tells 19.90 from 19.9."""
    held = [sorted(collection[key].metadata.items()) for key in collection]
    assert repr(held) == repr([sorted(row.items()) for row in rows])
    assert collection.check().ok


@pytest.mark.parametrize(
    "table",
    [
        dict,
        pd.DataFrame,
        lambda columns: pa.table(columns).to_pandas(),
        lambda columns: {name: pa.array(column) for name, column in columns.items()},
    ],
    ids=["lists", "pandas", "pandas from Arrow", "Arrow"],
)
def test_columns_beside_vectors(store, table):
    store.add_vectors(["a", "b", "c"], np.eye(3), table(COLUMNS))
    assert_holds(store, ROWS)


def test_parquet_columns(photos, tmp_path):
    pq.write_table(pa.table(COLUMNS | {"image": list(map(jpeg, range(3)))}), tmp_path / "x.parquet")
    photos.add(tmp_path / "x.parquet", **INLINE)
    assert_holds(photos, ROWS)


def test_a_field_of_floats_takes_a_tables_decimals(photos, tmp_path):
    photos.add(jpeg(9), key="old", metadata={"price": 1.5}, **INLINE)
    columns = {"image": [jpeg(0)], "price": [Decimal("19.90")], "sku": [Decimal("17.00")]}
    pq.write_table(pa.table(columns), tmp_path / "x.parquet")
    photos.add(tmp_path / "x.parquet", key_column="sku", **INLINE)
    assert photos["17"].metadata["price"] == 19.9


def test_webdataset_lists(photos, tmp_path):
    documents = [{"tags": [], "box": [1, 2]}, {"tags": ["a", "b"], "box": []}, {"tags": "c"}]
    files = {f"{n}.jpg": jpeg(n) for n in range(3)}
    files |= {f"{n}.json": json.dumps(document).encode() for n, document in enumerate(documents)}
    photos.add(pack(tmp_path / "x.tar", files), **INLINE)
    assert_holds(photos, [{"tags": []}, {"tags": ["a", "b"]}, {"tags": ["c"]}])


def test_they_wait_for_a_file_that_has_vanished(photos, tmp_path):
    write_photo(tmp_path / "files/other.jpg", 0)
    path = write_photo(tmp_path / "files/a.jpg", 1)
    photos.add(path.parent, metadata=lambda key: ROWS[1] if key == str(path) else {}, **INLINE)
    path.unlink()
    assert photos.rescan(**INLINE).removed == 1
    write_photo(tmp_path / "files/back.jpg", 1)
    photos.rescan(**INLINE)
    assert_holds(photos, [{}, ROWS[1]])


def test_compacting_erases_them(store):
    store.add_vectors(["a", "b"], np.eye(2), {"tags": [["secret tag"], ["kept"]], "price": [LONG, 1]})
    store.remove("a")
    store.compact()
    stored = b"".join(path.read_bytes() for path in store.path.rglob("*") if path.is_file())
    assert b"kept" in stored
    assert b"secret tag" not in stored and str(LONG).encode() not in stored


def test_one_decimal_makes_a_new_field_one_of_decimals(store, monkeypatch):
    monkeypatch.setattr(own_vectors, "_CHUNK_BYTES", 1)
    store.add_vectors(["a", "b", "c"], np.eye(3), {"price": [5, 0.1, Decimal("0.10")]})
    assert_holds(store, [{"price": Decimal(text)} for text in ("5", "0.1", "0.10")])
    assert [hit.key for hit in store.search([0, 1, 0], group_by="price")] == ["b", "a"]
    assert len(store.search([0, 1, 0], where=("price", "=", 0.1))) == 2


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tags": "sale"}, "holds list values"),
        ({"tags": ["a", 1]}, "a list that holds 1"),
        ({"tags": {"a"}}, "not set"),
        ({"weight": LONG}, "cannot hold .* exactly"),
        ({"price": "1"}, "holds decimal values"),
    ],
)
def test_what_would_not_come_back_is_refused(store, values, message):
    store.add_vectors(["a"], [[0]], {"tags": [["x"]], "price": [LONG], "weight": [1.5]})
    with pytest.raises(InvalidInputError, match=message):
        store.set_metadata("a", values)


def test_over_http(store):
    store.add_vectors(["a", "b", "c"], np.eye(3), COLUMNS)
    client = TestClient(create_app(store), base_url="http://localhost")

    def found(**options):
        hits = client.post("/api/search", json={"vector": [3, 2, 1], **options}).json()["hits"]
        return [(hit["rank"], hit["metadata"]) for hit in hits]

    cheap, dear = {"tags": [], "price": 19.9}, {"tags": ["sale", "new"], "price": str(LONG)}
    assert found(group_by="price", offset=1) == [(2, dear), (3, {})]
    for where in ("not tags has sale and price>.05", ["price", "=", 19.9], {"or": [["price", "in", [19.9]]]}):
        assert found(where=where) == [(1, cheap)]
    assert client.post("/api/search", json={"key": "a", "group_by": "tags"}).status_code == 422
