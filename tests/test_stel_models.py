import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from stel_nbs import BayesianStelModel, NormalInverseWishart, StelModel
from stel_nbs.stels.descriptors import stel_descriptors
from stel_nbs.stels.synthetic import planted_images

both_models = pytest.mark.parametrize(
    "model",
    [StelModel(3, random_state=0), BayesianStelModel(8, burn_in=50, n_samples=30, random_state=0)],
    ids=["em", "bayesian"],
)


@pytest.mark.parametrize(
    ("n_parts", "n_channels", "shape"),
    [(2, 1, "stripes"), (3, 3, "rings"), (4, 16, "cells"), (7, 1, "wedges"), (10, 3, "cells")],
)
def test_defaults_find_the_planted_parts(n_parts, n_channels, shape):
    planted = planted_images(n_parts, 18, 40, n_channels, shape, random_state=5)
    model = BayesianStelModel(random_state=0).fit(planted.images[:15])
    assert model.n_stels_ == n_parts
    assert adjusted_rand_score(planted.labels[15:].ravel(), model.predict(planted.images[15:]).ravel()) > 0.9


@both_models
def test_contract(model):
    images = planted_images(3, 8, 20, 3, random_state=0).images[:, :17]
    with pytest.raises(NotFittedError):
        model.predict(images)
    model = clone(model).fit(images)
    assert model.stels_.shape == (3, 17, 20) and (np.diff(model.stels_.sum((1, 2))) <= 0).all()
    np.testing.assert_allclose(model.stels_.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(images).sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict(images), model.predict_proba(images).argmax(axis=1)
    )
    assert np.abs(model.repaint(images) - images).mean() < 0.04
    assert (model.score_samples(images) > model.score_samples(images[:, ::-1, ::-1])).all()
    drawn, labels = model.sample(400, random_state=0)
    assert (
        drawn.shape == (400, 17, 20, 3) and np.abs((labels == 0).mean(axis=0) - model.stels_[0]).max() < 0.1
    )


@both_models
def test_units_do_not_matter(model):
    levels = (planted_images(3, 8, 20, random_state=0).images * 255).astype(np.uint8)
    expected = clone(model).fit(levels).predict(levels)
    for same in (
        levels / 255,
        levels.astype(float),
        levels.astype(np.uint16) * 257,
        list(levels),
        levels[..., None],
    ):
        assert (clone(model).fit(same).predict(same) == expected).mean() > 0.99
    with pytest.raises(ValueError, match="rescale"):
        clone(model).fit(levels).predict(levels.astype(float))
    with pytest.raises(ValueError, match="rescale"):
        clone(model).fit(levels.astype(float)).predict(levels)


@both_models
@pytest.mark.parametrize("kind", ["flat", "one image", "one pixel", "grey as RGB", "large offset"])
def test_degenerate_images_give_finite_results(model, kind, rng):
    grey = planted_images(2, 4, 24, random_state=0).images
    images = {
        "flat": np.full((3, 9, 9), 0.3),
        "one image": grey[:1],
        "one pixel": rng.random((4, 1, 1)),
        "grey as RGB": np.repeat(grey[..., None], 3, axis=3),
        "large offset": 1e4 + grey,
    }[kind]
    model = clone(model).fit(images)
    assert all(
        np.isfinite(part).all()
        for part in (model.stels_, model.history_, model.predict_proba(images), model.score_samples(images))
    )


@both_models
def test_threads_do_not_change_the_result(model):
    images = planted_images(3, 20, 120, random_state=0).images
    one, two = (clone(model).set_params(n_jobs=n_jobs).fit(images) for n_jobs in (1, 2))
    assert np.array_equal(one.stels_, two.stels_) and np.array_equal(one.history_, two.history_)


@pytest.mark.parametrize("n_channels", [1, 3])
def test_em_never_falls(n_channels, rng):
    history = (
        StelModel(4, tol=0, max_iter=40, random_state=0).fit(rng.random((5, 13, 11, n_channels))).history_
    )
    assert np.diff(history).min() > -1e-3 and history[-1] > history[0]


def test_the_threshold_and_the_samples():
    images = planted_images(2, 6, 12, random_state=0).images
    options = {
        "selection": "threshold",
        "gamma": [1, 1, 1e-4, 1],
        "burn_in": 300,
        "n_samples": 40,
        "keep_samples": True,
    }
    model = BayesianStelModel(4, **options, random_state=0).fit(images)
    shares = (model.samples_ == np.arange(4)[:, None, None, None, None]).mean((1, 2))
    assert model.samples_.shape == (40, 6, 12, 12)
    assert model.n_stels_ == (shares.mean((1, 2)) > 0.02).sum() == 3
    np.testing.assert_allclose(model.stels_, shares[:3] / shares[:3].sum(axis=0), atol=1e-6)


def test_leaving_one_out_rejects_too_few_stels():
    assert (
        StelModel([1, 2, 4], random_state=0).fit(planted_images(4, 6, 20, random_state=0).images).n_stels_
        == 4
    )


def test_descriptors_are_eq_19(rng):
    words, stels = rng.integers(5, size=(2, 3, 4)), rng.random((3, 3, 4)) * rng.integers(2, size=(3, 3, 4))
    expected = np.zeros((2, 3, 5))
    for m, s, y, x in np.ndindex(2, 3, 3, 4):
        expected[m, s, words[m, y, x]] += stels[s, y, x] / 12
    np.testing.assert_allclose(stel_descriptors(words, stels, 5), expected.reshape(2, -1), atol=1e-7)


@pytest.mark.parametrize(
    ("options", "images", "message"),
    [
        ({}, np.ones((5, 5)), "image\\[None\\]"),
        ({}, [np.ones((5, 5)), np.ones((5, 6))], "one shape"),
        ({}, np.full((2, 5, 5), np.nan), "NaN"),
        ({}, [], "not empty"),
        ({}, ["a.png"], "load_images"),
        ({"max_stels": 300}, np.ones((2, 5, 5)), "max_stels"),
        ({"gamma": [1, 2]}, np.ones((2, 5, 5)), "gamma"),
        ({"sampler": "fast"}, np.ones((2, 5, 5)), "sampler"),
        ({"colour_prior": NormalInverseWishart(0.5, 0.05, 1.5, 0.001)}, np.ones((2, 5, 5, 3)), "dof"),
        ({"colour_prior": NormalInverseWishart(0.5, 0.05, 2.5, 0.001)}, np.full((2, 5, 5), 200.0), "rescale"),
    ],
)
def test_bad_input(options, images, message):
    with pytest.raises(ValueError, match=message):
        BayesianStelModel(**options).fit(images)


def test_a_job_too_large_is_refused():
    with pytest.raises(MemoryError, match="n_samples"):
        BayesianStelModel(n_samples=10**12, keep_samples=True).fit(np.ones((2, 50, 50)))
