"""A model holds one whole fit, and no kernel is handed what does not fit it."""

import copy
import itertools
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from stel_nbs import (
    BayesianStelModel,
    ComponentialCountingGrid,
    CountingGrid,
    DenseSift,
    GridClassifier,
    LayeredEpitome,
    StelClassifier,
    StelModel,
    VisualWords,
)
from stel_nbs.compiled.kernels import PACKAGE
from stel_nbs.fitted import fitted_state
from stel_nbs.grids.sequences import count_transitions
from stel_nbs.stels.descriptors import stel_descriptors
from stel_nbs.stels.fast.blocked import BlockedChain
from stel_nbs.stels.models.inputs import default_prior
from stel_nbs.vision.pooling import bags_of, pyramid_descriptors
from stel_nbs.vision.words import mean_patches

rng = np.random.default_rng(0)
IMAGES = rng.random((4, 16, 16)), rng.random((6, 24, 20))
COUNTS = pd.DataFrame(rng.poisson(2, (4, 5)), columns=list("abcde")), rng.poisson(2, (6, 9))
WORDS = rng.integers(3, size=(4, 3, 4)), rng.integers(5, size=(6, 5, 6))
LABELS = ["a", "b"] * 2, [0, 1, 2] * 2
QUICK = {"init": "random", "max_iter": 2, "random_state": 0}
CASES = {
    "em": (StelModel(2, max_iter=2, random_state=0), IMAGES),
    "bayesian": (BayesianStelModel(2, burn_in=1, n_samples=1, random_state=0), IMAGES),
    "stel classifier": (
        StelClassifier(StelModel(2, max_iter=1), size=8, patch_sizes=[8], n_words=3, random_state=0),
        IMAGES,
    ),
    "words": (VisualWords(3, random_state=0), (rng.random((4, 5, 5, 3)), rng.random((6, 5, 5, 8)))),
    "counting": (CountingGrid(3, 2, **QUICK), COUNTS),
    "componential": (ComponentialCountingGrid(3, 2, **QUICK), COUNTS),
    "epitome": (LayeredEpitome(**QUICK), WORDS),
    "per class": (GridClassifier(CountingGrid(3, 2, **QUICK)), COUNTS),
    "pooled": (GridClassifier(ComponentialCountingGrid(3, 2, **QUICK), "pooled"), COUNTS),
}


def fingerprint(model):
    return {name: joblib.hash(value) for name, value in fitted_state(model).items()}


def interrupted(job, at_call):
    """Run `job` with Ctrl-C pressed as it enters one of the package's functions; say whether it got that far."""
    calls = itertools.count()

    def press(frame, *_):
        # A generator may be running its clean-up, where Python would swallow the interrupt.
        is_generator = frame.f_code.co_flags & 0x20
        if frame.f_code.co_filename.startswith(str(PACKAGE)) and not is_generator and next(calls) == at_call:
            raise KeyboardInterrupt

    sys.settrace(press)
    try:
        job()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.parametrize("name", CASES)
def test_an_interrupted_refit_leaves_the_first_fit(name):
    template, (small, large) = CASES[name]
    fresh = clone(template).fit(large, LABELS[1])
    model = clone(template).fit(small, LABELS[0])
    before = fingerprint(model)
    at_call = 0
    while interrupted(lambda: model.fit(large, LABELS[1]), at_call):
        assert fingerprint(model) == before
        at_call += 1 + at_call // 8
    assert at_call > 10 and fingerprint(model) == fingerprint(fresh)


def test_an_interrupted_batch_leaves_the_grid():
    model = ComponentialCountingGrid(3, 2, **QUICK).fit(COUNTS[1])
    before = fingerprint(model)
    at_call = 0
    copy.deepcopy(model).partial_fit(COUNTS[1])
    while interrupted(lambda: model.partial_fit(COUNTS[1]), at_call):
        assert fingerprint(model) == before
        at_call += 1
    assert at_call > 10 and model.n_batches_ == 2


