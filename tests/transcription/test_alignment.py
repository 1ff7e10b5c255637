"""Known texts against real speech. A transcription's word times are the reference."""

import json
import random
import re
from itertools import pairwise
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import srt
import webvtt

import harken
from harken.cli import main
from harken.readers.scripts import read_script
from harken.writers import render
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    load_samples,
    normalise,
    recorded,
    silence,
    text_of,
    words_of,
)

NAMES = ("a", "b", "numbers", "thanks")
PAUSE = 0.8
FOREIGN = "Purple elephants seldom invest in municipal bonds during winter."


@pytest.fixture(scope="module")
def audio():
    return np.concatenate([part for name in NAMES for part in (clip(name), silence(PAUSE))])


@pytest.fixture(scope="module")
def spans():
    edges = np.cumsum([0, *(len(clip(name)) / RATE + PAUSE for name in NAMES)])
    return {name: edges[index : index + 2] for index, name in enumerate(NAMES)}


@pytest.fixture(scope="module")
def parakeet(threads):
    with harken.load("parakeet", threads=threads) as model:
        yield model


@pytest.fixture(params=["tiny", "parakeet"])
def either(request):
    """One forces the text, and the other matches it with its own."""
    return request.getfixturevalue(request.param)


def align(model, audio, text, **options):
    result = check_result(model.align(audio, text, **options))
    assert "".join(result.text.split()) == "".join(text.split())
    return result


def heard_text(result, span):
    words = (w for w in words_of(result) if w.heard and span[0] <= (w.start + w.end) / 2 < span[1])
    return "".join(word.word for word in words).strip()


def unheard_text(result):
    return "".join(word.word for word in words_of(result) if not word.heard).strip()


def test_words_get_the_times_that_transcribing_gives(tiny):
    expected = tiny.transcribe(clip_path("long"), word_timestamps=True)
    result = align(tiny, clip_path("long"), expected.text)
    assert (result.language, result.warnings, result.dropped) == ("en", (), ())
    times = [[(w.start, w.end) for w in words_of(each)] for each in (result, expected)]
    assert np.mean(np.abs(np.subtract(*times)) <= 0.2) > 0.95
    assert np.median([word.probability for word in words_of(result)]) > 0.8


@pytest.mark.parametrize("respell", [str.upper, normalise, lambda text: f"“{text}”"])
def test_the_texts_own_spelling_is_kept(either, audio, spans, respell):
    result = align(either, audio, "\n".join(respell(text_of(name)) for name in NAMES))
    for name in NAMES:
        assert heard_text(result, spans[name]) == respell(text_of(name))


def test_headings_names_and_cut_passages_are_marked_and_drag_nothing(either, audio, spans):
    a, b, numbers, thanks = map(text_of, NAMES)
    text = f"CHAPTER SEVEN\n\nLINDA: {a} {FOREIGN}\n\nJOHN: {b}\n[door slams]\n{numbers} {thanks}"
    result = align(either, audio, text)
    for name in NAMES:
        assert heard_text(result, spans[name]) == text_of(name)
    assert unheard_text(result) == f"CHAPTER SEVEN LINDA: {FOREIGN} JOHN: [door slams]"
    assert any("line 3" in w and "Purple elephants" in w for w in result.warnings)
    assert "elephants" not in render(result, "srt")


def test_parakeet_times_numbers_and_marks_that_it_writes_otherwise(parakeet):
    expected = words_of(parakeet.transcribe(clip("numbers"), word_timestamps=True))
    spelt = "In nineteen eighty-four, a ticket to the city cost twenty five dollars."
    words = words_of(align(parakeet, clip("numbers"), f"{spelt} \U0001f600"))
    assert all(word.heard and word.end > word.start for word in words)
    (year,) = (word for word in expected if "1984" in word.word)
    assert (words[1].start, words[2].end) == pytest.approx((year.start, year.end), abs=0.01)


def shown(result, **limits):
    return [" ".join(cue.lines) for cue in result.cues(**limits)]


