"""Keeps the search index: a row for each segment, and each recording's names."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import sqlalchemy as sa

from harken.server.library.speakers import heard_names
from harken.server.library.terms import folded, stem, tokens

Line = tuple[float, str]  # a segment's start and text

_FOLLOWING_CHARACTERS = 120
_SENTENCE_END = re.compile(r"[.?!…]\W{0,3}?(?=\s|$)|[。？！؟।]")
_UNNAMED = re.compile(r"SPEAKER_\d+")


def index(connection: sa.Connection, recording: str, lines: Sequence[Line]) -> None:
    """Add a recording's segments. It must have its language already."""
    statement = f"""INSERT INTO segments (recording, start, text, following, terms)
        VALUES (:recording, :start, :text, :following, {_terms_value(connection)})"""
    rows = _rows(lines, range(len(lines)), _language(connection, recording))
    if rows:  # reversed, so that descending ids list the newest recording from its beginning
        connection.execute(sa.text(statement), [r | {"recording": recording} for r in rows[::-1]])


def reindex(
    connection: sa.Connection, recording: str, changes: Mapping[int, Line] | None = None
) -> None:
    """Change segments by their numbers, or else make the terms of all afresh."""
    select = """SELECT id, start, text, following FROM segments
        WHERE recording = :id ORDER BY id DESC"""
    stored = connection.execute(sa.text(select), {"id": recording}).all()
    if changes and not stored:  # the first words of a transcript that had only gaps
        index(connection, recording, list(changes.values()))
        return
    lines = [(changes or {}).get(number, (r.start, r.text)) for number, r in enumerate(stored)]
    stale = [
        number
        for number, row in enumerate(stored)
        if changes is None or number in changes or row.following != _following(lines, number)
    ]
    update = f"""UPDATE segments SET start = :start, text = :text, following = :following,
        terms = {_terms_value(connection)} WHERE id = :id"""
    rows = zip(stale, _rows(lines, stale, _language(connection, recording)), strict=True)
    if stale:
        connection.execute(sa.text(update), [row | {"id": stored[n].id} for n, row in rows])


def index_names(connection: sa.Connection, recording: str) -> None:
    """A label such as SPEAKER_01 is no name, and would match any search for "01"."""
    select = "SELECT name, speakers FROM recordings WHERE id = :id"
    row = connection.execute(sa.text(select), {"id": recording}).one()
    names = [name for name in heard_names(row.speakers).values() if not _UNNAMED.fullmatch(name)]
    keywords = folded("\n".join([row.name, *names]))
    update = "UPDATE recordings SET keywords = :keywords WHERE id = :id"
    connection.execute(sa.text(update), {"id": recording, "keywords": keywords})


def bridge(terms: Sequence[str]) -> str:
    """One term for a segment's last word and the two after it, by which phrases cross segments."""
    return "".join(f"{term}→" for term in terms[:3])


def rest_of_sentence(text: str, following: str) -> str:
    """The start of what follows a segment, as far as it belongs to the segment's last sentence."""
    if not tokens(_SENTENCE_END.split(text)[-1]):
        return ""
    end = _SENTENCE_END.search(following)
    return following[: end.end()] if end else following


def _rows(
    lines: Sequence[Line], numbers: Sequence[int], language: str | None
) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for number in numbers:
        (start, text), following = lines[number], _following(lines, number)
        own = tokens(text)
        held = own + tokens(rest_of_sentence(text, following))
        terms = [token.term for token in held]
        terms += [stem(token.term, language) for token in held if not token.is_character]
        terms += [a.term + b.term for a, b in pairwise(held) if a.is_character and b.is_character]
        if own and (later := tokens(following)):
            terms.append(bridge([token.term for token in (own[-1], *later[:2])]))
        text, unique = text.replace("\0", ""), " ".join(dict.fromkeys(terms))
        rows.append({"start": start, "text": text, "following": following, "terms": unique})
    return rows


def _following(lines: Sequence[Line], number: int) -> str:
    text = ""
    for _, more in lines[number + 1 : number + 1 + _FOLLOWING_CHARACTERS // 4]:
        text += f" {more}" if more else ""
        if len(text) >= _FOLLOWING_CHARACTERS:
            break
    return text[:_FOLLOWING_CHARACTERS].replace("\0", "")


def _language(connection: sa.Connection, recording: str) -> str | None:
    select = sa.text("SELECT language FROM recordings WHERE id = :id")
    language: str | None = connection.execute(select, {"id": recording}).scalar()
    return language


def _terms_value(connection: sa.Connection) -> str:
    return ":terms" if connection.dialect.name == "sqlite" else "CAST(:terms AS tsvector)"
