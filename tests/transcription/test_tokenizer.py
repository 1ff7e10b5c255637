import itertools
import random

import pytest

from checkpoints import tiny_tokenizer
from harken._core import inspection

PIECES = [
    *[
        "Hello",
        "world",
        "don't",
        "I'LL",
        "we've",
        "'s",
        "'",
        "naïve",
        "e\u0301",
        "1,234.50",
        "½",
        "٣",
    ],
    *[" ", "  ", "\n", "\t", "\r\n", "\u00a0", "\u3000", "\x1c", "...", "--", '"', "(", "」", "$"],
    *["привет", "你好世界", "こんにちは", "안녕하세요", "สวัสดี", "नमस्ते", "مرحبا", "鬱𠮷😀"],
]


def random_text(seed):
    generator = random.Random(seed)
    return "".join(generator.choices(PIECES, k=generator.randint(1, 12)))


def test_encoding_matches_the_checkpoints_tokenizer(tiny):
    for text in map(random_text, range(1000)):
        tokens = inspection.encode(tiny._core, text)
        assert tokens == tiny_tokenizer().encode(text, add_special_tokens=False).ids, repr(text)
        assert inspection.decode(tiny._core, tokens) == text


def test_text_that_looks_like_a_special_token_stays_text(tiny):
    text = "<|endoftext|><|ja|>"
    tokens = inspection.encode(tiny._core, text)
    assert max(tokens) < 50257
    assert inspection.decode(tiny._core, tokens) == text


def test_broken_characters_are_replaced_as_in_the_checkpoints_tokenizer(tiny):
    generator = random.Random(0)
    for _ in range(2000):
        tokens = generator.choices(range(256), k=generator.randint(1, 8))  # single bytes
        assert inspection.decode(tiny._core, tokens) == tiny_tokenizer().decode(tokens)
        assert "".join(inspection.words(tiny._core, tokens)) == tiny_tokenizer().decode(tokens)


def test_words_never_break_a_character(tiny):
    for text in itertools.chain(["鬱𠮷😀"], map(random_text, range(300))):
        words = inspection.words(tiny._core, inspection.encode(tiny._core, text))
        assert "".join(words) == text
        assert "\ufffd" not in "".join(words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (' He said, "it\'s well-known."', [" He", " said,", " \"it's", ' well-known."']),
        (" - It costs $4.50 ...", [" - It", " costs", " $4.50 ..."]),
        (" ¿Qué tal?", [" ¿Qué", " tal?"]),
        ("鬱「𠮷」。", ["鬱", "「𠮷」。"]),
        (" 안녕 세상", [" 안녕", " 세상"]),
        ("...", ["..."]),
    ],
)
def test_punctuation_goes_with_its_word(tiny, text, words):
    assert inspection.words(tiny._core, inspection.encode(tiny._core, text)) == words


def test_every_form_of_a_letter_is_folded_to_the_same():
    for letter in map(chr, [*range(0xD800), *range(0x10400, 0x10450)]):
        forms = {form for form in (letter, letter.lower(), letter.casefold()) if len(form) == 1}
        assert len(set(map(inspection.fold_case, forms))) == 1, letter
    assert "".join(map(inspection.fold_case, "İıIςЁǄ7")) == "iiiσёǆ7"
