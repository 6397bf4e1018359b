import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

from stel_nbs import DenseSift, VisualWords, intersection_kernel


@pytest.mark.parametrize(("side", "step", "pad"), [(16, 8, False), (12, 3, True), (10, 7, False)])
def test_sift_matches_its_definition(side, step, pad, rng):
    image = rng.random((29, 37)).astype(np.float32)
    sift = DenseSift(side, step, pad=pad)
    cell = side / 4
    smooth = ndimage.gaussian_filter(image, side / 20, mode="mirror")
    down, across = (ndimage.correlate1d(smooth, [-0.5, 0, 0.5], axis, mode="mirror") for axis in (0, 1))
    turns = (np.arctan2(down, across)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    planes = np.hypot(down, across)[..., None] * np.maximum(0, 1 - np.abs(turns))

    def tents(length):
        centres = sift.edges(length)[:, None] + ((np.arange(4) + 0.5) * cell).astype(int)
        return np.maximum(0, 1 - np.abs(centres[..., None] - np.arange(length)) / cell)

    raw = np.einsum("riy,cjx,yxd->rcijd", tents(29), tents(37), planes, optimize=True)
    raw = raw.reshape(*raw.shape[:2], 128)
    capped = np.minimum(raw / np.linalg.norm(raw, axis=2, keepdims=True), 0.2)
    np.testing.assert_allclose(
        sift.describe(image), capped / np.linalg.norm(capped, axis=2, keepdims=True), atol=3e-3
    )


def test_sift_on_awkward_images(levels):
    assert not DenseSift().describe(np.full((20, 20), 0.5)).any()
    with pytest.raises(ValueError, match="smaller than a SIFT patch"):
        DenseSift().transform([levels])
    with pytest.raises(ValueError, match="divide by 255"):
        DenseSift(8).transform([levels.astype(float)])


def test_words_do_not_depend_on_threads_or_laziness(rng):
    images = [rng.random((40, 30 + 8 * n)) for n in range(5)]
    sift = DenseSift(8, 4)
    one = VisualWords(9, tessellation=(2, 1), random_state=0).fit_transform(sift.transform(images))
    two = VisualWords(9, tessellation=(2, 1), random_state=0, n_jobs=2).fit_transform(sift.lazily(images))
    assert np.array_equal(one.toarray(), two.toarray()) and one.sum(axis=1).tolist() == [
        9 * (6 + 2 * n) for n in range(5)
    ]


@given(st.integers(1, 70), st.integers(1, 9), st.sampled_from([1, 15, 16, 17, 1100]))
def test_intersection_kernel(n_a, n_b, n_bins):
    A, B = np.split(np.random.default_rng(n_a).poisson(2, (n_a + n_b, n_bins)), [n_a])
    assert np.array_equal(intersection_kernel(A, sparse.csc_array(B)), np.minimum(A[:, None], B).sum(axis=2))
    assert np.array_equal(intersection_kernel(A, n_jobs=2), np.minimum(A[:, None], A).sum(axis=2))