@pytest.mark.parametrize("note", ["[laughs]", "(she coughs very loudly)"])
def test_a_note_within_a_sentence_leaves_the_sentence_whole(either, note):
    result = align(either, clip("a"), text_of("a").replace("morning,", f"morning {note},"))
    assert unheard_text(result) == f"{note},"
    assert shown(result) == shown(result, max_line_width=200) == [text_of("a")]


@pytest.mark.parametrize("words", ["in the morning", "made a big dinner", "whole"])
def test_spoken_words_in_brackets_are_heard(either, words):
    text = text_of("a").replace(words, f"({words})")
    result = align(either, clip("a"), text)
    assert (unheard_text(result), shown(result)) == ("", [text])


def test_unheard_text_stays_in_subtitles_where_it_fits_speech_that_the_text_lacks(either):
    audio = np.concatenate([clip("a"), silence(PAUSE), clip("b"), silence(PAUSE), clip("thanks")])
    a, thanks = text_of("a"), text_of("thanks")
    other = f"{FOREIGN[:-1]}, although several zebras gladly would."
    result = align(either, audio, f"{a} {other} {thanks}")
    assert unheard_text(result) == other and "Purple elephants" in result.warnings[0]
    (lacking,) = result.dropped
    (cue,) = (cue for cue in result.cues() if cue.lines == (other,))
    assert (cue.start, cue.end) == pytest.approx((lacking.start, lacking.end), abs=0.01)
    result = align(either, audio, f"{a} Purple elephants invest. {thanks}")
    assert "elephants" not in render(result, "srt")


def test_a_document_keeps_headings_and_notes_with_their_own_paragraphs(tiny):
    paragraphs = ["Chapter seven", f"ADA: “{text_of('a')}” (laughs)", f"[0:08] BOB: {text_of('b')}"]
    audio = np.concatenate([clip("a"), silence(2.5), clip("b")])
    result = align(tiny, audio, "\n\n".join(paragraphs))
    assert render(result, "md").replace("\\", "").split("\n\n")[1:4] == paragraphs
    assert "BOB" not in render(result, "srt")


def test_markdown_is_stripped_and_words_keep_their_lines(tmp_path):
    rows = {
        "## My talk ##": "My talk",
        "<!-- to": "",
        "cut -->": "",
        "> **Ada:** Bring *your* [books](https://example.com/a_(b)).": "Ada: Bring your books.",
        "---": "",
        "- _One_ `two` ![a cat](cat.png)": "One two",
        r"1. 2 * 3 in snake_case, \*R&D\* &amp; [laughs]": "2 * 3 in snake_case, *R&D* & [laughs]",
        "": "",
        "[Bob]: Hello.": "Hello.",
        "[one]: https://example.com": "",
        "1984. See [this][one].[^1]": "1984. See this.",
        "他说**「你好」**就走了": "他说「你好」就走了",
        "***": "",
        "    An *indented* speech": "An indented speech",
        "<p>Tom &amp; Ann</p>": "Tom & Ann",
    }
    (path := tmp_path / "script.md").write_text("\n".join(rows))
    lines = read_script(path).spoken_text.replace("\f", "").split("\n")
    assert [line.strip() for line in lines[: len(rows)]] == list(rows.values())


def test_speech_that_the_text_lacks_is_reported(either, audio, spans):
    result = align(either, audio, " ".join(text_of(name) for name in NAMES if name != "b"))
    for name in ("a", "numbers", "thanks"):
        assert heard_text(result, spans[name]) == text_of(name)
    (lacking,) = result.dropped
    assert [lacking.start, lacking.end] == pytest.approx(list(spans["b"]), abs=PAUSE + 0.2)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_cuts_and_ad_libs_keeps_the_rest_in_place(either, audio, spans, seed):
    draw = random.Random(seed)
    kept = [name for name in NAMES if name != draw.choice(NAMES)]
    lines = [text_of(name) for name in kept]
    lines.insert(draw.randint(0, len(lines)), FOREIGN)
    result = align(either, audio, "\n".join(lines))
    assert unheard_text(result) == FOREIGN
    assert [heard_text(result, spans[name]) for name in kept] == list(map(text_of, kept))


