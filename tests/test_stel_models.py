import pickle
from functools import partial

import numpy as np
import pytest
from PIL import Image
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from stel_nbs import BayesianStelModel, NormalInverseWishart, StelModel, load_images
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
    words = rng.integers(5, size=(2, 3, 4))
    stels = rng.random((3, 3, 4)) * rng.integers(2, size=(3, 3, 4))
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


def test_the_memory_check_counts_the_channels():
    with pytest.raises(MemoryError, match="fewer channels"):
        StelModel(2).fit(np.ones((2, 2, 2, 10**6), np.float32))


@both_models
@pytest.mark.parametrize("prior", [None, NormalInverseWishart(0.5, 0.05, 4.5, 0.001)])
def test_channels_that_add_nothing_change_nothing(model, prior):
    grey = data.lfw_subset()[:20].astype(np.float32)
    expected = clone(model).set_params(colour_prior=prior).fit(grey)
    flat = np.ones_like(grey)
    for channels in (
        [grey] * 3,
        [flat, grey],
        [grey, 1 - grey, flat],
        [grey, *(np.round(tint * grey, 3) for tint in (0.8, 0.6))],
    ):
        images = np.stack(channels, axis=3)
        fitted = clone(expected).fit(images)
        assert np.array_equal(fitted.stels_, expected.stels_)
        assert np.array_equal(fitted.score_samples(images), expected.score_samples(grey))
        assert fitted.sample(2)[0].shape == (2, *images.shape[1:])
        assert (
            np.abs(fitted.repaint(images) - images).mean()
            <= np.abs(expected.repaint(grey) - grey).mean() + 1e-6
        )


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_grey_files_give_the_same_stels_however_they_are_read(mode, tmp_path):
    for number, face in enumerate(data.lfw_subset()[:15]):
        Image.fromarray((255 * face).astype(np.uint8)).convert(mode).save(tmp_path / f"{number}.png")
    default, grey = (
        BayesianStelModel(8, random_state=0).fit(load_images(tmp_path, (20, 20), grey).images)
        for grey in (False, True)
    )
    assert np.array_equal(default.stels_, grey.stels_)


def test_a_colour_in_a_few_pixels_is_information():
    images = np.stack([planted_images(2, 6, 40, random_state=0).images] * 3, axis=3)
    images[:, 20:22, 20:22, 2] += 0.2
    assert StelModel(3).fit(images).channels_.encoder.shape == (3, 2)


@pytest.mark.parametrize("kind", [partial(StelModel, 5), BayesianStelModel])
@pytest.mark.parametrize("n_noisy", [0, 290])
def test_with_hundreds_of_channels_the_image_is_followed(kind, n_noisy, rng):
    planted = planted_images(5, 22, 16, 300, jitter=2, random_state=3)
    planted.images[..., :n_noisy] = rng.normal(size=(22, 16, 16, n_noisy))
    model = kind(random_state=0).fit(planted.images[:16])
    truth = planted.labels[16:].ravel()
    assert adjusted_rand_score(truth, np.tile(model.theta_.argmax(axis=0).ravel(), 6)) < 0.7
    assert adjusted_rand_score(truth, model.predict(planted.images[16:]).ravel()) > 0.9


@pytest.mark.parametrize("n_in_colour", [1, 15])
def test_grey_images_among_colour_ones_keep_their_parts(n_in_colour):
    grey = np.stack([data.lfw_subset()[:30]] * 3, axis=3)
    mixed = grey.copy()
    mixed[:n_in_colour] **= [0.6, 1, 1.5]
    of_grey, of_mixed = (StelModel(6, random_state=0).fit(images) for images in (grey, mixed))
    assert abs(of_mixed.stels_[0].mean() - of_grey.stels_[0].mean()) < 0.1
    assert np.array_equal(of_mixed.score_samples(mixed[-2:]), of_mixed.score_samples(mixed)[-2:])
