"""Error rates and loop counts, on text normalised as in the Whisper paper."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer  # type: ignore[import-untyped]
from whisper_normalizer.english import EnglishTextNormalizer  # type: ignore[import-untyped]

# These put no spaces between words or, in Korean, place them too freely to be scored. The
# normaliser also turns their punctuation into spaces, which must not count as errors.
_UNSPACED = frozenset({"bo", "ja", "km", "ko", "lo", "my", "th", "yue", "zh"})

# The paper's normaliser drops combining marks, which are the vowels of Indic scripts and Thai.
_normalise_basic = BasicTextNormalizer(preserve_marks=True)
_normalise_english = EnglishTextNormalizer()
# The package adds these rules to Whisper's. The first makes "the cause" into "the because".
for _word in ("cause", "dunno", "kinda", "sorta"):
    _normalise_english.replacers.pop(rf"\b{_word}\b", None)
# What word processors and web pages put into references. The normalisers would keep the invisible
# ones as part of a word, and split "don't" at a curly apostrophe.
_TYPESETTING = str.maketrans("\u2019", "'", "\0\u00ad\u200b\ufeff")


@dataclass(frozen=True)
class Errors:
    """The edits that turn a reference of `length` units into a hypothesis.

    Add them up, as in `sum(errors, Errors())`, for the rate of a whole set.
    """

    substitutions: int = 0
    insertions: int = 0
    deletions: int = 0
    length: int = 0

    @property
    def total(self) -> int:
        return self.substitutions + self.insertions + self.deletions

    @property
    def rate(self) -> float:
        """Edits per reference unit; for an empty reference, the number of insertions."""
        return self.total / max(self.length, 1)

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            self.substitutions + other.substitutions,
            self.insertions + other.insertions,
            self.deletions + other.deletions,
            self.length + other.length,
        )


def is_scored_by_character(language: str) -> bool:
    return language in _UNSPACED


def words(text: str, language: str = "en") -> list[str]:
    """The normalised words of `text`; in a language without spaces, its characters."""
    if language in _UNSPACED:
        return _characters(text, language)
    text = text.translate(_TYPESETTING)
    normalised: str = _normalise_english(text) if language == "en" else _normalise_basic(text)
    # The English normaliser leaves one dot of an ellipsis standing, and that is no word.
    return [word for word in normalised.split() if word.strip(".")]


def word_errors(reference: str, hypothesis: str, language: str = "en") -> Errors:
    return _errors(words(reference, language), words(hypothesis, language))


def character_errors(reference: str, hypothesis: str, language: str = "en") -> Errors:
    """Errors in spelling, ignoring case and punctuation. Spaces count where they part words."""
    return _errors(_characters(reference, language), _characters(hypothesis, language))


def japanese_words(text: str) -> list[str]:
    """Segment with MeCab, after removing spaces and punctuation, which could move a boundary."""
    return _mecab()("".join(filter(str.isprintable, _characters(text, "ja")))).split()


def japanese_word_errors(reference: str, hypothesis: str) -> Errors:
    return _errors(japanese_words(reference), japanese_words(hypothesis))


def repeated_ngrams(text: str, language: str = "en", n: int = 5) -> int:
    """How many runs of `n` words repeat an earlier run: the mark of a decoding loop."""
    units = words(text, language)
    ngrams = [tuple(units[first : first + n]) for first in range(len(units) - n + 1)]
    return len(ngrams) - len(set(ngrams))


def align(
    reference: Sequence[str], hypothesis: Sequence[str]
) -> list[tuple[int | None, int | None]]:
    """Pair the indices of two sequences, in order, with the fewest edits.

    An insertion has None for its reference index, and a deletion for its hypothesis index.
    """
    pairs: list[tuple[int | None, int | None]] = []
    for chunk in _compare(reference, hypothesis).alignments[0]:
        said = range(chunk.ref_start_idx, chunk.ref_end_idx)
        heard = range(chunk.hyp_start_idx, chunk.hyp_end_idx)
        if chunk.type == "insert":
            pairs += [(None, index) for index in heard]
        elif chunk.type == "delete":
            pairs += [(index, None) for index in said]
        else:
            pairs += zip(said, heard, strict=True)
    return pairs


@cache
def _mecab() -> Callable[[str], str]:
    import unidic_lite  # type: ignore[import-untyped]
    from fugashi import GenericTagger  # type: ignore[import-untyped]

    # Name the dictionary explicitly, since another installed one would give other scores.
    folder = unidic_lite.DICDIR
    tagger = GenericTagger(shlex.join(["-Owakati", "-d", folder, "-r", f"{folder}/mecabrc"]))
    return lambda text: str(tagger.parse(text))


def _characters(text: str, language: str) -> list[str]:
    separator = "" if language in _UNSPACED else " "
    return list(separator.join(_normalise_basic(text.translate(_TYPESETTING)).split()))


def _errors(reference: Sequence[str], hypothesis: Sequence[str]) -> Errors:
    edits = _compare(reference, hypothesis)
    return Errors(edits.substitutions, edits.insertions, edits.deletions, len(reference))


def _compare(reference: Sequence[str], hypothesis: Sequence[str]) -> jiwer.WordOutput:
    # jiwer splits its input at spaces, and a unit here may be a space, so pass numbers.
    numbers = {unit: str(number) for number, unit in enumerate([*reference, *hypothesis])}
    return jiwer.process_words(
        " ".join(numbers[unit] for unit in reference),
        " ".join(numbers[unit] for unit in hypothesis),
    )
