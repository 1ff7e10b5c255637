"""Subtitles that are cut for reading, read back by independent parsers."""

import random
import re
import unicodedata
import warnings
from dataclasses import replace

import numpy as np
import pysubs2
import pytest
import srt

from harken import OptionError, Segment, Transcript, Word
from harken._core import inspection
from harken.writers import render
from helpers import load_samples, recorded
from subtitle_rules import faults, width

BROADCAST = {"subtitle_style": "broadcast"}
WORDS = "the of a to and we it revenue quarter growth, customers expected. internationally yes?"


def spoken(pieces, start=0.0, pace=0.3, language="en", speaker=None):
    words = tuple(
        Word(text, round(start + pace * n, 3), round(start + pace * (n + 1), 3), 1.0, speaker)
        for n, text in enumerate(pieces)
    )
    text = "".join(pieces)
    return Segment(0, 0, start, words[-1].end, text, (), 0, 0, 1, 0, language, words, speaker)


def said(text, start=0.0, pace=0.3, speaker=None):
    return spoken([f" {word}" for word in text.split()], start, pace, speaker=speaker)


def transcript(*segments):
    text = "".join(segment.text for segment in segments)
    return Transcript(text, segments[0].language, segments[-1].end, segments)


def broadcast(result, language):
    """The file, once it has passed the check, and its warnings have counted the fast cues."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        text = render(result, "srt", **BROADCAST)
    found = faults(text, language)
    messages = [str(warning.message) for warning in caught]
    counted = sum(int(message.split()[0]) for message in messages if "delay" not in message)
    assert counted == found.pop("fast", 0)
    assert not found
    return text


@pytest.mark.parametrize("seed", range(30))
def test_any_talk_meets_the_limits_and_loses_no_word(seed):
    draw, clock, segments = random.Random(seed), 0.0, []
    for _ in range(25):
        text = " ".join(draw.choices(WORDS.split(), k=draw.choice([1, 2, 6, 30])))
        speaker = draw.choice(["Ada", "Ada", "Grace Hopper"]) if seed % 2 else None
        segments.append(said(text, clock, draw.uniform(0.15, 0.7), speaker))
        clock = segments[-1].end + draw.choice([0, 0.05, 0.4, 3])
    result = transcript(*segments)
    shown = " ".join(cue.content for cue in srt.parse(broadcast(result, "en")))
    assert re.sub(r"\[(Ada|Grace Hopper)\]:", "", shown).split() == result.text.split()
    with warnings.catch_warnings(action="ignore"):
        cues = result.cues(**BROADCAST, speaker_labels="none")
    speakers = [cue.speaker for cue in cues for _ in " ".join(cue.lines).split()]
    assert speakers == [word.speaker for segment in segments for word in segment.words]


def test_a_brief_cue_extends_into_silence_or_joins_its_neighbour():
    (alone,) = transcript(said("Great.", 5, 0.18)).cues(min_duration=1)
    assert (alone.start, alone.end) == (5, 6)
    result = transcript(said("Great.", 0, 0.18), said("Thank you all.", 0.2))
    assert [cue.lines for cue in result.cues(**BROADCAST)] == [("Great.", "Thank you all.")]


def test_lines_break_at_clauses_and_not_after_small_words():
    text = "When the quarter ended, we saw that this was one of the strongest years in the history"
    cues = transcript(said(f"{text} of the company, and a sign of things to come.")).cues(
        **BROADCAST
    )
    endings = [line.split()[-1] for cue in cues for line in cue.lines]
    assert "company," in endings
    assert not set(endings) & {"the", "a", "of", "in", "to"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [("names", ["[Ada]: Hi.", "[<\u2060i>Bob]: Yes."]), ("dashes", ["- Hi.", "- Yes."])],
)
def test_labels_mark_a_change_of_speaker(labels, expected):
    result = transcript(said("Hi.", 0, speaker="Ada"), said("Yes.", 2, speaker="<i>Bob"))
    cues = srt.parse(render(result, "srt", speaker_labels=labels))
    assert [cue.content for cue in cues] == expected


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ja", "私は 甘い 生活に どっぷり 浸かって、 気合いを 入れ直す ことが 難しい。"),
        ("zh", "我们 今天 讨论 世界 经济， 明天 继续 研究 历史 问题。"),
        ("th", "วัน นี้ อากาศ ดี มาก เรา จะ ไป เที่ยว ทะเล กับ ครอบครัว"),
    ],
)
def test_scripts_without_spaces_break_between_words(language, words):
    result = transcript(spoken(list(words.replace(" ", "")), language=language))
    edges = set(np.cumsum([len(word) for word in words.split()]))
    for columns in range(14, 28):
        lines = [x for cue in result.cues(**BROADCAST, max_line_width=columns) for x in cue.lines]
        assert "".join(lines) == result.text and max(map(width, lines)) <= columns
        assert set(np.cumsum([len(line) for line in lines])) <= edges, lines
        assert all(unicodedata.category(line[0]) not in ("Mn", "Po") for line in lines)


@pytest.mark.parametrize("word", ["किताबें", "مُدَرِّس", "שָׁלוֹם", "วัน"])
def test_combining_marks_take_no_column(word):
    result = transcript(said(f"{word} {word}"))
    fitting = 2 * width(word) + 1
    assert [len(result.cues(max_line_width=w)[0].lines) for w in (fitting, fitting - 1)] == [1, 2]


def test_sentences_end_within_quotes_and_brackets_but_not_at_abbreviations():
    ends = [
        "“Done.”",
        " (Done!)",
        "「帰る。」",
        "„Gut.“",
        "« Oui. »",
        " So did I.",
        " 5 ms.",
        " in 1984.",
    ]
    goes_on = ["Ms.", " with Prof.", " (e.g.", " i.e.", " John F.", " the U.S.", " “so”", "”", ""]
    assert [text for text in ends + goes_on if inspection.ends_sentence(text)] == ends


@pytest.mark.parametrize(
    "text",
    [
        "Das Treffen ist am 29. Juli.| Wir sprechen mit Dr. Müller über das 19. Jahrhundert.",
        "Es geht bis 3. März, vgl. Seite 4.| Das war 1984.| Mai und Juni waren kalt.",
        "Llegó el Sr. García.| Vive en la avda. Madrid.",
        "Přijel 29. července.| Mluvil Prof. Novák.",
        "Hij woont in de VS.| Nu måste jag dra.| Demande à ton prof.| Oui.",
        "Он живёт на ул. Ленина.| Это т.е. Москва.",
        "डॉ. शर्मा आए।| वे गए।",
        "وصل د. أحمد.| ثم غادر.",
    ],
)
def test_no_sentence_ends_at_an_ordinal_or_a_title(text):
    words = text.replace("|", "").split()
    marked = [
        word + "|" * inspection.ends_sentence(" ".join(words[: i + 1]), f" {words[i + 1]}")
        for i, word in enumerate(words[:-1])
    ]
    assert " ".join([*marked, words[-1]]) == text


@pytest.mark.parametrize(
    ("texts", "joined"),
    [
        ([" We met", "and left."], "We met and left."),
        (["他说“好”", "“走吧”"], "他说“好”“走吧”"),
        (["これは", "AIです"], "これはAIです"),
    ],
)
def test_segments_are_parted_by_a_space_if_their_script_has_them(texts, joined):
    result = transcript(*(spoken([text], 0.3 * n) for n, text in enumerate(texts)))
    assert [cue.lines for cue in result.cues(**BROADCAST)] == [(joined,)]
    assert render(result, "md").splitlines()[-1] == joined


def test_cues_that_fall_behind_their_speech_are_counted():
    result = transcript(*(said("Yes.", 0.6 * n, 0.5, "AB"[n % 2]) for n in range(30)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        cues = result.cues(**BROADCAST)
    late = sum(cue.start - 0.6 * n > 1 for n, cue in enumerate(cues))
    assert f"{late} of 30 subtitles exceed the delay of 1 s" in str(caught[-1].message)


@pytest.mark.parametrize("limit", [{"speaker_labels": "none"}, {"min_gap": 0.08}])
def test_segments_do_not_merge_without_need(limit):
    result = transcript(*(said("and so it goes on", 1.6 * n) for n in range(20)))
    assert [cue.lines for cue in result.cues(**limit)] == [("and so it goes on",)] * 20


def test_ass_keeps_the_broadcast_style_beside_other_options():
    result = transcript(said("and so it goes on " * 8, pace=0.4))
    assert render(result, "ass", speaker_labels="none") == render(result, "ass")


def test_a_segment_with_an_empty_list_of_words_is_shown():
    result = transcript(replace(said("One two six ten", 1, 1), words=()))
    cues = result.cues(max_line_width=8, max_line_count=1)
    assert [cue.lines for cue in cues] == [("One two",), ("six ten",)]
    assert (cues[0].start, cues[-1].end) == pytest.approx((1, 5))


def test_a_word_that_is_too_wide_stays_and_is_counted():
    with pytest.warns(UserWarning, match="1 of 1 subtitles exceed the width of 42"):
        (cue,) = transcript(said("x" * 50, pace=4)).cues(**BROADCAST)
    assert cue.lines == ("x" * 50,)


@pytest.mark.parametrize(
    "wrong",
    [
        {"subtitle_style": "cinema"},
        {"min_gap": -1},
        {"max_reading_speed": 0},
        {"speaker_labels": "colours"},
        {"min_duration": 9, "max_duration": 7},
        {"minimum_gap": 1},
    ],
)
def test_a_wrong_limit_is_named(wrong):
    with pytest.raises(OptionError, match=next(iter(wrong))):
        render(transcript(said("Hello.")), "srt", **wrong)


def test_ass_highlights_each_word_when_it_is_spoken_and_text_stays_text():
    segment = said("One {\\an8}two three\\Nfour.", 2, 0.5, speaker="Ada, the host")
    (event,) = pysubs2.SSAFile.from_string(render(transcript(segment), "ass"))
    assert event.name.split() == ["Ada", "the", "host"]
    assert set(re.findall(r"\{\\(\D+)", event.text)) == {"k"}
    assert "three\\\u2060Nfour." in event.text
    clock, starts = event.start, {}
    for hundredths, text in re.findall(r"\{\\k(\d+)\}([^{]*)", event.text):
        starts[text[-3:]] = clock
        clock += 10 * int(hundredths)
    assert [starts["One"], starts["two"], starts["ur."]] == [2000, 2500, 3000]


@pytest.mark.parametrize(
    ("name", "language", "options"),
    [("earnings", "en", {}), ("calls", "en", {"speakers": "channels"}), ("languages", "ja", {})],
)
def test_recorded_speech_passes_a_broadcasters_check(tiny, speech, name, language, options):
    rows = recorded(speech, name, language)
    audio = rows[0]["path"]
    if language == "ja":
        audio = np.concatenate([load_samples(row["path"]) for row in rows[:15]])
    result = tiny.transcribe(audio, language=language, word_timestamps=True, end=90, **options)
    assert len(list(srt.parse(broadcast(result, language)))) > 10
