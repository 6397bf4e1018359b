"""Which edits discard a cached fit, on a copy of the package."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from stel_nbs import BayesianStelModel, CountingGrid, GridClassifier
from stel_nbs.reproduce import cache
from stel_nbs.reproduce.jobs import fit

JOBS = [(CountingGrid(3, 2), np.eye(3)), (BayesianStelModel(), np.ones((2, 4, 4)))]


@pytest.fixture
def package(tmp_path, monkeypatch):
    copy = shutil.copytree(cache.PACKAGE, tmp_path / "stel_nbs", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "PACKAGE", copy)
    return copy


@pytest.mark.parametrize(
    ("file", "old", "new", "discarded"),
    [
        ("grids/fast/table.py", "The table of box means.", "Box means.", [False, False]),
        ("stels/fast/blocked.py", "# a bit for each", "# one bit for each", [False, False]),
        ("stels/models/plots.py", "tile: float = 0.9", "tile: float = 1", [False, False]),
        ("tasks/mapper.py", "4 <= min(size)", "5 <= min(size)", [False, False]),
        ("grids/annealing.py", "1.5, 60, 50", "1.5, 60, 51", [True, False]),
        ("stels/fast/labels.py", "< point", "< 2 * point", [False, True]),
        ("compiled/lanes.py", "WIDTH = 16", "WIDTH = 8", [True, True]),
        ("reproduce/jobs.py", ".fit(X, y)", ".fit(X[1:], y)", [True, True]),
    ],
)
def test_an_edit_discards_just_the_fits_that_it_could_change(package, file, old, new, discarded):
    store = cache.Cache(package.parent / "fits")
    before = store.keys(fit, JOBS)
    source = (package / file).read_text("utf-8")
    assert old in source
    (package / file).write_text(source.replace(old, new), "utf-8")
    assert [first != second for first, second in zip(before, store.keys(fit, JOBS))] == discarded


def test_a_new_library_discards_the_fits_that_use_it(tmp_path, monkeypatch):
    store = cache.Cache(tmp_path)
    versions = cache.library_versions()
    before = store.keys(fit, JOBS)
    monkeypatch.setattr(cache, "library_versions", lambda: versions | {"torch": "99"})
    assert store.keys(fit, JOBS) == before
    assert cache.versions_for(cache.reached_from(["stel_nbs.vision.dino"]))["torch"] == "99"
    monkeypatch.setattr(cache, "library_versions", lambda: versions | {"numpy": "99"})
    assert set(store.keys(fit, JOBS)).isdisjoint(before)


def test_a_model_inside_another_is_seen():
    assert "stel_nbs.stels.models.bayesian" in cache.modules_in([{"of": GridClassifier(BayesianStelModel())}])


@pytest.mark.parametrize("module", ["__main__", "my_models"])
def test_a_users_own_code_is_refused(module):
    mine = type("Mine", (CountingGrid,), {"__module__": module})
    with pytest.raises(ValueError, match="could change unnoticed"):
        cache.modules_in((fit, mine()))


def test_every_module_that_a_job_loads_is_reached():
    jobs = [
        f"stel_nbs.reproduce.{name}" for name in ("rivals", "masking", "filming", "map_trials", "regions")
    ]
    script = f"import sys, {', '.join(jobs)}; print(*(n for n, m in sys.modules.items() if not hasattr(m, '__path__')))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    reached = cache.reached_from(jobs)
    assert {name for name in loaded if name.startswith("stel_nbs.")} == {
        name for name in reached if reached[name]
    }
    assert not any("plots" in name for name in reached)


def test_an_edit_during_a_run_stops_only_the_fits_that_reach_it_from_being_kept(package):
    store = cache.Cache(package.parent / "fits")
    of_grid, of_stels = store.keys(fit, JOBS)
    for file, line in [("grids/annealing.py", "# a remark"), ("stels/fast/labels.py", "WIDTH = 8")]:
        with (package / file).open("a") as source:
            print(line, file=source)
        os.utime(package / file, (0, 0))  # as an archive or a copy may leave it
    store.put(of_grid, 1)
    with pytest.warns(UserWarning, match="labels has changed"):
        store.put(of_stels, 2)
    assert (store.get(of_grid), store.get(of_stels)) == (1, None)
