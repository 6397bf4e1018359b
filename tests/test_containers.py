"""Arrays, Series, dicts and data frames give the same answers, or a message."""

import numpy as np
import pandas as pd
import pytest
from skimage import data
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stel_nbs import (
    ComponentialCountingGrid,
    CountingGrid,
    DenseSift,
    GridClassifier,
    LayeredEpitome,
    StelClassifier,
    StelModel,
    VisualWords,
    plot_top_words,
    write_explorer,
)
from stel_nbs.grids.models.plots import class_shares
from stel_nbs.grids.sequences import filter_places
from stel_nbs.vision.arrays import resize

IMAGES = list(data.lfw_subset()[::5])
LABELS = np.repeat(["face", "other"], 20)
SHUFFLED = np.random.default_rng(0).permutation(40)
WORDS = make_pipeline(DenseSift(8, 2), VisualWords(20, random_state=0))
STELS = StelClassifier(StelModel(2), size=(12, 12), n_words=15, random_state=0)


@pytest.mark.parametrize(
    ("model", "method", "X"),
    [
        (STELS, "decision_function", IMAGES),
        (make_pipeline(WORDS, LinearSVC(random_state=0)), "decision_function", IMAGES),
        (StelModel(2, random_state=0), "score_samples", IMAGES),
        (VisualWords(5, random_state=0), "word_maps", [image[..., None] for image in IMAGES]),
        (
            LayeredEpitome(max_iter=2, random_state=0),
            "score_samples",
            [(image[::5, ::5] * 3).astype(int) for image in IMAGES],
        ),
    ],
)
def test_a_series_is_read_by_position(model, method, X):
    expected = getattr(clone(model).fit(X, LABELS), method)(X)
    series = pd.Series(X, SHUFFLED)
    for same in (series, series.to_numpy(), dict(enumerate(X)).values()):
        assert np.array_equal(
            getattr(clone(model).fit(same, pd.Series(LABELS, SHUFFLED)), method)(same), expected
        )


def test_beliefs_from_a_data_frame(rng):
    scores = rng.random((3, 3))
    transitions = np.full((3, 3), 1 / 3)
    assert np.array_equal(
        filter_places(pd.DataFrame(scores), transitions), filter_places(scores, transitions)
    )


@pytest.mark.parametrize(
    "use",
    [
        StelModel(2).fit,
        DenseSift(size=(32, 32)).transform,
        VisualWords(3).fit,
        lambda images: clone(STELS).fit(images, LABELS),
    ],
)
@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.ones((40, 30, 3)), "one colour image"),
        (np.ones((40, 3, 30, 20)), "channels first"),
        ("photos", "load_images"),
        (dict(enumerate(IMAGES)), "got a dict"),
        (iter(IMAGES), "must be a list"),
    ],
)
def test_what_only_looks_like_images_is_refused(use, images, message):
    with pytest.raises(ValueError, match=message):
        use(images)


def test_features_with_their_channels_first_are_refused(rng):
    for model in (StelModel(2), VisualWords(3)):
        with pytest.raises(ValueError, match="channels first"):
            model.fit(np.ones((4, 256, 14, 14)))
    lines_of_text = rng.random((4, 32, 330))
    assert make_pipeline(DenseSift(), VisualWords(5)).fit_transform(lines_of_text).sum() == 4 * 3 * 40


def test_words_in_other_units(rng):
    levels = rng.integers(256, size=(3, 8, 8, 3), dtype=np.uint8)
    vocabulary = VisualWords(6, random_state=0).fit(levels / 255)
    assert np.array_equal(vocabulary.word_maps(levels), vocabulary.word_maps(levels / 255))
    assert len(vocabulary.word_maps(levels / 25500)) == 3
    for floats in (levels / 1, levels / 20, [levels[0] / 255, levels[1] / 1]):
        with pytest.raises(ValueError, match="rescale"):
            vocabulary.transform(floats)
    with pytest.raises(ValueError, match="rescale"):
        clone(vocabulary).fit(levels / 1).transform(levels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int64])
def test_whole_descriptors_are_numbers(dtype, rng):
    descriptors = rng.integers(256, size=(3, 6, 6, 128)).astype(np.float32)
    of_floats = VisualWords(6, random_state=0).fit(descriptors)
    assert abs(resize(descriptors[0].astype(dtype), (1, 1)).mean() - descriptors[0].mean()) < 0.5
    assert np.array_equal(clone(of_floats).fit(descriptors.astype(dtype)).centres_, of_floats.centres_)
    assert np.array_equal(of_floats.word_maps(descriptors.astype(dtype)), of_floats.word_maps(descriptors))


@pytest.mark.parametrize("n_channels", [1, 3, 5, 128, 769])
@pytest.mark.parametrize("size", [(4, 7), (20, 5)])
def test_resizing_a_map_of_features(n_channels, size, rng):
    features = rng.normal(size=(9, 12, n_channels)).astype(np.float16)
    alone = [resize(features[..., channel].astype(float), size) for channel in range(n_channels)]
    np.testing.assert_allclose(resize(features, size), np.dstack(alone), atol=1e-5)


@pytest.mark.parametrize("kind", [CountingGrid, ComponentialCountingGrid])
def test_data_frames_out(kind):
    grid = kind(4, 2, max_iter=3, random_state=0)
    pipeline = make_pipeline(*clone(WORDS), grid)
    expected = clone(pipeline).fit_transform(IMAGES)
    frame = pipeline.set_output(transform="pandas").fit_transform(pd.Series(IMAGES, SHUFFLED))
    assert np.array_equal(frame, expected) and frame.index.tolist() == SHUFFLED.tolist()
    assert pipeline[:2].transform(IMAGES).columns[19] == "visualwords19"
    assert np.allclose(
        class_shares(grid, frame, LABELS)["face"], class_shares(grid, expected, LABELS)["face"]
    )
    pooled = make_pipeline(*clone(WORDS), GridClassifier(grid, "pooled"))
    expected = clone(pooled).fit(IMAGES, LABELS).decision_function(IMAGES)
    with config_context(transform_output="pandas"):
        assert np.array_equal(pooled.fit(IMAGES, LABELS).decision_function(IMAGES), expected)


def test_every_form_of_vocabulary_names_the_same_words(tmp_path):
    counter = CountVectorizer()
    X = counter.fit_transform(["zebra zebra", "mouse mouse", "ant ant"])
    model = CountingGrid((1, 3), (1, 1), init=np.eye(3)[None], max_iter=0).fit(X)
    by_word = counter.vocabulary_
    words = counter.get_feature_names_out()
    pages = set()
    for vocabulary in (
        words,
        by_word,
        pd.Series(by_word),
        {n: word for word, n in by_word.items()},
        pd.Series(words, [2, 0, 1]),
    ):
        assert [text.get_text() for text in plot_top_words(model, vocabulary).axes[0].texts] == [
            "ant",
            "mouse",
            "zebra",
        ]
        write_explorer(
            model, pd.DataFrame(model.transform(X)), tmp_path / "page.html", "abc", vocabulary=vocabulary
        )
        pages.add((tmp_path / "page.html").read_text("utf-8"))
    assert len(pages) == 1
    for vocabulary in (by_word.keys(), set(words), words[:2], dict.fromkeys(words, 7)):
        with pytest.raises(ValueError, match="vocabulary"):
            plot_top_words(model, vocabulary)
