"""After any run the output folder holds one whole run, and the user's own files."""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stel_nbs import CountingGrid, write_explorer
from stel_nbs.commands.outputs import OutputFolder

FIRST = {"sheet.png": "1", "labels/a.png": "1", "labels/deep/b.png": "1"}
SECOND = {"sheet.png": "2", "labels/a.png": "2", "overlays/a.png": "2"}
MINE = {"notes.txt": "mine", "labels/by hand.png": "mine"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(out, files, source=Path("input"), inputs=(), overwrite=True):
    with OutputFolder(out, overwrite, source, inputs) as folder:
        folder.reserve(files)
        put(folder.scratch, files)


def held(out):
    """The files in `out`, which must have no scratch or empty folder, and nothing beside it."""
    assert os.listdir(out.parent) == [out.name] and not list(out.glob(".stel-*"))
    assert all(any(path.iterdir()) for path in out.rglob("*") if path.is_dir())
    return {
        path.relative_to(out).as_posix(): path.read_text() for path in out.rglob("[!.]*") if path.is_file()
    }


@pytest.fixture
def out(tmp_path):
    run(tmp_path / "out", FIRST)
    put(tmp_path / "out", MINE)
    return tmp_path / "out"


def test_a_second_run_replaces_the_whole_first(out):
    with pytest.raises(FileExistsError, match="--overwrite"):
        run(out, SECOND, overwrite=False)
    run(out, SECOND)
    assert held(out) == SECOND | MINE


KILLED_RUN = """
import itertools, os, signal, sys
from pathlib import Path
from stel_nbs.commands.outputs import OutputFolder
steps, last = itertools.count(), int(sys.argv[2])

def die(event, _):
    if event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir") and next(steps) == last:
        signal.raise_signal(int(sys.argv[3]))

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(die)
with OutputFolder(Path(sys.argv[1]), True, Path("input"), []) as folder:
    for name in sys.argv[4:]:
        (folder.scratch / name).parent.mkdir(exist_ok=True)
        (folder.scratch / name).write_text("2")
"""


def killed(out, at_step, by=signal.SIGKILL):
    command = [sys.executable, "-c", KILLED_RUN, out, str(at_step), str(by.value), *SECOND]
    # The pipe stays open until the process that settles the folder has ended too.
    done = subprocess.run(command, capture_output=True)
    assert done.returncode in (0, -by), done.stderr
    return done.returncode == -by


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGINT])
def test_a_run_killed_at_any_step(by, out):
    seen = []
    for step in itertools.count():
        was_killed = killed(out, step, by)
        seen.append([FIRST | MINE, SECOND | MINE].index(held(out)))
        if not was_killed:
            break
        run(out, FIRST)
    assert seen == sorted(seen) and seen.count(0) > 3 and seen.count(1) > 3


def test_a_first_run_that_is_killed_leaves_no_folder(tmp_path):
    assert killed(tmp_path / "new" / "out", 9) and not os.listdir(tmp_path)


@pytest.mark.parametrize("finished", [False, True])
def test_the_next_run_settles_after_a_power_cut(finished, out):
    put(out / ".stel-scratch", SECOND | ({".stel_run.json": json.dumps(list(SECOND))} if finished else {}))
    with pytest.raises(FileExistsError, match="not empty"):
        run(out, {}, overwrite=False)
    assert held(out) == (SECOND if finished else FIRST) | MINE


def test_two_runs_into_one_folder(out):
    with OutputFolder(out, True, Path("input"), []) as folder:
        put(folder.scratch, SECOND)
        with pytest.raises(FileExistsError, match="in use by another run"):
            run(out, {"other.png": "3"})
    assert held(out) == SECOND | MINE


@pytest.mark.parametrize(
    ("files", "source", "inputs", "message"),
    [
        ({"labels/by hand.png": "2"}, "../input", [], "no run wrote"),
        ({"notes.txt/a.png": "2"}, "../input", [], "where a folder must go"),
        ({"labels": "2"}, "../input", [], "no run wrote"),
        ({"photos/a.png": "2"}, "photos", [], "in the input"),
        (SECOND, "labels/deep", ["labels/deep/b.png"], "files are the input"),
        (SECOND, "..", [], "inside the input"),
    ],
)
def test_a_run_that_would_do_harm_is_refused(files, source, inputs, message, out):
    with pytest.raises(FileExistsError, match=message):
        run(out, files, out / source, [out / name for name in inputs])
    assert held(out) == FIRST | MINE


def test_an_input_inside_the_output_stays(out):
    put(out, {"photos/a.png": "mine"})
    run(out, SECOND, out / "photos", [out / "photos/a.png"])
    assert held(out) == SECOND | MINE | {"photos/a.png": "mine"}


def test_a_list_deletes_nothing_outside_its_folder(tmp_path):
    put(
        tmp_path,
        {
            "precious": "mine",
            "out/.stel_run.json": json.dumps(["../precious", "up/precious", str(tmp_path / "precious")]),
        },
    )
    (tmp_path / "out/up").symlink_to(tmp_path)
    run(tmp_path / "out", SECOND)
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_folder_of_the_first_release_is_replaced(tmp_path):
    names = [
        "sheet.png",
        "stels.png",
        "model.npz",
        "labels/a.jpg.png",
        "labels/clip-1.png",
        "overlays/clip-1.png",
    ]
    put(tmp_path / "out", dict.fromkeys(names, "1") | MINE)
    run(tmp_path / "out", SECOND)
    assert held(tmp_path / "out") == SECOND | MINE


def test_a_page_that_cannot_be_written_keeps_the_old_one(tmp_path, monkeypatch):
    def disk_full(path, text, **_):
        path.write_bytes(b"half")
        raise OSError("disk full")

    put(tmp_path / "out", {"page.html": "old"})
    model = CountingGrid(3, 2).fit(np.eye(2))
    monkeypatch.setattr(Path, "write_text", disk_full)
    with pytest.raises(OSError, match="disk full"):
        write_explorer(model, model.transform(np.eye(2)), tmp_path / "out/page.html", "ab")
    assert held(tmp_path / "out") == {"page.html": "old"}
