"""`harken evaluate`, on references with planted errors."""

import io
import json
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from harken.cli import main
from harken.datasets import Entry
from harken.evaluate.clips import choose_entries, open_clip
from harken.evaluate.differences import marked_up
from harken.evaluate.html_report import as_html
from harken.evaluate.noise import Condition, find_noise, mix
from harken.evaluate.scoring import japanese_words
from harken.evaluate.text_report import as_text
from helpers import (
    RATE,
    STORED,
    clip,
    clip_path,
    encode,
    hiss,
    recorded,
    silence,
    text_of,
    word_error,
)

SAMPLE = STORED / "evaluation-1.json"
MARKUP = "<img src=x>&amp;.flac"
# Against this reference, the model's text has an insertion (children), a substitution (river) and
# two deletions.
MISQUOTED = text_of("a").replace("children ", "").replace("river", "lake") + " Good night."
ROWS = [
    (MARKUP, MISQUOTED),
    ("b.flac", text_of("b")),
    ("thanks.flac", "Thank you."),
    ("word.flac", "Yes."),
    ("broken.mp3", "These words are lost"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    shutil.copy(clip_path("a"), folder / MARKUP)
    for name in ("b", "thanks", "word"):
        shutil.copy(clip_path(name), folder)
    (folder / "broken.mp3").write_bytes(b"no audio")
    (folder / "silent.wav").write_bytes(encode(silence(1)))
    (folder / "nan.wav").write_bytes(encode(np.full(RATE, np.nan), codec="pcm_f32le"))
    return folder


def evaluate(folder, rows, *flags, header=("path", "text")):
    table = "".join("\t".join(row) + "\n" for row in [header, *rows])
    (folder / "set.tsv").write_text(table, encoding="utf-8")
    for name in ("out.json", "out.html"):
        (folder / name).unlink(missing_ok=True)
    command = ["evaluate", "set.tsv", "-m", "tiny", "--threads", "1", "--temperature", "0"]
    out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with chdir(folder), redirect_stdout(out), redirect_stderr(err):
        status = main([*command, "--json", "out.json", "--html", "out.html", *flags])
    run = SimpleNamespace(status=status, out=out.buffer.getvalue().decode(), err=err.getvalue())
    if (folder / "out.json").exists():
        run.document = json.loads((folder / "out.json").read_bytes(), parse_constant=pytest.fail)
        run.page = (folder / "out.html").read_text(encoding="utf-8")
    return run


@pytest.fixture(scope="module")
def compared(folder):
    flags = ["-l", "en", "--versus=--max-new-tokens 4", "--noise", "white", "--snr=-20"]
    return evaluate(folder, ROWS, *flags)


def score(run, **wanted):
    wanted = {"configuration": "A", "noise": None} | wanted
    (found,) = [s for s in run.document["scores"] if wanted.items() <= s.items()]
    return found


def counts(score):
    return [score[key] for key in ("substitutions", "insertions", "deletions", "length")]


def test_planted_errors_are_counted(compared):
    assert counts(compared.document["clips"][0]["results"][0]) == [1, 1, 2, 21]
    total = score(compared)
    assert counts(total) == [1, 1, 6, 47]
    assert total["interval"][0] < total["rate"] == 8 / 47 < total["interval"][1]
    assert "17.02%" in compared.out
    first = compared.document["configurations"][0]
    seconds = sum(len(clip(name)) for name in ("a", "b", "thanks", "word")) / RATE
    assert first["real_time_factor"] == pytest.approx(first["wall_seconds"] / seconds, rel=1e-3)


def test_an_unreadable_clip_is_scored_named_and_fails_the_command(compared):
    assert compared.status == 1
    assert "broken.mp3" in compared.err and "broken.mp3" in compared.page
    assert "1 clip could not be read: counted as wholly deleted" in compared.out
    assert [(c["name"], c["scored"]) for c in compared.document["unreadable"]] == [
        ("broken.mp3", True)
    ]


def test_clips_that_fail_during_the_run_displace_no_other(folder):
    rows = [("nan.wav", "x"), ROWS[2], ("gone.wav", "x"), (".", "x"), ROWS[3]]
    run = evaluate(folder, rows, "--skip-unreadable", "--noise=white", "--snr=60", "-f", "json")
    assert run.status == 0
    assert json.loads(run.out) == run.document
    assert [c["name"] for c in run.document["unreadable"]] == ["nan.wav", "gone.wav", "."]
    assert "nan.wav" in run.err and "left out of every score" in run.page
    assert [counts(each) for each in run.document["scores"]] == [[0, 0, 0, 3]] * 2
    assert "scored as en" in run.err


def test_a_second_configuration_is_compared_under_each_condition(compared):
    assert score(compared)["difference"] is None
    for noise in (None, "white"):
        first, second = (score(compared, configuration=name, noise=noise) for name in "AB")
        assert second["difference"]["rate"] == pytest.approx(second["rate"] - first["rate"])
    difference = score(compared, configuration="B")["difference"]
    assert difference["clips_better"] == 0 and difference["clips_worse"] >= 2
    assert 0 <= difference["interval"][0] < difference["rate"] < difference["interval"][1]
    assert score(compared, noise="white")["rate"] > 0.7


def test_the_page_stands_alone_and_keeps_text_as_text(compared):
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = text.append
    parser.feed(compared.page)
    assert not {"img", "script", "link", "src", "href"} & set(tags)
    assert MARKUP in "".join(text)
    assert tags.count("polyline") == 2
    assert "the <ins>children</ins> walked to the <del>lake</del> <ins>river</ins>" in compared.page


def test_long_stretches_without_errors_are_cut_short():
    shown = marked_up("Hund " * 500 + "Katze", "Hund " * 500, "de")
    assert shown.count("hund") == 40 and shown.endswith("<del>katze</del>")


def fields(value, prefix=""):
    if isinstance(value, list):
        return set().union(*(fields(item, prefix) for item in value))
    if isinstance(value, dict):
        return set().union(*(fields(item, f"{prefix}.{key}") for key, item in value.items()))
    return {prefix}


def test_format_1_keeps_its_fields(compared):
    stored = json.loads(SAMPLE.read_bytes())
    assert compared.document["format"] == stored["format"] == 1
    assert fields(stored) <= fields(compared.document)
    assert "17.02%" in as_text(stored) and "17.02%" in "".join(as_html(stored))


def test_clips_without_speech_have_no_rate(folder):
    run = evaluate(folder, [("silent.wav", ""), ("thanks.flac", "")], "--noise=white", "--snr=40")
    assert run.status == 0
    assert (score(run)["rate"], counts(score(run))) == (None, [0, 2, 0, 0])


def test_each_language_has_its_measure(speech, tmp_path):
    rows = [recorded(speech, "languages", code)[0] for code in ("ja", "ko", "zh", "de")]
    table = [(str(row["path"]), row["text"], row["language"]) for row in rows]
    run = evaluate(tmp_path, table, header=("path", "text", "language"))
    measures = [f"{s['language']} {s['measure']}" for s in run.document["scores"]]
    assert measures == ["all mixed", "de wer", "ja cer", "ja wer", "ko cer", "zh cer"]
    heard = [each["results"][0] for each in run.document["clips"]]
    assert [each["language"] for each in heard] == ["ja", "ko", "zh", "de"]
    for row, each in zip(rows[:3], heard, strict=False):
        spelt = word_error(" ".join(row["text"]), " ".join(each["text"]))
        assert score(run, language=row["language"], measure="cer")["rate"] == pytest.approx(spelt)
    cut = [" ".join(japanese_words(text)) for text in (rows[0]["text"], heard[0]["text"])]
    assert score(run, language="ja", measure="wer")["rate"] == pytest.approx(word_error(*cut))


def test_a_language_and_a_limit_choose_clips_and_say_so(tmp_path):
    lines = [f"{i}.wav,x,{'de' if i % 2 else 'en'}" for i in range(100)]
    (tmp_path / "set.csv").write_text("\n".join(["path,text,language", *lines]))
    entries, notes = choose_entries(tmp_path / "set.csv", "de", 10)
    assert (entries, notes) == choose_entries(tmp_path / "set.csv", "de", 10)
    assert [entry.language for entry in entries] == ["de"] * 10
    assert int(entries[-1].path.stem) > 50
    assert "left out: 50" in notes[0] and "10 of the 50" in notes[1]


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--html", "set.tsv"], 2, "it is an input"),
        (["--html", "word.flac"], 2, "it is an input"),
        (["--html", "no/out.html"], 2, "folder is missing"),
        (["--versus=--beams 2"], 2, "--versus: unrecognized"),
        (["--versus=--model nothing"], 1, "not a folder"),
        (["--versus=--language Elvish"], 2, "does not know the language"),
        (["--versus=--task translate"], 2, "cannot change --task"),
        (["--end", "1"], 2, "whole clip"),
        (["--noise", "pink"], 2, "takes white, babble"),
        (["--noise", "babble"], 2, "needs 4"),
        (["--noise", "silent.wav"], 1, "cannot serve as noise"),
        (["--resample", "speakers"], 2, "needs a speaker"),
    ],
)
def test_a_mistake_shows_before_any_transcribing(folder, monkeypatch, flags, status, cause):
    monkeypatch.setattr("harken.evaluate.passes.run_passes", None)
    run = evaluate(folder, [ROWS[3]], *flags)
    assert run.status == status and cause in run.err and not run.out


