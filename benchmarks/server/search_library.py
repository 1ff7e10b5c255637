"""A library of made-up transcripts to search, and the queries to put to it.

Words are drawn by their frequency in the speech folder's texts, with a tail of rare, invented ones.
"""

import random
from collections import Counter
from pathlib import Path

import sqlalchemy as sa

from benchmarks.common.speech import load_set
from harken.server.library.database import execute, read
from harken.server.library.indexing import index

HOURS = 1000
SEGMENTS_AN_HOUR, WORDS_A_SEGMENT = 720, 13  # 156 words a minute
LANGUAGES = ("en",) * 8 + ("ru", "ja")
QUERIES_A_KIND = 20


def running_words(speech: Path, language: str) -> list[str]:
    clips = load_set(speech, "short" if language == "en" else "languages")
    text = " ".join(clip.text for clip in clips if clip.language == language).lower()
    if language == "ja":
        return [text[start : start + 2] for start in range(0, len(text), 2)]
    return text.split()


def rare_word(rng: random.Random) -> str:
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))


def fill(engine: sa.Engine, speech: Path) -> None:
    """Add the hours that are missing, a recording for each."""
    words = {language: running_words(speech, language) for language in set(LANGUAGES)}
    for hour in range(read(engine, "SELECT count(*) FROM recordings")[0][0], HOURS):
        rng, language = random.Random(hour), LANGUAGES[hour % len(LANGUAGES)]
        space = "" if language == "ja" else " "
        texts = (
            f"{space.join(rng.choices(words[language], k=WORDS_A_SEGMENT - 1))} {rare_word(rng)}"
            for _ in range(SEGMENTS_AN_HOUR)
        )
        with engine.begin() as connection:
            insert = """INSERT INTO recordings (id, name, created, bytes, duration, model, options,
                    status, attempt, language, warnings, speakers)
                VALUES (:id, :id, 0, 0, 3600, 'tiny', '{}', 'done', 1, :language, '[]', '{}')"""
            execute(connection, insert, id=f"{hour:x}", language=language)
            index(connection, f"{hour:x}", list(enumerate(texts)))


def queries(speech: Path) -> dict[str, list[str]]:
    rng, english = random.Random(0), running_words(speech, "en")

    def phrases(words: list[str], length: int, space: str = " ") -> list[str]:
        starts = rng.sample(range(len(words) - length), QUERIES_A_KIND)
        return [space.join(words[start : start + length]) for start in starts]

    return {
        "the commonest words": [word for word, _ in Counter(english).most_common(QUERIES_A_KIND)],
        "a rare word": [rare_word(rng) for _ in range(QUERIES_A_KIND)],
        "two words": phrases(english, 2),
        "five words": phrases(english, 5),
        "two Russian words": phrases(running_words(speech, "ru"), 2),
        "four Japanese characters": phrases(running_words(speech, "ja"), 2, ""),
    }
