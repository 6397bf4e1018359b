"""A map's page, in a real browser."""

import csv
import itertools
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from stel_nbs import ComponentialCountingGrid, Mapper, write_explorer, write_map
from stel_nbs.commands.folders import save_picture
from stel_nbs.text.synthetic import planted_articles

HOSTILE = "=1+1 <img src=x onerror=alert(1)> é"
TEXT = "</script><b>Harbour</b> pier\n\nA second paragraph on the 東京大学 ferry."
ARTICLES = planted_articles(1200, random_state=0)
ARTICLES.names[0] = HOSTILE
ARTICLES.texts[0] = TEXT


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    problems = []
    pages = []

    def open_page(address, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request)
        )
        page.goto(address)
        page.wait_for_function("document.querySelector('canvas').width > 300")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    out = tmp_path_factory.mktemp("news")
    write_map(Mapper(grid=8, random_state=0), ARTICLES, out)
    return (out / "index.html").as_uri()


def painted(page):
    return page.evaluate("paint(), painted")


def listed(page):
    return page.eval_on_selector_all("#items button", "cards => cards.map((card) => +card.dataset.item)")


def click(page, target):
    page.locator("#map").click(position={"x": target["x"], "y": target["y"]})


def test_words_do_not_overlap_and_zooming_shows_more(visit, news):
    page = visit(news)
    words = painted(page)
    assert len(words) > 10 and len({word["height"] for word in words}) > 2
    for a, b in itertools.combinations(words, 2):
        assert any(
            2 * abs(a[at] - b[at]) >= a[size] + b[size] for at, size in [("x", "width"), ("y", "height")]
        )
    assert page.evaluate("labelsAt(160).length > labelsAt(40).length")


def test_a_place_lists_all_its_items_and_an_empty_one_none(visit, news):
    page = visit(news)
    click(page, max(painted(page), key=lambda word: word["height"]))
    both = np.array(page.evaluate("[spots, data.places.map(([own]) => own.slice(0, 2))]"))
    top, left, bottom, right = page.evaluate("scene.box")
    inside = np.flatnonzero(((both >= (top, left)) & (both < (bottom, right))).all(axis=2).any(axis=0))
    assert len(inside) > 120 and sorted(listed(page)) == list(inside)
    page.goto(f"{news}#place=-5_-5")
    expect(page.locator("#status")).to_have_text("0 documents here")


def test_a_long_list_grows_to_its_end_and_a_new_one_starts_at_its_top(visit, news):
    page = visit(news)
    page.locator("#panel").evaluate("panel => panel.scrollTo(0, panel.scrollHeight)")
    expect(page.locator("#items button")).to_have_count(1200)
    page.get_by_role("button", name="music").first.click()
    expect(page.locator("#status")).to_have_text("240 documents in music")
    assert page.locator("#panel").evaluate("panel => panel.scrollTop") == 0


def test_a_search_lights_its_matches_and_clearing_it_restores_the_view(visit, news):
    page = visit(f"{news}#place=4_4&camera=4_4_5")
    before = page.url, listed(page)
    page.get_by_role("searchbox").fill("HONEY comet")
    wholes = [f"{text} {story}".lower() for text, story in zip(ARTICLES.texts, ARTICLES.columns["story"])]
    expected = [n for n, whole in enumerate(wholes) if "honey" in whole and "comet" in whole]
    expect(page.locator("#status")).to_have_text(f"{len(expected)} documents with HONEY comet")
    assert listed(page) == expected == page.evaluate("[...scene.lit]")
    for query, count in [("京大", 1), ("onerror", 1), ("oney", 0), ('"hone"', 0), ("(*", 0)]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#status")).to_contain_text(f"with {query}")
        assert len(listed(page)) == count
    page.get_by_role("searchbox").fill("")
    expect(page.locator("#status")).to_contain_text("here")
    assert (page.url, listed(page)) == before and page.evaluate("scene.lit") is None


