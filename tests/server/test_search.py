"""The schema and the index, in both databases."""

import random
import sqlite3

import pytest

import harken
from harken.server.library import schema
from harken.server.library.database import connect, execute, read, write
from harken.server.library.recordings import Recordings
from harken.server.library.search import search
from harken.server.library.terms import stem
from stored_library import add, segment

TEXTS = [
    "The quick brown fox isn't in the café.",
    "Ёжик читал интересные книги в Москве.",
    "明日は東京タワーに行きます。",
    "京都のｶﾞｲﾄﾞはiPhoneを持っています。",
    "학교에서 공부합니다",
    "Die Straße AND 'x' \\ \0 NEAR(a:*) " + "z" * 5000,
]
FOUND = {
    **{"QUICK fox": [0], "cafe": [0], "quic": [0], "isn’t": [0], "fo": [], "quick книги": []},
    **{"ежик": [1], "КНИГА": [1], "москва": [1], "интересный": [1]},
    **{"東京": [2], "京": [2, 3], "東京タワー": [2], "東京都": [], "ガイド iphone": [3]},
    **{"학교": [4], "strasse": [5], "and NEAR(": [5], "z" * 150: [5]},
    **{"": [], '"': [], "' & !": [], "*": [], "\0": []},
}


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    is_file = request.param == "sqlite"
    return tmp_path / "library.sqlite" if is_file else request.getfixturevalue("database_url")


@pytest.fixture
def engine(place):
    opened = connect(place)
    yield opened
    opened.dispose()


def test_words_are_found_in_any_script_and_queries_stay_text(engine):
    add(engine, "one", TEXTS)
    assert {q: [hit["start"] / 4 for hit in search(engine, q, 10)] for q in FOUND} == FOUND


@pytest.mark.parametrize(
    ("language", "text", "query", "marked"),
    [
        ("ru", "В этот момент всё стихло.", "моментом", ["момент"]),
        ("de", "Die Söhne gingen zu den Häusern.", "Sohne haus", ["Söhne", "Häusern"]),
        ("en", "She was running, as she runs daily.", "run", ["running", "runs"]),
        ("es", "Cantaron dos canciones.", "canción", ["canciones"]),
        ("en", "Yes we can.", "cane", None),  # a Spanish stem is no English word
        ("ja", "京都のｶﾞｲﾄﾞです。", "ガイド", ["ｶﾞｲﾄﾞ"]),
    ],
)
def test_other_forms_of_a_word_are_found_and_marked(engine, language, text, query, marked):
    add(engine, "other", ["Nada."], language="es")
    add(engine, "one", [text], language=language)
    hits = search(engine, query, 10)
    assert [hit["pieces"][1::2] for hit in hits] == ([marked] if marked else [])
    assert all("".join(hit["pieces"]) == text for hit in hits)


def test_a_languages_name_is_no_prefix_of_its_stems():
    assert not stem("words", "en").startswith("english")


def test_phrases_are_found_across_segments(engine):
    add(
        engine,
        "one",
        ["We met at the end of", "the quarter.", "Yes.", "It was東京", "タワーです。"],
    )
    for query, start, shown in [
        ("END of the quart", 0, "end of the quarter"),
        ("quarter yes it was", 4, "quarter. Yes. It was"),
        ("東京タワー", 12, "東京 タワー"),
    ]:
        (hit,) = search(engine, query, 10)
        assert (hit["start"], hit["pieces"][1::2]) == (start, [shown])
    assert search(engine, "of the quarter no", 10) == []


def test_the_words_of_a_sentence_are_found_in_any_order_across_segments(engine):
    add(engine, "one", ["We met at the end of", "the last", "quarter. Sales rose.", "Costs fell."])
    (hit,) = search(engine, "quarter met", 10)
    assert (hit["start"], hit["pieces"][1::2]) == (0, ["met", "quarter"])
    assert [hit["start"] for hit in search(engine, "quarter the", 10)] == [4]
    assert search(engine, "met sales", 10) == search(engine, "costs sales", 10) == []


def test_a_long_run_of_dots_is_indexed(engine):
    add(engine, "one", ["Wait" + "." * 99_000 + "for", "it"])
    assert [hit["start"] for hit in search(engine, "it wait", 10)] == [0]


def test_names_sort_by_their_numbers_and_a_label_is_no_name(engine):
    for number in (10, 2, 100, 1):
        add(engine, f"{number:x}", [segment(0, "Yes", "SPEAKER_02")], f"Interview {number}")
    select = Recordings(engine, None, None).select
    page, total = select(2, 1, order="name")
    assert ([each["name"] for each in page], total) == (["Interview 2", "Interview 10"], 4)
    assert select(2, 4, order="name") == ([], 4)
    assert [each["name"] for each in select(9, words="interview 2")[0]] == ["Interview 2"]


def test_the_index_agrees_with_reading_every_segment(engine):
    rng = random.Random(0)
    words = ["red", "oak", "дом", "кот", "42", "猫", "犬"]
    library = {id: [rng.sample(words, 3) for _ in range(30)] for id in ("old", "gone", "new")}
    for id, segments in library.items():
        add(engine, id, [", ".join(words) + "." for words in segments])
    write(engine, "DELETE FROM recordings WHERE id = 'gone'")
    for _ in range(40):
        wanted = rng.sample(words, rng.randint(1, 4))

        def holds(segments, wanted=wanted):
            onward = [word for segment in segments[:3] for word in segment]
            phrases = (onward[first : first + len(wanted)] for first in range(3))
            return set(wanted) <= set(segments[0]) or wanted in phrases

        expected = [
            (id, 4 * n) for id in ("new", "old") for n in range(30) if holds(library[id][n:])
        ]
        hits = search(engine, " ".join(wanted), 12)
        assert [(hit["recording"], hit["start"]) for hit in hits] == expected[:12]


def test_a_first_releases_rows_are_indexed_afresh(place, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        engine = connect(place)
    with engine.begin() as connection:
        row = "'a', 'Année.mp3', 0, 0, 9, 'tiny', '{}', 'done', 1, NULL, 'en', '[]', :speakers"
        speakers = '{"SPEAKER_01": "SPEAKER_01"}'
        execute(connection, f"INSERT INTO recordings VALUES ({row})", speakers=speakers)
        for start, text in ((5, "dogs barked"), (0, "two running")):
            values = f"'a', {start}, '{text}', '{text}'"
            execute(
                connection,
                f"INSERT INTO segments (recording, start, text, terms) VALUES ({values})",
            )
    connect(place).dispose()
    for query in ("run", "running dogs", "barked two"):
        assert [hit["start"] for hit in search(engine, query, 9)] == [0]
    assert read(engine, "SELECT keywords, file_name FROM recordings") == [
        ("annee.mp3", "Année.mp3")
    ]
    engine.dispose()


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(harken.HarkenError, match=r"SQLite 3\.35"):
        connect(tmp_path / "library.sqlite")


def test_migrations_apply_whole_and_a_newer_library_is_refused(engine, place, monkeypatch):
    add(engine, "one", TEXTS)
    change = ["ALTER TABLE recordings ADD COLUMN later TEXT"]
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, lambda _: change])
        change.append("not a statement")
        with pytest.raises(harken.HarkenError, match="syntax"):
            connect(place)
        change.pop()
        connect(place).dispose()
    assert read(engine, "SELECT id, later FROM recordings") == [("one", None)]
    with pytest.raises(harken.HarkenError, match="upgrade Harken"):
        connect(place)
