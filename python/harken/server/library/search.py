"""Full-text search. The database's index finds candidates, and each is then checked and marked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import sqlalchemy as sa

from harken.server.library.database import read
from harken.server.library.indexing import bridge, rest_of_sentence
from harken.server.library.terms import Token, stem, tokens

_SHORTEST_PREFIX = 4  # a shorter one begins too many words to be quick or useful
_RECENT_SEGMENTS = 20_000

_HITS = """SELECT s.id, s.recording, r.name, r.language, s.start, s.text, s.following
    FROM segments s JOIN recordings r ON r.id = s.recording WHERE s.id IN ({}) ORDER BY s.id DESC"""
_SQLITE_MATCHES = """SELECT rowid FROM segments_by_term
    WHERE segments_by_term MATCH :query AND rowid < :before ORDER BY rowid DESC LIMIT :limit"""
# PostgreSQL's index has no order, and its planner cannot tell how rare a prefix is. So a common
# term is looked for among the newest segments, and only a rare one in the whole index.
_RECENT_MATCHES = f"""SELECT id FROM (
        SELECT id, terms FROM segments WHERE id < :before ORDER BY id DESC LIMIT {_RECENT_SEGMENTS}
    ) recent WHERE terms @@ CAST(:query AS tsquery) ORDER BY id DESC LIMIT :limit"""
_ALL_MATCHES = """WITH matches AS MATERIALIZED (
        SELECT id FROM segments WHERE terms @@ CAST(:query AS tsquery))
    SELECT id FROM matches WHERE id < :before ORDER BY id DESC LIMIT :limit"""

Span = tuple[int, int]


def search(engine: sa.Engine, query: str, limit: int) -> list[dict[str, Any]]:
    """Segments that hold every word, with the rest of their sentence, or begin it as a phrase."""
    words = _words(tokens(query))
    if not words:
        return []
    languages = [row.language for row in read(engine, "SELECT DISTINCT language FROM recordings")]
    expression = _expression(words, languages, _Syntax(engine.dialect.name == "sqlite"))
    hits = (_hit(row, words) for row in _candidates(engine, expression, limit))
    return list(islice(filter(None, hits), limit))


def _words(query: Sequence[Token]) -> list[list[Token]]:
    """In a script without spaces, a word is all the characters that were typed together."""
    words: list[list[Token]] = []
    for before, token in zip([None, *query], query, strict=False):
        if before and before.is_character and token.is_character and before.end == token.start:
            words[-1].append(token)
        else:
            words.append([token])
    return words


def _is_prefix(token: Token) -> bool:
    return not token.is_character and len(token.term) >= _SHORTEST_PREFIX


class _Syntax:
    """Of FTS5's queries or PostgreSQL's. Terms hold no character that is special in either."""

    def __init__(self, is_sqlite: bool) -> None:
        self._is_sqlite = is_sqlite

    def term(self, term: str, is_prefix: bool = False) -> str:
        return f'"{term}"' + "*" * is_prefix if self._is_sqlite else f"'{term}'" + ":*" * is_prefix

    def all(self, parts: Iterable[str]) -> str:
        return f"({(' AND ' if self._is_sqlite else ' & ').join(dict.fromkeys(parts))})"

    def any(self, parts: Iterable[str]) -> str:
        return f"({(' OR ' if self._is_sqlite else ' | ').join(dict.fromkeys(parts))})"


def _expression(words: list[list[Token]], languages: list[str | None], syntax: _Syntax) -> str:
    def held(word: list[Token]) -> str:
        first = word[0]
        if first.is_character:
            pairs = [a.term + b.term for a, b in pairwise(word)]
            return syntax.all(map(syntax.term, pairs or [first.term]))
        stems = (syntax.term(stem(first.term, language)) for language in languages)
        return syntax.any([syntax.term(first.term, _is_prefix(first)), *stems])

    phrase = list(chain(*words))
    ways = [syntax.all(map(held, words))]
    for last in range(len(phrase) - 1):  # the token with which a segment ends
        crossing = bridge([token.term for token in phrase[last:]])
        if last + 3 >= len(phrase) and _is_prefix(phrase[-1]):
            crossing = crossing[:-1]
        before = (syntax.term(token.term) for token in phrase[max(last - 1, 0) : last])
        ways.append(syntax.all([syntax.term(crossing, True), *before]))
    return syntax.any(ways)


def _candidates(engine: sa.Engine, query: str, limit: int) -> Iterator[sa.Row[Any]]:
    """Newest first, and read only as they are needed. Not every candidate is a hit."""
    is_sqlite, before, limit = engine.dialect.name == "sqlite", 2**62, 2 * limit
    for matches in [_SQLITE_MATCHES] if is_sqlite else [_RECENT_MATCHES, _ALL_MATCHES]:
        while rows := read(engine, _HITS.format(matches), query=query, limit=limit, before=before):
            yield from rows
            before = rows[-1].id
            if len(rows) < limit:
                break
            limit *= 2


def _hit(row: sa.Row[Any], words: list[list[Token]]) -> dict[str, Any] | None:
    def find(wanted: Sequence[Token], text: Sequence[Token]) -> list[Span]:
        runs = (text[first : first + len(wanted)] for first in range(len(text) - len(wanted) + 1))
        return [(run[0].start, run[-1].end) for run in runs if all(map(matches, wanted, run))]

    def matches(wanted: Token, token: Token) -> bool:
        if wanted.is_character or token.is_character:
            return wanted.term == token.term
        if _is_prefix(wanted) and token.term.startswith(wanted.term):
            return True
        return stem(wanted.term, row.language) == stem(token.term, row.language)

    own, whole = tokens(row.text), row.text + row.following
    found = [find(word, own) for word in words]
    spans = sorted(chain(*found))
    if not all(found):
        spans = [s for s in find(list(chain(*words)), tokens(whole)) if s[0] < len(row.text)][:1]
    if not spans:
        rest = tokens(rest_of_sentence(row.text, row.following))
        later = [find(word, rest) for word in words]
        # If the rest has them all, the hit is a later segment's.
        if all(later) or not all(here or there for here, there in zip(found, later, strict=True)):
            return None
        shift = len(row.text)
        spans = sorted([*chain(*found), *((a + shift, b + shift) for a, b in chain(*later))])
    fields = {key: getattr(row, key) for key in ("recording", "name", "language", "start", "text")}
    return fields | {"pieces": _pieces(whole[: max(len(row.text), spans[-1][1])], spans)}


def _pieces(text: str, spans: Sequence[Span]) -> list[str]:
    """The text, cut so that every second piece is a match."""
    edges = [0]
    for start, end in spans:
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]