def test_the_address_holds_the_view(visit, news):
    page = visit(news)
    page.get_by_label("Colour").select_option("story")
    click(page, painted(page)[0])
    place = listed(page)
    page.locator("#items button").nth(2).click()
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_url("**camera=**")
    shared = visit(page.url)
    expect(shared.locator("#name")).to_have_text(ARTICLES.names[place[2]])
    assert listed(shared) == place and shared.get_by_label("Colour").input_value() == "story"
    assert shared.evaluate("map.getZoom()") == pytest.approx(page.evaluate("map.getZoom()"), abs=0.01)
    page.go_back()
    expect(page.locator("#item")).to_be_hidden()
    page.go_back()
    expect(page.locator("#status")).to_have_text("1,200 documents")
    nonsense = visit(f"{news}#item=1e9&place=a_b&camera=1_1_0&colour=constructor&group=length")
    expect(nonsense.locator("#status")).to_have_text("1,200 documents")


def test_text_stays_text_on_the_page_and_in_a_spreadsheet(visit, news):
    page = visit(f"{news}#query=東京")
    page.locator("#items button").click()
    expect(page.locator("#text mark")).to_have_text("東京")
    assert page.locator("#name").text_content() == HOSTILE and page.locator("#text").text_content() == TEXT
    assert page.locator("#similar button").count() == 9 and not page.locator("main b, main img[src]").count()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["name"], row["subject"], row["text"]) == (f"'{HOSTILE}", "cooking", TEXT)


def test_by_keyboard(visit, news):
    page = visit(news)
    page.locator("#map").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("here")
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    page.keyboard.type("violin")
    expect(page.locator("#status")).to_contain_text("with violin")
    for _ in range(20):
        if not page.evaluate("document.activeElement.matches('#items button')"):
            page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text(ARTICLES.names[listed(page)[1]])
    page.keyboard.press("Escape")
    expect(page.locator("#items button").nth(1)).to_be_focused()


def test_pictures_on_a_phone(visit, tmp_path):
    colours = {"red": (1, 0, 0), "blue": (0, 0, 1)}
    for (name, colour), number in itertools.product(colours.items(), range(8)):
        save_picture(np.ones((60, 80, 1)) * colour * (1 - number / 40), tmp_path / f"in/{name}/{number}.tif")
    write_map(Mapper("colour", random_state=0), tmp_path / "in", tmp_path / "map")
    shutil.rmtree(tmp_path / "in")
    address = (tmp_path / "map/index.html").as_uri()
    page = visit(address, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    page.wait_for_function("[...loaded.values()].every((image) => image.complete) && loaded.size")
    tiles = painted(page)
    assert sorted(tile["item"] for tile in tiles) == list(range(16))
    page.locator("#map").tap(position={"x": tiles[-1]["x"], "y": tiles[-1]["y"]})
    expect(page.locator("#name")).to_have_text("red/7.tif")
    page.get_by_role("button", name="Enlarge").tap()
    assert page.locator("#enlarged img").bounding_box()["width"] == 360
    assert (
        page.locator("#enlarged img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 80
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#legend button").all_text_contents() == ["blue", "red"]


def test_a_grid_of_ones_own_is_one_file_and_its_unused_cells_are_empty(visit, tmp_path):
    pi = np.eye(3)[np.repeat([[0, 0, 1, 1, 2, 2]], 2, axis=0)]
    X = 9 * np.eye(3)[:2]
    model = ComponentialCountingGrid((2, 6), (2, 2), init=pi, max_iter=0).fit(X)
    vocabulary = ["</script><b>", HOSTILE, "unused"]
    write_explorer(
        model, model.transform(X), tmp_path / "a.html", ["first", "<i>second</i>"], vocabulary=vocabulary
    )
    page = visit((tmp_path / "a.html").as_uri())
    words = [each for each in painted(page) if "item" not in each]
    assert {word["text"] for word in words} == set(vocabulary[:2]) and len(list(tmp_path.iterdir())) == 1
    page.goto(f"{page.url}#place=1_3")
    expect(page.locator("#items button")).to_have_text(["<i>second</i>"])