@pytest.mark.parametrize("language", ["ja", "ru", "zh"])
def test_other_languages(base, speech, language):
    rows = recorded(speech, "languages", language)[:4]
    parts = [np.concatenate([load_samples(row["path"]), silence(PAUSE)]) for row in rows]
    edges = np.cumsum([0, *(len(part) / RATE for part in parts)])
    result = align(base, np.concatenate(parts), "\n".join(row["text"] for row in rows))
    assert result.language == language
    for index, row in enumerate(rows):
        heard = heard_text(result, edges[index : index + 2])
        assert heard[:2] in row["text"] and heard[-2:] in row["text"]
        assert len(heard) > 0.8 * len(row["text"])


@pytest.mark.parametrize(
    ("samples", "text", "kind", "message"),
    [
        (lambda: clip("a"), FOREIGN, harken.AudioError, "another recording"),
        (lambda: clip("long"), f"{text_of('b')} " * 9, harken.AudioError, "another recording"),
        (lambda: silence(3), "Hello there.", harken.AudioError, "no speech"),
        (lambda: clip("a"), " \n* * *\n", harken.OptionError, "no words"),
        (lambda: clip("a"), b"Hello", harken.OptionError, "must be a string"),
        (lambda: clip("a"), Path("missing.txt"), harken.OptionError, "cannot read missing.txt"),
    ],
)
def test_what_cannot_be_aligned_says_why(either, samples, text, kind, message):
    with pytest.raises(kind, match=message):
        either.align(samples(), text)


def test_a_string_never_names_a_file(tiny, tmp_path):
    (private := tmp_path / "private.txt").write_text(text_of("a"))
    with pytest.raises(harken.AudioError, match="another recording"):
        tiny.align(clip("a"), str(private))
    assert tiny.align(clip("a"), private).text.strip() == text_of("a")
    align(tiny, clip("a"), f"{text_of('a')} See notes.txt")


def test_progress_and_cancelling(tiny):
    seconds, cancel = [], Event()
    result = tiny.align(clip("long"), text_of("long"), progress=seconds.append)
    assert seconds == sorted(seconds) and seconds[-1] == pytest.approx(result.duration, abs=1)
    with pytest.raises(harken.Cancelled):
        tiny.align(clip("long"), text_of("long"), cancel=cancel, progress=lambda _: cancel.set())


