"""Each format is read back by an independent parser."""

import csv
import html
import io
import json
import os
import random
import re
import stat
from dataclasses import replace
from datetime import timedelta

import pytest
import srt
import webvtt

from harken.errors import OptionError
from harken.results import DroppedRange, Segment, SpeakerTurn, Transcript, Word
from harken.writers import FORMATS, render, write

AWKWARD = ' She said "a < b & c" \\ and\ttabbed,\n\nthen --> left.'


def segment(start, end, text, **fields):
    return Segment(0, 0, start, end, text, (50364, 400), 0.0, -0.25, 1.5, 0.01, "en", **fields)


def transcript(*segments):
    segments = tuple(replace(s, id=index) for index, s in enumerate(segments))
    turns = tuple(SpeakerTurn(s.start, s.end, s.speaker) for s in segments if s.speaker)
    duration = segments[-1].end if segments else 0.0
    return Transcript("".join(s.text for s in segments), "en", duration, segments, turns=turns)


def read_srt(text):
    cues = list(srt.parse(text))
    assert [cue.index for cue in cues] == list(range(1, len(cues) + 1))
    unit = timedelta(milliseconds=1)
    return [(cue.start // unit, cue.end // unit, cue.content) for cue in cues]


def read_vtt(text):
    def milliseconds(time):
        hours, minutes, seconds, rest = time.to_tuple()
        return ((hours * 60 + minutes) * 60 + seconds) * 1000 + rest

    return [
        (milliseconds(cue.start_time), milliseconds(cue.end_time), html.unescape(cue.text))
        for cue in webvtt.from_string(text)
    ]


def read_tsv(text):
    rows = csv.DictReader(io.StringIO(text, newline=""), dialect="excel-tab", strict=True)
    return [(int(row["start"]), int(row["end"]), row["text"]) for row in rows]


def read_json(text):
    return json.loads(text, parse_constant=pytest.fail)


PLAIN = transcript(segment(0, 2.5, " Hello there."), segment(3599.5, 3725.042, " Goodbye."))
TALK = transcript(
    segment(0, 1.25, " Hello.", speaker="SPEAKER_00"), segment(2, 3, " Hi.", speaker="SPEAKER_01")
)


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("txt", "Hello there.\nGoodbye.\n"),
        (
            "srt",
            (
                "1\n00:00:00,000 --> 00:00:02,500\nHello there.\n\n"
                "2\n00:59:59,500 --> 01:02:05,042\nGoodbye.\n\n"
            ),
        ),
        (
            "vtt",
            (
                "WEBVTT\n\n00:00.000 --> 00:02.500\nHello there.\n\n"
                "59:59.500 --> 01:02:05.042\nGoodbye.\n\n"
            ),
        ),
        ("tsv", "start\tend\ttext\n0\t2500\tHello there.\n3599500\t3725042\tGoodbye.\n"),
    ],
)
def test_the_layouts_are_whispers(format, expected):
    assert render(PLAIN, format) == expected


def test_json_has_whispers_fields_and_only_what_was_asked_for():
    document = read_json(render(PLAIN, "json"))
    assert list(document) == ["text", "segments", "language", "duration", "warnings", "dropped"]
    assert (document["text"], document["language"]) == (" Hello there. Goodbye.", "en")
    assert document["segments"][0] == {
        "id": 0,
        "seek": 0,
        "start": 0,
        "end": 2.5,
        "text": " Hello there.",
        "tokens": [50364, 400],
        "temperature": 0,
        "avg_logprob": -0.25,
        "compression_ratio": 1.5,
        "no_speech_prob": 0.01,
        "language": "en",
    }


def test_json_holds_words_and_losses():
    result = replace(
        transcript(segment(0, 1, " 音声", words=(Word(" 音声", 0.1, 0.9, 0.5),))),
        warnings=("cut off",),
        dropped=(DroppedRange(0.9, 1, "a loop"),),
    )
    text = render(result, "json")
    document = read_json(text)
    assert "音声" in text
    assert document["segments"][0]["words"] == [
        {"word": " 音声", "start": 0.1, "end": 0.9, "probability": 0.5}
    ]
    assert document["warnings"] == ["cut off"]
    assert document["dropped"] == [{"start": 0.9, "end": 1, "reason": "a loop"}]


def test_json_has_null_for_a_score_that_is_not_finite():
    result = transcript(replace(segment(0, 1, " Hm."), avg_logprob=float("-inf")))
    assert read_json(render(result, "json"))["segments"][0]["avg_logprob"] is None


def test_an_empty_transcript_is_well_formed():
    empty = Transcript("", None, 5.0, ())
    assert render(empty, "txt") == render(empty, "srt") == render(empty, "rttm") == ""
    assert render(empty, "vtt") == "WEBVTT\n\n"
    assert render(empty, "tsv") == "start\tend\ttext\n"
    assert read_json(render(empty, "json"))["language"] is None


def test_speakers_show_in_every_format():
    assert render(TALK, "txt") == "[SPEAKER_00]: Hello.\n[SPEAKER_01]: Hi.\n"
    assert read_srt(render(TALK, "srt"))[1] == (2000, 3000, "[SPEAKER_01]: Hi.")
    assert [(cue.voice, cue.text) for cue in webvtt.from_string(render(TALK, "vtt"))] == [
        ("SPEAKER_00", "Hello."),
        ("SPEAKER_01", "Hi."),
    ]
    assert render(TALK, "tsv").startswith(
        "start\tend\ttext\tspeaker\n0\t1250\tHello.\tSPEAKER_00\n"
    )
    document = read_json(render(TALK, "json"))
    assert document["segments"][1]["speaker"] == document["turns"][1]["speaker"] == "SPEAKER_01"
    assert render(TALK, "rttm", name="team call") == (
        "SPEAKER team_call 1 0.000 1.250 <NA> <NA> SPEAKER_00 <NA> <NA>\n"
        "SPEAKER team_call 1 2.000 1.000 <NA> <NA> SPEAKER_01 <NA> <NA>\n"
    )


