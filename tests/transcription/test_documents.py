"""Documents, and transcripts that are read back and converted."""

import json
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from harken import DroppedRange, OptionError, Segment, SpeakerTurn, Transcript
from harken.cli import main
from harken.writers import FORMATS, render, write
from helpers import check_result, clip_path

MARKUP = "# 1. *a* _b_ `c` <i>d</i> [e](f) ![g](h) &amp; \\ | ~~i~~"


def segment(start, text, speaker=None):
    return Segment(0, 0, start, start + 2, text, (), 0, -0.2, 1, 0, "en", speaker=speaker)


def transcript(*segments):
    turns = tuple(SpeakerTurn(s.start, s.end, s.speaker) for s in segments if s.speaker)
    text = "".join(s.text for s in segments)
    return Transcript(text, "en", segments[-1].end, segments, turns=turns)


TALK = transcript(
    segment(0, " Hello.", "SPEAKER_00"),
    segment(2.1, " How are you?", "SPEAKER_00"),
    segment(4.2, " Well.", "SPEAKER_01"),
    segment(3725, " Goodbye.", "SPEAKER_01"),
)


def read_paragraphs(path):
    if path.suffix == ".md":
        tokens = MarkdownIt().enable("strikethrough").parse(path.read_text(encoding="utf-8"))
        return ["".join(c.content for c in t.children) for t in tokens if t.type == "inline"]
    with zipfile.ZipFile(path) as archive:
        root = ElementTree.fromstring(archive.read("word/document.xml"))
    return [" ".join("".join(p.itertext()).split()) for p in root.findall(".//{*}p")]


@pytest.mark.parametrize("format", ["md", "docx"])
def test_paragraphs_end_at_pauses_and_changes_of_speaker(tmp_path, format):
    write(TALK, path := tmp_path / f"talk.{format}", paragraph_times=True)
    assert read_paragraphs(path) == [
        "talk",
        "00:00:00 SPEAKER_00: Hello. How are you?",
        "00:00:04 SPEAKER_01: Well.",
        "01:02:05 Goodbye.",
    ]


@pytest.mark.parametrize("format", ["md", "docx"])
@pytest.mark.parametrize("text", [MARKUP, "1. one", "- two", "+ three", "===", "> four"])
def test_text_stays_text_in_documents(tmp_path, format, text):
    result = transcript(segment(0, text), segment(9, f"\0{text}", speaker=text))
    write(result, path := tmp_path / f"talk.{format}", title=text)
    assert read_paragraphs(path) == [text, text, f"{text}: {text}"]


@pytest.mark.parametrize("format", ["md", "docx"])
def test_a_document_says_where_speech_is_missing(tmp_path, format):
    result = replace(TALK, warnings=(MARKUP,), dropped=(DroppedRange(7, 9, "a loop"),))
    write(result, path := tmp_path / f"talk.{format}")
    assert read_paragraphs(path)[-3:] == ["Notes", MARKUP, "no text for 7.00 s to 9.00 s: a loop"]


def test_a_monologue_without_pauses_still_has_paragraphs():
    result = transcript(*(segment(2 * n, " This sentence follows at once.") for n in range(200)))
    assert 300 < max(map(len, render(result, "md").split("\n\n"))) < 1000


@pytest.mark.speakers
def test_harkens_json_is_read_back_whole(tiny, tmp_path):
    result = replace(
        tiny.transcribe(clip_path("a"), speakers=True),
        warnings=("cut off",),
        dropped=(DroppedRange(0.9, 1, "a loop", 1, "logprob_threshold"),),
    )
    text = render(result, "json")
    (path := tmp_path / "talk.json").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    for source in (text, text.encode("utf-8-sig"), json.loads(text), path):
        assert Transcript.from_json(source) == result
    with pytest.raises(OptionError, match=r"give a pathlib\.Path"):
        Transcript.from_json(str(path))


@pytest.mark.parametrize("labels", ["none", "dashes"])
@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"json", "rttm"}))
def test_names_are_left_out_when_asked(tmp_path, format, labels):
    write(TALK, source := tmp_path / "talk.json")
    output = tmp_path / f"talk.{format}"
    assert main(["convert", str(source), "-o", str(output), "--speaker-labels", labels]) == 0
    text = " ".join(read_paragraphs(output)) if format == "docx" else output.read_text()
    assert "Goodbye" in text and "SPEAKER" not in text


