import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from lookalike.features.fisher.mixture import EVENNESS, Mixture


@pytest.fixture(scope="module")
def points():
    random = np.random.default_rng(0)
    centres, spreads = random.normal(0, 3, (5, 4)), random.uniform(0.5, 1.5, (5, 4))
    return random.normal(centres, spreads, (400, 5, 4)).reshape(-1, 4).astype(np.float32)


def along_axes(mixture, points):
    return (points @ mixture.axes.T - mixture.centre).astype(float)


def log_likelihoods(points, shares, means, deviations):
    return logsumexp(norm.logpdf(points[:, None], means, deviations).sum(axis=2), b=shares.T, axis=1)


def test_the_fit_is_about_as_likely_as_scikit_learns(points):
    mixture = Mixture.fit(points, dimensions=3, gaussians=12, seed=0)
    projected = along_axes(mixture, points)
    ours = log_likelihoods(projected, mixture.shares, mixture.means, np.sqrt(mixture.variances)).mean()
    one, theirs = (
        GaussianMixture(count, covariance_type="diag", random_state=0).fit(projected).score(projected)
        for count in (1, 12)
    )
    assert ours - one > 0.85 * (theirs - one)


def test_a_repeated_point_does_not_use_up_the_gaussians(points):
    mostly_blank = np.vstack([points[:200], np.zeros((1800, 4), np.float32)])
    assert len(np.unique(Mixture.fit(mostly_blank, dimensions=3, gaussians=8, seed=0).means, axis=0)) == 8


def test_a_fisher_vector_is_the_normalised_gradient_of_the_likelihood(points):
    mixture = Mixture.fit(points, dimensions=3, gaussians=4, seed=0)
    some, weights = points[:30], np.linspace(0.1, 1, 30, dtype=np.float32)
    parameters = np.hstack([mixture.means, np.sqrt(mixture.variances)]).astype(float)

    def likelihood(parameters):
        return weights @ log_likelihoods(along_axes(mixture, some), mixture.shares, *np.hsplit(parameters, 2))

    steps = 1e-5 * np.eye(parameters.size).reshape(-1, *parameters.shape)
    gradient = (
        np.array([likelihood(parameters + step) - likelihood(parameters - step) for step in steps]) / 2e-5
    )
    information = np.hstack([1 / mixture.variances, 2 / mixture.variances]) * mixture.shares
    expected = gradient.reshape(parameters.shape) / np.sqrt(information)
    expected = np.sign(expected) * np.sqrt(abs(expected))
    expected /= np.linalg.norm(expected, axis=1, keepdims=True) ** EVENNESS
    expected = expected.ravel() / np.linalg.norm(expected)
    assert mixture.fisher_vectors(mixture.moments(some, weights)[None])[0] == pytest.approx(
        expected, abs=1e-3
    )
