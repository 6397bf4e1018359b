import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer

from stel_nbs import ComponentialCountingGrid, CountingGrid, GridClassifier, LayeredEpitome, VisualWords
from stel_nbs.bench.corpora import planted_bags
from stel_nbs.grids.synthetic import neighbours_in_place, shuffled_crops, sprite_video
from stel_nbs.reproduce.demo_data import photograph
from stel_nbs.vision.arrays import resize
from stel_nbs.vision.pooling import bags_of

both_grids = pytest.mark.parametrize("kind", [CountingGrid, ComponentialCountingGrid])


@pytest.fixture(scope="module")
def crops():
    picture = resize(photograph("chelsea"), (90, 120))
    return shuffled_crops(VisualWords(32, random_state=0).fit([picture]).word_maps([picture])[0], 48, 6, 0)


def test_the_default_start_reassembles_a_photograph(crops):
    X = bags_of(crops.words, 32, (4, 4))
    weights = ComponentialCountingGrid((38, 48), (16, 16), (4, 4), random_state=0).fit_transform(X)
    assert neighbours_in_place(weights, (38, 48), crops.places, 2) >= 0.9


def test_a_random_start_does_not_stop_on_its_saddle(crops):
    X = bags_of(crops.words, 32, (4, 4))
    model = ComponentialCountingGrid((38, 48), (16, 16), (4, 4), init="random", tol=1e-3, random_state=0).fit(
        X
    )
    assert model.history_[-1] - model.history_[0] > 0.3 * X.sum()


def test_sprites_come_away_from_the_background():
    video = sprite_video(random_state=1)
    found = LayeredEpitome((56, 80), random_state=0).fit(video.words).predict(video.words) > 0
    truth = video.layers > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.8


def test_planted_tags_land_where_their_bags_lie(rng):
    y = np.arange(200) % 2
    X = rng.poisson(np.where(np.arange(20) // 10 == y[:, None], 4, 0.05))
    model = ComponentialCountingGrid((6, 6), (2, 2), random_state=0).fit(X)
    tags = model.embed(X, np.eye(2)[y])
    first_class = model.pi_[..., :10].sum(axis=2)
    assert np.corrcoef(tags[..., 0].ravel(), first_class.ravel())[0, 1] > 0.9


@both_grids
def test_every_container_gives_the_same_grid(kind, rng):
    X = rng.poisson(0.7, (30, 12))
    rows, columns = np.repeat(np.nonzero(X), X[np.nonzero(X)], axis=1)
    repeated = sparse.coo_array((np.ones(len(rows)), (rows, columns)), X.shape)
    model = kind((4, 5), (2, 2), max_iter=5, random_state=0)
    expected = clone(model).fit(X).pi_
    forms = [sparse.csr_matrix(X).asformat(name) for name in ("csr", "csc", "lil", "dok", "bsr", "dia")]
    for same in [*forms, repeated, X.tolist(), np.asfortranarray(X), X.astype(np.uint8), pd.DataFrame(X)]:
        assert np.array_equal(clone(model).fit(same).pi_, expected)


@both_grids
@pytest.mark.parametrize("pseudocount", [0, 0.05])
def test_empty_bags_unseen_words_and_fractions(kind, pseudocount, rng):
    X = rng.poisson(2, (30, 8)) * 0.37
    X[3] = 0
    X[:, 5] = 0
    model = kind((4, 5), (2, 2), pseudocount=pseudocount, random_state=0).fit(X)
    new = np.vstack([np.zeros(8), 3 * np.eye(8)[5]])
    np.testing.assert_allclose(model.transform(new)[0], 1 / 20, rtol=1e-5)
    empty, unseen = model.score_samples(new)
    assert empty == pytest.approx(0, abs=1e-6) and -np.inf < unseen < -10
    assert 1 < model.perplexity(X) < 9


@both_grids
@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[1, -1]], "Negative"),
        ({}, [[1, np.nan]], "NaN"),
        ({}, [[0, 0]], "empty"),
        ({"tessellation": (2, 2)}, np.ones((2, 6)), "6 columns"),
        ({"grid": (3, 3)}, np.ones((2, 6)), "larger than the grid"),
        ({"tessellation": (5, 1)}, np.ones((2, 5)), "a cell for each section"),
        ({"grid": (3.5, 9)}, np.ones((2, 6)), "grid must be"),
        ({"init": np.ones((2, 2, 6))}, np.ones((2, 6)), "init"),
    ],
)
def test_bad_input(kind, options, X, message):
    with pytest.raises(ValueError, match=message):
        kind(**options).fit(X)


def test_limits():
    with pytest.raises(ValueError, match="alpha"):
        ComponentialCountingGrid(alpha=0.5).fit([[1, 2]])
    with pytest.raises(MemoryError, match="smaller grid"):
        ComponentialCountingGrid((10**6, 10**6)).fit([[1, 2]])
    with pytest.raises(ValueError, match="larger n_words"):
        LayeredEpitome(max_iter=1).fit(np.ones((2, 3, 3), int)).transform(np.full((1, 3, 3), 2))


