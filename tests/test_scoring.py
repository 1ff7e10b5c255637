"""Scores whose values can be worked out by hand."""

import pytest

from harken.evaluate.scoring import (
    Errors,
    align,
    character_errors,
    repeated_ngrams,
    word_errors,
    words,
)


def test_word_errors_are_told_apart():
    errors = word_errors("the cat sat on the red mat today", "the dog sat on the mat today at noon")
    assert errors == Errors(substitutions=1, insertions=2, deletions=1, length=8)
    assert errors.rate == 0.5


def test_english_is_normalised_for_titles_contractions_numbers_and_spelling():
    said = "MISTER GREEN DOES NOT OWN TWENTY TWO COLOURS"
    assert word_errors(said, " Mr. Green doesn't own 22 colors.") == Errors(length=7)


def test_other_languages_keep_their_accents_and_escape_the_english_rules():
    # "um" is a filler in English, and a preposition in German.
    assert words("Schön, um acht!", "de") == ["schön", "um", "acht"]
    assert word_errors("schön", "schon", "de") == Errors(substitutions=1, length=1)


def test_a_set_is_weighted_by_its_words():
    clips = [word_errors("red", "bed"), word_errors("the sky is blue", "the sky is blue")]
    assert sum(clips, Errors()) == Errors(substitutions=1, length=5)
    assert sum(clips, Errors()).rate == 0.2


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected", "rate"),
    [
        ("good morning", "", Errors(deletions=2, length=2), 1),
        ("", "thanks for watching", Errors(insertions=3), 3),
        ("", "...", Errors(), 0),
    ],
)
def test_either_text_may_be_empty(reference, hypothesis, expected, rate):
    assert word_errors(reference, hypothesis) == expected
    assert expected.rate == rate


def test_character_errors():
    errors = character_errors("Kitten!", " sitting")
    assert errors == Errors(substitutions=2, insertions=1, length=6)


def test_spaces_count_where_they_part_words():
    assert character_errors("so  viel.", "soviel", "de") == Errors(deletions=1, length=7)


@pytest.mark.parametrize(
    ("language", "reference", "hypothesis", "length"),
    [
        ("ja", "はい、そうです。", "はいそうです", 6),
        ("zh", "你好。世界", "你好世界", 4),
        ("ko", "할 수 있다", "할수 있다.", 4),
    ],
)
def test_spaces_and_punctuation_are_free_elsewhere(language, reference, hypothesis, length):
    assert character_errors(reference, hypothesis, language) == Errors(length=length)
    assert word_errors(reference, hypothesis, language) == Errors(length=length)


def test_vowel_signs_are_scored():
    assert character_errors("दिन", "दान", "hi") == Errors(substitutions=1, length=3)


@pytest.mark.parametrize(
    ("text", "language", "repeats"),
    [
        ("", "en", 0),
        ("no no no no no", "en", 0),
        ("no no no no no no no", "en", 2),
        ("We went to the shop. We went to the park.", "en", 0),
        ("We went to the shop. We went to the shop!", "en", 1),
        ("ありがとう。ありがとう。ありがとう。", "ja", 6),
    ],
)
def test_repeated_five_grams(text, language, repeats):
    assert repeated_ngrams(text, language) == repeats


def test_alignment_pairs_indices_in_order():
    pairs = align(list("abcdefg"), list("acdxfgh"))
    assert pairs == [(0, 0), (1, None), (2, 1), (3, 2), (4, 3), (5, 4), (6, 5), (None, 6)]


def test_alignment_with_nothing():
    assert align(["a"], []) == [(0, None)]
    assert align([], ["a"]) == [(None, 0)]
    assert align([], []) == []
