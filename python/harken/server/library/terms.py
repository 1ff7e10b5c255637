"""Cuts text into the words that search compares, so both databases give the same hits."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex
import snowballstemmer

from harken._core import UNSPACED, language_name

# A Korean word takes its particles without a space, so it is searched letter by letter too.
_SINGLE = rf"[[[{UNSPACED}]&&\p{{L}}--\p{{Latin}}]\p{{Hangul}}]"
_TOKEN = regex.compile(rf"(?V1)({_SINGLE}[\p{{M}}ﾞﾟ]*)|[[\p{{L}}\p{{M}}\p{{N}}]--{_SINGLE}]+")
# The accents of Latin and Greek letters, and the dots of the Russian yo.
_ACCENTS = regex.compile("(?<=[a-z\u03b1-\u03c9\u0435])[\u0300-\u036f]+")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]")
_CYRILLIC = regex.compile(r"\p{Cyrillic}")
_LONGEST_TERM = 64
_STEMMERS = frozenset(snowballstemmer.algorithms())


class Token(NamedTuple):
    term: str
    start: int
    end: int
    is_character: bool  # of a script without spaces


def tokens(text: str) -> list[Token]:
    found = (Token(_term(m[0]), m.start(), m.end(), bool(m[1])) for m in _TOKEN.finditer(text))
    return [token for token in found if token.term]


def folded(text: str) -> str:
    """Without case or accents."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


@lru_cache(1 << 17)
def stem(term: str, language: str | None) -> str:
    """Tagged with its stemmer, since one language's stem may be another's word.

    The tag's first character keeps a search for "english" from matching every stem as a prefix.

    Some models name no language, and any transcript may quote English, hence the defaults.
    """
    stemmer = language_name(language or "")
    if _CYRILLIC.match(term):
        stemmer = "serbian" if language == "sr" else "russian"
    elif stemmer not in _STEMMERS or language == "ru":
        stemmer = "english"
    return f"·{stemmer}·{snowballstemmer.stemmer(stemmer).stemWord(term)}"


@lru_cache(1 << 17)
def _term(word: str) -> str:
    return _NOT_LETTERS.sub("", folded(word))[:_LONGEST_TERM]
