"""The samplers against a posterior that is enumerated with SciPy alone."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from stel_nbs import BayesianStelModel, NormalInverseWishart
from stel_nbs.stels.fast import blocked
from stel_nbs.stels.fast.blocked import BlockedChain
from stel_nbs.stels.fast.collapsed import CollapsedChain
from stel_nbs.stels.fast.textbook import TextbookChain


def log_joint(pixels, labels, gamma, prior):
    """One Student-t after another for the colours, and Beta functions for the labels."""
    total = 0.0
    n_channels = pixels.shape[2]
    for image, row in zip(pixels, labels):
        for stel in set(row):
            mean, kappa, dof, scale = prior
            for x in image[row == stel]:
                freedom = dof - n_channels + 1
                total += stats.multivariate_t(mean, scale * (kappa + 1) / (kappa * freedom), freedom).logpdf(
                    x
                )
                scale = scale + kappa / (kappa + 1) * np.outer(x - mean, x - mean)
                mean = (kappa * mean + x) / (kappa + 1)
                kappa = kappa + 1
                dof = dof + 1
    for column in labels.T:
        after = gamma + np.bincount(column, minlength=len(gamma))
        total += (special.gammaln(after) - special.gammaln(gamma)).sum()
        total -= special.gammaln(after.sum()) - special.gammaln(gamma.sum())
    return total


def prior_for(n_channels):
    return NormalInverseWishart(0.4, 0.5, n_channels + 1.5, 0.08 * np.eye(n_channels) + 0.03).for_channels(
        n_channels
    )


@pytest.mark.parametrize("sampler", ["blocked", "collapsed"])
@pytest.mark.parametrize(
    ("shape", "gamma"), [((2, 3, 1), [0.5, 0.9]), ((2, 3, 3), [0.5, 0.9]), ((2, 2, 3), [0.3, 1.0, 0.6])]
)
def test_samples_match_the_enumerated_posterior(sampler, shape, gamma, rng):
    pixels = rng.random(shape)
    prior = prior_for(shape[2])
    gamma = np.array(gamma)
    labellings = [
        np.reshape(labels, shape[:2]) for labels in product(range(len(gamma)), repeat=shape[0] * shape[1])
    ]
    exact = special.softmax([log_joint(pixels, labels, gamma, prior) for labels in labellings])
    chain = {"blocked": BlockedChain, "collapsed": CollapsedChain}[sampler](
        pixels, labellings[0], gamma, prior, rng
    )
    visits = np.zeros(len(exact))
    for _ in range(20_000):
        # On so few pixels, palettes make the blocked chain sticky.
        chain.sweep(15 if sampler == "blocked" else 2)
        visits[np.ravel_multi_index(chain.labels.ravel(), [len(gamma)] * chain.labels.size)] += 1
    assert np.abs(exact - visits / visits.sum()).sum() / 2 < 0.035


@pytest.mark.parametrize("sampler", [BlockedChain, CollapsedChain, TextbookChain])
def test_more_stels_than_lanes(sampler, rng):
    pixels = rng.random((1, 2, 1))
    prior = prior_for(1)
    gamma = np.linspace(0.1, 2, 19)
    exact = special.softmax(
        [[log_joint(pixels, np.array([[a, b]]), gamma, prior) for b in range(19)] for a in range(19)]
    )
    chain = sampler(pixels, np.zeros((1, 2)), gamma, prior, rng)
    chain.sweep(30_000)
    np.testing.assert_allclose(chain.tally[:, 0] / 30_000, exact.sum(axis=1), atol=0.007)


@given(
    st.sampled_from([BlockedChain, CollapsedChain]),
    st.integers(1, 20),
    st.integers(1, 70),
    st.integers(1, 20),
    st.sampled_from([1, 3]),
)
def test_summaries_keep_step_with_the_labels(sampler, n_images, n_pixels, n_stels, n_channels):
    rng = np.random.default_rng(n_pixels)
    pixels = rng.random((n_images, n_pixels, n_channels))
    gamma = np.full(n_stels, 0.4)
    prior = prior_for(n_channels)
    chain = sampler(pixels, rng.integers(n_stels, size=(n_images, n_pixels)), gamma, prior, rng)
    chain.sweep(3)
    fresh = sampler(pixels, chain.labels, gamma, prior, rng)
    assert np.array_equal(chain.counts, fresh.counts)
    np.testing.assert_allclose(chain.moments, fresh.moments, atol=1e-9)


def test_log_joint(rng):
    pixels = rng.random((3, 7, 3))
    labels = rng.integers(4, size=(3, 7))
    gamma = rng.random(4) + 0.1
    ours = BlockedChain(pixels, labels, gamma, prior_for(3), rng).log_joint()
    assert ours == pytest.approx(log_joint(pixels, labels, gamma, prior_for(3)), abs=1e-4)


def test_strips_draw_the_same_labels_as_one_pass(monkeypatch, rng):
    pixels = rng.random((3, 2101, 1))
    labels = rng.integers(4, size=(3, 2101))
    whole, cut = (
        BlockedChain(pixels, labels, np.ones(4), prior_for(1), np.random.default_rng(1)) for _ in range(2)
    )
    whole.sweep(2)
    monkeypatch.setattr(blocked, "_STRIP_WORK", 1000)
    cut.sweep(2)
    assert np.array_equal(whole.labels, cut.labels) and np.array_equal(whole.tally, cut.tally)


@pytest.mark.parametrize("sampler", ["blocked", "collapsed"])
def test_a_pixel_far_from_every_stel(sampler, rng):
    images = 0.5 + 1e-4 * rng.normal(size=(4, 30, 30))
    images[0, 0, 0] = 1
    prior = NormalInverseWishart(0.5, 0.05, 2.5, 1e-8)
    model = BayesianStelModel(
        3, colour_prior=prior, sampler=sampler, burn_in=20, n_samples=20, random_state=0
    ).fit(images)
    assert np.isfinite(model.history_).all() and np.isfinite(model.score_samples(images)).all()


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_threads_that_take_turns_draw_what_one_draws(n_jobs, rng):
    images = rng.random((40, 45, 47))
    one, several = (
        BayesianStelModel(4, burn_in=20, n_samples=20, random_state=0, n_jobs=n).fit(images)
        for n in (1, n_jobs)
    )
    assert np.array_equal(one.stels_, several.stels_) and np.array_equal(one.history_, several.history_)


def test_collapsed_waves_see_each_others_votes(rng):
    """Eighteen images of one pixel make two waves. By symmetry, only the number in stel 0 matters."""
    pixels = rng.random((18, 1, 1))
    gamma = np.array([0.7, 1.6])
    chain = CollapsedChain(pixels, np.zeros((18, 1)), gamma, prior_for(1), rng)
    visits = np.zeros(19)
    for _ in range(6000):
        chain.sweep(5)
        visits[int(chain.counts[0, 0])] += 1
    assert np.abs(visits / 6000 - stats.betabinom(18, *gamma).pmf(range(19))).sum() / 2 < 0.05
