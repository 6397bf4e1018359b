import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
import yaml
from PIL import Image

from stel_nbs.book.results import pages
from stel_nbs.bundle import ROOT


def run_code_of(page):
    variables = {}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), flags=re.DOTALL)),
        variables,
    )
    return variables


@pytest.mark.parametrize(
    ("page", "name", "shape"),
    [("README.md", "places", (100, 144)), ("nbs/guides/scale.qmd", "X", (4000, 50))],
)
def test_the_code_on_a_page_runs(page, name, shape):
    assert run_code_of(page)[name].shape == shape


def test_the_script_that_lays_out_egocart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("MLC2018/images").mkdir(parents=True)
    for part, numbers in [("training", range(20)), ("validation", range(20, 30))]:
        rows = [f"2L{number:06}.jpg, -17.9, 4.7, 0.99, -0.04, {number // 2}\r\n" for number in numbers]
        Path(f"MLC2018/{part}_list.csv").write_text("".join(rows))
        for number in numbers:
            Path(f"MLC2018/images/2L{number:06}.jpg").touch()
    run_code_of("nbs/guides/reproducing.qmd")
    found = sorted(path.relative_to("data/egocart").as_posix() for path in Path("data").rglob("*.jpg"))
    assert found == ["00/2L000000.jpg", "06/2L000012.jpg", "12/2L000024.jpg"]


def test_the_readmes_links_lead_somewhere():
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_published_tables_are_what_the_result_files_give():
    assert [path.name for path, text in pages().items() if path.read_text("utf-8") != text] == []


@pytest.mark.parametrize(
    ("page", "tables"),
    [
        ("README.md", ["tally", "stels", "grids", "commands"]),
        ("nbs/guides/findings.md", ["tally", "stels", "grids", "masks", "layers", "maps"]),
    ],
)
def test_no_table_has_lost_the_marks_by_which_it_is_refreshed(page, tables):
    marks = re.findall(r"<!-- (\S+) -->", (ROOT / page).read_text("utf-8"))
    assert marks == [mark for table in tables for mark in (table, f"/{table}")]


def test_the_tour_shows_its_figures_as_a_plain_script(tmp_path):
    cells = [
        cell.source for cell in nbformat.read(ROOT / "nbs/tour.ipynb", 4).cells if cell.cell_type == "code"
    ]
    environment = os.environ | {"MPLBACKEND": "agg", "TMPDIR": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", "\n".join(cells)], env=environment, text=True)
    figures = re.findall(r"it is in (.*)", said)
    assert len(figures) == len(cells)
    assert all(Image.open(figure).width > 300 for figure in figures)


def test_the_citation_names_this_release():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == version("stel_nbs")


def test_every_notebook_is_in_the_books_sidebar():
    patterns = re.findall(
        r"nbs/\S+\.ipynb", (ROOT / "_quarto.yml").read_text("utf-8").partition("sidebar:")[2]
    )
    listed = {path for pattern in patterns for path in ROOT.glob(pattern)}
    assert {path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts} == listed
