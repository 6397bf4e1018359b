"""Every name in the API reference is explained in full, and its example runs."""

import doctest
import inspect
import re
from pydoc import locate
from typing import get_type_hints

import pytest
import yaml

import stel_nbs
from stel_nbs.bundle import ROOT

SECTIONS = yaml.safe_load((ROOT / "_quarto.yml").read_text("utf-8"))["quartodoc"]["sections"]
NAMES = [
    entry["name"] if isinstance(entry, dict) else entry for each in SECTIONS for entry in each["contents"]
]


def test_it_lists_every_public_name_and_every_import_of_the_tour():
    assert set(stel_nbs.__all__) <= set(NAMES)
    for page in ("tour", "guides/images", "guides/masks", "guides/layers", "guides/maps", "guides/counts"):
        source = (ROOT / f"nbs/{page}.ipynb").read_text("utf-8")
        for module, names in re.findall(r"from stel_nbs\.([\w.]+) import ([\w, ]+)", source):
            assert {f"{module}.{name}" for name in names.split(", ")} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_and_attribute_is_explained(name):
    thing = locate(f"stel_nbs.{name}")
    entries = re.findall(r"^([\w, ]+) : .+\n    \S", inspect.getdoc(thing), flags=re.MULTILINE)
    fitted = {key for key in get_type_hints(thing) if key.endswith("_")}
    assert {*inspect.signature(thing).parameters, *fitted} <= set(", ".join(entries).split(", "))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.learnt] * ("Dino" in name)) for name in NAMES]
)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(locate(f"stel_nbs.{name}").__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
