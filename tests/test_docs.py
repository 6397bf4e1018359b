import re

import pytest

from stel_nbs.book.results import pages
from stel_nbs.bundle import ROOT


@pytest.mark.parametrize(
    ("page", "name", "shape"),
    [("README.md", "places", (100, 144)), ("nbs/guides/scale.qmd", "X", (4000, 50))],
)
def test_the_code_on_a_page_runs(page, name, shape):
    variables = {}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), flags=re.DOTALL)),
        variables,
    )
    assert variables[name].shape == shape


def test_the_readmes_links_lead_somewhere():
    links = re.findall(r"\]\(([^)]+)\)", (ROOT / "README.md").read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_published_tables_are_what_the_result_files_give():
    assert [path.name for path, text in pages().items() if path.read_text("utf-8") != text] == []
