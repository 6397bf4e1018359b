"""Text files and tables, as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stel_nbs import load_documents
from stel_nbs.text.words import TextWords, words_in

pytestmark = pytest.mark.filterwarnings("ignore:Some text is not in UTF-8", "ignore:Left out")
HEADER = ["id", "town", "letter", "score"]
ROWS = [
    ["A1", "Hull", "The ferry is late again, and the café was shut.", "3.5"],
    ["A2", "Leeds", "Our bees have swarmed over the wall of the orchard", "4"],
    ["A3", "Hull", 'He said "never" to the new harbour; we disagree', "1.25"],
    ["A4", "Zürich", "A choir sang in the chapel\non two lines, for £5", ""],
    ["A5", "York", "=The comet was seen over the moor – on Friday", "5"],
]
TEXTS = [row[2] for row in ROWS]


def saved(tmp_path, rows, encoding="utf-8", above="", name="table.csv", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    (tmp_path / name).write_bytes((above + text.getvalue()).encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "above", ["", "Letters to the editor of the Hull Times, 2024\r\n\r\n", "# Exported: today\n"]
)
def test_separators_encodings_and_titles(tmp_path, delimiter, encoding, above):
    rows = [HEADER, *ROWS[:2], [], [""] * 4, *ROWS[2:], []]
    found = load_documents(saved(tmp_path, rows, encoding, above, delimiter=delimiter))
    assert found.texts == TEXTS and found.names == ["A1", "A2", "A3", "A4", "A5"]
    assert found.columns == {"town": [row[1] for row in ROWS], "score": [row[3] for row in ROWS]}


@pytest.mark.parametrize(
    "above", ["", "Report\n\n", "sep=;\n", "Letters to the editor of the Hull Times\n\n"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_a_single_column(tmp_path, above, delimiter):
    found = load_documents(saved(tmp_path, [["letter"], *zip(TEXTS)], above=above, delimiter=delimiter))
    assert found.texts == TEXTS and found.text_column == "letter" and found.names[0] == "row 1"


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["", "", "what they wrote", ""], HEADER, *ROWS],
        [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
        [row[::-1] for row in [HEADER, *ROWS]],
        [["Exported", "2024-05-01"], *([row[0], row[2]] for row in [HEADER, *ROWS])],
    ],
    ids=["no header", "two headers", "header repeated", "columns reversed", "a title as wide as the table"],
)
def test_other_layouts(tmp_path, rows):
    found = load_documents(saved(tmp_path, rows))
    assert found.texts == TEXTS and found.names[-1] == "A5"


LINES = [
    "The ferry is late",
    "Well, our bees, all of them, have swarmed",
    '"Never," he said, and left the harbour',
]


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ("\n".join(LINES[::-1]), LINES[::-1]),
        (
            "Name,Team,Note\nAnn,,No\nBob,HR,Nothing\nCy,IT,It is late again",
            ["No", "Nothing", "It is late again"],
        ),
        (
            "Name,Note\nAnn,Very good\n,\nBob,Nothing\nCy,It is late again",
            ["Very good", "Nothing", "It is late again"],
        ),
        ("Q1,Q2,Q3\n4,5,Too slow\n3,1,Nice staff", ["Too slow", "Nice staff"]),
        ("id,text,\n1,Too slow,ok\n2,Nice staff,", ["Too slow", "Nice staff"]),
        ("Feedback,\nName,Note\nAnn,Too slow\nBob,\nCy,NA\nDi,Nice staff", ["Too slow", "Nice staff"]),
        ('"id"\t"text"\n"1"\t"Too \\"slow\\""\n""\t""\n"2"\t"Nice staff"', ['Too "slow"', "Nice staff"]),
        (
            "text\nDear sir, it is late\nDear madam, it is early",
            ["Dear sir, it is late", "Dear madam, it is early"],
        ),
        ("1,It is late\n2,Our bees have swarmed", ["It is late", "Our bees have swarmed"]),
        ("id,type,Note\n1,question,Too slow\n2,comment,Nice staff", ["Too slow", "Nice staff"]),
        ("name,2023,notes\nAnn,yes,Too slow\nBob,no,Nice staff", ["Too slow", "Nice staff"]),
        (
            "Time,What did you think of our shop today?\n9:15,Too slow\n9:40,Nice staff",
            ["Too slow", "Nice staff"],
        ),
        ("By,Alice\n\nid,Note\n1,Too slow\n2,Nice staff", ["Too slow", "Nice staff"]),
        ("town,Note\n\nHull,Too slow\nYork,Nice staff", ["Too slow", "Nice staff"]),
        ("town\tNote\n1\tHull\tToo slow\n2\tYork\tNice staff", ["Too slow", "Nice staff"]),
        ('id\ttext\na\t"Best day\nb\tA hive\nc\tA screen of 27"', ['"Best day', "A hive", 'A screen of 27"']),
    ],
)
def test_no_text_is_cut_or_taken_for_a_header(tmp_path, text, texts):
    (tmp_path / "a.csv").write_text(text)
    assert load_documents(tmp_path / "a.csv").texts == texts


@pytest.mark.parametrize("delimiter", ",;\t")
def test_long_texts_full_of_commas_and_quotes(tmp_path, delimiter, rng):
    sentences = [
        '"No, never," he said.\n',
        "It is late, again; the café is shut. ",
        "Bees, of course, swarm.\n",
    ]
    texts = ["".join(rng.choice(sentences, 80)).strip() for _ in range(40)]
    assert (
        load_documents(saved(tmp_path, [("n", "note"), *enumerate(texts)], delimiter=delimiter)).texts
        == texts
    )


def test_a_plain_file_has_a_text_on_each_line(tmp_path):
    lines = ["Great service", '"We will not go, he said', "It cost 9,000 pounds, alas", 'and that was that."']
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert load_documents(tmp_path / "a.txt").texts == lines


def test_a_first_row_that_may_be_a_document_is_not_lost_in_silence(tmp_path, recwarn):
    rows = "Ann,Very good\nBob,Too slow\nCy,Nice staff"
    (tmp_path / "a.csv").write_text(rows)
    with pytest.warns(UserWarning, match="Line 1 .* is taken for the header"):
        load_documents(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(f"name,text\n{rows}")
    assert load_documents(tmp_path / "a.csv").names == ["Ann", "Bob", "Cy"]
    assert not recwarn


def test_a_title_is_listed(tmp_path):
    found = load_documents(saved(tmp_path, [HEADER, *ROWS], above="Letters\n"))
    assert found.skipped == {"line 1": "it is above the header"}


def test_rows_without_text_are_listed(tmp_path):
    with pytest.warns(UserWarning, match="line 3: it has no text"):
        found = load_documents(saved(tmp_path, [HEADER, ROWS[0], ["A9", "Hull", " ", "1"], *ROWS[1:]]))
    assert found.texts == TEXTS and len(found.columns["town"]) == 5


def test_tabs_without_quoting_and_a_long_cell(tmp_path):
    texts = ['"Never", he said of the harbour', 'a 5" nail in the wall', "long words " * 30_000 + "end"]
    (tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert load_documents(tmp_path / "a.tsv").texts == texts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("id,text\n", "no rows"),
        ("id,town\n1,Hull\n2,York\n", "no column holds sentences"),
        ("question,answer\nWhy is it late?,The tide was out\n", "'question' or 'answer'.*--text-column"),
        ('id,text\n1,"Never, he said\n2,It is late\n', "line 2 has a stray quotation"),
        ("id,text\n1,It is late\n2,It is, alas, late\n3,So it is\n", "line 3 has 4 cells"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_documents(tmp_path / "a.csv")


def test_naming_the_columns(tmp_path):
    path = saved(tmp_path, [HEADER, *ROWS])
    found = load_documents(path, "Town", "LETTER")
    assert found.texts[-1] == "York" and found.names == TEXTS
    with pytest.raises(ValueError, match="no column 'note', only 'id', 'town'"):
        load_documents(path, "note")


def test_a_folder_of_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name, encoding in [
        ("10.txt", "utf-16"),
        ("2.TXT", "cp1252"),
        ("b/1.md", "utf-8"),
        ("._2.txt", "utf-8"),
    ]:
        (tmp_path / name).write_text(TEXTS[0], encoding)
    (tmp_path / "photo.txt").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(ValueError, match="photo.txt: it does not hold plain text"):
        load_documents(tmp_path)
    with pytest.warns(UserWarning, match="photo.txt"):
        found = load_documents(tmp_path, skip_unreadable=True)
    assert found.names == ["2.TXT", "10.txt", "b/1.md"] and set(found.texts) == {TEXTS[0]}


@given(st.lists(st.text("abÉé'nt .-1東京の\n", max_size=30), min_size=1, max_size=5))
def test_counting_by_pieces_counts_the_words(texts):
    texts = [*texts, "harbour"]
    counter = TextWords()
    counts = counter.fit_transform(texts).toarray()
    assert counts.tolist() == [[words_in(text).count(word) for word in counter.vocabulary_] for text in texts]
