import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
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

FORMAT_1 = Path(__file__).parent / "format1"
rng = np.random.default_rng(0)
IMAGES, COUNTS, WORDS = rng.random((6, 16, 16)), rng.poisson(2, (6, 8)), rng.integers(3, size=(6, 3, 4))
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


@pytest.mark.parametrize("name", CASES)
def test_round_trip(name, tmp_path):
    model, X, method = CASES[name]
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
            getattr(load_model(FORMAT_1 / f"{name}.npz"), method)(X), expected[name], rtol=1e-2, atol=1e-2
        )


def test_damage_anywhere_is_reported_or_harmless(tmp_path):
    whole, path = (FORMAT_1 / "epitome.npz").read_bytes(), tmp_path / "model.npz"
    expected, reported = load_model(FORMAT_1 / "epitome.npz").pi_, 0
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
    [({"format": 2}, "upgrade"), ({"format": 1, "model": {"class": "Popen", "state": {}}}, "not a model")],
)
def test_foreign_files(header, message, tmp_path):
    np.savez(tmp_path / "model.npz", header=json.dumps(header))
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "model.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_bytes(b"precious")

    def disk_full(draft, **arrays):
        draft.write_bytes(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", disk_full)
    for model, error in [(CountingGrid(), NotFittedError), (SVC(), TypeError), (GRID.fit(COUNTS), OSError)]:
        with pytest.raises(error):
            save_model(model, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"precious"
