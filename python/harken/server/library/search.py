"""Full-text search. Text is tokenised here, so both databases give the same hits in any locale."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any

import sqlalchemy as sa

from harken.server.library.database import read

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not separate words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
# The accents of Latin and Greek letters, and the dots of the Russian yo.
_ACCENTS = re.compile("(?<=[a-z\u03b1-\u03c9\u0435])[\u0300-\u036f]+")
_RUSSIAN_ENDING = re.compile("(?<=[а-я]{4})[аеиоуыэюяйь]+$")
_SHORTEST_PREFIX = 4  # a shorter one begins too many words to be quick or useful
_LONGEST_TERM = 64
_RECENT_SEGMENTS = 20_000

_HITS = """SELECT s.recording, r.name, s.start, s.text FROM segments s
    JOIN recordings r ON r.id = s.recording WHERE s.id IN ({}) ORDER BY s.id DESC"""
_SQLITE_MATCHES = """SELECT rowid FROM segments_by_term WHERE segments_by_term MATCH :query
    ORDER BY rowid DESC LIMIT :limit"""
# PostgreSQL's index has no order, and its planner cannot tell how rare a prefix is. So a common
# term is looked for among the newest segments, and only a rare one in the whole index.
_RECENT_MATCHES = f"""SELECT id FROM (
        SELECT id, terms FROM segments ORDER BY id DESC LIMIT {_RECENT_SEGMENTS}) recent
    WHERE terms @@ CAST(:query AS tsquery) ORDER BY id DESC LIMIT :limit"""
_ALL_MATCHES = """WITH matches AS MATERIALIZED (
        SELECT id FROM segments WHERE terms @@ CAST(:query AS tsquery))
    SELECT id FROM matches ORDER BY id DESC LIMIT :limit"""


def index(connection: sa.Connection, recording: str, texts: Iterable[tuple[float, str]]) -> None:
    """Add a recording's segments, each a start and a text."""
    rows = [
        {"id": recording, "start": start, "text": text.replace("\0", ""), "terms": _terms(text)}
        for start, text in texts
    ]
    terms = ":terms" if connection.dialect.name == "sqlite" else "CAST(:terms AS tsvector)"
    statement = f"""INSERT INTO segments (recording, start, text, terms)
        VALUES (:id, :start, :text, {terms})"""
    if rows:  # reversed, so that descending ids list the newest recording from its beginning
        connection.execute(sa.text(statement), rows[::-1])


def search(engine: sa.Engine, query: str, limit: int) -> list[dict[str, Any]]:
    """The segments that hold every word of the query, latest transcript first."""
    wanted = dict(_query_terms(query))
    if not wanted:
        return []
    if engine.dialect.name == "sqlite":
        match = " ".join(f'"{term}"' + "*" * is_prefix for term, is_prefix in wanted.items())
        rows = read(engine, _HITS.format(_SQLITE_MATCHES), query=match, limit=limit)
    else:
        match = " & ".join(f"'{term}'" + ":*" * is_prefix for term, is_prefix in wanted.items())
        rows = read(engine, _HITS.format(_RECENT_MATCHES), query=match, limit=limit)
        if len(rows) < limit:
            rows = read(engine, _HITS.format(_ALL_MATCHES), query=match, limit=limit)
    return [row._asdict() for row in rows]


def _runs(text: str) -> Iterator[tuple[str, bool]]:
    """Each run of letters and digits, and whether it is of a script without spaces."""

    def is_unspaced(character: str) -> bool | None:
        is_letter = unicodedata.category(character)[0] in "LMN"
        return bool(_UNSPACED.match(character)) if is_letter else None

    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for unspaced, run in groupby(unicodedata.normalize("NFC", plain), is_unspaced):
        if unspaced is not None:
            yield "".join(run), unspaced


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _terms(text: str) -> str:
    terms: list[str] = []
    for run, unspaced in _runs(text):
        terms += [*run, *_pairs(run)] if unspaced else [run[:_LONGEST_TERM]]
    return " ".join(dict.fromkeys(terms))


def _query_terms(query: str) -> Iterator[tuple[str, bool]]:
    """Each term, and whether it may be just the beginning of a word."""
    for run, unspaced in _runs(query):
        if unspaced:
            yield from ((term, False) for term in _pairs(run) or [run])
        else:
            yield _RUSSIAN_ENDING.sub("", run[:_LONGEST_TERM]), len(run) >= _SHORTEST_PREFIX