def run_align(capsys, *arguments):
    status = main(["align", *map(str, arguments), "--model", "tiny", "--threads", "1"])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_text_file_is_read_as_editors_save_it(tiny, tmp_path, capsys, encoding):
    (path := tmp_path / "script.txt").write_bytes(f"\r\n{text_of('a')}\r\n\r\n".encode(encoding))
    status, out, _ = run_align(capsys, clip_path("a"), path, "-f", "json")
    assert status == 0
    assert json.loads(out) == json.loads(render(tiny.align(clip("a"), text_of("a")), "json"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "un café".encode("cp1252"), "not UTF-8"),
        ("a.docx", b"PK\3\4", "no Word document"),
        ("a.pdf", b"%PDF", "formatted document"),
        ("a.html", b"<p>Hello</p>", "cannot read .html"),
        ("a.sbv", b"0:00:01.000,0:00:02.000\nHello", "cannot read .sbv"),
        ("a.srt", b"Hello", "no cue"),
        ("a.srt", b"1\n0:00:01,0 --> 0:00:02,0\nA\n\n2\n0:03 -> 0:04\nB", "line 6"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, capsys, name, content, cause):
    (tmp_path / name).write_bytes(content)
    status, out, err = run_align(capsys, clip_path("a"), tmp_path / name)
    assert (status, out) == (2, "") and cause in err


def test_a_subtitle_file_keeps_its_cues_and_markup_and_gets_new_times(tiny, tmp_path, capsys):
    (audio := tmp_path / "talk.flac").write_bytes(clip_path("long").read_bytes())
    truth = tiny.transcribe(audio, word_timestamps=True).cues(max_line_width=30, max_line_count=2)
    late = [
        f"{number}\r\n00:{int(c.start + 70) // 60:02d}:{int(c.start + 70) % 60:02d},000 --> "
        f"00:{int(c.end + 71) // 60:02d}:{int(c.end + 71) % 60:02d},000\r\n"
        + "".join(f"<i>{line}</i>\r\n" for line in c.lines)
        for number, c in enumerate(truth, 1)
    ]
    (path := tmp_path / "late.srt").write_bytes("\r\n".join(late).encode("utf-8-sig"))
    cues = list(srt.parse(run_align(capsys, audio, path)[1]))
    assert [c.content for c in cues] == ["\n".join(f"<i>{x}</i>" for x in c.lines) for c in truth]
    starts = [cue.start.total_seconds() for cue in cues]
    assert starts == pytest.approx([cue.start for cue in truth], abs=0.5)
    assert all(before.end <= after.start for before, after in pairwise(cues))

    captions = webvtt.from_string(run_align(capsys, audio, path, "-f", "vtt")[1])
    assert [tuple(caption.lines) for caption in captions] == [cue.lines for cue in truth]
    status, _, err = run_align(capsys, audio, path, "-o", path)
    assert status == 2 and "--overwrite" in err


FIRST, SECOND = re.split("(?<=,) ", text_of("a"))


def cue_file(*texts):
    """Cues of 3 s, from 20 s on."""
    return "".join(
        f"{n + 1}\n00:00:{20 + 3 * n},000 --> 00:00:{23 + 3 * n},000\n{text}\n\n"
        for n, text in enumerate(texts)
    )


def retimed(model, tmp_path, content):
    (path := tmp_path / "late.srt").write_bytes(content.encode())
    result = check_result(model.align(clip("a"), path, language="en"))
    return result, read_script(path).retimed(result)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + cue_file(FIRST, SECOND).replace("\n", "\r\n"),
        cue_file(FIRST, SECOND).replace("\n", "\r\r\n"),
        cue_file("", FIRST, "", SECOND, ""),
        cue_file(f"{FIRST}\n\n{SECOND}"),
        cue_file(FIRST, SECOND).replace("23,000 -->", "23,000 \u2013>"),
        cue_file(FIRST, SECOND).replace("00:00:20", "-00:00:20"),
        "WEBVTT\n\n" + cue_file(f" \n{FIRST}", f"{SECOND}\n\nNOTE to self"),
    ],
    ids=["crlf", "crcrlf", "no text", "blank line", "dash", "negative", "youtube"],
)
def test_every_cue_of_an_untidy_file_moves_and_nothing_else_changes(tiny, tmp_path, content):
    result, fixed = retimed(tiny, tmp_path, content)
    assert result.text.strip() == text_of("a")
    times = re.compile(r"-?00:00:(\d\d.\d+) \S+> 00:00:(\d\d.\d+)")
    assert times.sub("", fixed) == times.sub("", content)
    edges = [float(edge.replace(",", ".")) for pair in times.findall(fixed) for edge in pair]
    assert edges == sorted(edges) and edges[-1] <= result.duration


def test_each_voice_of_a_cue_is_a_segment_and_times_within_it_move(tiny, tmp_path):
    text = f"- <v Ada>{FIRST}\n- <v Bob>{SECOND}".replace("river", "<00:00:21.000>river")
    result, fixed = retimed(tiny, tmp_path, f"WEBVTT\n\n{cue_file(text)}")
    assert [(s.speaker, s.lines) for s in result.segments] == [
        ("Ada", (f"- {FIRST}",)),
        ("Bob", (f"- {SECOND}",)),
    ]
    assert f"<00:00:{result.segments[0].start + 1:06.3f}>river" in fixed
    assert f"--> 00:00:{result.segments[1].end:06.3f}" in fixed


def test_an_unheard_cue_keeps_its_time_on_screen_or_is_reported(tiny):
    audio = np.concatenate([clip("a"), silence(5)])
    result = tiny.align(audio, cue_file(FIRST, "[bang]", SECOND, "[door slams]"))
    last = result.cues(max_line_width=42)[-1]
    assert (last.lines, last.end - last.start) == (("[door slams]",), pytest.approx(3))
    assert shown(result, min_gap=0, max_line_width=200)[1] == "[bang]"
    assert re.fullmatch("1 of 4 cues have no room.* line 7", result.warnings[-1])