def test_openai_whispers_json_is_read():
    words = [{"word": " Hallo.", "start": 0, "end": 1.5, "probability": 0.9}]
    segments = [{"id": 0, "seek": 0, "start": 0, "end": 1.5, "text": " Hallo.", "words": words}]
    result = Transcript.from_json({"text": " Hallo.", "segments": segments, "language": "German"})
    assert (result.language, result.duration, result.segments[0].language) == ("de", 1.5, "de")
    assert render(result, "srt") == "1\n00:00:00,000 --> 00:00:01,500\nHallo.\n\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "not valid JSON"),
        ('{"segments": [', "not valid JSON"),
        ("[]", "must be an object"),
        ('{"text": "a"}', "segments must be a list"),
        ('{"segments": [{"start": "0", "end": 1, "text": ""}]}', r"segments\[0\].start"),
        ('{"segments": [{"start": NaN, "end": 1, "text": ""}]}', "seconds from 0"),
        ("[" * 100_000, "not valid JSON"),
        (b"\xff{}\xff\xff", "not UTF-8"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_json_that_is_no_transcript_names_the_cause(source, cause):
    with pytest.raises(OptionError, match=cause):
        Transcript.from_json(source)


def edited(**changes):
    times = enumerate(["We", "met", "the", "mare", "today."], 1)
    words = [{"word": f" {word}", "start": n, "end": n + 1} for n, word in times]
    text = " We met the mare today."
    own = {
        "start": 1,
        "end": 6,
        "text": text,
        "words": words,
        "lines": ["We met", "the mare today."],
    }
    return Transcript.from_json({"text": text, "segments": [own | changes]})


def test_corrected_text_goes_before_the_old_words_and_lines():
    result = edited(text=" We met, the new mayor today.")
    assert result.text == " We met, the new mayor today."
    assert [(w.word, w.start, w.end) for w in result.segments[0].words] == [
        (" We", 1, 2),
        (" met,", 2, 3),
        (" the", 3, 4),
        (" new", 4, 4.4),
        (" mayor", 4.4, 5),
        (" today.", 5, 6),
    ]
    assert result.cues()[0].lines == ("We met,", "the new mayor today.")
    assert "mayor" in render(result, "ass") and "mayor" in render(result, "srt", max_line_width=9)


@pytest.mark.parametrize("text", ["", "So we met", " met the mare today. Yes", "市長に 会った。"])
def test_the_words_spell_any_corrected_text_in_order(text):
    result = check_result(edited(text=text))
    assert "".join("".join(cue.lines) for cue in result.cues()).replace(" ", "") == "".join(
        text.split()
    )


@pytest.mark.parametrize(("start", "end"), [(11, 16), (0, 5), (2, 4)])
def test_words_follow_a_segments_corrected_times(start, end):
    (cue,) = edited(start=start, end=end).cues(max_line_width=42)
    assert (cue.start, cue.end) == pytest.approx((start, end))


def test_convert_prints_for_a_dash_and_spreads_times_that_the_json_lacks(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    write(TALK, "talk.json")
    assert main(["convert", "talk.json", "-f", "srt", "--max-line-width", "8", "-o", "-"]) == 0
    assert "00:00:02,100 --> 00:00:04,100\n[SPEAKER_00]: How are\nyou?" in capsys.readouterr().out
    assert main(["convert", "talk.json", "-o", "talk.new/"]) == 0
    assert sorted(file.name for file in tmp_path.rglob("*")) == [
        "talk.json",
        "talk.new",
        "talk.txt",
    ]


def test_convert_writes_every_format_and_renames_speakers(tmp_path, capsys):
    write(TALK, path := tmp_path / "talk.json")
    swap = ["--rename", "SPEAKER_00=SPEAKER_01", "--rename", "SPEAKER_01=Ada=1"]
    assert main(["convert", str(path), *swap]) == 0
    assert capsys.readouterr().out.splitlines()[1:3] == [
        "[SPEAKER_01]: How are you?",
        "[Ada=1]: Well.",
    ]
    assert main(["convert", str(path), "-f", ",".join(FORMATS), "-o", str(tmp_path / "out")]) == 0
    assert {file.suffix[1:] for file in (tmp_path / "out").iterdir()} == set(FORMATS)
    assert (tmp_path / "out/talk.srt").read_text() == render(TALK, "srt")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--rename Bob=Ada", "its speakers are SPEAKER_00, SPEAKER_01"),
        ("-f docx", "needs --output"),
        ("-f md --min-gap 1", "ass, srt or vtt"),
        ("-f srt -o other.vtt", "does not agree"),
        ("-o talk.json", "--overwrite"),
        ("-o talk.pdf", "the formats are txt"),
    ],
)
def test_convert_refuses_what_cannot_work(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    write(TALK, "talk.json")
    assert main(["convert", "talk.json", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["talk.json"]
