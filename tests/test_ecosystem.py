"""scikit-learn's conventions, and life in other people's processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from skimage import data
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from stel_nbs import (
    BayesianStelModel,
    ComponentialCountingGrid,
    CountingGrid,
    DenseSift,
    DinoFeatures,
    GridClassifier,
    LayeredEpitome,
    Mapper,
    Segmenter,
    StelClassifier,
    StelModel,
    VideoLayers,
    VisualWords,
)

SMALL = ComponentialCountingGrid((4, 3), (2, 2), max_iter=5, random_state=0)


@estimator_checks.parametrize_with_checks(
    [CountingGrid((4, 3), (2, 2), max_iter=5), SMALL, GridClassifier(SMALL), GridClassifier(SMALL, "pooled")]
)
def test_count_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind",
    [
        StelModel,
        BayesianStelModel,
        StelClassifier,
        DenseSift,
        VisualWords,
        LayeredEpitome,
        Segmenter,
        Mapper,
        VideoLayers,
        DinoFeatures,
    ],
)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "mixin_order",
        "valid_tag_types",
    ],
)
def test_image_estimators(kind, check):
    """The checks that feed an estimator no 2-D table."""
    getattr(estimator_checks, f"check_{check}")(kind.__name__, kind())


def test_searching_from_images_to_labels():
    images = list(data.lfw_subset()[::4])
    y = np.repeat(["face", "other"], 25)
    pipeline = make_pipeline(DenseSift(8, 2), VisualWords(20, random_state=0), GridClassifier(SMALL))
    search = GridSearchCV(
        pipeline, {"gridclassifier__model__window": [(1, 1), (2, 2)]}, cv=2, error_score="raise"
    )
    assert search.fit(images, y).best_score_ > 0.8
    stels = StelClassifier(StelModel(2), size=(12, 12), n_words=15, random_state=0)
    assert GridSearchCV(stels, {"cells": [1, 2]}, cv=2, error_score="raise").fit(images, y).best_score_ > 0.8


def fit_both(_):
    rng = np.random.default_rng(0)
    stels = BayesianStelModel(4, burn_in=20, n_samples=20, random_state=0, n_jobs=2).fit(
        rng.random((4, 9, 9))
    )
    words = VisualWords(6, random_state=0, n_jobs=2).fit_transform(
        DenseSift(8, 2).lazily(rng.random((20, 20, 20)))
    )
    return stels.stels_.tobytes() + CountingGrid(5, 2, random_state=0, n_jobs=2).fit(words).pi_.tobytes()


def test_fitting_from_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit_both, range(8))) == {fit_both(0)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fitting_after_a_fork():
    expected = fit_both(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert set(pool.map_async(fit_both, range(2)).get(120)) == {expected}


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    "fit",
    [
        "BayesianStelModel(burn_in=10**9, verbose=True).fit(rng.random((15, 50, 50)))",
        "ComponentialCountingGrid(40, init='random', max_iter=10**9, tol=0, n_jobs=2, verbose=True).fit(rng.poisson(1, (900, 99)))",
    ],
)
def test_ctrl_c_stops_an_endless_fit(fit):
    setup = "import numpy, signal; from stel_nbs import BayesianStelModel, ComponentialCountingGrid; rng = numpy.random.default_rng(0)"
    script = f"{setup}; signal.signal(signal.SIGINT, signal.default_int_handler); {fit}"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        try:
            process.stderr.read(400)  # the progress bar has moved
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("shape", [(4, 9, 9), (60, 100, 100)], ids=["whole sweeps", "strips"])
def test_ctrl_c_while_a_generator_is_passed_to_a_kernel(shape):
    script = f"""
import ctypes, numpy, signal
from stel_nbs import BayesianStelModel

signal.signal(signal.SIGINT, signal.default_int_handler)
images = numpy.random.default_rng(0).random({shape})
model = BayesianStelModel(3, burn_in=1, n_samples=1).fit(images)
cast = ctypes.cast  # which numba calls for each generator


def interrupted_cast(pointer, kind):
    if isinstance(pointer, ctypes._CFuncPtr):
        signal.raise_signal(signal.SIGINT)
    return cast(pointer, kind)


ctypes.cast = interrupted_cast
model.fit(images)
"""
    assert b"KeyboardInterrupt" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_importing_the_models_loads_no_plotting_or_notebook_tools():
    script = "import sys; from stel_nbs import StelClassifier, GridClassifier, load_images, save_model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "nbdev", "papermill", "IPython", "dask", "torch"} & set(loaded)


def test_with_nowhere_to_cache_compiled_code():
    script = "from stel_nbs import intersection_kernel; print(intersection_kernel([[1, 2]], [[2, 1]]))"
    # This locator serves no module.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).strip()
        == "[[2.]]"
    )


def test_only_the_first_use_says_that_it_compiles(tmp_path, monkeypatch):
    monkeypatch.delenv("STEL_NBS_REHEARSAL")
    script = "import numpy; from stel_nbs.compiled.elementary import fill_uniform as f; f(numpy.ones(3, 'f'), 1, 0)"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "text": True}
    first, second = (subprocess.run([sys.executable, "-c", script], check=True, **options) for _ in range(2))
    assert first.stderr.count("Compiling") == 1 and first.stdout == second.stdout == second.stderr == ""
