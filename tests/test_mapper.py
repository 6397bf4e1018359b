"""`Mapper` and `stel map`, on collections whose answers are known."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from stel_nbs import Mapper, load_model, save_model
from stel_nbs.bundle import ROOT
from stel_nbs.commands.folders import save_picture
from stel_nbs.explorer.slots import slots_for
from stel_nbs.grids.neighbours import beside, purity, rarities_of, unit_vectors
from stel_nbs.reproduce.demo_data import photograph
from stel_nbs.text.synthetic import planted_articles
from stel_nbs.vision.arrays import resize, to_bytes

ARTICLES = planted_articles(300, random_state=0)
STORIES = np.array(ARTICLES.columns["story"])


def crops(n_each, seed):
    rng = np.random.default_rng(seed)
    photographs = [to_bytes(resize(photograph(name), (160, 160))) for name in ("coffee", "china", "chelsea")]
    corners = rng.integers(40, size=(n_each, 2))
    return [each[top : top + 120, left : left + 120] for each in photographs for top, left in corners]


@pytest.fixture(scope="module")
def news():
    return Mapper(random_state=0).fit(ARTICLES)


def test_the_weights_are_tf_idf(rng):
    X = rng.poisson(0.7, (20, 30))
    expected = TfidfTransformer().fit_transform(np.log1p(X)).toarray()
    np.testing.assert_allclose(unit_vectors(X, rarities_of(X)), expected, atol=1e-6)
    np.testing.assert_allclose(
        unit_vectors(sparse.csr_array(X), rarities_of(X)).toarray(), expected, atol=1e-6
    )


def test_stories_lie_together_and_new_articles_join_them(news):
    assert purity(beside(news.positions_), STORIES) > 0.9
    new = planted_articles(60, random_state=1)
    nearest = np.linalg.norm(news.transform(new)[:, None] - news.positions_, axis=2).argmin(axis=1)
    assert np.mean(STORIES[nearest] == new.columns["story"]) > 0.9
    for story in set(STORIES):
        assert story in news.words_at(*np.median(news.positions_[STORIES == story], axis=0), n=16)


def test_a_seed_gives_one_map_on_any_threads():
    texts = planted_articles(2200, random_state=0)  # enough to be shared among threads
    one, two = (Mapper(random_state=1, n_jobs=n).fit_transform(texts) for n in (1, 2))
    assert np.array_equal(one, two)


def test_similar_items_are_those_of_the_highest_cosine(news):
    vectors = TfidfTransformer().fit_transform(news.bags_.log1p())
    cosines = (vectors @ vectors[[5]].T).toarray().ravel()
    found = news.similar(ARTICLES.names[5], 4)
    assert list(found.index) == list(np.argsort(-cosines)[1:5])
    np.testing.assert_allclose(found["similarity"], cosines[found.index], atol=1e-5)
    assert (
        news.search(ARTICLES.texts[5]).index[0] == 5 and news.search("zebra harbour")["similarity"].min() > 0
    )


def test_one_of_the_maps_own_can_lie_in_two_places():
    both = "bees hive honey pollen swarm queen nectar comet tail meteor shower nucleus halo"
    mapper = Mapper(random_state=0).fit([*ARTICLES.texts, both])
    places = mapper.places(300)
    nearest = [np.hypot(*(mapper.positions_[:300] - place).T).argmin() for place in places.to_numpy()[:, :2]]
    assert set(STORIES[nearest]) == {"bees", "comet"} and places["share"].sum() <= 1.001


def test_a_stray_lies_nowhere_else_and_a_text_may_end_like_a_file():
    mapper = Mapper(random_state=0).fit([*ARTICLES.texts[:80], "zebra quagga okapi"])
    assert mapper.places(80)[["row", "column"]].to_numpy().tolist() == [[1, 1]]
    assert "honey" in ARTICLES.texts[mapper.search("honey, see notes.txt").index[0]].lower()


@pytest.mark.parametrize("words", ["auto", "sift", "colour"])
def test_pictures(words, rng, tmp_path):
    pictures = crops(12, seed=0)
    file = io.BytesIO()
    Image.fromarray(pictures[3]).save(file, "jpeg", quality=70)
    noise = rng.integers(256, size=(90, 70), dtype=np.uint8)
    pictures += [np.asarray(Image.open(file)), noise]
    mapper = Mapper(words, random_state=0).fit(pictures)
    assert purity(beside(mapper.positions_[:36], 5), np.arange(36) // 12) > 0.95
    assert mapper.near_duplicates().loc[36, "original"] == "3"
    assert mapper.worst_fitting().index[0] == 37
    save_model(mapper, tmp_path / "model.npz")
    for again in (load_model(tmp_path / "model.npz"), pickle.loads(pickle.dumps(mapper))):
        assert np.array_equal(again.transform(pictures[::-3]), mapper.positions_[::-3])
    assert mapper.weights(pictures[:2]).shape == (2, np.prod(mapper.grid_))


def test_many_copies_and_strays_do_not_spoil_a_map():
    texts = [*ARTICLES.texts, *[ARTICLES.texts[0]] * 200, "Zebras quibble", "", None]
    with pytest.warns(UserWarning, match="2 of the 503 texts"):
        mapper = Mapper(random_state=0).fit(pd.Series(texts))
    assert (mapper.positions_[300:500] == mapper.positions_[0]).all() and (mapper.positions_[500:] == 1).all()
    assert purity(beside(mapper.positions_[:300]), STORIES) > 0.9
    assert len(mapper.near_duplicates(1)) == 200


@pytest.mark.filterwarnings("ignore:.*hold no word")
@given(st.lists(st.text("ab ", max_size=12), max_size=6))
def test_any_few_texts_get_positions_and_go_back_to_them(texts):
    texts = [*texts, "harbour"]
    mapper = Mapper(random_state=0).fit(texts)
    assert (mapper.positions_ >= 1).all() and (mapper.positions_ < np.subtract(mapper.grid_, 1)).all()
    assert np.array_equal(mapper.transform(texts), mapper.positions_)
    assert np.isfinite(mapper.worst_fitting()["misfit"]).all() and len(mapper.places(0)) >= 1


def test_chinese_and_stop_words_of_other_languages():
    sport = ["足球比赛今天在北京举行", "今天的足球比赛非常精彩", "北京的足球队赢了比赛"]
    money = ["银行宣布提高贷款利率", "中央银行的利率政策", "贷款利率影响银行利润"]
    mapper = Mapper(random_state=0).fit(sport + money)
    assert set(mapper.similar(0, 2).index) == {1, 2} and {"足球", "利率"} <= set(mapper.vocabulary_)
    french = ["Le bateau est dans le port avec les marins", "Une abeille et la ruche de mon jardin"]
    assert set(Mapper().fit(french).vocabulary_) == {"bateau", "port", "marins", "abeille", "ruche", "jardin"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda news: news.similar("nothing.txt"), "no item 'nothing.txt'"),
        (lambda news: news.similar(300), "from 0 to 299"),
        (lambda news: news.words_at(99, 0), "rows and"),
        (lambda news: news.transform([np.ones((9, 9))]), "of documents, but these are pictures"),
        (lambda _: Mapper("sift").fit(["Boats"]), "of pictures, but these are documents"),
        (lambda _: Mapper().fit([]), "1 to 100,000"),
        (lambda _: Mapper().fit(["Boats"] * 100_001), "Map a sample"),
        (lambda _: Mapper().fit(["1 2 3"]), "no words"),
        (lambda _: Mapper().fit(sparse.eye(3)), "use a CountingGrid"),
        (lambda _: Mapper(grid=2).fit(["Boats"]), "4 to 200"),
    ],
)
def test_bad_input(news, call, message):
    with pytest.raises(ValueError, match=message):
        call(news)


@given(st.integers(1, 9), st.integers(1, 9), st.floats(0, 1), st.integers(0, 99))
def test_every_item_gets_a_slot_of_its_own(rows, columns, fullness, seed):
    n_items = max(1, int(fullness * rows * columns))
    points = np.random.default_rng(seed).random((n_items, 2)) ** 3 * (rows, columns)
    slots = slots_for(points, (rows, columns))
    assert len(np.unique(slots, axis=0)) == n_items and (slots >= 0).all() and (slots < (rows, columns)).all()
    assert np.array_equal(slots_for(slots + 0.5, (rows, columns)), slots)


def test_the_command_on_a_table_and_on_new_rows(stel, tmp_path):
    table = pd.DataFrame({"id": ["=1+1", *ARTICLES.names[1:]], "story": STORIES, "note": ARTICLES.texts})
    table.to_csv(tmp_path / "all.csv", index=False)
    table[::-7].to_csv(tmp_path / "some.tsv", sep="\t", index=False, encoding="utf-16")
    assert "300 documents from the column 'note'" in stel("map", "all.csv", "--grid", 12, 20)
    stel("map", "some.tsv", "--model", "map/model.npz", "--out", "new")
    first, second = (pd.read_csv(tmp_path / out / "positions.csv", index_col=0) for out in ("map", "new"))
    assert first.index[0] == "'=1+1" and first.loc[second.index].equals(second)
    assert np.array_equal(
        first[["row", "column"]], Mapper(grid=(12, 20), random_state=0).fit_transform(table)
    )
    assert "cannot be changed" in stel(
        "map", "all.csv", "--model", "map/model.npz", "--words", "sift", fails=True
    )


def test_the_command_puts_its_pictures_back(stel, tmp_path):
    for number, picture in enumerate(crops(3, seed=0)):
        save_picture(resize(picture, (1500, 1700)), tmp_path / f"in/{number}.jpg")
        (tmp_path / f"in/{number}.txt").write_text("a caption")
    stel("map", "in")
    mapper = load_model(tmp_path / "map/model.npz")
    positions = pd.read_csv(tmp_path / "map/positions.csv")
    assert list(positions["image"]) == [f"./{number}.jpg" for number in range(9)]
    for given_as in (tmp_path / "in", [tmp_path / "in" / name for name in positions["image"]]):
        assert np.array_equal(mapper.transform(given_as), positions[["row", "column"]])
    earlier = ROOT / "tests/format2/pipeline.npz"
    assert "make the map again" in stel("map", "in", "--model", earlier, "--out", "new", fails=True)


def test_stored_maps_still_open():
    answers = np.load(ROOT / "tests/format2/map_answers.npz")
    for kind in ("text", "pictures"):
        mapper = load_model(ROOT / f"tests/format2/map_of_{kind}.npz")
        positions = mapper.transform(list(answers[kind]))
        assert np.array_equal(positions[:-1], mapper.positions_[: len(positions) - 1])
        np.testing.assert_allclose(positions[-1], answers[f"{kind}_new"], atol=0.05)
