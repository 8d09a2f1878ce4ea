import os

import numpy as np

from lookalike_indexes import Metric
from lookalike_indexes.store.environment import FIXED_LENGTH  # a store then has room for as much again


def test_a_small_addition_rewrites_no_segment(mirrored, random):
    before = mirrored.add(random.normal(size=(5000, 8))).segments()
    assert mirrored.add(random.normal(size=(100, 8))).segments() == before
    assert mirrored.add(random.normal(size=(1000, 8))).segments()[0] == before[0]


def test_many_additions_leave_few_segments(mirrored, small_limits, random):
    for _ in range(100):
        assert len(mirrored.add(random.normal(size=(25, 2))).segments()) <= 4
    mirrored.assert_sound()


def test_the_disk_holds_less_than_three_times_the_vectors(mirrored, random):
    mirrored.add(random.normal(size=(20_000, 128)))
    assert mirrored.database.disk_bytes() < (2.6 + FIXED_LENGTH) * mirrored.vectors.nbytes


def test_the_space_of_removed_rows_comes_back(mirrored, random):
    full = mirrored.add(random.normal(size=(8000, 128))).database.disk_bytes()
    mirrored.remove(np.arange(800, 8000))
    assert mirrored.database.disk_bytes() < 0.13 * full
    mirrored.assert_sound()
    mirrored.remove(np.arange(800))
    assert mirrored.segments() == []


def test_replacing_rows_again_and_again_does_not_grow_the_index(mirrored, random):
    sizes = []
    for round_ in range(12):
        with mirrored.database.writer() as writing:
            with writing.transaction() as transaction:
                ids = transaction.add([str(number) for number in range(1500)])
                transaction.put_vectors("space", ids, random.normal(size=(1500, 128)))
                transaction.put_values("text", ids, [f"{round_} {id_}" for id_ in ids])
            writing.tidy()
        sizes.append(mirrored.database.disk_bytes())
    assert max(sizes) < (2.5 + FIXED_LENGTH) * sizes[0]
    with mirrored.database.snapshot() as snapshot:
        assert len(list(snapshot.texts("text"))) == 1500


def test_a_dropped_space_takes_its_files_with_it(mirrored, random):
    mirrored.add(random.normal(size=(10, 4)))
    with mirrored.database.writer() as writing:
        with writing.transaction() as transaction:
            transaction.drop_space("space")
        writing.tidy()
    assert os.listdir(mirrored.folder / "segments") == []


def test_a_space_that_is_never_searched_gets_no_cells(make_mirrored, small_limits, random):
    mirrored = make_mirrored(Metric.NONE).add(random.normal(size=(500, 8)))
    assert list(mirrored.segments()[0].sections) == ["ids", "flat"]
    with mirrored.database.snapshot() as snapshot:
        assert snapshot.segments("space")[0].rows.tobytes() == mirrored.vectors.tobytes()
