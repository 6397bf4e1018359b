import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import nbformat
import numpy as np
import papermill
import pytest

from stel_nbs import CountingGrid
from stel_nbs.reproduce import runner
from stel_nbs.reproduce.caltech import MissingData, download_caltech
from stel_nbs.reproduce.experiment import Experiment
from stel_nbs.reproduce.jobs import fit
from stel_nbs.reproduce.report import notebook_of
from stel_nbs.reproduce.settings import experiment_names, settings_of
from stel_nbs.reproduce.splits import random_split


def small_archive():
    inner = io.BytesIO()
    outer = io.BytesIO()
    with tarfile.open(fileobj=inner, mode="w:gz") as tar:
        for name in ("ibis/image_0001.jpg", "BACKGROUND_Google/tmp"):
            member = tarfile.TarInfo(f"101_ObjectCategories/{name}")
            member.size = 5
            tar.addfile(member, io.BytesIO(b"bytes"))
    with zipfile.ZipFile(outer, "w") as archive:
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", inner.getvalue())
    return outer.getvalue()


@pytest.fixture
def server(monkeypatch):
    archive = small_archive()
    replies = {
        "/whole": (200, archive, len(archive)),
        "/cut": (200, archive[:99], len(archive)),
        "/page": (200, b"<html>", 6),
        "/gone": (404, b"", 0),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = replies[self.path]
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", hashlib.sha256(archive).hexdigest()
        running.shutdown()


@pytest.mark.parametrize("fault", ["/cut", "/page", "/gone"])
def test_a_bad_download_leaves_nothing_and_the_next_one_works(fault, server, tmp_path):
    address, checksum = server
    folder = tmp_path / "caltech101"
    with pytest.raises(MissingData, match="could not be downloaded"):
        download_caltech(folder, address + fault, checksum)
    assert not list(tmp_path.iterdir())
    download_caltech(folder, address + "/whole", checksum)
    assert (folder / "ibis/image_0001.jpg").read_bytes() == b"bytes" and list(tmp_path.iterdir()) == [folder]


def test_the_cache_serves_only_the_same_inputs(tmp_path, monkeypatch):
    fits = []
    real_fit = CountingGrid.fit
    monkeypatch.setattr(CountingGrid, "fit", lambda model, X, y: fits.append(X) or real_fit(model, X))

    def run(*datasets, grid=3):
        surroundings = Experiment(
            "grids_planted", {"profile": "smallest", "out": tmp_path, "data": None, "scheduler": None}
        )
        return surroundings.map(fit, [(CountingGrid(grid, 2, random_state=0), X) for X in datasets], "fits")

    a = np.ones((2, 3))
    b = np.eye(3)
    first = run(a)[0]
    again = run(a, b)[0]
    assert len(fits) == 2 and np.array_equal(first.pi_, again.pi_)
    for entry in tmp_path.rglob("*.pkl"):
        entry.write_bytes(b"cut")
    assert np.array_equal(run(a)[0].pi_, run(a)[0].pi_) and len(fits) == 3  # refitted once, then stored again
    fits.pop()
    run(a, grid=4)
    assert len(fits) == 3


@pytest.mark.parametrize("name", experiment_names())
def test_a_notebooks_parameters_are_its_settings(name):
    parameters = set(papermill.inspect_notebook(str(notebook_of(name)))) - {
        "profile",
        "data",
        "out",
        "scheduler",
    }
    assert "seed" in parameters and parameters <= set(settings_of(name, "paper"))
    assert settings_of(name, "smallest").keys() == settings_of(name, "paper").keys()


def test_splits_share_no_image():
    target = np.repeat([0, 1, 2], [9, 12, 10])
    split = random_split(target, 5, seed=0, validation_share=0.2)
    assert sorted(np.concatenate(split)) == list(range(31)) and np.bincount(target[split.fit]).tolist() == [
        4,
        4,
        4,
    ]


def test_bad_requests_are_refused_before_any_work(stel, tmp_path):
    assert "n_trails" in stel("reproduce", "stels", "-p", "n_trails", "2", fails=True)
    assert "must be like" in stel("reproduce", "stels", "-p", "size", "big", fails=True)
    assert "no experiment table9" in stel("reproduce", "table9", fails=True)
    assert "no folder nope" in stel("reproduce", "stels", "-p", "folder", "nope", fails=True)
    assert "profile" in stel("reproduce", "--profile", "full", fails=True)
    assert not list(tmp_path.iterdir())
    (tmp_path / "index.html").write_text("mine")
    assert "another output folder" in stel("reproduce", "--out", ".", fails=True)
    assert all(name in stel("reproduce", "--list") for name in experiment_names()[:1])


def test_missing_data_is_skipped_and_the_rest_runs(stel, tmp_path):
    said = stel(
        "reproduce",
        "grids_sports",
        "grids_diagrams",
        "--profile",
        "paper",
        "--data",
        "<b>",
        "-p",
        "seed",
        "3",
    )
    index = (tmp_path / "output/index.html").read_text("utf-8")
    assert (
        "SKIPPED grids_sports" in said
        and "Kaggle" in index
        and "&lt;b&gt;" in index
        and "fig03_model.png" in index
    )
    folder = tmp_path / "output/paper/grids_diagrams"
    assert json.loads((folder / "record.json").read_text())["settings"]["seed"] == 3
    assert {"executed.ipynb", "executed.html", "fig03_model.png", "fig03_model.pdf"} <= {
        path.name for path in folder.iterdir()
    }


def test_a_dead_kernel_a_damaged_record_and_braces_stop_nothing(tmp_path, monkeypatch):
    out = tmp_path / "run{a}"
    (out / "demo/stels_counts").mkdir(parents=True)
    (out / "demo/stels_counts/record.json").touch()
    dying = nbformat.read(notebook_of("stels_diagrams"), 4)
    dying.cells.append(nbformat.v4.new_code_cell("import os; os.kill(os.getpid(), 9)"))
    dying.cells = [cell for cell in dying.cells if cell.metadata.get("tags") or "os.kill" in cell.source]
    nbformat.write(dying, tmp_path / "dying.ipynb")
    monkeypatch.setattr(
        runner,
        "notebook_of",
        lambda name: tmp_path / "dying.ipynb" if name == "stels_diagrams" else notebook_of(name),
    )
    assert not runner.reproduce(["stels_diagrams", "grids_diagrams"], "demo", None, out, {})
    index = (out / "index.html").read_text("utf-8")
    assert "Kernel died" in index and "record.json is damaged" in index and "fig03_model.png" in index
    folder = out / "demo/grids_diagrams"
    before = {name: (folder / name).read_bytes() for name in ("executed.ipynb", "fig03_model.png")}

    monkeypatch.setattr(runner, "notebook_of", lambda name: tmp_path / "dying.ipynb")
    assert not runner.reproduce(["grids_diagrams"], "demo", None, out, {})
    index = (out / "index.html").read_text("utf-8")
    assert "from an earlier run" in index and "fig03_model.png" in index
    assert before == {name: (folder / name).read_bytes() for name in before}
