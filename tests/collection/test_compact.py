"""After `compact`, no file of an index has the bytes of what was removed."""

import os

import numpy as np
import pytest
from click.testing import CliRunner

from lookalike import Collection, Key
from lookalike.cli import app
from lookalike_indexes.store.ledger import Ledger
from photos import jpeg, write_photo
from probes import INLINE


def found_in(folder, traces):
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [trace for trace in traces if trace in everything]


def test_keys_metadata_vectors_landmarks_and_marks_are_erased(tmp_path):
    with Collection.create(tmp_path / "index", ["histogram", "color-zones"]) as photos:
        photos.add({str(number): jpeg(number) for number in range(12)}, **INLINE)
        secret = jpeg(0, (90, 68))
        photos.add(secret, key="secret key", metadata={"who": "secret name", "age": 12345.678}, **INLINE)
        photos.duplicates(variants=True, **INLINE)
        photos.mark_distinct(["secret key", "5"])
        photos.mark_distinct(["1", "2"])
        item, kept = photos["secret key"], photos["1"].digest
        with photos.reading() as reading:
            spaces = reading.snapshot.manifest.spaces
            stored = [reading.snapshot.stored(name, np.array([item.id]))[0].tobytes() for name in spaces]
        del reading  # Windows removes no file that it has mapped
        traces = [b"secret key", b"secret name", np.float64(12345.678).tobytes(), item.digest, *stored]
        assert found_in(photos.path, traces) == traces
        photos.remove("secret key")
        assert found_in(photos.path, traces)
        before = photos.search(Key("0"), k=12)

        photos.compact()
        assert found_in(photos.path, [*traces, secret[-200:]]) == []
        assert (photos.search(Key("0"), k=12), photos.check().problems) == (before, [])
        assert len(Ledger(photos.path).read(b"m" + kept)) == 1


def test_removed_keys_do_not_live_on_in_branch_pages(tmp_path):
    keys = [f"{'private' if number % 10 == 0 else 'public'}-{number:05}" for number in range(20_000)]
    keys = [f"{number:05}-{key}" for number, key in enumerate(keys)]
    vectors = np.random.default_rng(0).random((len(keys), 8), np.float32)
    with Collection.create(tmp_path / "index", "vectors") as store:
        store.add_vectors(keys, vectors, {"name": keys})
        store.remove(keys[::10])
        store.compact()
        assert found_in(store.path, [b"private", *map(bytes, vectors[::1000])]) == []
        assert (len(store), store.search(vectors[1], k=1)[0].key, store.check().ok) == (18_000, keys[1], True)


@pytest.mark.parametrize("forget", [False, True])
def test_what_is_kept_of_a_vanished_file_goes_only_if_asked(tmp_path, forget):
    gone, other = (
        write_photo(tmp_path / "photos" / f"{name}.jpg", n) for n, name in enumerate(["diary", "b"])
    )
    with Collection.create(tmp_path / "index", "histogram") as photos:
        photos.add(tmp_path / "photos", **INLINE)
        photos.set_metadata(gone, {"who": "secret name"})
        photos.mark_distinct([str(gone), str(other)])
        traces = [b"diary", b"secret name", photos[gone].digest]
        os.remove(gone)
        photos.rescan(**INLINE)
    result = CliRunner().invoke(
        app, ["compact", "--index", str(photos.path), *["--forget-vanished"] * forget]
    )
    assert result.exit_code == 0
    assert found_in(photos.path, traces) == ([] if forget else traces)


def test_a_ledger_that_was_open_writes_to_the_new_file(tmp_path):
    earlier = Ledger(tmp_path)
    earlier.write({b"a": b"1", b"b": b"2"})
    for _ in range(2):
        Ledger(tmp_path).rebuild(lambda key, value: None if key == b"a" else value)
        earlier.write({b"c": b"3"})
    assert Ledger(tmp_path).read(b"") == earlier.read(b"") == {b"b": b"2", b"c": b"3"}
    assert len(list(tmp_path.glob("ledger/*.mdb"))) == 1
