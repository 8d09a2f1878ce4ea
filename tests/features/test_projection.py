import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from lookalike.features.projection import fit_projection, principal_axes, unit

WIDTH = 500


def precision(members, queries, classes):
    nearest = NearestNeighbors(n_neighbors=20).fit(unit(members)).kneighbors(unit(queries))[1]
    return np.mean(classes[nearest] == classes[:, None])


def test_principal_axes_agree_with_scikit_learn():
    rows = np.random.default_rng(0).normal(0, [1, 5, 2, 9, 3], (200, 5)).astype(np.float32)
    ours = principal_axes(rows - rows.mean(axis=0), 3)
    assert abs(ours.T @ PCA(3).fit(rows).components_.T) == pytest.approx(np.eye(3), abs=1e-3)


def test_unseen_queries_fare_better_than_under_pca_when_accidents_outweigh_the_subject():
    random = np.random.default_rng(0)
    classes = np.arange(600) % 20
    subjects, accidents = random.normal(size=(20, WIDTH)), random.normal(size=(12, WIDTH))
    members, queries = (
        subjects[classes]
        + random.normal(0, 0.7, (2, 600, 12)) @ accidents
        + random.normal(size=(2, 600, WIDTH))
    ).astype(np.float32)
    members, queries = members - members.mean(axis=0), queries - members.mean(axis=0)
    ours, plain = fit_projection(members, 32, seed=0), PCA(32, random_state=0).fit(members).components_.T
    assert precision(members @ ours, queries @ ours, classes) > 0.9
    assert precision(members @ plain, queries @ plain, classes) < 0.7


def test_rows_outside_the_span_of_a_tiny_sample_stay_apart():
    rows = np.eye(4, WIDTH, dtype=np.float32)
    projected = unit(rows @ fit_projection(rows[:2], 64, seed=0))
    assert projected @ projected.T == pytest.approx(np.eye(4), abs=0.4)