def test_nothing_to_score_is_an_error(folder):
    assert "lists no clips" in evaluate(folder, []).err
    assert "no clip can be read" in evaluate(folder, [ROWS[4]]).err
    run = evaluate(folder, [("nan.wav", "x")], "--skip-unreadable")
    assert (run.status, run.document["scores"]) == (1, [])


def test_an_unknown_language_is_refused_unless_it_is_to_be_detected(folder):
    rows, header = [("b.flac", text_of("b"), "eo")], ("path", "text", "language")
    assert "--detect-language" in evaluate(folder, rows, header=header).err
    (each,) = evaluate(folder, rows, "--detect-language", header=header).document["clips"]
    assert (each["language"], each["results"][0]["language"]) == ("eo", "en")


def test_speakers_can_be_what_is_resampled(folder):
    rows = [("word.flac", "Yes" if i else "No", f"speaker {i % 2}") for i in range(5)]
    header = "path", "text", "speaker"
    assert score(evaluate(folder, rows, "-l", "en", header=header))["interval"]
    run = evaluate(folder, rows, "-l", "en", "--resample", "speakers", header=header)
    assert score(run)["interval"] is None and "at least 5 speakers" in run.err


def test_a_missing_extra_names_the_remedy(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    assert "harken[evaluate]" in evaluate(folder, ROWS).err


def tone(folder, pitch, speaker=None, level=0.01, rate=RATE):
    path = folder / f"{pitch}.wav"
    samples = level * np.sin(2 * np.pi * pitch * np.arange(rate) / rate)
    path.write_bytes(encode(samples, codec="pcm_f32le", rate=rate))
    return open_clip(Entry(path, path.name, str(pitch), "en", speaker), None)


@pytest.mark.parametrize("kind", ["white", "babble", "folder"])
@pytest.mark.parametrize("rate", [RATE, 48000])
def test_noise_has_the_level_asked_for_and_is_the_same_each_time(tmp_path, kind, rate):
    clips = [tone(tmp_path, pitch, rate=rate) for pitch in (200, 300, 400, 500)]
    (tmp_path / "noise").mkdir()
    (tmp_path / "noise/mostly-silent.wav").write_bytes(encode(np.append(hiss(0.2), silence(30))))
    noise = find_noise(str(tmp_path / "noise") if kind == "folder" else kind, clips)
    speech = 0.01 * np.sin(2 * np.pi * 200 * np.arange(RATE) / RATE)
    added = {snr: Condition(kind, snr, noise).apply(clips[0]) - speech for snr in (15, -5)}
    for snr, samples in added.items():
        assert 10 * np.log10(np.sum(speech**2) / np.sum(samples**2)) == pytest.approx(snr, abs=0.05)
    assert np.corrcoef(*added.values())[0, 1] > 0.999


def test_babble_is_six_other_speakers_at_one_level(tmp_path):
    own = [tone(tmp_path, pitch, "ann") for pitch in (100, 200, 300)]
    others = [tone(tmp_path, 1000 + 100 * i, str(i), level=0.1 / (i + 1)) for i in range(8)]
    babble = find_noise("babble", own + others)(own[0], RATE, np.random.default_rng(0))
    spectrum = np.abs(np.fft.rfft(babble))
    pitches = np.flatnonzero(spectrum > 0.01 * spectrum.max())
    assert len(pitches) == 6 and pitches.min() >= 1000
    assert spectrum[pitches] == pytest.approx(spectrum.max(), rel=0.01)


def test_a_loud_mixture_is_turned_down_and_not_clipped():
    speech, noise = hiss(1, 0.3, seed=1), hiss(1, seed=2)
    mixed = mix(speech, noise, -20)
    assert np.abs(mixed).max() == 1
    assert np.corrcoef(mixed, speech + 300 * noise)[0, 1] > 0.9999