def test_awkward_text_and_times_are_read_back():
    result = transcript(segment(59.9996, 3599.9996, AWKWARD), segment(36000, 36001, " Next."))
    flat = 'She said "a < b & c" \\ and tabbed, then --> left.'
    last = (36_000_000, 36_001_000, "Next.")
    assert render(result, "txt") == f"{flat}\nNext.\n"
    assert read_tsv(render(result, "tsv")) == [(60_000, 3_600_000, flat), last]
    assert read_vtt(render(result, "vtt")) == [(60_000, 3_600_000, flat), last]
    assert read_srt(render(result, "srt")) == [(60_000, 3_600_000, flat.replace("-->", "->")), last]
    assert "00:01:00,000 --> 01:00:00,000" in render(result, "srt")
    assert read_json(render(result, "json"))["segments"][0]["text"] == AWKWARD


def test_markup_stays_text_in_subtitles():
    text = "{\\an8}Use <i> and </b> or &amp;"
    result = transcript(segment(0, 1, text))
    assert read_vtt(render(result, "vtt")) == [(0, 1000, text)]
    ((_, _, shown),) = read_srt(render(result, "srt"))
    assert not re.search(r"</?[a-z]|\{\\", shown)
    assert shown.replace("\u2060", "") == text


@pytest.mark.parametrize("text", ["=1+1", "+44 20", "- Yes.", "@home", "\t=1+1"])
def test_a_spreadsheet_finds_no_formula(text):
    assert read_tsv(render(transcript(segment(0, 1, text)), "tsv"))[0][2] == "'" + text.strip()


@pytest.mark.parametrize("text", ['"=1+1"', '"Never closed', '"Yes," he said.'])
def test_an_opening_quote_stays_in_its_cell(text):
    result = transcript(segment(0, 1, text), segment(1, 2, " Next."))
    assert read_tsv(render(result, "tsv")) == [(0, 1000, text), (1000, 2000, "Next.")]


def test_every_character_is_kept_on_one_line_and_trimmed_as_python_would():
    for character in map(chr, [*range(0x3100), 0xDCE9, 0xFEFF, 0x1F600]):
        text = f"{character} a{character}{character}b {character}"
        expected = re.sub("[\x00-\x1f\x85\u2028\u2029]+", " ", text).strip()
        assert render(transcript(segment(0, 1, text)), "txt") == expected + "\n"


def test_a_segment_without_text_gives_no_cue():
    result = transcript(segment(0, 1, " "), segment(1, 2, " Next."))
    assert read_srt(render(result, "srt")) == [(1000, 2000, "Next.")]
    assert read_vtt(render(result, "vtt")) == [(1000, 2000, "Next.")]


PIECES = [
    *"\"'\\\t\n\r\0<>&-=,; \x85\u2028",
    *["\n\n", "-->", "--->", "<b>", "&lt;", "NOTE", "12", "00:00:01,000 --> 00:00:02,000"],
    *["word", "é", "鬱𠮷😀", "مرحبا"],
]


def visible(text):
    return re.sub(r"[\s\0\u2060]", "", text)


@pytest.mark.parametrize("seed", range(25))
def test_random_transcripts_are_read_back(seed):
    draw = random.Random(seed)
    times = sorted(draw.randrange(10 ** draw.randint(3, 8)) for _ in range(40))
    spans = list(zip(times[::2], times[1::2], strict=True))
    texts = ["".join(draw.choices(PIECES, k=draw.randint(0, 8))) + "." for _ in spans]
    result = transcript(
        *(segment(a / 1000, b / 1000, text) for (a, b), text in zip(spans, texts, strict=True))
    )

    assert [s["text"] for s in read_json(render(result, "json"))["segments"]] == texts
    assert list(map(visible, render(result, "txt").splitlines())) == list(map(visible, texts))
    for format, read, as_stored in [
        ("vtt", read_vtt, lambda text: text),
        ("srt", read_srt, lambda text: re.sub("-+>", ">", text)),
        ("tsv", read_tsv, lambda text: text.lstrip("'")),
    ]:
        cues = read(render(result, format))
        assert [cue[:2] for cue in cues] == spans, format
        assert [as_stored(visible(cue[2])) for cue in cues] == [
            as_stored(visible(text)) for text in texts
        ], format


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "docx"])
def test_a_file_is_utf8_in_the_format_of_its_extension(format, tmp_path):
    result = transcript(segment(0, 1, " Données 音声", speaker="SPEAKER_00"))
    path = tmp_path / f"é 1.{format}"
    write(result, path)
    parse = json.loads if format == "json" else str  # a file is indented
    assert parse(path.read_bytes().decode()) == parse(render(result, format, name="é 1"))
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").touch()
    write(PLAIN, tmp_path / "talk.txt")
    assert len({stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    path = tmp_path / "talk.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        write(PLAIN, path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(OptionError, match=r"srt.*'pdf'"):
        write(PLAIN, tmp_path / "talk.pdf")
    assert list(tmp_path.iterdir()) == []
