"""The grids against explicit loops over k and l."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from stel_nbs import ComponentialCountingGrid, CountingGrid, LayeredEpitome
from stel_nbs.grids.tessellated import section_matrix
from stel_nbs.grids.windows import window_means
from stel_nbs.vision.pooling import bags_of


def window_weights(grid, window, tessellation):
    """U[section, k, l]."""
    U = np.zeros((*tessellation, *grid, *grid))
    for down, across in np.ndindex(tessellation):
        rows = range(down * window[0] // tessellation[0], (down + 1) * window[0] // tessellation[0])
        columns = range(across * window[1] // tessellation[1], (across + 1) * window[1] // tessellation[1])
        for y, x in np.ndindex(grid):
            for i in rows:
                for j in columns:
                    U[down, across, (y + i) % grid[0], (x + j) % grid[1], y, x] = 1 / (
                        len(rows) * len(columns)
                    )
    return U.reshape(-1, np.prod(grid), np.prod(grid))


def looped_em(X, pi, U, pseudocount, n_iter, alpha=None):
    """EM with the full posterior over (k, l); a counting grid if alpha is None."""
    X = X.reshape(len(X), len(U), -1)
    history = []
    theta = np.full((len(X), len(pi)), 1 / len(pi))
    for _ in range(n_iter):
        counts = np.full(pi.shape, pseudocount)
        objective = pseudocount * np.log(pi).sum()
        for t, bag in enumerate(X):
            if alpha is None:
                scores = sum(count * np.log(pi[:, z] @ U[s]) for (s, z), count in np.ndenumerate(bag))
                objective += special.logsumexp(scores) - np.log(len(pi))
            else:
                objective += (alpha - 1) * np.log(theta[t]).sum()
            used = np.zeros(len(pi))
            for (s, z), count in np.ndenumerate(bag):
                joint = pi[:, z, None] * U[s]
                if alpha is None:
                    q = joint / joint.sum(axis=0) * special.softmax(scores)
                else:
                    q = joint * theta[t] / (joint * theta[t]).sum()
                    objective += count * np.log((joint * theta[t]).sum())
                counts[:, z] += count * q.sum(axis=1)
                used += count * q.sum(axis=0)
            if alpha is not None and (used + alpha - 1).sum() > 0:
                theta[t] = (used + alpha - 1) / (used + alpha - 1).sum()
        pi = counts / counts.sum(axis=1, keepdims=True)
        history.append(objective)
    return pi, history


@st.composite
def geometries(draw, widest=9):
    grid = draw(st.tuples(st.integers(1, 6), st.integers(1, widest)))
    window = draw(st.tuples(*(st.integers(1, side) for side in grid)))
    return grid, window, draw(st.tuples(*(st.integers(1, min(3, side)) for side in window)))


def check_against_loops(shape, alpha, n_bags, rate):
    grid, _, tessellation = shape
    rng = np.random.default_rng(0)
    X = rng.poisson(rate, (n_bags, np.prod(tessellation) * 5))
    pi = rng.dirichlet(np.ones(5), grid)
    X[0, 0] += 1
    options = {"pseudocount": 0.1, "init": pi, "max_iter": 3}
    model = (
        CountingGrid(*shape, **options)
        if alpha is None
        else ComponentialCountingGrid(*shape, alpha=alpha, **options)
    )
    U = window_weights(*shape)
    expected, history = looped_em(X, pi.reshape(-1, 5), U, 0.1, 3, alpha)
    np.testing.assert_allclose(model.fit(X).pi_.reshape(-1, 5), expected, rtol=2e-4)
    np.testing.assert_allclose(model.history_, history, rtol=1e-5)
    np.testing.assert_allclose(
        model.components_, np.einsum("skl,kz->lsz", U, expected).reshape(len(expected), -1), rtol=2e-4
    )


@given(geometries(widest=35), st.sampled_from([None, 1.0, 1.3]), st.sampled_from([0.2, 2]))
def test_any_geometry_matches_the_loops(shape, alpha, rate):
    check_against_loops(shape, alpha, 3, rate)


@pytest.mark.parametrize("alpha", [None, 1.0, 1.3])
@pytest.mark.parametrize(
    "shape", [((4, 7), (2, 3), (1, 1)), ((3, 32), (3, 7), (2, 3)), ((3, 14), (2, 14), (2, 14))]
)
def test_dense_bags_and_padded_rows_match_the_loops(shape, alpha):
    check_against_loops(shape, alpha, 18, 3)


@given(
    geometries(),
    st.sampled_from([CountingGrid, ComponentialCountingGrid]),
    st.sampled_from(["annealed", "random"]),
    st.sampled_from([0, 0.05]),
)
def test_the_objective_never_falls(shape, kind, init, pseudocount):
    rng = np.random.default_rng(1)
    X = rng.poisson(5 * rng.dirichlet(np.full(np.prod(shape[2]) * 6, 0.3), 20) * np.prod(shape[2]))
    model = kind(*shape, init=init, pseudocount=pseudocount, max_iter=40, tol=0, random_state=0).fit(X)
    assert np.diff(model.history_).min() >= -2e-6 * np.abs(model.history_).max()
    np.testing.assert_allclose(model.transform(X).sum(axis=1), 1, atol=1e-5)


def test_a_one_cell_window_is_lda_with_a_point_estimate(rng):
    X = rng.poisson(2, (20, 9))
    topics = rng.dirichlet(np.ones(9), 4)
    model = ComponentialCountingGrid(
        (2, 2), (1, 1), alpha=1.5, pseudocount=0.2, init=topics.reshape(2, 2, 9), max_iter=8
    ).fit(X)
    theta = np.full((20, 4), 0.25)
    for _ in range(8):
        shares = theta[:, :, None] * topics
        shares *= (X / shares.sum(axis=1))[:, None]
        theta = shares.sum(axis=2) + 0.5
        topics = shares.sum(axis=0) + 0.2
        theta = theta / theta.sum(axis=1, keepdims=True)
        topics = topics / topics.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.components_, topics, rtol=1e-4)


def test_the_finest_tessellation_is_the_layered_epitome(rng):
    words = rng.integers(4, size=(6, 3, 5))
    one_hot = np.eye(4)[words].reshape(6, -1)
    grid = ComponentialCountingGrid((5, 8), (3, 5), (3, 5), max_iter=10, random_state=0).fit(one_hot)
    epitome = LayeredEpitome((5, 8), max_iter=10, random_state=0).fit(words)
    assert np.array_equal(bags_of(words, 4, (3, 5)).toarray(), one_hot)
    np.testing.assert_allclose(epitome.pi_, grid.pi_, atol=1e-6)
    np.testing.assert_allclose(epitome.score_samples(words), grid.score_samples(one_hot), rtol=1e-5)


@pytest.mark.parametrize("alpha", [1.0, 1.2])
@pytest.mark.parametrize("shape", [((3, 4), (2, 2), (1, 1)), ((12, 17), (3, 4), (2, 2))])
def test_transform_reaches_scipys_optimum(shape, alpha, rng):
    pi = rng.dirichlet(np.full(15, 0.3), shape[0])
    H = window_means(pi.reshape(-1, 15), section_matrix(*shape))
    X = rng.poisson(100 * rng.dirichlet(np.full(len(H), 0.05), 3) @ H)
    model = ComponentialCountingGrid(*shape, alpha=alpha, init=pi, max_iter=0).fit(X)
    theta = model.transform(X)
    np.testing.assert_allclose(model.score_samples(X), (X * np.log(theta @ H)).sum(axis=1), rtol=1e-5)
    for bag, ours in zip(X, theta):

        def loss(weights, bag=bag):
            return -bag @ np.log(weights @ H) - special.xlogy(alpha - 1, weights).sum()

        best = optimize.minimize(
            lambda logits, loss=loss: loss(special.softmax(logits)), np.zeros(len(H)), method="L-BFGS-B"
        )
        assert loss(ours) <= best.fun + 2e-3 * bag.sum()


def test_counting_grid_scores(rng):
    pi = rng.dirichlet(np.ones(6), (4, 5))
    X = rng.poisson(3, (7, 12))
    model = CountingGrid((4, 5), (2, 3), (1, 2), init=pi, max_iter=0).fit(X)
    scores = X @ np.log(window_means(pi.reshape(20, 6), section_matrix((4, 5), (2, 3), (1, 2)))).T
    np.testing.assert_allclose(model.transform(X), special.softmax(scores, axis=1), atol=1e-4)
    np.testing.assert_allclose(
        model.score_samples(X), special.logsumexp(scores, axis=1) - np.log(20), rtol=1e-5
    )
