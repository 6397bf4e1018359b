import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from stel_nbs.commands.folders import save_picture, stems_of
from stel_nbs.stels.synthetic import planted_images

HOSTILE = "=1+1 <img src=x onerror=document.title=1> $_$ é"


def test_segment(stel, tmp_path):
    planted = planted_images(3, 10, 40, 3, random_state=0)
    names = ["same.png", "same.bmp", "deeper/same.png", f"{HOSTILE}.PNG", *(f"{n}.png" for n in range(6))]
    for name, image in zip(names, planted.images):
        save_picture(image.repeat(2, axis=0) if name == "0.png" else image, tmp_path / "in" / name)
    assert "3 stels" in stel("segment", "in")
    stems = ["same.png", "same.bmp", "deeper/same", HOSTILE, *range(6)]
    labels = {
        name: np.asarray(Image.open(tmp_path / f"segments/labels/{stem}.png"))
        for name, stem in zip(names, stems)
    }
    assert labels["0.png"].shape == (80, 40) and Image.open(tmp_path / "segments/overlays/0.png").size == (
        40,
        80,
    )
    assert (
        adjusted_rand_score(planted.labels[:4].ravel(), np.ravel([labels[name] for name in names[:4]])) > 0.95
    )

    assert "--overwrite" in stel("segment", "in", fails=True)
    stel("segment", "in/deeper", "--model", "segments/model.npz", "--overwrite")
    assert os.listdir(tmp_path / "segments/labels") == ["same.png"]
    assert np.array_equal(Image.open(tmp_path / "segments/labels/same.png"), labels["deeper/same.png"])


def test_no_two_outputs_share_a_name():
    stems = {
        "a.jpg": "a.jpg",
        "A.png": "A.png",
        "a.jpg.png": "a.jpg.png",
        "b.1.jpg": "b.1",
        "d.jpg": "d.jpg",
        "d.png/e.jpg": "d.png/e",
        "c.tif[0]": "c-000000",
        "c.tif[1]": "c.tif[1]",
        "c-000001.png": "c-000001.png",
        "my.clip-000000": "my.clip-000000",
    }
    assert stems_of(stems) == stems


def test_a_full_disk_keeps_the_earlier_run(stel, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    for number, image in enumerate(planted_images(2, 4, 20, random_state=0).images):
        save_picture(image, tmp_path / f"in/{number}.png")
    stel("segment", "in", "--stels", "2")
    before = contents()
    assert "too large" in stel(
        "segment", "in", "--stels", "3", "--overwrite", fails=True, preexec_fn=small_disk
    )
    assert contents() == before


@pytest.mark.parametrize("command", ["segment", "map"])
def test_skipping_unreadable_files_and_odd_names(command, stel, tmp_path):
    latin = os.fsdecode(b"caf\xe9")
    for name, image in zip([latin, "b", "c"], planted_images(2, 3, 20, random_state=0).images):
        save_picture(image, tmp_path / f"in/{name}.png")
    for name in ("a.jpg", "z.jpg"):
        (tmp_path / "in" / name).touch()
    said = stel(command, "in", fails=True)
    assert "a.jpg" in said and "z.jpg" in said and "--skip-unreadable" in said
    said = stel(command, "in", "--skip-unreadable", "--out", latin)
    assert "Left out" in said and "a.jpg" in said and "z.jpg" in said
    if command == "map":
        assert len(pd.read_csv(tmp_path / latin / "positions.csv")) == 3
    else:
        assert sorted(os.listdir(tmp_path / latin / "labels")) == ["b.png", "c.png", f"{latin}.png"]


def test_a_failed_command_says_why_and_leaves_nothing(stel, tmp_path):
    save_picture(np.ones((9, 9)), tmp_path / "in/one.png")
    assert "one image" in stel("segment", "in", fails=True)
    assert "inside the input" in stel("map", "in", "--out", "in/out", fails=True)
    (tmp_path / "in/cut.jpg").write_bytes(b"\xff\xd8\xff")
    assert "cut.jpg" in stel("map", "in", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_bench(stel, tmp_path):
    stel("bench", "topics", "cores", "scaling", "segment", "--quick", "--out", "speed.csv")
    table = pd.read_csv(tmp_path / "speed.csv")
    np.testing.assert_allclose(table["speed_up"], table["baseline_ms"] / table["ours_ms"], rtol=0.02)
    assert "new file" in stel("bench", "--out", "speed.csv", fails=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("has_reader", [True, False])
def test_ctrl_c_ends_work_that_never_looks_up(tmp_path, has_reader):
    script = """
import hashlib, signal, subprocess, sys, tempfile
from pathlib import Path
from stel_nbs.commands.interrupting import interruptibly
from stel_nbs.commands.outputs import OutputFolder


def work():
    with OutputFolder(Path("out"), False, None, []) as folder:
        (folder.scratch / "half.png").touch()
        tempfile.mkdtemp()
        deaf = "import signal, time; signal.signal(2, signal.SIG_IGN); print(flush=True); time.sleep(600)"
        subprocess.Popen([sys.executable, "-c", deaf])
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # many minutes in one call


signal.signal(signal.SIGINT, signal.default_int_handler)
interruptibly(work)
"""
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, **options) as process:
        try:
            process.stdout.readline()
            if not has_reader:  # as when the same Ctrl-C ends `tee`
                process.stderr.close()
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)  # which also waits for all that share its output
        finally:
            process.kill()
    assert process.returncode == 130 and list(tmp_path.iterdir()) == []
