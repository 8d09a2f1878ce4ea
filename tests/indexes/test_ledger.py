from lookalike_indexes.store.ledger import Ledger


def test_reading_creates_nothing(tmp_path):
    assert (Ledger(tmp_path).read(b""), list(tmp_path.iterdir())) == ({}, [])


def test_a_write_clears_prefixes_first_and_every_handle_sees_it(tmp_path):
    first, second = Ledger(tmp_path), Ledger(tmp_path)
    first.write({b"a1": b"old", b"a2": b"", b"b1": b"kept"})
    assert second.read(b"a") == {b"1": b"old", b"2": b""}
    second.write({b"a3": b"new"}, clear=[b"a"])
    assert first.read(b"") == {b"a3": b"new", b"b1": b"kept"}
