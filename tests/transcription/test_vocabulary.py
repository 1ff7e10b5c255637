"""Hotwords, replacements and Chinese scripts."""

import random
import string

import pytest
from opencc import OpenCC

import harken
from helpers import check_result, clip, load_samples, longest_in, normalise, text_of, words_of
from streaming import confirmed, play, transcript


def made_up_terms(count):
    chance = random.Random(0)
    return ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(count)]


@pytest.fixture(scope="module")
def stew(speech):
    return speech / "formats" / "opus_48k.opus"


@pytest.mark.parametrize(
    "options",
    [
        {"hotwords": ["ladled", "flour-fattened sauce"]},
        {"hotwords": "ladled, flour-fattened"},
        {"hotwords": ["flour-fattened"], "beam_size": 3},
        {"hotwords": [*made_up_terms(9999), "flour-fattened"]},
    ],
)
def test_hotwords_choose_the_spelling(base, stew, options):
    assert "flour-fattened" not in base.transcribe(stew, **options | {"hotwords": None}).text
    assert "flour-fattened" in base.transcribe(stew, **options).text


def test_a_stream_takes_hotwords(base, stew):
    updates = play(base, load_samples(stew), 1, language="en", hotwords=["flour-fattened"])
    assert "flour-fattened" in confirmed(updates)


def test_terms_that_are_not_said_change_nothing(tiny):
    # Each starts like a word that is said, so it is tried and taken back.
    terms = [f"{word}qzx" for word in normalise(text_of("long")).split()]
    options = {"language": "en", "word_timestamps": True, "end": 28}
    plain = tiny.transcribe(clip("long"), **options)
    assert tiny.transcribe(clip("long"), hotwords=terms, **options) == plain


def test_hotwords_leave_the_probabilities_unbiased(base, stew):
    plain, biased = (
        base.transcribe(stew, hotwords=terms, word_timestamps=True)
        for terms in (None, ["flour-fattened"])
    )
    assert words_of(biased)[0].probability == words_of(plain)[0].probability
    (term,) = (word for word in words_of(biased) if "flour" in word.word)
    assert term.probability < 0.9


def test_drafts_do_not_change_what_hotwords_give(tiny):
    said = normalise(text_of("long")).split()
    chance = random.Random(1)
    terms = [word + chance.choice(["s", "ed", "y"]) for word in said if len(word) > 3]
    terms += ["glass", "blass", "Doctor"]
    options = {"language": "en", "word_timestamps": True, "end": 50}
    plain = tiny.transcribe(clip("long"), drafter=None, hotwords=terms, **options)
    assert plain.text != tiny.transcribe(clip("long"), **options).text
    for drafting in ({}, {"draft_text": text_of("long")}):
        assert tiny.transcribe(clip("long"), hotwords=terms, **drafting, **options) == plain


def test_hotwords_work_in_a_script_without_spaces(base, speech):
    samples = longest_in(speech, "zh")
    text = base.transcribe(samples, language="zh").text
    other = next(new for c in ("t2s", "s2t") if (new := OpenCC(c).convert(text)) != text)
    pairs = [other[i : i + 2] for i in range(len(text) - 1) if other[i : i + 2] not in text]
    biased = base.transcribe(samples, language="zh", hotwords=pairs).text
    assert any(pair in biased for pair in pairs)


@pytest.mark.parametrize("name", ["hotwords", "replacements"])
def test_too_many_terms_are_refused(tiny, name):
    terms = dict.fromkeys(made_up_terms(10_001), "x")
    with pytest.raises(harken.OptionError, match=f"{name} has 10001 entries; the limit is 10000"):
        tiny.transcribe(clip("a"), **{name: terms if name == "replacements" else ",".join(terms)})


@pytest.fixture(scope="module")
def spoken(base):
    return base.transcribe(clip("a"), word_timestamps=True)


def test_replacements_take_whole_words_in_any_case_and_keep_their_times(base, spoken):
    words = words_of(spoken)
    bare = [normalise(word.word) for word in words]
    longest = max(range(len(words)), key=lambda i: len(bare[i]))
    table = {bare[longest].upper(): "Zürich", bare[longest][:-1]: "no", "zürich": "again"}
    result = check_result(base.transcribe(clip("a"), word_timestamps=True, replacements=table))
    assert [(w.start, w.end) for w in words_of(result)] == [(w.start, w.end) for w in words]
    assert result.text.lower() == spoken.text.lower().replace(bare[longest], "zürich")
    assert base.transcribe(clip("a"), replacements=table).text == result.text


@pytest.mark.parametrize("new", ["one", "one two three four", ""])
def test_a_phrase_is_replaced_in_files_and_streams(base, spoken, new):
    words = words_of(spoken)
    old = "".join(word.word for word in words[1:4])
    options = {"language": "en", "replacements": {old: new}}
    expected = spoken.text.replace(old, f" {new}".rstrip())
    result = check_result(base.transcribe(clip("a"), word_timestamps=True, **options))
    assert result.text == expected
    if new:
        fresh = words_of(result)[1 : 1 + len(new.split())]
        assert (fresh[0].start, fresh[-1].end) == (words[1].start, words[3].end)
    assert normalise(confirmed(play(base, clip("a"), 0.3, **options))) == normalise(expected)


def test_a_stream_replaces_a_phrase_whose_end_starts_another(base):
    table = {"children walked": "XX", "walked zzz": "YY"}
    assert "XX" in confirmed(play(base, clip("a"), 0.3, language="en", replacements=table))


def test_deleting_a_sentences_last_word_leaves_its_stop(base, spoken):
    last = normalise(spoken.text).split()[-1]
    result = base.transcribe(clip("a"), replacements={last: ""})
    assert result.text == spoken.text.replace(f" {last}", "")


def test_replaced_text_can_be_given_speakers(base, spoken):
    table = {word.word: "New York" for word in words_of(spoken)[::3]}
    result = base.transcribe(clip("a"), word_timestamps=True, replacements=table)
    assert base.label_speakers(clip("a"), result, speakers=1).text == result.text


@pytest.mark.parametrize(
    ("locale", "conversion"),
    [("zh-CN", "t2s"), ("zh-Hans-HK", "t2s"), ("zh_TW", "s2tw"), ("ZH-hant", "s2t")],
)
def test_a_locale_picks_the_script(base, speech, locale, conversion):
    samples = longest_in(speech, "zh")
    # The prompt leads the model to the other script.
    prompt = "這是繁體中文的句子。" if conversion == "t2s" else "这是简体中文的句子。"
    options = {"initial_prompt": prompt, "word_timestamps": True}
    plain = base.transcribe(samples, language="zh", **options)
    result = check_result(base.transcribe(samples, language=locale, **options))
    assert plain.text != result.text == OpenCC(conversion).convert(plain.text)
    assert (result.language, result.segments[-1].end) == ("zh", plain.segments[-1].end)


def test_a_stream_writes_the_locales_script(base, speech):
    samples = longest_in(speech, "zh")
    simplified, traditional = (
        transcript(play(base, samples, 1, language=locale)).text for locale in ("zh-CN", "zh-TW")
    )
    assert simplified != traditional
    assert OpenCC("t2s").convert(traditional) == simplified
