import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import stats
from scipy.io import savemat

from stel_nbs.book.results import RESULTS
from stel_nbs.reproduce import datasets, sweeps
from stel_nbs.reproduce.experiment import Experiment
from stel_nbs.reproduce.report import read_records, write_index
from stel_nbs.reproduce.rivals import Candidate, class_scores
from stel_nbs.reproduce.settings import verdict_rule
from stel_nbs.reproduce.sweeps import Sweep
from stel_nbs.reproduce.verdicts import Interval, interval_of, judge, leads


def surroundings(out, profile, name="grids_places", **given):
    return Experiment(name, {"profile": profile, "out": out, "data": None, "scheduler": None} | given)


@pytest.mark.parametrize(
    ("limits", "expected", "verdict"),
    [
        ([(1.5, 4)], "ahead", "held"),
        ([(0.1, 0.5)], "ahead", "did not hold"),  # significant, but too small to count
        ([(-1, 3)], "ahead", "no clear difference"),
        ([(5, 7)], "level", "did not hold"),
        ([(-7, -5)], "level", "did not hold"),
        ([(-1, 2)], "level", "held"),
        ([(-9, 9)], "level", "no clear difference"),
        ([(2, 4), (-1, 3)], "ahead", "no clear difference"),
        ([(2, 4), (-1, 3), (-3, 0)], "ahead", "did not hold"),
        ([(np.nan, np.nan)], "ahead", "could not be tested"),
    ],
)
def test_the_rule(limits, expected, verdict):
    assert judge([Interval((low + high) / 2, low, high) for low, high in limits], expected) == verdict


def test_a_tie_in_two_splits_settles_nothing():
    assert judge([interval_of([0, 0])], "ahead") == "could not be tested"


def test_a_class_that_is_too_small_is_named():
    data = datasets.Data("mine", [], [], np.array([0, 0, 0, 1]), ["cats", "dogs"])
    with pytest.raises(ValueError, match="dogs has 1"):
        datasets.check_classes(data, 2)


def test_intervals_are_paired_and_cover_the_true_lead():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        scores = pd.DataFrame(rng.normal(70, 10, (5, 1)) + rng.normal([3, 0], 1, (5, 2)), columns=["a", "b"])
        _, low, high = interval_of(*leads(scores, "a", "b").values())
        covered.append(low < 3 < high)
    assert 0.92 < np.mean(covered) < 0.98
    np.testing.assert_allclose([low, high], stats.ttest_rel(scores["a"], scores["b"]).confidence_interval())


def test_every_published_verdict_used_todays_rule_and_stands_by_an_item():
    for record in read_records(RESULTS):
        assert record["rule"] == json.loads(json.dumps(verdict_rule())) and record["profile"] == "paper"
        assert {claim["item"] for claim in record["claims"]} <= {item["file"] for item in record["items"]}


def test_test_labels_play_no_part_in_a_choice(tmp_path):
    entrants = {
        "histogram": [
            Candidate("histogram", tessellation=cut).having(power=power)
            for cut in (1, 2)
            for power in (1, 0.25)
        ]
    }
    honest, lied_to = (Sweep(surroundings(tmp_path, "smallest"), "places", None) for _ in range(2))
    test = lied_to.splits[0].test
    lied_to.data.target[test] = (lied_to.data.target[test] + 1) % 6
    assert honest.choose(entrants) == lied_to.choose(entrants)
    assert honest.contest(entrants)["histogram"][0] > lied_to.contest(entrants)["histogram"][0]


def test_a_planted_copy_is_not_counted(tmp_path, monkeypatch):
    clean = Sweep(surroundings(tmp_path, "smallest"), "places", None)
    copied = clean.counted[0].test[0]
    images = list(clean.data.images)
    images[copied] = 0.8 * images[clean.splits[0].fit[0]]
    monkeypatch.setattr(sweeps, "collection", lambda *_: clean.data._replace(images=images))
    planted = Sweep(surroundings(tmp_path, "smallest"), "places", None)
    assert set(clean.counted[0].test) - set(planted.counted[0].test) == {copied}


