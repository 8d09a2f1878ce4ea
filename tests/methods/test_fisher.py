from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from lookalike import Collection, Key
from lookalike.errors import InvalidInputError
from lookalike.features.fisher.fisher_vector import FisherVector
from lookalike.images.picture import Picture
from lookalike.methods.fisher import Fisher, diffuse
from lookalike_indexes.database import Database
from lookalike_indexes.query.pool import Pool
from photos import SUBJECTS, crop, write_photos


class ListSample(list):
    def first(self, count):
        return ListSample(self[:count])

    def map(self, function):
        return [function(Picture(np.asarray(pixels))) for pixels in self]

    def run(self, function, *arguments):
        return function(*arguments)

    def offer(self, vectors):
        self.offered = vectors


def vectors_of(images, *, fitted_on, **options):
    feature = FisherVector(**options)
    return np.array(ListSample(images).map(feature.with_model(feature.fit(ListSample(fitted_on))).extract))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("index"), [Fisher(rerank=60)]) as collection:
        collection.add(write_photos(tmp_path_factory.mktemp("photos"), range(120)), workers=1)
        yield collection


def test_the_vectors_that_fitting_offers_are_those_of_any_later_batch():
    sample, feature = ListSample(map(crop, range(9))), FisherVector()
    feature = feature.with_model(feature.fit(sample))
    assert np.array_equal(sample.offered, sample.map(feature.extract))
    assert np.array_equal(sample.offered[2:7], feature.extract_batch(sample.map(lambda image: image)[2:7]))


def test_outside_queries_find_their_subject(photos):
    for number in range(1000, 1012):
        subject = SUBJECTS[number % len(SUBJECTS)].split(".")[0]
        assert {Path(hit.key).parent.name for hit in photos.search(crop(number))} == {subject}


@pytest.mark.parametrize("edit", [ImageOps.mirror, lambda image: image.point(lambda value: value * 0.9)])
def test_an_edited_copy_finds_its_original_first(photos, edit):
    keys = photos.keys()[::6]
    assert np.mean([photos.search(edit(Image.open(key)), k=1)[0].key == key for key in keys]) >= 0.9


def test_reranking_changes_only_the_order_of_its_head(photos):
    reranked, plain = (photos.search(crop(1000), k=100, method=Fisher(rerank=head)) for head in (60, 0))
    reranked, plain = ([(hit.distance, hit.key) for hit in hits] for hits in (reranked, plain))
    assert reranked[:60] != plain[:60]
    assert sorted(reranked[:60]) == plain[:60]
    assert reranked[60:] == plain[60:]


def test_a_short_search_is_the_start_of_a_long_one(photos):
    queries = [crop(number) for number in range(1000, 1006)]
    for query, long in zip(queries, photos.search_many(queries, k=100), strict=True):
        assert list(photos.search(query, k=10)) == list(long)[:10]


def test_an_exact_match_stays_first(photos):
    for key, (hit,) in zip(photos, photos.search_many(map(Key, photos.keys()), k=1), strict=True):
        assert (hit.key, hit.distance) == (key, 0)


@pytest.mark.parametrize(("matches", "cosine"), [(1, 0.56), (3, 0.56), (7, 0.7)])
def test_a_few_true_matches_are_not_buried_by_a_crowd(tmp_path, matches, cosine):
    """Each match resembles the query in a way of its own. The crowd is further off, and all alike."""
    axes = np.eye(128, dtype=np.float32)
    rows = [cosine * axes[0] + np.sqrt(1 - cosine**2) * axes[1 + number] for number in range(matches)]
    rows += [0.5 * axes[0] + 0.8 * axes[10] + np.sqrt(0.11) * axes[20 + number] for number in range(80)]
    method = Fisher()
    (feature,) = method.features
    database = Database.create(tmp_path / "index", {})
    with database.writer() as writer, writer.transaction() as transaction:
        transaction.create_space(feature.key, feature.metric, {})
        transaction.put_vectors(
            feature.key, transaction.add(list(map(str, range(len(rows))))), np.float32(rows)
        )
    with database.snapshot() as snapshot:
        ranked = method.rank({feature.key: axes[0]}, Pool.of(snapshot), matches)
    assert sorted(ranked.ids) == list(range(matches))
    assert diffuse(axes[0], np.float32(rows)).argmax() >= matches


def test_diffusion_prefers_the_querys_own_cluster_to_a_closer_outsider():
    angles = np.concatenate([np.linspace(0.02, 0.6, 40), -np.linspace(0.5, 1.5, 20)])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1, dtype=np.float32)
    query = np.array([1, 0], np.float32)
    scores = diffuse(query, vectors)
    assert scores[:40].min() > scores[40:].max()
    assert diffuse(3 * query, vectors) == pytest.approx(scores, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", [[crop(0)], [crop(0), crop(1)], [np.zeros((40, 40, 3), np.uint8)]])
def test_a_model_of_next_to_nothing_still_tells_all_pictures_apart(sample):
    odd = [np.full((1, 1, 3), 200, np.uint8), np.zeros((80, 80, 3), np.uint8), crop(0, (500, 10))]
    vectors = vectors_of([*odd, crop(1, (1, 9000)), *map(crop, range(6))], fitted_on=sample)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors @ vectors.T - np.eye(len(vectors))).max() < 0.9999


def test_a_model_of_six_pictures_ranks_unseen_ones():
    vectors = vectors_of(map(crop, range(24)), fitted_on=map(crop, range(6)))
    assert (vectors[6:] @ vectors[:6].T).argmax(axis=1).tolist() == list(range(6)) * 3


def test_without_color_a_grey_copy_is_the_same_picture():
    images = [crop(2, (192, 128)), crop(2, (192, 128)).convert("L").convert("RGB")]
    blind, usual = (vectors_of(images, fitted_on=map(crop, range(6)), color=color) for color in (0.0, 0.8))
    assert np.linalg.norm(blind[0] - blind[1]) < 0.05 < np.linalg.norm(usual[0] - usual[1])


@pytest.mark.parametrize("option", [{"dimensions": 257}, {"color": -1}, {"rerank": 1.5}, {"seed": -1}])
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(InvalidInputError, match=next(iter(option))):
        Fisher(**option)
