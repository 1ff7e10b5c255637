"""Scores against values worked out by hand, and against other implementations."""

import json
import random
from pathlib import Path

import kaldialign
import numpy as np
import pytest

from harken.evaluate.bootstrap import interval, resampled_rates
from harken.evaluate.scoring import (
    Errors,
    align,
    character_errors,
    japanese_word_errors,
    japanese_words,
    repeated_ngrams,
    word_errors,
    words,
)
from helpers import recorded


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


def test_typesetting_is_no_error():
    pasted = "I don\u2019t\u00a0under\u00adstand\u200b"
    assert word_errors(pasted, "I do not understand") == Errors(length=4)
    assert character_errors("你\u200b好", "你好", "zh") == Errors(length=2)


def test_japanese_words_are_mecabs():
    assert japanese_words("私は東京に行きます。") == ["私", "は", "東京", "に", "行き", "ます"]
    errors = japanese_word_errors("私は東京に行きます。", "私は、大阪に 行き ます")
    assert errors == Errors(substitutions=1, length=6)
    assert japanese_word_errors("東\ud800京", "") == Errors(deletions=1, length=1)


def test_edits_agree_with_kaldi():
    choose = random.Random(0)
    for _ in range(300):
        said, heard = (choose.choices("bcdf", k=choose.randint(1, 12)) for _ in range(2))
        ours = word_errors(" ".join(said), " ".join(heard), "de")
        theirs = kaldialign.edit_distance(said, heard)
        # Equally short alignments may trade two substitutions for an insertion and a deletion.
        assert ours.total == theirs["total"]
        assert ours.insertions - ours.deletions == theirs["ins"] - theirs["del"]


def test_english_is_normalised_as_transformers_does_it(speech):
    from huggingface_hub import hf_hub_download
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    spellings = Path(hf_hub_download("openai/whisper-tiny", "normalizer.json")).read_bytes()
    reference = EnglishTextNormalizer(json.loads(spellings))
    texts = [row["text"] for row in recorded(speech, "short")]
    for text in [*texts, "I dunno, it's kinda the cause, sorta: Dr. Grey's $20.50"]:
        assert words(text) == reference(text).split()


def simulated_set(clips=200):
    random = np.random.default_rng(1)
    lengths = random.integers(3, 40, clips)
    errors = random.binomial(lengths, random.beta(1, 8, clips))
    return errors, errors + random.binomial(1, 0.1, clips), lengths


def test_intervals_agree_with_the_delta_method():
    first, second, lengths = simulated_set()
    draws = resampled_rates(np.column_stack([first, second]), lengths, range(len(lengths)))
    for errors, rates in ((first, draws[:, 0]), (second - first, draws[:, 1] - draws[:, 0])):
        rate = errors.sum() / lengths.sum()
        margin = 1.96 * np.linalg.norm(errors - rate * lengths) / lengths.sum()
        assert interval(rates) == pytest.approx([rate - margin, rate + margin], abs=0.1 * margin)
    # Pairing finds a difference that the two intervals, which overlap, would hide.
    assert interval(draws[:, 1])[0] < interval(draws[:, 0])[1]
    assert interval(draws[:, 1] - draws[:, 0])[0] > 0


def test_copies_within_a_group_add_no_certainty():
    errors, _, lengths = simulated_set(40)
    once = resampled_rates(errors, lengths, range(40))
    copies = resampled_rates(np.tile(errors, 4), np.tile(lengths, 4), [*range(40)] * 4)
    assert interval(copies) == pytest.approx(interval(once))


def test_too_little_gives_no_interval():
    assert interval(resampled_rates([1, 2], [5, 5], range(2))) is None
    assert interval(resampled_rates([1] * 9, [0] * 9, range(9))) is None