@both_grids
@pytest.mark.parametrize("concentration", [0.3, 0.005])
def test_threads_do_not_change_the_result(kind, concentration):
    X = planted_bags(1200, 300, 300, concentration)
    one, two = (
        kind((31, 33), max_iter=4, init="random", random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2)
    )
    assert np.array_equal(one.pi_, two.pi_) and np.array_equal(one.transform(X[:150]), two.transform(X[:150]))


@both_grids
def test_streaming_learns_in_flat_memory(kind):
    X = planted_bags(6200, 200, 300, 0.05)
    model = kind((8, 8), (2, 2), random_state=0)
    held = []
    first = model.partial_fit(X[:100]).perplexity(X[6000:])
    model.partial_fit(X[100:200])
    tracemalloc.start()
    for start in range(200, 6000, 200):
        model.partial_fit(X[start : start + 200])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[-5:]) < max(held[:5]) + 100_000
    assert model.perplexity(X[6000:]) < min(first, 1.05 * clone(model).fit(X[:6000]).perplexity(X[6000:]))


@pytest.mark.parametrize("strategy", ["per_class", "pooled"])
def test_classifying_word_maps_when_a_class_lacks_a_word(strategy, rng):
    y = np.array(["low", "high"] * 10)
    words = rng.integers(3, size=(20, 4, 4)) + 2 * (y == "high")[:, None, None]
    assert (
        GridClassifier(LayeredEpitome(max_iter=5), strategy, random_state=0)
        .fit(words[:14], y[:14])
        .score(words[14:], y[14:])
        == 1
    )


@both_grids
@pytest.mark.parametrize("form", ["short", "tf-idf", "shares"])
def test_light_bags_are_not_swamped(kind, form):
    counts = planted_bags(500, 1500, 6 if form == "short" else 60, 0.01)
    X = (
        counts
        if form == "short"
        else TfidfTransformer(norm="l1" if form == "shares" else "l2").fit_transform(counts)
    )
    model = kind((16, 16), (3, 3), max_iter=20, random_state=0).fit(X)
    assert len(np.unique(model.pi_.argmax(axis=2))) > 100
    assert np.median(model.transform(X).max(axis=1)) > 0.15


@both_grids
def test_the_scale_of_weights_does_not_matter(kind):
    X = planted_bags(60, 40, 30).toarray() * np.linspace(0.01, 0.1, 40)
    one, other = (kind(5, 2, max_iter=8, random_state=0).fit(scale * X) for scale in (1, 2**-20))
    np.testing.assert_allclose(one.pi_, other.pi_, atol=1e-5)
    np.testing.assert_allclose(one.score_samples(X) * 2**-20, other.score_samples(X * 2**-20), rtol=1e-4)
    assert one.perplexity(X) == pytest.approx(other.perplexity(X * 2**-20), rel=1e-4)


def test_a_given_pseudocount_is_in_the_units_of_the_weights():
    X = np.array([[0.25, 0, 0.5], [0.125, 0, 0]])
    model = CountingGrid(1, 1, pseudocount=0.125).fit(X)
    np.testing.assert_allclose(model.pi_.ravel(), np.array([0.5, 0.125, 0.625]) / 1.25, rtol=1e-5)


def test_light_tags_are_not_swamped():
    X = planted_bags(60, 40, 30)
    model = ComponentialCountingGrid(5, 2, random_state=0).fit(X)
    np.testing.assert_allclose(model.embed(X, np.eye(60) / 2**20), model.embed(X, np.eye(60)), atol=1e-5)


@pytest.mark.parametrize("weight", [0.4, 7.3])
def test_held_out_weights_do_not_leak(weight, rng):
    """One word a cell, and bags of unrelated words: nothing but a leak can beat guessing."""
    X = weight * (rng.random((200, 100)) < 0.05)
    model = ComponentialCountingGrid(10, 1, init=np.eye(100).reshape(10, 10, 100), max_iter=0).fit(X)
    assert model.perplexity(X) > 100


@both_grids
def test_more_bags_do_no_harm_in_batches_of_any_size(kind):
    X = planted_bags(1000, 300, 60, 0.05)
    fitted = kind((8, 8), (2, 2), random_state=0).fit(X[:400])
    before = fitted.perplexity(X[700:])
    reached = []
    for size in (1, 20, 300):
        model = copy.deepcopy(fitted)
        for first in range(400, 700, size):
            model.partial_fit(X[first : first + size])
            assert first % 50 > 1 or model.perplexity(X[700:]) < 1.005 * before
        reached.append(model.perplexity(X[700:]))
    assert max(reached) < before and np.ptp(reached) < 0.02 * before
    assert np.array_equal(model.pi_, model.partial_fit(np.zeros((5, 300))).pi_)