def test_a_refused_refit_changes_no_answer():
    model = StelModel(2, random_state=0).fit(IMAGES[0])
    before = model.score_samples(IMAGES[0])
    with pytest.raises(ValueError, match="max_iter"):
        model.set_params(max_iter=0).fit(IMAGES[1])
    assert np.array_equal(model.score_samples(IMAGES[0]), before)
    pooled = clone(CASES["pooled"][0]).fit(COUNTS[1], LABELS[1])
    before = pooled.class_scores(COUNTS[1])
    with pytest.raises(ValueError, match="labels"):
        pooled.set_params(n_steps=1, model=LayeredEpitome()).fit(WORDS[1], LABELS[0])
    assert np.array_equal(pooled.class_scores(COUNTS[1]), before)


@pytest.mark.parametrize(
    ("model", "change", "X", "gone"),
    [
        (StelModel([2, 3]), {"n_stels": 2}, IMAGES[0], {"held_out_"}),
        (
            BayesianStelModel(2, keep_samples=True),
            {"keep_samples": False, "selection": "threshold"},
            IMAGES[0],
            {"samples_", "merge_scores_"},
        ),
        (
            CASES["pooled"][0],
            {"strategy": "per_class"},
            COUNTS[0],
            {"features_", "weights_", "biases_", "n_steps_"},
        ),
    ],
)
def test_a_refit_keeps_nothing_of_the_first(model, change, X, gone):
    model = clone(model).fit(X, LABELS[0])
    first = set(fitted_state(model))
    assert first - set(fitted_state(model.set_params(**change).fit(X, LABELS[0]))) == gone


@pytest.mark.parametrize(
    "method", ["predict", "layers", "transform", "score_samples", "perplexity", "partial_fit"]
)
@pytest.mark.parametrize("shape", [(6, 8), (4, 3), (2, 2)])
def test_an_epitome_refuses_frames_of_another_size(method, shape):
    model = LayeredEpitome(**QUICK).fit(WORDS[0])
    with pytest.raises(ValueError, match=r"maps of shape \(3, 4\)"):
        getattr(model, method)(np.zeros((2, *shape), int))


@pytest.mark.parametrize("word", [3, -1, 2**32, 0.5])
@pytest.mark.parametrize(
    "use",
    [
        lambda maps: bags_of(maps, 3),
        lambda maps: bags_of(maps, 3, (2, 2)),
        lambda maps: pyramid_descriptors(maps, 3, 2),
        lambda maps: stel_descriptors(maps, np.ones((1, 2, 2)), 3),
        lambda maps: mean_patches(DenseSift(4, 4), [np.ones((8, 8))], maps, 3),
        lambda maps: ComponentialCountingGrid(3, 2, **QUICK).fit(np.eye(3)).layers(maps),
    ],
)
def test_a_word_out_of_range_is_refused(word, use):
    with pytest.raises(ValueError, match="word"):
        use(np.array([[[word, 1], [2, 0]]]))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_sparse_matrix_that_points_outside_itself_is_refused(kind):
    with pytest.raises(ValueError, match="indices|index"):
        CountingGrid(3, 2).fit(kind((np.ones(2), [0, 10**6], [0, 1, 2]), shape=(2, 2)))


def test_state_that_was_tampered_with_is_refused():
    model = StelModel(2, random_state=0).fit(IMAGES[0])
    model.image_shape_ = IMAGES[1].shape[1:]
    with pytest.raises(ValueError, match="shapes"):
        model.score_samples(IMAGES[1])
    grid = CountingGrid(3, 2, **QUICK).fit(COUNTS[1])
    grid.pi_ = grid.pi_[..., :4]
    with pytest.raises(ValueError, match="shapes"):
        grid.transform(COUNTS[1])


def test_labels_and_places_out_of_range_are_refused():
    pixels = rng.random((2, 3, 1))
    with pytest.raises(ValueError, match="one of the 2 stels"):
        BlockedChain(pixels, np.full((2, 3), 2), np.ones(2), default_prior(pixels), rng)
    with pytest.raises(ValueError, match="from 0 to 1"):
        count_transitions([[0, -1]], 2)
