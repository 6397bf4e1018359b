"""The package keeps to the plan in the guide for contributors."""

import subprocess
import sys

import nbformat
import pytest

from stel_nbs.bundle import ROOT

CHAPTERS = sorted(path for part in ("stels", "grids") for path in (ROOT / "nbs" / part).glob("*.ipynb"))


def modules_in(*folders):
    paths = [path for folder in folders for path in (ROOT / "stel_nbs" / folder).glob("[a-z]*.py")]
    return [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]


@pytest.mark.parametrize(
    ("folders", "forbidden"),
    [
        (["stels", "grids"], ["numba", "stel_nbs.compiled"]),
        (["stels", "stels/fast"], ["stel_nbs.grids", "stel_nbs.stels.models"]),
        (["grids", "grids/fast"], ["stel_nbs.stels", "stel_nbs.grids.models"]),
        (["stels/models"], ["stel_nbs.grids"]),
        (["grids/models"], ["stel_nbs.stels"]),
        (["tasks", "text", "explorer"], ["stel_nbs.commands"]),
    ],
)
def test_imports_run_one_way(folders, forbidden):
    script = f"import sys, {', '.join(modules_in(*folders))}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(forbidden).isdisjoint(loaded)


@pytest.mark.parametrize(
    "path", [path for path in CHAPTERS if path.stem not in ("synthetic", "bags")], ids=lambda path: path.stem
)
def test_a_chapter_ends_in_exercises_whose_solutions_are_checked(path):
    sources = [cell.source for cell in nbformat.read(path, 4).cells]
    checks = [after for source, after in zip(sources, sources[1:]) if "<summary>Solution" in source]
    assert len(checks) in (2, 3)
    assert all("code-fold: true" in check and "assert" in check for check in checks)