def test_torralbas_method_is_a_mixture_of_gaussians():
    rng = np.random.default_rng(0)
    old = rng.normal(size=(12, 3))
    new = rng.normal(size=(4, 3))
    y = np.arange(12) % 2
    variance = 0.3**2 * old.var(axis=0, ddof=1).sum()
    densities = [
        np.mean([stats.multivariate_normal(x, variance).pdf(new) for x in old[y == label]], axis=0)
        for label in (0, 1)
    ]
    scores = class_scores(Candidate("Torralba's method").having(width=0.3), old, y, new, 0, 0, 0)
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], np.log(densities[1] / densities[0]))


def test_an_annotation_is_read_onto_its_object(tmp_path):
    image = np.zeros((300, 400), np.uint8)
    image[100:200, 280:360] = 255
    image[100:150, 320:360] = 0
    drawn = {
        "box_coord": np.array([[91, 211, 271, 371]], np.uint16),
        "obj_contour": np.array([[10, 50, 50, 90, 90, 10], [10, 10, 60, 60, 110, 110]], float),
    }
    for name in "ab":
        (folder := tmp_path / "outlines" / name).mkdir(parents=True)
        Image.fromarray(image).save(folder / "image_0001.jpg")
        savemat(folder / "annotation_0001.mat", drawn)
    pair = datasets.outlined(tmp_path, (40, 40))[1]["a"][0] > 0.5
    assert (pair[..., 0] == pair[..., 1]).mean() > 0.95 and 0.3 < pair.mean() < 0.6


def judged(out, profile):
    run = surroundings(out, profile, "stels_recognition")
    run.table(pd.DataFrame({"class": ["=1+1", "<b>ibis</b>"], "lead": [-1.5, 2]}), "table1", "A table.")
    run.claim("Stels are best", "§3", "ahead", {"their lead": [4, 5, 5, 6]})
    run.untested("Stels are old", "§1", "No data.")
    run.finish()
    return (out / "index.html").read_text("utf-8")


def test_a_verdict_follows_its_evidence_and_names_stay_text(tmp_path):
    page = judged(tmp_path, "paper")
    assert page.index("&lt;b&gt;ibis") < page.index("their lead: 5.0 (3.7 to 6.3)")
    assert (tmp_path / "paper/stels_recognition/table1.csv").read_text().splitlines()[1] == "'=1+1,-1.5"


def test_a_demo_gives_no_verdict(tmp_path, capsys):
    page = judged(tmp_path, "demo")
    record = (tmp_path / "demo/stels_recognition/record.json").read_text("utf-8")
    assert "Stels are" not in page + record + capsys.readouterr().out


def test_a_record_whose_claims_name_no_item_is_shown(tmp_path):
    (folder := tmp_path / "paper/stels_counts").mkdir(parents=True)
    claims = [{"claim": "Counts vary", "verdict": "held", "evidence": "From 2 to 7."}]
    (folder / "record.json").write_text(json.dumps({"data": [], "items": [], "claims": claims}))
    assert "From 2 to 7." in write_index(tmp_path).read_text("utf-8")


def test_table_1_on_a_users_folder_and_its_report_on_a_phone(stel, tmp_path):
    rng = np.random.default_rng(0)
    for label, name in enumerate(["$\\bad$", "=sum", "stripes"]):
        (folder := tmp_path / "mine" / name).mkdir(parents=True)
        for number in range(7 + label):
            waves = np.sin(np.indices((40 + number, 50))[label % 2] / (1 + label))
            pixels = 128 + 80 * waves + rng.normal(0, 5, waves.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    stel("reproduce", "stels_recognition", "--profile", "smallest", "-p", "folder", "mine")
    table = pd.read_csv(tmp_path / "output/smallest/stels_recognition/table1.csv", index_col="method")
    assert table.loc[["CIA", "random regions", "fixed grid"], "accuracy"].min() > 90 and "paper" not in table

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    fits = "document.documentElement.scrollWidth <= innerWidth"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 360, "height": 700}
        )
        page.goto((tmp_path / "output/index.html").as_uri())
        assert page.evaluate(fits) and "folder = mine" in page.inner_text("body")
        page.click("img")
        assert page.url.endswith("leads.png")
        page.go_back()
        page.click("text=the protocol, as it ran")
        assert page.evaluate(fits) and page.inner_text("h1").startswith("Stel paper, Table 1")
        assert page.locator("img").count() == 2 and page.locator("table").count() == 1
