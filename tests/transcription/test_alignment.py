"""Known texts against real speech. A transcription's word times are the reference."""

import json
import random
from itertools import pairwise
from threading import Event

import numpy as np
import pytest
import srt
import webvtt

import harken
from compatibility.samples import unpack_bundle
from harken.cli import main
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
def test_the_texts_own_spelling_is_kept(tiny, audio, spans, respell):
    result = align(tiny, audio, "\n".join(respell(text_of(name)) for name in NAMES))
    for name in NAMES:
        assert heard_text(result, spans[name]) == respell(text_of(name))


def test_headings_names_and_cut_passages_are_marked_and_drag_nothing(tiny, audio, spans):
    a, b, numbers, thanks = map(text_of, NAMES)
    text = f"CHAPTER SEVEN\n\nLINDA: {a} {FOREIGN}\n\nJOHN: {b}\n[door slams]\n{numbers} {thanks}"
    result = align(tiny, audio, text)
    for name in NAMES:
        assert heard_text(result, spans[name]) == text_of(name)
    assert unheard_text(result) == f"CHAPTER SEVEN LINDA: {FOREIGN} JOHN: [door slams]"
    assert any("line 3" in w and "Purple elephants" in w for w in result.warnings)
    assert "elephants" not in render(result, "srt")


def test_speech_that_the_text_lacks_is_reported(tiny, audio, spans):
    result = align(tiny, audio, " ".join(text_of(name) for name in NAMES if name != "b"))
    for name in ("a", "numbers", "thanks"):
        assert heard_text(result, spans[name]) == text_of(name)
    (lacking,) = result.dropped
    assert [lacking.start, lacking.end] == pytest.approx(list(spans["b"]), abs=PAUSE + 0.2)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_cuts_and_ad_libs_keeps_the_rest_in_place(tiny, audio, spans, seed):
    draw = random.Random(seed)
    kept = [name for name in NAMES if name != draw.choice(NAMES)]
    lines = [text_of(name) for name in kept]
    lines.insert(draw.randint(0, len(lines)), FOREIGN)
    result = align(tiny, audio, "\n".join(lines))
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
        (lambda: clip("a"), "missing.txt", harken.OptionError, "cannot read missing.txt"),
    ],
)
def test_what_cannot_be_aligned_says_why(tiny, samples, text, kind, message):
    with pytest.raises(kind, match=message):
        tiny.align(samples(), text)


def test_progress_and_cancelling(tiny):
    seconds, cancel = [], Event()
    result = tiny.align(clip("long"), text_of("long"), progress=seconds.append)
    assert seconds == sorted(seconds) and seconds[-1] == pytest.approx(result.duration, abs=1)
    with pytest.raises(harken.Cancelled):
        tiny.align(clip("long"), text_of("long"), cancel=cancel, progress=lambda _: cancel.set())


def test_a_model_that_cannot_force_text_says_so(tmp_path):
    model = harken.load(unpack_bundle(tmp_path / "transducer", "parakeet-bundle-3"), threads=1)
    with pytest.raises(harken.OptionError, match="Whisper"):
        model.align(clip("a"), text_of("a"))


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
        ("a.docx", b"PK\3\4", "formatted document"),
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
