import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from stel_nbs import (
    BayesianStelModel,
    ComponentialCountingGrid,
    CountingGrid,
    DenseSift,
    GridClassifier,
    LayeredEpitome,
    NormalInverseWishart,
    StelClassifier,
    StelModel,
    VisualWords,
    load_model,
    save_model,
)
from stel_nbs.fitted import fitted_state
from stel_nbs.saving import tags

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
rng = np.random.default_rng(0)
IMAGES = rng.random((6, 16, 16))
COUNTS = rng.poisson(2, (6, 8))
WORDS = rng.integers(3, size=(6, 3, 4))
LABELS = pd.Series(["é", "b"] * 3)
GRID = ComponentialCountingGrid((3, 4), (2, 2), max_iter=3, random_state=0)
CASES = {
    "em": (StelModel(range(2, 4), random_state=np.random.RandomState(0)), IMAGES, "predict_proba"),
    "bayesian": (
        BayesianStelModel(
            3,
            colour_prior=NormalInverseWishart(0.5, 0.05, 2.5, 0.001),
            n_samples=3,
            keep_samples=True,
            random_state=0,
        ),
        IMAGES,
        "score_samples",
    ),
    "stel_classifier": (
        StelClassifier(StelModel(2), size=(8, 8), n_words=4, random_state=0),
        IMAGES,
        "decision_function",
    ),
    "counting": (
        CountingGrid(np.int64(3), [2, 2], random_state=np.random.default_rng(0)),
        pd.DataFrame(COUNTS, columns=list("abcdefgh")),
        "transform",
    ),
    "epitome": (LayeredEpitome(max_iter=3, random_state=0), WORDS, "score_samples"),
    "per_class": (GridClassifier(GRID), COUNTS, "decision_function"),
    "pipeline": (
        make_pipeline(DenseSift(8, 4), VisualWords(5, random_state=0), GridClassifier(GRID, "pooled")),
        IMAGES,
        "decision_function",
    ),
}
TEXTS = ["the red boat", "a red café", "boat and horse", "the horse", "café boat", "red red horse"]
NEWER = {
    "text": (
        make_pipeline(CountVectorizer(stop_words=["the", "and"], ngram_range=(1, 2)), GRID),
        TEXTS,
        "transform",
    ),
    "given_words": (
        make_pipeline(CountVectorizer(vocabulary={"red": 1, "boat": 0}), TfidfTransformer(), GRID),
        TEXTS,
        "transform",
    ),
    "tfidf": (
        make_pipeline(TfidfVectorizer(dtype=np.float32), GridClassifier(GRID)),
        TEXTS,
        "decision_function",
    ),
    "frames": (clone(GRID).set_output(transform="pandas"), COUNTS, "transform"),
    "channels": (StelModel(2, random_state=0), rng.random((3, 8, 8, 9)), "repaint"),
}


@pytest.mark.parametrize("name", CASES | NEWER)
def test_round_trip(name, tmp_path):
    template, X, method = (CASES | NEWER)[name]
    model = clone(template)
    save_model(model.fit(X, LABELS), tmp_path / "modèle")
    loaded = load_model(tmp_path / "modèle")
    assert np.array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert vars(loaded).keys() == vars(model).keys() and [path.name for path in tmp_path.iterdir()] == [
        "modèle"
    ]


@pytest.mark.parametrize("name", CASES)
def test_files_of_format_1_still_open(name):
    _, X, method = CASES[name]
    with np.load(FORMAT_1 / "expected.npz") as expected:
        np.testing.assert_allclose(
            getattr(load_model(FORMAT_1 / f"{name}.npz"), method)(X), expected[name], rtol=1e-3, atol=1e-3
        )


def as_array(answer):
    return answer.toarray() if hasattr(answer, "toarray") else np.asarray(answer)


@pytest.mark.parametrize(
    "name", ["grey_as_rgb", "six_channels", "byte_descriptors", "small_weights", "streamed"]
)
def test_format_1_answers_as_it_did_where_a_new_fit_would_differ(name, tmp_path):
    migrated = load_model(FORMAT_1 / f"{name}.npz")
    save_model(migrated, tmp_path / "again.npz")
    with np.load(FORMAT_1 / "answers.npz") as archive:
        answers = {key.split(".")[1]: archive[key] for key in archive if key.startswith(name)}
    X = answers.pop("X")
    assert len(answers) > 1
    for model in (migrated, load_model(tmp_path / "again.npz")):
        for method, expected in answers.items():
            np.testing.assert_allclose(as_array(getattr(model, method)(X)), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_format_1_opens_whole(name):
    template, X, _ = CASES[name]
    assert (
        fitted_state(load_model(FORMAT_1 / f"{name}.npz")).keys()
        == fitted_state(clone(template).fit(X, LABELS)).keys()
    )


def test_a_grid_of_format_1_goes_on_learning():
    model = load_model(FORMAT_1 / "streamed.npz")
    before = model.pi_
    assert 0 < np.abs(model.partial_fit(COUNTS[:1]).pi_ - before).max() < 0.05


@pytest.mark.parametrize("name", CASES | NEWER)
def test_files_of_format_2_still_open(name):
    _, X, method = (CASES | NEWER)[name]
    with np.load(FORMAT_2 / "expected.npz") as expected:
        np.testing.assert_allclose(
            getattr(load_model(FORMAT_2 / f"{name}.npz"), method)(X), expected[name], rtol=1e-3, atol=1e-3
        )


def test_a_file_outlives_a_rename(monkeypatch):
    class Renamed(CountingGrid):
        pass

    monkeypatch.setattr(tags, "Renamed", Renamed, raising=False)
    kind = tags.KINDS["counting-grid"]._replace(defined=".saving.tags:Renamed", renamed={"pi": "cells_"})
    expected = load_model(FORMAT_2 / "counting.npz").pi_
    monkeypatch.setitem(tags.KINDS, "counting-grid", kind)
    loaded = load_model(FORMAT_2 / "counting.npz")
    assert type(loaded) is Renamed and np.array_equal(loaded.cells_, expected)


def test_a_function_cannot_be_saved_and_is_named(tmp_path):
    with pytest.raises(TypeError, match="CountVectorizer's analyzer"):
        save_model(CountVectorizer(analyzer=str.split).fit(TEXTS), tmp_path / "model.npz")


def test_damage_anywhere_is_reported_or_harmless(tmp_path):
    whole = (FORMAT_1 / "epitome.npz").read_bytes()
    path = tmp_path / "model.npz"
    expected = load_model(FORMAT_1 / "epitome.npz").pi_
    reported = 0
    for place in range(0, len(whole), 7):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert np.array_equal(load_model(path).pi_, expected)
            except ValueError as error:
                reported += "model.npz is damaged" in str(error)
    assert reported > 1.5 * len(whole) / 7


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": 3}, "upgrade"),
        ({"format": 2, "model": {"tag": "popen", "parameters": {}, "fitted": {}}}, "not a model"),
        ({"format": 1, "model": {"class": "Popen", "state": {}}}, "not a model"),
    ],
)
def test_foreign_files(header, message, tmp_path):
    np.savez(tmp_path / "model.npz", header=json.dumps(header))
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "model.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_bytes(b"precious")

    def disk_full(draft, **arrays):
        draft.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", disk_full)
    for model, error in [(CountingGrid(), NotFittedError), (SVC(), TypeError), (GRID.fit(COUNTS), OSError)]:
        with pytest.raises(error):
            save_model(model, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"precious"
