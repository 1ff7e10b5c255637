"""The schema and the index, in both databases."""

import random

import pytest

import harken
from harken.server.library import schema
from harken.server.library.database import connect, execute, read, write
from harken.server.library.search import index, search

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


def add(engine, id, texts):
    with engine.begin() as connection:
        row = "(:id, :id, 0, 0, 0, 'tiny', '{}', 'done', 1, NULL, NULL, '[]', '{}')"
        execute(connection, f"INSERT INTO recordings VALUES {row}", id=id)
        index(connection, id, enumerate(texts))


def test_words_are_found_in_any_script_and_queries_stay_text(engine):
    add(engine, "one", TEXTS)
    assert {q: [hit["start"] for hit in search(engine, q, 10)] for q in FOUND} == FOUND


def test_the_index_agrees_with_reading_every_segment(engine):
    rng = random.Random(0)
    words = ["red", "oak", "дом", "кот", "42", "猫", "犬"]
    library = {id: [rng.sample(words, 3) for _ in range(30)] for id in ("old", "gone", "new")}
    for id, segments in library.items():
        add(engine, id, map(", ".join, segments))
    write(engine, "DELETE FROM recordings WHERE id = 'gone'")
    for _ in range(30):
        wanted = rng.sample(words, rng.randint(1, 3))
        expected = [
            (id, start)
            for id in ("new", "old")
            for start, held in enumerate(library[id])
            if set(wanted) <= set(held)
        ]
        hits = search(engine, " ".join(wanted), 12)
        assert [(hit["recording"], hit["start"]) for hit in hits] == expected[:12]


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
