import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from lookalike import Collection
from lookalike.errors import InvalidInputError
from lookalike.methods.vectors import Vectors

# On a line. The folder is the class; c/20 has nothing to find, and 6.5 has no class.
POINTS = {"a/0": 0, "a/1": 1, "b/2.5": 2.5, "a/4.5": 4.5, "6.5": 6.75, "b/10": 10, "c/20": 20}
METHODS = ["histogram", "som-dwt", "two-layer:words=20,shortlist=4"]


@pytest.fixture
def line(tmp_path):
    with Collection.create(tmp_path / "default.index", ["vectors"]) as collection:
        collection.add_vectors(POINTS, [[x, 0] for x in POINTS.values()])
        yield collection


@pytest.fixture(scope="module")
def photos(tmp_path_factory, photo_folder):
    folder = tmp_path_factory.mktemp("evaluation")
    shutil.copytree(photo_folder, folder / "photos")
    with Collection.create(folder / "index", METHODS) as collection:
        collection.add(folder / "photos", workers=1)
        (folder / "photos").rename(folder / "away")  # evaluation needs no pixels
        yield collection


def test_a_worked_example(line):
    (result,) = line.evaluate(k=[1, 2])
    # Right results stand at ranks 1, 3 for a/0 and a/1; 3, 4 for a/4.5; 5 for b/2.5; 3 for b/10.
    assert result.queries == 5
    assert result.precision == {1: 2 / 5, 2: 1 / 5}
    assert result.recall == {1: 1 / 5, 2: 1 / 5}
    assert result.map == pytest.approx(np.mean([5 / 6, 5 / 6, (1 / 3 + 2 / 4) / 2, 1 / 5, 1 / 3]))
    assert {label: scores.precision[1] for label, scores in result.per_class.items()} == {"a": 2 / 3, "b": 0}
    assert str(result.protocol) == (
        "query left out; 5 queries on 7 images; 3 classes from folder names; mAP to depth 6; "
        "1 unlabelled; 1 alone in their class and not queried"
    )


def test_a_counted_query_finds_itself(line):
    (result,) = line.evaluate(k=1, count_query=True)
    assert (result.queries, result.precision[1]) == (6, 1)
    assert result.recall[1] == pytest.approx((3 / 3 + 2 / 2 + 1) / 6)
    assert str(result.protocol).startswith("query counted")


def test_a_threshold_is_inclusive(line):
    (result,) = line.evaluate(k=2, max_distance=1.5)
    # a/0 matches a/1; a/1 matches a/0 and b/2.5; b/2.5 matches a/1; the others match nothing.
    assert result.within.precision == pytest.approx((1 + 1 / 2 + 0) / 3)
    assert (result.within.recall, result.within.answered, result.precision[2]) == (1 / 5, 3 / 5, 1 / 5)


def test_map_at_full_depth_is_scikit_learns(tmp_path):
    random = np.random.default_rng(0)
    classes = np.arange(300) % 7
    vectors = random.normal(size=(300, 8)) + np.eye(8)[classes]
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    expected = [
        average_precision_score(np.delete(classes == classes[row], row), -np.delete(distances[row], row))
        for row in range(300)
    ]
    with Collection.create(tmp_path / "index", ["vectors"]) as store:
        store.add_vectors(map(str, range(300)), vectors)
        (result,) = store.evaluate(labels=dict(enumerate(classes)))
    assert result.map == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("method", METHODS)
def test_precision_is_that_of_real_searches_without_the_query(photos, method):
    (result,) = photos.evaluate(method, k=[3, 8])
    files = sorted((photos.path.parent / "away").glob("*/*.jpg"))
    for k in (3, 8):
        right = 0
        for file in files:
            key = file.parents[2] / "photos" / file.parent.name / file.name
            hits = photos.search(file.read_bytes(), k=k, method=method, exclude=[key])
            right += sum(Path(hit.key).parent == key.parent for hit in hits)
        assert result.precision[k] == pytest.approx(right / k / len(files))


def test_no_stage_sees_the_query(line):
    @dataclass(frozen=True)
    class Watchful(Vectors):
        def rank(self, query, pool, k):
            assert len(pool) == len(POINTS) - 1
            assert pool.nearest(self.features[0], query, 1).distances[0] > 0
            return super().rank(query, pool, k)

    assert line.evaluate(Watchful())[0].queries == 5


def test_a_sample_is_seeded_and_named(photos):
    first, again, other = (photos.evaluate("histogram", sample=9, seed=seed)[0] for seed in (1, 1, 2))
    assert first == again
    assert first.per_class != other.per_class
    assert "9 queries sampled from 36 with seed 1 on 36 images" in str(first.protocol)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "k must be"),
        ({"k": [2.5]}, "k must be"),
        ({"depth": 0}, "depth must be"),
        ({"max_distance": float("nan")}, "max_distance must be"),
        ({"labels": dict.fromkeys(POINTS, "same")}, "no result could be wrong"),
        ({"labels": {key: key for key in POINTS}}, "nothing to find"),
    ],
)
def test_a_meaningless_evaluation_is_refused(line, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        line.evaluate(**options)


def test_an_empty_index_is_refused(tmp_path):
    with Collection.create(tmp_path / "index") as empty, pytest.raises(InvalidInputError, match="no images"):
        empty.evaluate()


def test_the_command_compares_all_methods_in_one_table_and_one_plot(photos, cli, tmp_path):
    lines = cli("evaluate", "--index", photos.path, "--per-class", "--plot", "curves.png").stdout.splitlines()
    assert lines[0].startswith("Protocol: query left out; 36 queries")
    assert lines[2].split() == ["method", "P@10", "P@20", "R@10", "R@20", "mAP", "queries"]
    assert [line.split()[0] for line in lines[3:6]] == METHODS
    assert lines[3].split()[1] == f"{100 * photos.evaluate('histogram')[0].precision[10]:.1f}"
    assert sum(line.startswith("coffee") for line in lines) == len(METHODS)
    assert Image.open(tmp_path / "curves.png").width > 1000


def test_the_command_prints_json_and_reads_a_label_file(line, cli, tmp_path):
    (tmp_path / "$_$.csv").write_text("key;label\na/0;x\na/1;x\n")
    output = cli("evaluate", "--labels", "$_$.csv", "-k", 1, "--max-distance", 1, "--json", "--plot", "p.png")
    (record,) = json.loads(output.stdout)
    expected = {"method": "vectors", "queries": 2, "count_query": False, "precision": {"1": 1}, "map": 1}
    assert record.items() >= expected.items()
    assert record["within"]["recall"] == record["recall"]["1"] == 1
    assert "5 unlabelled" in record["protocol"]["summary"]
